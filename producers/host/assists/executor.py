"""Plan mode's executor: what to do next, from the plan and one reading. It sends no input itself."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from longplay.producers.game import Outlook, Reading, Result, Tool
from longplay.producers.host.assists import plans
from longplay.producers.host.assists.plans import Emergency, Entry, Plan
from longplay.schemas.errors import unknown
from longplay.schemas.events import PlanItem
from longplay.schemas.text import one_line

_MOST_TRIES = 3
_RETRY_SECONDS = 2  # Of game time.
_MOST_PREREQUISITES = 3
_MOST_REPORTED = 10  # Different calls of one emergency rule.


@dataclass
class _Track:
    """How one step, or one call of an emergency rule, is getting on."""

    done: int = 0
    failures: int = 0
    prepared: int = 0  # Prerequisites made since it was last done.
    stood: bool = False  # Its effect has been seen since it was last done.
    undone: bool = False  # By the plan's own later call, so it is not made again.
    not_before: float = 0
    problem: str = ""
    waited: dict[str, float] = field(default_factory=dict)

    @property
    def given_up(self) -> bool:
        return self.failures >= _MOST_TRIES


@dataclass(frozen=True)
class Task:
    tool: str
    arguments: str
    entry: Entry
    track: _Track
    prerequisite: bool = False


def mistake(plan: Plan, tools: Mapping[str, Tool], now: Reading) -> Result | None:
    """Why none of the plan is played, if it is not."""
    data = plans.facts(now)
    paths = f"Conditions can name: {plans.outline(data)}."
    if not (plan.steps or plan.emergencies):
        return Result("ok", paths)
    for kind, entries in (("Step", plan.steps), ("Emergency", plan.emergencies)):
        for number, entry in enumerate(entries, 1):
            place = f"{kind} {number}:"
            if entry.tool not in tools:
                return Result("invalid", f"{place} {unknown('tool', entry.tool, tools)}", "Use one of those.")
            if flaw := plans.flaw(entry, data):
                return Result("invalid", f"{place} {flaw}", paths)
            if isinstance(entry, Emergency) and not (entry.when or entry.for_each):
                return Result(
                    "invalid", f"{place} it has no condition.", "Give it `when`, or make it a step."
                )
            is_whole = not (isinstance(entry, Emergency) and entry.for_each)
            if is_whole and isinstance(bad := tools[entry.tool].parse(json.dumps(entry.arguments)), Result):
                return Result("invalid", f"{place} {bad.text}", bad.remedy)
    return None


class Executor:
    def __init__(self, plan: Plan, tools: Mapping[str, Tool], now: Reading, patience: float) -> None:
        self._plan, self._tools, self._patience = plan, tools, patience
        self._phase, self._now, self._news = now.phase, now, ""
        self._at_risk: list[tuple[Entry, _Track]] = []  # Steps whose effect the last call may have undone.
        self._steps = [_Track() for _ in plan.steps]
        self._emergencies: list[dict[str, _Track]] = [{} for _ in plan.emergencies]
        self._clock = self._acted_at = now.clock or 0
        self._waiting: tuple[_Track, str] | None = None
        self.end = self._clock + plan.seconds

    def choose(self, now: Reading) -> Task | str | None:
        """A call to make, the reason to hand back to the model, or None to let time pass."""
        passed, self._clock = (now.clock or 0) - self._clock, now.clock or 0
        if self._waiting:
            track, what = self._waiting
            track.waited[what] = track.waited.get(what, 0) + passed
        self._waiting = None
        if now.game_over:
            return "The game is over."
        if now.phase != self._phase:
            return f"The game is now in the phase {now.phase}."
        if now.warning and now.warning != self._now.warning:
            self._news = now.warning  # It may be gone by the time that the game has paused.
        self._now = now
        if self._news:
            return self._news
        if self._clock >= self.end:
            return "Its time is up."
        while self._at_risk:
            step, track = self._at_risk.pop()
            track.undone = self._outlook(now, step.tool, step.arguments).stands is False
        data = plans.facts(now)
        if task := self._emergency(now, data) or self._step(now, data):
            return task
        if not (self._waiting or self._plan.emergencies or any(map(self._is_open, self._steps))):
            return "No step is left."
        if self._clock - self._acted_at >= self._patience:
            return f"It could do nothing for {self._patience:g} game seconds."
        return None

    def record(self, task: Task, result: Result) -> None:
        track, entry = task.track, task.entry
        self._acted_at = self._clock
        for step, earlier in zip(self._plan.steps, self._steps, strict=True):
            if earlier is track:
                break
            if earlier.stood and self._outlook(self._now, step.tool, step.arguments).stands:
                self._at_risk.append((step, earlier))
        if result.status not in ("ok", "partial") or track.prepared >= _MOST_PREREQUISITES:
            track.failures = _MOST_TRIES if result.status == "invalid" else track.failures + 1
            track.problem = one_line(f"{result.text} {result.remedy}", 300)
            track.not_before = self._clock + (entry.every if isinstance(entry, Emergency) else _RETRY_SECONDS)
            track.prepared = 0
        elif task.prerequisite:
            track.prepared += 1
        else:
            track.done, track.failures, track.prepared, track.stood = track.done + 1, 0, 0, False
            track.problem = one_line(result.text, 300) if result.status == "partial" else ""
            track.not_before = self._clock + entry.every if isinstance(entry, Emergency) else 0

    def _emergency(self, now: Reading, data: Mapping[str, Any]) -> Task | None:
        """One that cannot be afforded is saved up for, ahead of the steps."""
        for rule, tracks in zip(self._plan.emergencies, self._emergencies, strict=True):
            for arguments in plans.triggered(rule, data):
                track = tracks.setdefault(json.dumps(arguments), _Track())
                if track.given_up or self._clock < track.not_before:
                    continue
                outlook = self._outlook(now, rule.tool, arguments)
                if not outlook.stands and (task := self._task(now, rule, arguments, track, outlook)):
                    return task
        return None

    def _step(self, now: Reading, data: Mapping[str, Any]) -> Task | None:
        for step, track in zip(self._plan.steps, self._steps, strict=True):
            if self._waiting:
                return None
            outlook = self._outlook(now, step.tool, step.arguments)
            track.stood |= bool(outlook.stands)
            wanted = outlook.stands is False if track.stood else not track.done
            if not wanted or track.undone or track.given_up or self._clock < track.not_before:
                continue
            if what := plans.unmet(step.when, data):
                self._waiting = track, what
            elif task := self._task(now, step, step.arguments, track, outlook):
                return task
        return None

    def _task(
        self, now: Reading, entry: Entry, arguments: Mapping[str, Any], track: _Track, outlook: Outlook
    ) -> Task | None:
        tool, prerequisite = entry.tool, outlook.first is not None
        if outlook.first:
            tool, arguments = outlook.first
            outlook = self._outlook(now, tool, arguments)
        if outlook.lacks:
            self._waiting = self._waiting or (track, outlook.lacks)
            return None
        return Task(tool, json.dumps(arguments), entry, track, prerequisite)

    def _outlook(self, now: Reading, name: str, arguments: Mapping[str, Any]) -> Outlook:
        tool = self._tools[name]
        if tool.outlook is None or isinstance(parsed := tool.parse(json.dumps(arguments)), Result):
            return Outlook()
        return tool.outlook(now, parsed)

    @staticmethod
    def _is_open(track: _Track) -> bool:
        return not (track.done or track.stood or track.given_up)

    def report(self) -> tuple[PlanItem, ...]:
        def item(entry: Entry, arguments: str, track: _Track) -> PlanItem:
            waited = {what: round(seconds, 1) for what, seconds in track.waited.items()}
            emergency = isinstance(entry, Emergency)
            return PlanItem(entry.tool, arguments, emergency, track.done, track.stood, waited, track.problem)

        steps = zip(self._plan.steps, self._steps, strict=True)
        rules = zip(self._plan.emergencies, self._emergencies, strict=True)
        return (
            *(item(step, json.dumps(step.arguments), track) for step, track in steps),
            *(item(rule, *call) for rule, tracks in rules for call in _shortened(tracks)),
        )


def _shortened(tracks: Mapping[str, _Track]) -> list[tuple[str, _Track]]:
    """A rule that follows a moving target asks for other arguments at every look."""
    calls, rest = list(tracks.items()), _Track()
    if not (others := calls[_MOST_REPORTED:]):
        return calls
    for _, track in others:
        rest.done += track.done
        rest.problem = track.problem or rest.problem
        for what, seconds in track.waited.items():
            rest.waited[what] = rest.waited.get(what, 0) + seconds
    return [*calls[:_MOST_REPORTED], (json.dumps({"other_arguments": len(others)}), rest)]
