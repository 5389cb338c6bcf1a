"""The small folds that most views of a run are made of: its lifecycle, its active trips and its real time."""

from typing import ClassVar

from msgspec import Struct, field

from longplay.projections.fold import Projection
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.envelope import Event
from longplay.schemas.game import ToolSpec

MODEL_FACING = False
# Most events are of these kinds, and none of them changes the lifecycle.
_KINDS_OF_PLAY = frozenset(
    kind for kind in events.KINDS if kind.startswith(("turn.", "tool.", "model.", "agent.", "reader."))
)


class ActiveTrips(Struct):
    """The watchdog trips that have not been cleared."""

    by_rule: dict[str, events.WatchdogTripped] = {}

    def apply(self, event: Event) -> None:
        match event.data:
            case events.WatchdogTripped() as trip:
                self.by_rule[trip.rule] = trip
            case events.WatchdogCleared(rule=rule):
                self.by_rule.pop(rule, None)
            case events.RunResumed():
                self.by_rule = {}

    def action(self, rule: str) -> events.Action | None:
        """What the rule's trip calls for, or None if it is not tripped."""
        trip = self.by_rule.get(rule)
        return trip.action if trip else None

    def call_for(self, *actions: events.Action) -> bool:
        """Whether any trip calls for one of these actions."""
        return any(trip.action in actions for trip in self.by_rule.values())


class Lifecycle(Projection):
    """What every role needs to know: the run's definition, and whether it should go on."""

    lane: ClassVar[events.Lane | None] = "story"

    start: events.RunStarted | None = None
    host: str | None = None
    finished: events.RunFinished | None = None
    stop: events.RunFinished | None = None  # The ending that someone has asked for.
    game_open: bool = False
    trips: ActiveTrips = field(default_factory=ActiveTrips)

    def apply(self, event: Event) -> None:
        if event.kind in _KINDS_OF_PLAY:
            return
        self.trips.apply(event)
        match event.data:
            case events.RunStarted() as start if self.start is None:
                self.start, self.host = start, start.host
            case events.RunResumed() as resumed:
                self._resume(resumed)
            case events.RunFinished() as finished:
                self.finished = self.finished or finished
            case events.EpochClaimed() if event.role == "host":
                self.game_open = False
            case events.GameOpened():
                self.game_open = True
            case events.GameClosed() as closed:
                self.game_open = False
                self._ask_to_stop(closed)
            case events.StopRequested() | events.WatchdogTripped() as cause:
                self._ask_to_stop(cause)

    def _resume(self, resumed: events.RunResumed) -> None:
        if self.start:
            self.start = resumed.amended(self.start)
        if self.finished or not resumed.host_alive:
            self.game_open = False
        self.finished = self.stop = None
        self.host = resumed.host

    def _ask_to_stop(self, cause: events.GameClosed | events.StopRequested | events.WatchdogTripped) -> None:
        if cause.ending and not self.stop:
            self.stop = events.RunFinished(cause.ending, cause.reason)

    @property
    def run(self) -> events.RunStarted:
        """The definition of a run that has started."""
        assert self.start, "The run has not started."
        return self.start

    @property
    def is_outside(self) -> bool:
        """Whether an outside agent plays it."""
        return self.start is not None and self.start.model.is_agent

    @property
    def complete(self) -> bool:
        """Whether it has an ending that counts, after which nothing reopens it."""
        return self.finished is not None and counts(self.finished.ending)

    @property
    def held(self) -> bool:
        """Whether play must wait, because the game is not open or a watchdog holds it."""
        if self.finished:
            return False
        return not self.game_open or self.trips.call_for("hold", "restart")

    def tool(self, name: str) -> ToolSpec | None:
        return next((tool for tool in self.run.tools if tool.name == name), None)


class RealTime(Struct):
    """The real time that a run has taken, by the agent's clock.

    Time with no agent does not count, nor does that in which a fork catches up with its parent.
    """

    total_ms: int = 0
    outage_ms: int = 0  # The part that was spent waiting for the model's provider.
    capped_ms: int = 0  # What counts against `real_seconds`: no outage, and nothing before it last ran out.
    in_outage: bool = False
    last_at: int = 0  # The time of the agent's last event.
    is_catching_up: bool = False  # Until the fork's game has opened.
    is_stopped: bool = False  # From then until the agent's next event too.

    def apply(self, event: Event) -> None:
        if event.role == "agent":
            if not (self.is_stopped or isinstance(event.data, events.EpochClaimed)):
                self._add(max(0, event.at - self.last_at))
            self.last_at, self.is_stopped = event.at, self.is_catching_up
        match event.data:
            case events.RunForked() as fork:
                self.is_catching_up = self.is_stopped = bool(fork.catch_up)
            case events.GameOpened():
                self.is_catching_up = False
            case events.OutageBegan():
                self.in_outage = True
            case events.OutageEnded():
                self.in_outage = False
            case events.RunFinished(ending="time_limit"):
                self.capped_ms = 0  # So that a resume can play on.

    def _add(self, ms: int) -> None:
        self.total_ms += ms
        if self.in_outage:
            self.outage_ms += ms
        else:
            self.capped_ms += ms
