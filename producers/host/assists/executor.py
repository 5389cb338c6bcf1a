"""Plan mode's executor: what to do next, from the plan and one reading. It sends no input itself."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from longplay.producers.game import Precheck, Reading, Result, Tool
from longplay.producers.host.assists import plans
from longplay.producers.host.assists.plans import Emergency, Plan, PlanEntry
from longplay.schemas.events import PlanItem
from longplay.schemas.text import one_line

_MOST_TRIES = 3
_RETRY_SECONDS = 2  # Of game time.
_MOST_PREREQUISITES = 3
_MOST_REPORTED = 10  # Different calls of one emergency rule.


@dataclass
class _Progress:
    """How one step, or one call of an emergency rule, is getting on."""

    done: int = 0
    failures: int = 0
    prepared: int = 0  # Prerequisites made since it was last done.
    stood: bool = False  # Its effect has been seen since it was last done.
    undone: bool = False  # By the plan's own later call, so it is not made again.
    not_before: float = 0
    problem: str = ""
    # Game seconds, by what was waited for.
    waited: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def given_up(self) -> bool:
        return self.failures >= _MOST_TRIES

    @property
    def is_open(self) -> bool:
        return not (self.done or self.stood or self.given_up)

    def may_try(self, clock: float) -> bool:
        return not (self.undone or self.given_up or clock < self.not_before)

    def item(self, entry: PlanEntry, arguments: str) -> PlanItem:
        """Its line of the report."""
        waited = {what: round(seconds, 1) for what, seconds in self.waited.items()}
        is_emergency = isinstance(entry, Emergency)
        return PlanItem(entry.tool, arguments, is_emergency, self.done, self.stood, waited, self.problem)


@dataclass(frozen=True)
class PlannedCall:
    """A call to make now, for an entry of the plan or as its prerequisite."""

    tool: str
    arguments: str
    entry: PlanEntry
    progress: _Progress
    prerequisite: bool = False


class Executor:
    """Chooses the calls of one plan. It hands back after `patience` game seconds without a call."""

    def __init__(self, plan: Plan, tools: Mapping[str, Tool], now: Reading, patience: float) -> None:
        self._tools, self._patience = tools, patience
        self._phase, self._now, self._warning = now.phase, now, ""
        self._at_risk: list[
            tuple[PlanEntry, _Progress]
        ] = []  # Steps whose effect the last call may have undone.
        self._steps = [(step, _Progress()) for step in plan.steps]
        self._emergencies = [(rule, dict[str, _Progress]()) for rule in plan.emergencies]  # By arguments.
        self._clock = self._acted_at = now.clock or 0
        self._waiting: tuple[_Progress, str] | None = None  # The entry that holds up the rest, and for what.
        self.end = self._clock + plan.seconds

    def choose(self, now: Reading) -> PlannedCall | str | None:
        """A call to make, the reason to hand back to the model, or None to let time pass."""
        self._move_clock(now.clock or 0)
        if reason := self._why_hand_back(now):
            return reason
        while self._at_risk:
            step, progress = self._at_risk.pop()
            progress.undone = self._precheck(step.tool, step.arguments).stands is False
        data = plans.path_data(now)
        if call := self._next_emergency(data) or self._next_step(data):
            return call
        has_open_steps = any(progress.is_open for _, progress in self._steps)
        if not (self._waiting or self._emergencies or has_open_steps):
            return "No step is left."
        if self._clock - self._acted_at >= self._patience:
            return f"It could do nothing for {self._patience:g} game seconds."
        return None

    def record(self, call: PlannedCall, result: Result) -> None:
        """Takes the result of a call that it chose."""
        progress, entry = call.progress, call.entry
        self._acted_at = self._clock
        for step, earlier in self._steps:
            if earlier is progress:
                break
            if earlier.stood and self._precheck(step.tool, step.arguments).stands:
                self._at_risk.append((step, earlier))
        if result.status not in ("ok", "partial") or progress.prepared >= _MOST_PREREQUISITES:
            progress.failures = _MOST_TRIES if result.status == "invalid" else progress.failures + 1
            progress.problem = one_line(f"{result.text} {result.remedy}", 300)
            delay = entry.every if isinstance(entry, Emergency) else _RETRY_SECONDS
            progress.not_before, progress.prepared = self._clock + delay, 0
        elif call.prerequisite:
            progress.prepared += 1
        else:
            progress.done += 1
            progress.failures, progress.prepared, progress.stood = 0, 0, False
            progress.problem = one_line(result.text, 300) if result.status == "partial" else ""
            progress.not_before = self._clock + entry.every if isinstance(entry, Emergency) else 0

    def report(self) -> tuple[PlanItem, ...]:
        """How each step, and each call of an emergency rule, got on."""
        items = [progress.item(step, json.dumps(step.arguments)) for step, progress in self._steps]
        for rule, by_call in self._emergencies:
            items += [progress.item(rule, arguments) for arguments, progress in _shortened(by_call)]
        return tuple(items)

    def _move_clock(self, clock: float) -> None:
        if self._waiting:
            progress, what = self._waiting
            progress.waited[what] += clock - self._clock
        self._clock, self._waiting = clock, None

    def _why_hand_back(self, now: Reading) -> str | None:
        if now.game_over:
            return "The game is over."
        if now.phase != self._phase:
            return f"The game is now in the phase {now.phase}."
        if now.warning and now.warning != self._now.warning:
            self._warning = now.warning  # It may be gone by the time that the game has paused.
        self._now = now
        if self._warning:
            return self._warning
        return "Its time is up." if self._clock >= self.end else None

    def _next_emergency(self, data: Mapping[str, Any]) -> PlannedCall | None:
        """The first emergency call that is due. One that cannot be afforded is saved up for, before steps."""
        for rule, by_call in self._emergencies:
            for arguments in plans.triggered(rule, data):
                progress = by_call.setdefault(json.dumps(arguments), _Progress())
                if not progress.may_try(self._clock):
                    continue
                precheck = self._precheck(rule.tool, arguments)
                if not precheck.stands and (call := self._call_for(rule, arguments, progress, precheck)):
                    return call
        return None

    def _next_step(self, data: Mapping[str, Any]) -> PlannedCall | None:
        """The call for the first step that is not done, or whose effect was lost."""
        for step, progress in self._steps:
            if self._waiting:
                return None
            precheck = self._precheck(step.tool, step.arguments)
            if precheck.stands:
                progress.stood = True
            is_wanted = precheck.stands is False if progress.stood else not progress.done
            if not (is_wanted and progress.may_try(self._clock)):
                continue
            if what := plans.unmet(step.when, data):
                self._waiting = progress, what
            elif call := self._call_for(step, step.arguments, progress, precheck):
                return call
        return None

    def _call_for(
        self, entry: PlanEntry, arguments: Mapping[str, Any], progress: _Progress, precheck: Precheck
    ) -> PlannedCall | None:
        """The entry's call, or its prerequisite. None if that lacks something, which is then waited for."""
        tool, is_prerequisite = entry.tool, precheck.first is not None
        if precheck.first:
            tool, arguments = precheck.first
            precheck = self._precheck(tool, arguments)
        if precheck.lacks:
            self._waiting = self._waiting or (progress, precheck.lacks)
            return None
        return PlannedCall(tool, json.dumps(arguments), entry, progress, is_prerequisite)

    def _precheck(self, name: str, arguments: Mapping[str, Any]) -> Precheck:
        tool = self._tools[name]
        if tool.precheck is None:
            return Precheck()
        parsed = tool.parse(json.dumps(arguments))
        return Precheck() if isinstance(parsed, Result) else tool.precheck(self._now, parsed)


def _shortened(by_call: Mapping[str, _Progress]) -> list[tuple[str, _Progress]]:
    """A rule's first calls, and the rest as one. One that follows a moving target makes very many."""
    calls, rest = list(by_call.items()), _Progress()
    others = calls[_MOST_REPORTED:]
    if not others:
        return calls
    for _, progress in others:
        rest.done += progress.done
        rest.problem = progress.problem or rest.problem
        for what, seconds in progress.waited.items():
            rest.waited[what] += seconds
    return [*calls[:_MOST_REPORTED], (json.dumps({"other_arguments": len(others)}), rest)]
