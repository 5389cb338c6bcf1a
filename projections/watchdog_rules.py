"""The watchdogs' rules: each reads the vitals and may give a verdict. Live and past runs share them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import field
from msgspec.structs import replace

from longplay.projections.fold import Projection
from longplay.projections.watchdog_state import WatchdogState
from longplay.schemas import events
from longplay.schemas.endings import Ending
from longplay.schemas.envelope import Event
from longplay.schemas.rules import Rules

_ALERT_SHARE = 1 / 15  # A stall is first an alert, and a restart this much later.
_PEAK_SECONDS = 10  # For how long a game may take too much memory, as in loading or saving.


class Verdict(NamedTuple):
    action: events.Action
    reason: str
    ending: Ending | None = None


def _restart_or_end(vitals: WatchdogState, reason: str, losses: int, ending: Ending = "watchdog") -> Verdict:
    if vitals.run.game.restores == "never" or losses > vitals.run.rules.watchdogs.max_restarts:
        return Verdict("end", reason, ending)
    return Verdict("restart", reason)


def _hold_or_end(reason: str, lasted: float, limit: float) -> Verdict:
    if lasted < limit:
        return Verdict("hold", reason)
    return Verdict("end", f"{reason} It has been so for {limit:g} s.", "watchdog")


def game_exited(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if vitals.lost is None:
        return None
    return _restart_or_end(vitals, vitals.lost, len(vitals.losses), "game_died")


def host_silent(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    """The host may be starting, or cut off and buffering, so it is waited for if restarts are allowed."""
    silence = vitals.now - vitals.heard_at
    if silence < rules.watchdogs.reader_silent_seconds:
        return None
    reason = f"The reader has gone silent: nothing has come from the game host for {silence:.0f} s."
    if silence < rules.watchdogs.host_absent_seconds and (
        rules.watchdogs.max_restarts or not vitals.game_open
    ):
        return Verdict("hold", reason)
    return Verdict("end", reason, "watchdog")


def reader_stale(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if (age := vitals.heard_at - vitals.valid_at) < rules.watchdogs.reader_silent_seconds:
        return None
    reason = (
        f"The reader has given no valid sample for {age:.0f} s ({vitals.sample_problem or 'it is silent'})."
    )
    return _restart_or_end(vitals, reason, len(vitals.losses) + 1)


def clock_stuck(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if (age := vitals.valid_at - vitals.ticked_at) < rules.watchdogs.clock_stuck_seconds:
        return None
    reason = f"The game is not paused, yet its clock has stood still for {age:.0f} s."
    return _restart_or_end(vitals, reason, len(vitals.losses) + 1)


def bad_frame(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if not (reason := vitals.check.bad_frame):
        return None
    return _hold_or_end(reason, vitals.heard_at - vitals.bad_frame_at, rules.watchdogs.bad_frame_seconds)


def input_blocked(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if not (reason := vitals.check.blocked):
        return None
    return _hold_or_end(reason, vitals.heard_at - vitals.blocked_at, rules.watchdogs.host_absent_seconds)


def stall(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    """A request has its own deadline, an outage is waited out, and a hold has its own rule."""
    idle = vitals.heard_at - vitals.active_at
    if (
        idle < rules.watchdogs.stall_seconds
        or vitals.thinking
        or vitals.outage
        or vitals.trips.call_for("hold")
    ):
        return None
    reason = f"No action, result or screen change for {idle:.0f} s."
    if not vitals.trips.action("stall") or idle < rules.watchdogs.stall_seconds * (1 + _ALERT_SHARE):
        return Verdict("alert", reason)
    # Stalls lie further apart than the restart window, so they are counted over the whole run.
    return _restart_or_end(vitals, reason, vitals.stalls + (vitals.trips.action("stall") != "restart"))


def repeating(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    if vitals.repeats < rules.turn.max_repeats:
        return None
    return Verdict(
        "alert", f"The same {vitals.repeated[0]} call had no effect {vitals.repeats} times in a row."
    )


def memory(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    """A game's own excess may be a peak, and gets a moment. Another program's is waited out."""
    game, free, shortage = vitals.check.game_mb, vitals.check.free_mb, vitals.shortage
    low = f"The game's machine has only {free or 0:g} MB of memory free"
    if shortage and (taken := _growth(shortage.game_mb, game)) >= rules.watchdogs.min_free_mb / 4:
        return Verdict("end", f"{low}, and the game has taken {taken:g} MB since it ran short.", "watchdog")
    if vitals.oversize_at is not None:
        reason = f"The game uses {game:g} MB, over the {rules.watchdogs.max_game_mb} allowed."
        return _hold_or_end(reason, vitals.heard_at - vitals.oversize_at, _PEAK_SECONDS)
    if shortage is None:
        return None
    lasted = vitals.heard_at - shortage.at
    if (taken := _growth(shortage.game_mb_before, game)) >= rules.watchdogs.min_free_mb / 2:
        return _hold_or_end(f"{low}, after the game took {taken:g} MB more.", lasted, _PEAK_SECONDS)
    return _hold_or_end(f"{low}. Close other programs there.", lasted, rules.watchdogs.host_absent_seconds)


def _growth(before: float | None, now: float | None) -> float:
    """As far as it is known."""
    return 0 if before is None or now is None else now - before


def abandon(vitals: WatchdogState, rules: Rules) -> Verdict | None:
    """A game that has reached its end before the verdict is in keeps its own result."""
    if (reason := vitals.outlook.hopeless) is None or vitals.outlook.positions.over:
        return None
    return Verdict("end", reason, "abandoned")


def _of_fault(vitals: WatchdogState, fault: events.GameFaulted | None) -> Verdict | None:
    if fault is None:
        return None
    if fault.action == "restart":
        return _restart_or_end(vitals, fault.reason, len(vitals.losses) + 1)
    return Verdict(fault.action, fault.reason, "watchdog" if fault.action == "end" else None)


Rule = Callable[[WatchdogState, Rules], Verdict | None]
_ALWAYS: tuple[Rule, ...] = (game_exited, host_silent)
_WHILE_OPEN: tuple[Rule, ...] = (
    reader_stale,
    clock_stuck,
    bad_frame,
    input_blocked,
    stall,
    repeating,
    memory,
    abandon,
)


def changes(vitals: WatchdogState, rules: Rules) -> Iterator[events.WatchdogTripped | events.WatchdogCleared]:
    """The events that bring the log's trips in line with the verdicts now."""
    if vitals.finished or vitals.stop:
        return
    faults = vitals.faults.items() if vitals.game_open else ()
    verdicts = [(name, _of_fault(vitals, fault)) for name, fault in faults]
    verdicts += [(rule.__name__, rule(vitals, rules)) for rule in _ALWAYS + _WHILE_OPEN * vitals.game_open]
    for name, verdict in verdicts:
        if verdict is None and vitals.trips.action(name):
            yield events.WatchdogCleared(name)
        elif verdict and verdict.action != vitals.trips.action(name):
            yield events.WatchdogTripped(name, *verdict, last=vitals.last)
            if verdict.ending:
                return


