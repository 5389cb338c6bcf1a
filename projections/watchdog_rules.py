"""The watchdogs' rules. Each reads a run's state and may give a verdict. Live and past runs share them.

To add a rule, write a function like `clock_stuck` here, and name it in `_ALWAYS` or `_WHILE_OPEN` below.
It reads `WatchdogState`, and its limits from `WatchdogRules`, where a new field becomes a setting.
It returns a `Verdict` for as long as the trouble lasts, and None otherwise. Both changes are logged.
It is asked a few times a second at most, so a very short run may end first.
Try it on a past run with `longplay replay RUN --projection watchdogs`, which asks after every event.
Give it a row in docs/guide/unattended.md, which also says what each action does.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import field
from msgspec.structs import replace

from longplay.projections.fold import Projection
from longplay.projections.watchdog_state import Trouble, WatchdogState
from longplay.schemas import events
from longplay.schemas.endings import Ending
from longplay.schemas.envelope import Event
from longplay.schemas.rules import Rules, WatchdogRules

_ALERT_SHARE = 1 / 15  # A stall is first an alert, and a restart this much later.
_PEAK_SECONDS = 10  # For how long a game may take too much memory, as in loading or saving.


class Verdict(NamedTuple):
    """What a rule calls for. The action `end` has an `ending`, which is `watchdog` unless it is given."""

    action: events.Action
    reason: str
    ending: Ending | None = None


def _restart_or_end(state: WatchdogState, reason: str, losses: int, ending: Ending | None = None) -> Verdict:
    """A restart, unless the game cannot be restored or `losses`, which counts this one, is too many."""
    if state.run.game.restores == "never" or losses > state.run.rules.watchdogs.max_restarts:
        return Verdict("end", reason, ending)
    return Verdict("restart", reason)


def _hold_or_end(state: WatchdogState, trouble: Trouble, reason: str, limit: float) -> Verdict:
    if state.heard_at - state.troubles[trouble] < limit:
        return Verdict("hold", reason)
    return Verdict("end", f"{reason} It has been so for {limit:g} s.")


def game_exited(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The game was lost, and is not open again."""
    if state.lost is None:
        return None
    return _restart_or_end(state, state.lost, len(state.losses), "game_died")


