"""A run as people watch it: the turn under way in full, and the turns before it in outline."""

import itertools

from msgspec import Struct, field
from msgspec.structs import replace

from longplay.projections import agent_formatting, formatting
from longplay.projections.agent_activity import AgentActivity
from longplay.projections.agent_state import AgentState
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.base import Picture, Stats
from longplay.schemas.endings import outcome_of
from longplay.schemas.envelope import Event
from longplay.schemas.request import ResultMessage, UserMessage
from longplay.schemas.text import clip, one_line

_RESULT_BYTES = 16_384
_STRETCHES = 200  # The score's line keeps two points for each.
_MOST_MARKS = 200
_MOST_CALLS = 200
_MOST_METERED = 50
_METERED_BYTES = 4096

Answer = events.ModelReplied | events.ModelFailed


class Exchange(Struct):
    """A request and what came of it. With neither answer, it is open or was cut short."""

    id: str
    number: int  # In its turn, from 1.
    asked: events.ModelRequested
    replied: events.ModelReplied | None = None  # Without the provider's own form of it.
    failed: events.ModelFailed | None = None

    def take(self, answer: Answer) -> None:
        """Keeps the answer. A turn may have many metered replies, so only their gist is kept."""
        if isinstance(answer, events.ModelFailed):
            self.failed = answer
            return
        reply = replace(answer.reply, native=None)
        if answer.purpose == "metered":
            text, reasoning = clip(reply.text, _METERED_BYTES), clip(reply.reasoning, _METERED_BYTES)
            reply = replace(reply, text=text, reasoning=reasoning, calls=())
        self.replied = replace(answer, reply=reply)


class CallRecord(Struct):
    """A call, and its result without the screen and the memory."""

    call: events.ToolCalled
    result: events.ToolFinished | None = None


class Mark(Struct, frozen=True):
    """Something that happened besides play."""

    turn: int
    text: str
    trouble: bool


class TurnRecord(Struct):
    """One turn in full."""

    number: int = 0
    nudged: bool = False
    stats_before: Stats = {}
    exchanges: list[Exchange] = []  # Of metered ones, only the newest.
    agent_reason: str | None = None  # Null until an outside agent has called.
    calls: list[CallRecord] = []
    marks: list[Mark] = []

    @property
    def decided(self) -> bool:
        if self.agent_reason is not None:
            return True
        return any(one.replied and one.replied.kept and one.asked.purpose == "play" for one in self.exchanges)

    def add_request(self, request: str, asked: events.ModelRequested) -> None:
        number = self.exchanges[-1].number + 1 if self.exchanges else 1
        self.exchanges.append(Exchange(request, number, replace(asked, metered=None)))
        if asked.purpose == "metered":
            del self.exchanges[:-_MOST_METERED]

    def exchange_of(self, request: str) -> Exchange | None:
        return next((one for one in reversed(self.exchanges) if one.id == request), None)


class LastView(Struct, frozen=True):
    """The game as a call's result showed it: a window's picture, or a terminal's text."""

    turn: int
    at: int
    picture: Picture | None
    ansi: str