class WatchdogReplay(Projection):
    """What the watchdogs would have said of a past run, on the host's clock. Play is not changed by it."""

    version = 2

    vitals: WatchdogState = field(default_factory=WatchdogState)
    overrides: dict[str, Any] = {}
    rules: Rules | None = None
    origin: int | None = None
    said: list[dict[str, Any]] = []

    def apply(self, event: Event) -> None:
        vitals = self.vitals
        if isinstance(event.data, events.WatchdogTripped | events.WatchdogCleared):
            return
        if isinstance(event.data, events.RunStarted):
            self.rules = replace(event.data.rules, **self.overrides)
            event = replace(event, data=replace(event.data, rules=self.rules))
        if event.role == "host":
            self.origin = event.at if self.origin is None else self.origin
            vitals.now = max(vitals.now, (event.at - self.origin) / 1000)
            self._judge(event)  # A silence shows only now that it is over.
        vitals.apply(event)
        self._judge(event)

    def _judge(self, event: Event) -> None:
        for change in changes(self.vitals, self.rules) if self.rules else ():
            self.vitals.apply(replace(event, role="watchdog", kind=change.kind, data=change))
            trip = change if isinstance(change, events.WatchdogTripped) else None
            action, reason = (trip.action, trip.reason) if trip else ("clear", "")
            self.said.append(
                {"seconds": self.vitals.now, "rule": change.rule, "action": action, "reason": reason}
            )

    def result(self) -> list[dict[str, Any]]:
        return self.said
