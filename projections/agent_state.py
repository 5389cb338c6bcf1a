"""Where a run stands. The agent keeps no state but this and the context, so it can die at any point."""

from typing import ClassVar, Literal

from msgspec import Struct, field

from longplay.projections.drift import Drift
from longplay.projections.fold import Projection
from longplay.projections.spending import COUNTED, Spending
from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.endings import counts
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing, ToolSpec
from longplay.schemas.model import Call, ReplyStatus, is_model

MODEL_FACING = False
_AGES = 5
_SLACK = 0.05  # Game seconds. A budget that falls between two ticks is met by the nearer one.
_OF_EVERY_TURN = frozenset(
    kind for kind in events.KINDS if kind.startswith(("turn.", "tool.", "model.", "reader."))
)


class Lifecycle(Projection):
    """What every role needs to know: the run's definition, and whether it should go on."""

    lane: ClassVar[events.Lane | None] = "story"

    start: events.RunStarted | None = None
    host: str | None = None
    finished: events.RunFinished | None = None
    stop: events.RunFinished | None = None  # Someone has asked for this ending.
    game_open: bool = False

    def apply(self, event: Event) -> None:
        if event.kind in _OF_EVERY_TURN:
            return
        match event.data:
            case events.RunStarted() as start if self.start is None:
                self.start, self.host = start, start.host
            case events.RunResumed(host=host, host_alive=host_alive) as resumed:
                self.start = self.start and resumed.amended(self.start)
                self.game_open &= host_alive and not self.finished
                self.finished = self.stop = None
                self.host = host
            case events.RunFinished() as finished:
                self.finished = self.finished or finished
            case events.EpochClaimed() if event.role == "host":
                self.game_open = False
            case events.GameOpened():
                self.game_open = True
        if isinstance(event.data, events.GameClosed):
            self.game_open = False
        data = event.data
        if (
            isinstance(data, events.StopRequested | events.GameClosed | events.WatchdogTripped)
            and data.ending
        ):
            self.stop = self.stop or events.RunFinished(data.ending, data.reason)

    @property
    def run(self) -> events.RunStarted:
        assert self.start, "The run has not started."
        return self.start

    @property
    def complete(self) -> bool:
        """Whether it has an ending that counts, after which nothing reopens it."""
        return self.finished is not None and counts(self.finished.ending)

    def tool(self, name: str) -> ToolSpec | None:
        return next((tool for tool in self.run.tools if tool.name == name), None)


class Turn(Struct):
    """The turn under way."""

    number: int = 0
    stage: Literal["asking", "acting", "ended"] = "acting"
    only: tuple[str, ...] | None = None
    began: float = 0  # On the game's clock.
    calls: tuple[Call, ...] = ()
    answered: int = 0
    actions: int = 0
    reads: int = 0
    acted_until: float = 0  # The game's clock after the last action.
    looked: bool = False  # The model has been shown the game since it last changed.
    pixels: bool = False
    settles: int = 0
    failed_settles: list[str] = []
    settled: bool = False
    rolled_back: bool = False  # The reply answers a game that no longer exists.
    rejected: list[ReplyStatus] = []  # Replies that were not kept.
    rejected_from: set[str] = set()  # The models that wrote them.
    handoffs: int = 0
    handoff: str | None = None
    by_model: bool = False  # Not by a script or a person.
    halt: str = ""  # Why the reply's later actions are skipped.
    earlier_calls: int = 0  # Of a baseline's move that this turn finishes.

    @property
    def calls_made(self) -> int:
        return self.earlier_calls + self.answered

    def take_up(self, so_far: events.TurnSoFar) -> None:
        """Goes on where the turn of a baseline's move was left."""
        self.began, self.acted_until, self.looked = so_far.began, so_far.acted_until, so_far.looked
        self.earlier_calls, self.actions = so_far.calls, so_far.actions


class Streaks(Struct):
    """How many in a row."""

    silent: int = 0
    reading: int = 0
    memory_turns: int = 0
    memory_changes: int = 0
    invalid: int = 0
    stagnant: int = 0
    progress: int | float | None = None  # The value that is stagnant.


