"""The agent's state. It keeps nothing but this and the context, so it can die at any point."""

from msgspec import convert, field

from longplay.projections.drift import Drift
from longplay.projections.lifecycle import Lifecycle, RealTime
from longplay.projections.spending import Spending
from longplay.projections.turn import Streaks, Turn, is_last_pause
from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.envelope import Event
from longplay.schemas.game import BUDGET_SLACK, Standing
from longplay.schemas.model import Call, is_model, is_scripted

MODEL_FACING = False
_AGES_KEPT = 5


class AgentState(Lifecycle):
    """Where a run stands, as far as its agent must know to take the next step."""

    version = 8

    turn: Turn = field(default_factory=Turn)
    streaks: Streaks = field(default_factory=Streaks)
    memory: events.Memory = events.Memory()
    standing: Standing | None = None
    last_turn: tuple[float, Stats] | None = None  # The clock, or the turn's number, and the stats at its end.
    drift: Drift = field(default_factory=Drift)
    acted_unseen: bool = False  # Since `standing`: by an executor, a reflex, or a call that gave no standing.
    recent: list[tuple[float, str, str]] = []  # In real time: the last actions, each with its clock.
    ages: list[int] = []  # How old the observation was at the first action of each recent reply, in ms.
    debriefed: dict[events.Purpose, list[str | None]] = {}  # Each try's answer, if it was kept.
    prepared: bool = False
    must_look: bool = True
    restored: events.PlayerState | None = None  # From `baseline.restored` until the next reply.
    undone_turns: int = 0  # A baseline's that restores undid. They do not count against the cap.
    paused_for_good: bool = False
    call: events.ToolCalled | None = None  # The one that is open.
    request: tuple[str, events.ModelRequested] | None = None  # The one that is open, with its id.
    replied: bool = False
    spending: Spending = field(default_factory=Spending)
    readable: set[str] = set()  # The models that have given an `ok` reply.
    called: bool = False  # It has made a call in this run.
    played_without_tools: bool = False  # Its server was found to have hidden them.
    last_flaw: str = ""  # What was wrong with the last reply, if anything was.
    real_time: RealTime = field(default_factory=RealTime)

    def apply(self, event: Event) -> None:
        Lifecycle.apply(self, event)
        self.real_time.apply(event)
        self.spending.apply(event.data, event.id)
        match event.data:
            case events.RunResumed():
                self.turn.failed_settles = []
                if self.has_unreadable_client:
                    self.turn.rejected, self.turn.rejected_from = [], set()
            case events.RunFinished(ending="provider_refused") if self.turn.stage == "ended":
                # Between turns, the only refusal is that of a server that hides the tools.
                self.played_without_tools = True
                self.streaks.silent = 0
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
                self.streaks = convert(fork.streaks, Streaks)
                self.last_turn = fork.trend[-1] if fork.trend else None
                self.prepared, self.must_look = True, not fork.seen
            case events.ToolCalled() as call if call.is_hosts:
                self.acted_unseen = True
            case events.ToolCalled() as call:
                self.call = call
                self.paused_for_good = False
                if call.by == "harness":
                    self.turn.settles += 1
            case events.ToolFinished() as result if self.call and result.call_id == self.call.call_id:
                self._finish_call(self.call, result)
            case events.AgentCalled() as called:
                self._begin_calls(called.model, called.calls)
            case events.AgentBriefed() if self.turn.stage == "asking":
                self.turn.rolled_back = self.must_look
            case events.ModelRequested() | events.ModelReplied() | events.ModelFailed() if self.is_outside:
                pass  # The meter's requests are the agent's own affair.
            case events.ModelRequested() as request:
                self.request = (event.id, request)
            case events.ModelReplied() as replied:
                self.replied, self.request = True, None
                if replied.purpose != "probe":
                    self._take_reply(replied)
            case events.ModelFailed():
                self.request = None
            case events.ContextCompacted(look=look):
                self.turn.handoff = None
                self.must_look = self.must_look or look

    @property
    def spent(self) -> float:
        return self.spending.total

    @property
    def max_cost(self) -> float | None:
        return self.spending.cap

    @property
    def has_unreadable_client(self) -> bool:
        """Whether a `command:` client has replied, but never in the right form. It may be wired wrongly."""
        return any(name.startswith("command:") for name in self.turn.rejected_from - self.readable)

    @property
    def clock(self) -> float:
        """The game's clock at the last result, or 0 in a game without one."""
        return (self.standing.clock or 0) if self.standing else 0

    @property
    def seconds_left(self) -> float | None:
        if (budget := self.run.rules.budget.game_seconds) is None:
            return None
        left = budget - self.clock
        return 0 if left < BUDGET_SLACK else left

    @property
    def over(self) -> bool:
        """Whether the game has ended, or its time has run out."""
        return self.seconds_left == 0 or bool(self.standing and self.standing.game_over)

    def _reopen(self, opened: events.GameOpened) -> None:
        self.standing = opened.standing
        if opened.rolled_back:
            self.must_look = self.turn.rolled_back = True
            self.turn.began = self.turn.acted_until = min(self.turn.began, self.clock)
            self.last_turn, self.drift, self.recent = None, Drift(), []

    def _restore_baseline(self, state: events.PlayerState) -> None:
        self.restored, self.turn.settled = state, True
        if is_scripted(self.run.model.name):  # Not just a model's fallback.
            if self.called:  # Before its first move, they are those of a fork's parent.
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
            self._begin_calls(replied.model, reply.calls)

    def _begin_calls(self, player: str, calls: tuple[Call, ...]) -> None:
        turn = self.turn
        turn.stage, turn.calls = "acting", calls
        turn.settled = turn.looked = False
        turn.by_model = self.run.script.by_model if self.run.script else is_model(player)
        if calls:
            self.called, self.streaks.silent = True, 0
        else:
            self.streaks.silent += 1
        if state := self.restored:
            self.restored, turn.began = None, self.clock
            if state.calls and state.so_far and state.player == player:
                turn.take_up(state.so_far)

    def _finish_call(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        self.call = None
        if call.to == "host":
            self._note_drift(call, result)
        self.standing = result.standing or self.standing
        self.memory = result.memory or self.memory
        if call.by == "model":
            self._note_real_time_action(call, result)
            tool = self.tool(call.name)
            self.turn.count_call(call, result, tool, self.clock)
            self.streaks.count_call(call, result, tool)
        elif is_last_pause(call.call_id):
            self.paused_for_good = result.status == "ok"
        else:
            self._finish_settle(result)
        if result.status == "interrupted" or (call.to == "host" and result.standing is None):
            self.must_look = True

    def _finish_settle(self, result: events.ToolFinished) -> None:
        turn = self.turn
        if result.status == "ok" and turn.answered < len(turn.calls):  # Only a delay precedes a call.
            turn.delayed, turn.failed_settles = True, []
        elif result.status == "ok":
            turn.settled, turn.failed_settles = True, []
            if result.text:
                self.must_look = False
                # A model's next request will show the restored game. An outside agent has to ask for that.
                if turn.stage == "asking" and not self.is_outside:
                    turn.rolled_back = False
        elif result.standing and result.status != "partial":  # An unreadable game is the watchdog's affair.
            turn.failed_settles.append(result.text)

    def _note_drift(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        only_time = call.by == "harness" or call.name == "wait"
        if only_time and not self.acted_unseen and self.standing and result.standing:
            self.drift.add(self.standing, result.standing, self.run.game.resources)
        self.acted_unseen = result.standing is None

    def _note_real_time_action(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        if result.age_ms is None:
            return
        if not self.turn.actions:
            self.ages = [*self.ages, result.age_ms][-_AGES_KEPT:]
        self.recent.append((self.clock, call.name, call.arguments))
        if len(self.recent) > self.run.rules.pace.recent_actions:
            del self.recent[0]

    def _end_turn(self) -> None:
        game = self.run.game
        self.turn.stage = "ended"
        self.streaks.count_turn(self.turn, game, self.standing)
        moment = self.clock if game.clock else self.turn.number
        self.last_turn = moment, self.standing.stats if self.standing else {}
