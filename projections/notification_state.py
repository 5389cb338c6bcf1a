"""The fold behind notifications: what there is to tell someone who is not watching a run."""

from typing import Literal, NamedTuple

from msgspec import field

from longplay.projections.agent_activity import AgentActivity
from longplay.projections.fold import Projection
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.envelope import Event

FLAP_MINUTES = 10
_MOST_ALERTS = 3  # Of one rule with one action, in that time.
_SCREENS = 4

Worth = Literal["nothing", "a message", "a last message"]


class _Alert(NamedTuple):
    """A watchdog's trip that was told; or, with no rule and no action, an outage of the provider."""

    rule: str | None
    action: events.Action | None
    at: int


class NotificationState(Projection):
    """A run as its notifications tell it, and whether its last event deserves one."""

    lane = "story"

    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    worth: Worth = "nothing"  # Of the event just applied.
    turn: int = 0
    words: str = ""  # The model's last, or an outside agent's.
    activity: AgentActivity = field(default_factory=AgentActivity)
    memory: events.Memory = events.Memory()
    scores: tuple[float, float, float] | None = None  # First, lowest and highest.
    picture: tuple[int, Picture] | None = None  # With its time on the host's clock.
    screens: list[str] = []  # A terminal game's last few, with their colours.
    alerts: list[_Alert] = []  # Those that were told lately.
    told: set[str | None] = set()  # The rules of the alerts whose end is worth telling.

    def apply(self, event: Event) -> None:
        was_open = self.scorecard.start is not None and not self.scorecard.finished
        self.scorecard.apply(event)
        self.activity.apply(event.data)
        self.worth = self._judge(event) if was_open else "nothing"
        if (score := self.scorecard.score) is not None:
            first, low, high = self.scores or (score, score, score)
            self.scores = first, min(low, score), max(high, score)
        match event.data:
            case events.TurnStarted(turn=turn):
                self.turn = turn
            case events.ModelReplied(kept=True, purpose="play", reply=reply):
                self.words = reply.text or self.words
            case events.AgentCalled() | events.ModelReplied(purpose="metered"):
                self.words = self.activity.reason or self.words
            case events.ToolFinished() as result:
                self.memory = result.memory or self.memory
                if result.picture:
                    self.picture = event.at, result.picture
                if result.ansi:
                    self.screens = [*self.screens, result.ansi][-_SCREENS:]
            case events.RunResumed():
                self.told = set()

    def _judge(self, event: Event) -> Worth:
        match event.data:
            case events.RunFinished() | events.RunResumed():  # Only a killed run resumes with no ending.
                return "a message"
            case events.WatchdogTripped(rule=rule, action=action):
                return self._begin(_Alert(rule, action, event.at))
            case events.WatchdogCleared(rule=rule):
                return self._end(rule)
            case events.OutageBegan():
                return self._begin(_Alert(None, None, event.at))
            case events.OutageEnded():
                return self._end(None)
        return "nothing"

    def _begin(self, alert: _Alert) -> Worth:
        alike = [told for told in self.alerts if (told.rule, told.action) == (alert.rule, alert.action)]
        recent = [told for told in alike if alert.at - told.at < FLAP_MINUTES * 60_000]
        if len(recent) >= _MOST_ALERTS:
            return "nothing"
        self.alerts = [*(told for told in self.alerts if told not in alike), *recent, alert]
        if len(recent) + 1 == _MOST_ALERTS:  # The last word must not be that all is well.
            self.told.discard(alert.rule)
            return "a last message"
        self.told.add(alert.rule)
        return "a message"

    def _end(self, rule: str | None) -> Worth:
        if rule not in self.told:
            return "nothing"
        self.told.remove(rule)
        return "a message"