class AgentState(Lifecycle):
    version = 4

    turn: Turn = field(default_factory=Turn)
    streaks: Streaks = field(default_factory=Streaks)
    memory: events.Memory = events.Memory()
    standing: Standing | None = None
    last_turn: tuple[float, Stats] | None = None  # The clock, or the turn's number, and the stats at its end.
    drift: Drift = field(default_factory=Drift)
    acted_unseen: bool = False  # Since `standing`: by an executor, a reflex, or a call that gave no standing.
    recent: list[tuple[float, str, str]] = []  # In real time: the last actions, each with its clock.
    ages: list[int] = []  # Of the last replies' first actions.
    debriefed: dict[events.Purpose, list[str | None]] = {}  # Each try's answer, if it was kept.
    prepared: bool = False
    must_look: bool = True
    restored: events.PlayerState | None = None  # From `baseline.restored` until the next reply.
    undone_turns: int = 0  # A baseline's that restores undid. They do not count against the cap.
    paused_for_good: bool = False
    call: events.ToolCalled | None = None  # Open, like `request`.
    request: tuple[str, events.ModelRequested] | None = None
    trips: dict[str, events.WatchdogTripped] = {}
    outage: bool = False
    replied: bool = False
    spending: Spending = field(default_factory=Spending)
    readable: set[str] = set()  # The models that have given an `ok` reply.
    called: bool = False  # It has made a call in this run.
    played_without_tools: bool = False  # Its server was found to have hidden them.
    last_flaw: str = ""  # What was wrong with the last reply, if anything was.
    real_ms: int = 0  # Less outages, on the agent's clock.
    agent_at: int = 0

    def apply(self, event: Event) -> None:
        Lifecycle.apply(self, event)
        if event.role == "agent":
            if not self.outage and not isinstance(event.data, events.EpochClaimed):
                self.real_ms += max(0, event.at - self.agent_at)
            self.agent_at = event.at
        if event.kind in COUNTED:
            self.spending.apply(event.data)
        match event.data:
            case events.RunResumed():
                self.trips, self.turn.failed_settles = {}, []
                if self.has_unreadable_client:
                    self.turn.rejected, self.turn.rejected_from = [], set()
            case events.RunFinished(ending="provider_refused") if self.turn.stage == "ended":
                self.played_without_tools, self.streaks.silent = (
                    True,
                    0,
                )  # No other refusal comes between turns.
            case events.RunFinished(ending="time_limit"):
                self.real_ms = 0  # So that a resume can play on.
            case events.GameOpened() as opened:
                self._reopen(opened)
            case events.BaselineRestored(state=state):
                self._restore_baseline(state)
            case events.TurnStarted(turn=number, only=only):
                self.turn = Turn(number, "asking", only, began=self.clock, rolled_back=self.must_look)
            case events.TurnEnded():
                self._end_turn()
            case events.RunForked() as fork if self.run.parent:
                self.turn = Turn(self.run.parent.turn - 1, "ended")
                self.memory, self.drift = fork.memory, Drift(list(fork.drift))
                self.last_turn = fork.trend[-1] if fork.trend else None
                self.prepared, self.must_look = True, not fork.seen
            case events.ToolCalled() as call if call.is_hosts:
                self.acted_unseen = True
            case events.ToolCalled() as call:
                self.call = call
                self.turn.settles += call.by == "harness"
                self.paused_for_good = False
            case events.ToolFinished() as result if self.call and result.call_id == self.call.call_id:
                self._finish_call(self.call, result)
            case events.WatchdogTripped() as trip:
                self.trips[trip.rule] = trip
            case events.WatchdogCleared(rule=rule):
                self.trips.pop(rule, None)
            case _:
                self._apply_model(event)

    def _apply_model(self, event: Event) -> None:
        match event.data:
            case events.ModelRequested() as request:
                self.request = (event.id, request)
            case events.ModelReplied() as replied:
                self.replied, self.request = True, None
                if replied.purpose != "probe":
                    self._take_reply(replied)
            case events.ModelFailed():
                self.request = None
            case events.OutageBegan() | events.OutageEnded():
                self.outage = isinstance(event.data, events.OutageBegan)
            case events.ContextCompacted(look=look):
                self.turn.handoff = None
                self.must_look |= look

    @property
    def spent(self) -> float:
        return self.spending.total

    @property
    def max_cost(self) -> float | None:
        return self.spending.cap

    @property
    def has_unreadable_client(self) -> bool:
        """A `command:` client that has replied, but never in the right form, may well be wired wrongly."""
        return any(name.startswith("command:") for name in self.turn.rejected_from - self.readable)

    @property
    def clock(self) -> float:
        return (self.standing.clock or 0) if self.standing else 0

    @property
    def seconds_left(self) -> float | None:
        if (budget := self.run.rules.budget.game_seconds) is None:
            return None
        return 0 if budget - self.clock < _SLACK else budget - self.clock

    @property
    def over(self) -> bool:
        return self.seconds_left == 0 or bool(self.standing and self.standing.game_over)

    @property
    def held(self) -> bool:
        """No model call may be made just now."""
        if self.finished:
            return False
        return not self.game_open or any(trip.action in ("hold", "restart") for trip in self.trips.values())

    def _reopen(self, opened: events.GameOpened) -> None:
        self.standing = opened.standing
        if opened.rolled_back:
            self.must_look = self.turn.rolled_back = True
            self.turn.began = self.turn.acted_until = min(self.turn.began, self.clock)
            self.last_turn, self.drift, self.recent = None, Drift(), []

    def _restore_baseline(self, state: events.PlayerState) -> None:
        self.restored, self.turn.settled = state, True
        if self.run.model.provider == "baseline":  # Not just a model's fallback.
            self.streaks = Streaks()
            played = self.turn.number - 1 if self.turn.stage == "asking" else self.turn.number
            self.undone_turns = played - (state.turn - 1 if state.calls else state.turn)

    def _take_reply(self, replied: events.ModelReplied) -> None:
        turn, reply = self.turn, replied.reply
        if reply.status == "ok":
            self.readable.add(replied.model)
        self.last_flaw = reply.detail
        if replied.purpose in events.DEBRIEFING:
            self.debriefed.setdefault(replied.purpose, []).append(reply.text if replied.kept else None)
        elif replied.purpose == "handoff":
            turn.handoffs += 1
            turn.handoff = reply.text if replied.kept else None
        elif not replied.kept:
            turn.rejected.append(reply.status)
            turn.rejected_from.add(replied.model)
        elif replied.purpose == "prepare":
            self.prepared = True
        else:
            turn.stage, turn.calls, turn.settled, turn.looked = "acting", reply.calls, False, False
            self.called |= bool(reply.calls)
            turn.by_model = is_model(replied.model)
            self.streaks.silent = 0 if reply.calls else self.streaks.silent + 1
            if state := self.restored:
                self.restored, turn.began = None, self.clock
                if state.calls and state.so_far and state.player == replied.model:
                    turn.take_up(state.so_far)

    def _finish_call(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        turn = self.turn
        self.call = None
        if call.to == "host":
            self._note_drift(call, result)
        self.standing = result.standing or self.standing
        self.memory = result.memory or self.memory
        if call.by == "model":
            turn.answered += 1
            self._count(call, result)
        elif call.call_id.startswith("last"):
            self.paused_for_good = result.status == "ok"
        elif result.status == "ok":
            turn.settled, turn.failed_settles = True, []
            if result.text:
                self.must_look = False
                turn.rolled_back &= turn.stage != "asking"
        elif result.standing and result.status != "partial":  # An unreadable game is the watchdog's.
            turn.failed_settles.append(result.text)
        if result.status == "interrupted" or (call.to == "host" and result.standing is None):
            self.must_look = True

    def _note_drift(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        only_time = call.by == "harness" or call.name == "wait"
        if only_time and not self.acted_unseen and self.standing and result.standing:
            self.drift.add(self.standing, result.standing, self.run.game.resources)
        self.acted_unseen = result.standing is None

    def _count(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        turn, streaks, tool = self.turn, self.streaks, self.tool(call.name)
        plays = tool is not None and tool.effect in ("acts", "waits")
        if result.status == "invalid" or (plays and call.to == "host" and result.status == "refused"):
            streaks.invalid += 1
        elif plays and result.status == "ok":
            streaks.invalid = 0
        if (plays or tool is None) and not turn.halt:
            turn.halt = result.halt if result.status == "ok" else _not_done(call, result)
        streaks.memory_changes += result.memory is not None
        if result.age_ms is not None:
            self.ages = [*self.ages, result.age_ms][-_AGES:] if not turn.actions else self.ages
            self.recent.append((self.clock, call.name, call.arguments))
            del self.recent[: max(0, len(self.recent) - self.run.rules.pace.recent_actions)]
        if tool and plays and call.to == "host":
            turn.actions += 1
            turn.acted_until, turn.looked = self.clock, False
            turn.pixels |= tool.pixels
            streaks.memory_changes = 0
        elif tool is None or tool.effect == "reads":
            turn.reads += 1
        turn.looked |= (
            tool is not None and tool.observes and (result.status in ("ok", "partial") or bool(result.ansi))
        )

    def _end_turn(self) -> None:
        turn, streaks = self.turn, self.streaks
        turn.stage = "ended"
        if turn.actions:
            streaks.reading = streaks.memory_turns = 0
        elif turn.calls:
            streaks.reading += 1
            streaks.memory_turns = 0 if turn.reads and self.run.game.clock else streaks.memory_turns + 1
        stats = self.standing.stats if self.standing else {}
        if stat := self.run.game.progress:  # A screen that does not show it counts as no change.
            value = stats.get(stat, streaks.progress)
            streaks.stagnant = streaks.stagnant + 1 if turn.number and value == streaks.progress else 0
            streaks.progress = value
        moment = self.clock if self.run.game.clock else turn.number
        self.last_turn = moment, stats


def _not_done(call: events.ToolCalled, result: events.ToolFinished) -> str:
    outcome = "was not carried out in full" if result.status == "partial" else "did not succeed"
    return f"An earlier call of this reply, {call.name[:64]}, {outcome}."