def host_silent(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """Nothing comes from the host. It may be starting, or cut off, so it is waited for if restarts are."""
    silence = state.now - state.heard_at
    if silence < limits.reader_silent_seconds:
        return None
    reason = f"The reader has gone silent: nothing has come from the game host for {silence:.0f} s."
    may_return = limits.max_restarts > 0 or not state.game_open
    if may_return and silence < limits.host_absent_seconds:
        return Verdict("hold", reason)
    return Verdict("end", reason)


def reader_stale(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The host is there, but has no valid sample."""
    age = state.heard_at - state.valid_at
    if age < limits.reader_silent_seconds:
        return None
    problem = state.sample_problem or "it is silent"
    reason = f"The reader has given no valid sample for {age:.0f} s ({problem})."
    return _restart_or_end(state, reason, len(state.losses) + 1)


def clock_stuck(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The game says that it runs, and its clock does not move."""
    age = state.valid_at - state.ticked_at
    if age < limits.clock_stuck_seconds:
        return None
    reason = f"The game is not paused, yet its clock has stood still for {age:.0f} s."
    return _restart_or_end(state, reason, len(state.losses) + 1)


def bad_frame(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The window is black, misshapen or gone."""
    if not state.check.bad_frame:
        return None
    return _hold_or_end(state, "bad_frame", state.check.bad_frame, limits.bad_frame_seconds)


def input_blocked(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The game has lost the focus, or a person has stopped input on its machine."""
    if not state.check.blocked:
        return None
    return _hold_or_end(state, "blocked", state.check.blocked, limits.host_absent_seconds)


def stall(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """Nothing happens. That is no stall in a request, an outage or a hold, which have their own limits."""
    idle = state.heard_at - state.active_at
    if idle < limits.stall_seconds or state.thinking or state.outage or state.trips.call_for("hold"):
        return None
    reason, so_far = f"No action, result or screen change for {idle:.0f} s.", state.trips.action("stall")
    if not so_far or idle < limits.stall_seconds * (1 + _ALERT_SHARE):
        return Verdict("alert", reason)
    # Stalls lie further apart than the restart window, so they are counted over the whole run.
    return _restart_or_end(state, reason, state.stalls if so_far == "restart" else state.stalls + 1)


def repeating(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The model repeats an action that has no effect. It is told the reason, so the limit is a turn rule."""
    if state.repeats < state.run.rules.turn.max_repeats:
        return None
    tool, _ = state.repeated
    return Verdict("alert", f"The same {tool} call had no effect {state.repeats} times in a row.")


def memory(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """Memory is short. The game's own excess may be a peak, and gets a moment. Another's is waited out."""
    game_mb, is_short = state.check.game_mb, "shortage" in state.troubles
    low = f"The game's machine has only {state.check.free_mb or 0:g} MB of memory free"
    taken = _growth(state.game_mb_at_shortage, game_mb)
    if is_short and taken >= limits.min_free_mb / 4:
        return Verdict("end", f"{low}, and the game has taken {taken:g} MB since it ran short.")
    if "oversize" in state.troubles:
        reason = f"The game uses {game_mb:g} MB, over the {limits.max_game_mb} allowed."
        return _hold_or_end(state, "oversize", reason, _PEAK_SECONDS)
    if not is_short:
        return None
    taken = _growth(state.game_mb_before_shortage, game_mb)
    if taken >= limits.min_free_mb / 2:
        reason = f"{low}, after the game took {taken:g} MB more."
        return _hold_or_end(state, "shortage", reason, _PEAK_SECONDS)
    return _hold_or_end(state, "shortage", f"{low}. Close other programs there.", limits.host_absent_seconds)


def _growth(before: float | None, now: float | None) -> float:
    """The growth that is known of: an unknown size is not held against the game."""
    return 0 if before is None or now is None else now - before


def abandon(state: WatchdogState, limits: WatchdogRules) -> Verdict | None:
    """The chance to win has stayed too low. A game that has ended meanwhile keeps its own result."""
    if state.odds.hopeless is None or state.odds.positions.over:
        return None
    return Verdict("end", state.odds.hopeless, "abandoned")


def _of_fault(state: WatchdogState, fault: events.GameFaulted | None) -> Verdict | None:
    """The verdict on a fault that a game has reported itself."""
    if fault is None:
        return None
    if fault.action == "restart":
        return _restart_or_end(state, fault.reason, len(state.losses) + 1)
    return Verdict(fault.action, fault.reason)


# The rules, in the order in which they are asked. Logs store these names, so none may change.
Rule = Callable[[WatchdogState, WatchdogRules], Verdict | None]
_ALWAYS: dict[str, Rule] = {
    "game_exited": game_exited,
    "host_silent": host_silent,
}
_WHILE_OPEN: dict[str, Rule] = {
    "reader_stale": reader_stale,
    "clock_stuck": clock_stuck,
    "bad_frame": bad_frame,
    "input_blocked": input_blocked,
    "stall": stall,
    "repeating": repeating,
    "memory": memory,
    "abandon": abandon,
}


def changes(state: WatchdogState, rules: Rules) -> Iterator[events.WatchdogTripped | events.WatchdogCleared]:
    """The events that bring the log's trips in line with the verdicts now."""
    if state.finished or state.stop:
        return
    faults, asked = (state.faults, _ALWAYS | _WHILE_OPEN) if state.game_open else ({}, _ALWAYS)
    verdicts = [(name, _of_fault(state, fault)) for name, fault in faults.items()]
    verdicts += [(name, rule(state, rules.watchdogs)) for name, rule in asked.items()]
    for name, verdict in verdicts:
        if verdict is None and state.trips.action(name):
            yield events.WatchdogCleared(name)
        elif verdict and verdict.action != state.trips.action(name):
            ending = (verdict.ending or "watchdog") if verdict.action == "end" else None
            yield events.WatchdogTripped(name, verdict.action, verdict.reason, ending, state.last)
            if ending:
                return


class WatchdogReplay(Projection):
    """What the watchdogs would have said of a past run, on the host's clock. Play is not changed by it."""

    version = 2

    state: WatchdogState = field(default_factory=WatchdogState)
    overrides: dict[str, Any] = {}  # Rules to judge by, in place of the run's own.
    origin: int | None = None  # The time of the host's first event.
    said: list[dict[str, Any]] = []

    def apply(self, event: Event) -> None:
        state = self.state
        if isinstance(event.data, events.WatchdogTripped | events.WatchdogCleared):
            return
        if isinstance(event.data, events.RunStarted):
            rules = event.data.rules.changed(**self.overrides)
            event = replace(event, data=replace(event.data, rules=rules))
        if event.role == "host":
            self.origin = event.at if self.origin is None else self.origin
            state.now = max(state.now, (event.at - self.origin) / 1000)
            self._judge(event)  # A silence shows only now that it is over.
        state.apply(event)
        self._judge(event)

    def _judge(self, event: Event) -> None:
        state = self.state
        if state.start is None:
            return
        for change in changes(state, state.start.rules):
            state.apply(replace(event, role="watchdog", kind=change.kind, data=change))
            said = {"seconds": state.now, "rule": change.rule, "action": "clear", "reason": ""}
            if isinstance(change, events.WatchdogTripped):
                said.update(action=change.action, reason=change.reason)
            self.said.append(said)

    def result(self) -> list[dict[str, Any]]:
        return self.said