class Timeline(Projection):
    """A run as it stands after an event. Its size does not depend on the run's length."""

    lane = "story"
    version = 4

    agent: AgentState = field(default_factory=AgentState)
    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    context: Context = field(default_factory=Context)  # Empty for an outside agent, which keeps its own.
    activity: AgentActivity = field(default_factory=AgentActivity)
    turn: TurnRecord = field(default_factory=TurnRecord)
    last_decided: TurnRecord | None = None  # Before `turn`.
    upcoming: TurnRecord = field(default_factory=TurnRecord)  # Metered requests may come before their turn.
    screen: LastView | None = None
    host_at: int = 0  # Of the host's last result. Footage is on that clock.
    alive_at: int = 0  # Of the agent's or the supervisor's last event. A host may outlive them.
    newest_mark: Mark | None = None  # If the last event made one.

    def apply(self, event: Event) -> None:
        turn, self.newest_mark = self.turn, None
        match event.data:
            case events.RunStarted(parent=events.Parent(turn=number)) if not self.agent.start:
                turn.number = number - 1  # A fork opens where its parent stood after that turn.
            case events.RunForked() as fork if self.agent.start:
                self.screen = _inherited_screen(turn.number, fork, self.agent.start)
            case events.TurnStarted(turn=number, nudged=nudged) if number > turn.number:
                if turn.decided:
                    self.last_decided = turn
                standing = self.scorecard.standing
                self.turn = TurnRecord(number, nudged, standing.stats if standing else {})
                self.turn.exchanges, self.upcoming = self.upcoming.exchanges, TurnRecord()
            case events.ModelRequested(purpose="metered") as asked if asked.turn > turn.number:
                self.upcoming.add_request(event.id, asked)
            case events.ModelRequested() as asked:
                turn.add_request(event.id, asked)
            case events.ModelReplied() | events.ModelFailed() as answer:
                self.take_answer(answer)
            case events.AgentCalled(reason=reason):
                turn.agent_reason = clip(reason.strip(), _RESULT_BYTES)
            case events.ToolCalled() as call:
                turn.calls.append(CallRecord(call))
                if len(turn.calls) > _MOST_CALLS:  # A plan or a reflex can make any number. The oldest goes.
                    turn.calls.remove(min(turn.calls, key=lambda record: not record.call.is_hosts))
            case events.ToolFinished() as result if turn.calls:
                for record in turn.calls:
                    if record.call.call_id == result.call_id and not record.result:
                        self._finish(record, result, event.at)
                if event.role == "host":
                    self.host_at = event.at
            case _ if mark := _mark(self, event):
                turn.marks, self.newest_mark = [*turn.marks, mark][-_MOST_MARKS:], mark
        if event.role in ("agent", "supervisor") and not isinstance(event.data, events.EpochClaimed):
            self.alive_at = event.at
        self.agent.apply(event)
        self.scorecard.apply(event)
        if self.agent.is_outside:
            self.activity.apply(event.data)
        else:
            self.context.apply(event)

    def take_answer(self, answer: Answer) -> None:
        """Gives an answer to its request. Several metered ones may be open, even from an earlier turn."""
        if self.agent.is_outside:
            turns = filter(None, (self.upcoming, self.turn, self.last_decided))
            exchanges = [one for turn in turns if (one := turn.exchange_of(answer.request))]
        else:
            exchanges = self.turn.exchanges[-1:]
        for exchange in exchanges:
            exchange.take(answer)

    def _finish(self, record: CallRecord, result: events.ToolFinished, at: int) -> None:
        text, ansi = clip(result.text, _RESULT_BYTES), clip(result.ansi, 16 * _RESULT_BYTES)
        record.result = events.ToolFinished(result.call_id, result.status, text, result.remedy)
        if result.picture or result.ansi:
            self.screen = LastView(self.turn.number, at, result.picture, ansi)


def _inherited_screen(turn: int, fork: events.RunForked, start: events.RunStarted) -> LastView | None:
    """The parent's last sight of the game. Its time is 0, so that any footage is newer."""
    text_tools = set() if start.game.pictures else {tool.name for tool in start.game.tools}
    for message in reversed(fork.history):
        match message:
            case UserMessage(pictures=(*_, picture)) | ResultMessage(pictures=(*_, picture)):
                return LastView(turn, 0, picture, "")
            case ResultMessage(is_error=False, text=text) if message.name in text_tools:
                return LastView(turn, 0, None, clip(text, _RESULT_BYTES))
    return None


class ScorePoint(Struct, frozen=True, array_like=True):
    turn: int
    clock: float | None
    score: float


