"""The results of an outside agent's recent turns, from which it is answered, after a restart too."""

from msgspec import Struct, field

from longplay.projections.agent_state import AgentState
from longplay.projections.context import result_text
from longplay.projections.turn import is_last_pause
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.game import ToolStatus
from longplay.schemas.model import Call

MODEL_FACING = False
KEPT_ANSWERS = 32
KEPT_KEYS = 1000


class StoredResult(Struct, frozen=True):
    """One call's result, as the agent reads it."""

    status: ToolStatus
    text: str
    picture: Picture | None


class Answer(Struct):
    """All that an outside agent is told of one turn."""

    turn: int = 0
    key: str = ""
    calls: tuple[Call, ...] = ()
    earlier: list[str] = []  # The `news` that came before the calls, and that the agent had not read.
    earlier_picture: Picture | None = None
    results: list[StoredResult] = []
    news: list[str] = []  # Notices, and the referee's observations.
    picture: Picture | None = None  # That of the last such observation.
    rolled_back: bool = False


class Answers(Struct):
    """The answers to an outside agent. It stays empty in any other run."""

    recent: list[Answer] = []  # Of whole turns, oldest first.
    pending: Answer = field(default_factory=Answer)  # What has come since.
    keys: dict[str, int] = {}  # The turn that each recent key was played in.
    next_turn: str = ""  # The text of the last `turn.started`.
    is_told: bool = True  # The agent is known to have been given the last turn's result.
    call: events.ToolCalled | None = None

    def apply(self, data: object, agent: AgentState) -> None:
        """Takes an event's data, after `agent` has taken the event."""
        if not agent.is_outside:
            return
        match data:
            case events.AgentCalled() as called:
                self._begin(called)
            case events.ToolCalled() as call if not call.is_hosts:
                self.call = call
            case events.ToolFinished() as result if self.call and self.call.call_id == result.call_id:
                self._take_result(self.call, result, agent)
            case events.GameOpened(notice=notice, rolled_back=rolled_back):
                self.pending.news += filter(None, [notice])
                self.pending.rolled_back = self.pending.rolled_back or rolled_back
            case events.TurnStarted(text=text):
                self.next_turn = text
                if self.pending.calls:
                    self.recent = [*self.recent, self.pending][-KEPT_ANSWERS:]
                    self.pending = Answer()
            case events.AgentBriefed() if not self.pending.calls:  # Its story holds all of this.
                self.pending, self.is_told = Answer(), True
            case events.AgentLeft(answered=answered):
                self.is_told = self.is_told or answered

    @property
    def all(self) -> list[Answer]:
        """The recent answers, and that of a turn that is under way or was the run's last."""
        return [*self.recent, self.pending] if self.pending.calls else self.recent

    def _begin(self, called: events.AgentCalled) -> None:
        unread = self.pending
        self.pending = Answer(called.turn, called.key, called.calls, unread.news, unread.picture)
        self.pending.rolled_back = unread.rolled_back
        self.keys[called.key] = called.turn
        if len(self.keys) > KEPT_KEYS:
            del self.keys[next(iter(self.keys))]
        self.is_told = False

    def _take_result(self, call: events.ToolCalled, result: events.ToolFinished, agent: AgentState) -> None:
        text = result_text(result, agent.run.rules)
        picture = result.picture if agent.run.model.vision else None
        if call.by == "model":
            self.pending.results.append(StoredResult(result.status, text, picture))
        elif result.status == "ok" and text and not is_last_pause(call.call_id):
            self.pending.news.append(text)
            self.pending.picture = picture or self.pending.picture