class Outline(Struct):
    """The score after each turn, thinned to the lowest and highest of each stretch, and the marks."""

    points: list[ScorePoint] = []
    stretch: int = 1  # In turns.
    marks: list[Mark] = []

    def extend(self, event: Event, timeline: Timeline) -> None:
        """Adds an event that the timeline has already been given."""
        turn, scorecard = timeline.turn.number, timeline.scorecard
        if mark := timeline.newest_mark:
            self.marks.append(mark)
            if len(self.marks) > _MOST_MARKS:  # The oldest goes, but routine before trouble.
                self.marks.remove(min(self.marks, key=lambda mark: mark.trouble))
        if isinstance(event.data, events.TurnEnded) and scorecard.standing and scorecard.score is not None:
            self.points.append(ScorePoint(turn, scorecard.standing.clock, scorecard.score))
            since = -3  # Only the last stretch has changed.
            while turn // self.stretch >= _STRETCHES:
                self.stretch, since = 2 * self.stretch, 0
            self.points[since:] = self._thinned(self.points[since:])

    def _thinned(self, points: list[ScorePoint]) -> list[ScorePoint]:
        kept: list[ScorePoint] = []
        for _, stretch in itertools.groupby(points, lambda point: point.turn // self.stretch):
            ranked = sorted(stretch, key=lambda point: point.score)
            kept += sorted({ranked[0], ranked[-1]}, key=lambda point: point.turn)
        return kept


def death(turn: int) -> Mark:
    return Mark(turn, "The run died.", trouble=True)


def _span(ms: int) -> str:
    """As in 40 s, 3 min or 2 h 5 min."""
    minutes, seconds = divmod(max(0, ms) // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if minutes else f"{seconds} s"


def _mark(before: Timeline, event: Event) -> Mark | None:
    turn = before.turn.number
    match event.data:
        case events.WatchdogTripped(rule=rule, action=action, reason=reason):
            text, trouble = f"Watchdog {rule} ({action}): {reason}", True
        case events.WatchdogCleared(rule=rule):
            text, trouble = f"Watchdog {rule} cleared.", False
        case events.OutageBegan(reason=reason):
            text, trouble = f"The provider is down: {reason}", True
        case events.OutageEnded():
            text, trouble = "The provider answers again.", False
        case events.RoleRestarted(role=role, exit_code=code):
            text, trouble = f"The {role} was started again after exit code {code}.", True
        case events.GameOpened(rolled_back=True):
            text, trouble = "The game was rolled back to its last checkpoint.", True
        case events.ContextCompacted():
            text, trouble = "The context was compacted.", False
        case events.ContextEvicted():
            text, trouble = "The oldest turns left the context.", False
        case events.ContextLimited() as limited:
            text, trouble = formatting.limited(limited), True
        case events.AgentJoined(confinement=confinement) if agent := before.scorecard.outside:
            text = agent_formatting.joining(confinement, agent.started, is_first=not agent.joins)
            trouble = agent.started and agent.joins > 0
        case events.AgentLeft(reason=reason, answered=answered) if not before.scorecard.finished:
            text, trouble = f"The agent left. {reason}", not answered
        case events.StopRequested(reason=reason):
            text, trouble = f"Stop requested: {reason}", False
        case events.PersonIntervened(reason=reason):
            text, trouble = f"A person intervened: {reason}", False
        case events.RunFinished(ending="killed") if event.role == "operator":
            return death(turn)
        case events.RunFinished(ending=ending, detail=detail) if outcome_of(ending) == "infrastructure":
            text, trouble = f"The run ended as {ending}. {detail}", True
        case events.RunResumed() if before.scorecard.finished:
            text, trouble = f"The run was resumed after {_span(event.at - before.alive_at)}.", False
        case events.RunResumed():
            text, trouble = f"The run died, and was resumed after {_span(event.at - before.alive_at)}.", True
        case _:
            return None
    return Mark(turn, one_line(text, 300), trouble)
