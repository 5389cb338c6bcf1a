"""The fold behind the overlay, and its feed. Every age is in milliseconds on the game host's clock."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from longplay.projections import formatting
from longplay.projections.agent_activity import AgentActivity, Note
from longplay.projections.agent_state import AgentState
from longplay.projections.fold import Projection
from longplay.projections.phase import Phase, phase_of
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.endings import Ending
from longplay.schemas.envelope import Event
from longplay.schemas.game import Input, ToolStatus
from longplay.schemas.model import is_model
from longplay.schemas.text import one_line

_SAMPLE_MS = 1500
_CLICK_MS = 2500
_ODDS_MS = 10_000
_BOX_MARGIN = 22
_ACTION_CHARS, _REASON_CHARS = 160, 280

Box = tuple[int, int, int, int]  # Left, top, width, height.


class Action(Struct, frozen=True):
    """The last call of the model or the executor."""

    text: str
    status: ToolStatus | None = None  # Null while it is under way.


class ShownOdds(Struct, frozen=True):
    """The estimate of a win. Both fields are null once it has expired."""

    probability: float | None = None
    colour: Literal["green", "yellow", "red"] | None = None


class ClickBox(Struct, frozen=True):
    """The box around the last click or drag."""

    box: Box  # In the pixels of the game's window.
    ms_left: int


class Feed(Struct, frozen=True):
    """What an overlay shows at one moment. The manual explains each field."""

    run: str
    game: str
    model: str
    is_model: bool
    phase: Phase
    ending: Ending | None
    stale: bool
    unit: Literal["seconds", "turns"]
    used: float | None
    budget: float | None
    score: float | None
    turns: int
    tool_calls: int
    cost_usd: float | None
    action: Action | None
    reason: str
    odds: ShownOdds | None
    click: ClickBox | None
    window: tuple[int, int] | None
    cost_is_partial: bool = False
    note: Note | None = None
    milestones: tuple[str, ...] = ()

    @property
    def ended(self) -> bool:
        return self.phase in ("finished", "interrupted")


class Overlay(Projection):
    """A run as its overlay shows it.

    All that it takes from the feed lane expires, so a late follower can leave that lane's past unread.
    """

    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    agent: AgentState = field(default_factory=AgentState)
    activity: AgentActivity = field(default_factory=AgentActivity)
    model: str = ""
    action: Action | None = None
    action_id: str = ""
    reason: str = ""
    host_at: int = 0  # The time of the host's last event.
    valid_at: int | None = None  # That of its last valid sample.
    clock: float | None = None
    score: float | None = None
    window: tuple[int, int] | None = None
    click: tuple[int, Box] | None = None  # These two begin with their time.
    odds: tuple[int, float] | None = None

    def apply(self, event: Event) -> None:
        if event.role == "host":
            self.host_at = event.at
        if event.lane == "story":
            self.scorecard.apply(event)
            self.agent.apply(event)
            self.activity.apply(event.data)
            self._apply_story(event)
        elif self.scorecard.start:
            self._apply_feed(event)

    def _apply_story(self, event: Event) -> None:
        match event.data:
            case events.ModelRequested(model=model) if not self.agent.is_outside:
                self.model = model
            case events.AgentCalled():
                self.reason, self.action = one_line(self.activity.reason, _REASON_CHARS), None
            case events.ModelReplied(purpose="metered", turn=turn) if turn == self.activity.turn:
                self.reason = one_line(self.activity.reason, _REASON_CHARS)
            case events.ModelReplied(purpose="play", kept=True, reply=reply):
                self.reason = one_line(reply.text, _REASON_CHARS) or one_line(reply.reasoning, _REASON_CHARS)
                self.action = None
            case events.ToolCalled() as call if call.by in ("model", "executor"):
                self.reason = one_line(call.reason, _REASON_CHARS) or self.reason
                by = "executor: " if call.by == "executor" else ""
                text = one_line(f"{by}{call.name} {formatting.arguments(call.arguments)}", _ACTION_CHARS)
                self.action, self.action_id = Action(text), call.call_id
            case events.ToolFinished() as result if self.action and result.call_id == self.action_id:
                self.action = replace(self.action, status=result.status)
            case events.GameClosed() | events.EpochClaimed() if event.role == "host":
                self.valid_at = self.click = None

    def _apply_feed(self, event: Event) -> None:
        match event.data:
            case events.ReaderSampled(status="ok") as sample:
                self.valid_at, self.clock = event.at, sample.clock
                self.score = self.scorecard.score_of(sample.stats)
            case events.ReaderSampled():
                self.clock = self.score = None
            case events.HostChecked(frame=events.Frame(width=width, height=height)):
                self.window = width, height
            case events.InputSent(input=Input(action="click" | "drag", points=points)) if points:
                self.click = event.at, _around(points)
            case events.OddsEstimated(probability=probability):
                self.odds = self.host_at, probability  # Its producer has another clock.

    def result(self, interrupted: bool = False) -> Feed | None:
        """The feed as of the host's newest event."""
        return self.feed(self.host_at, interrupted)

    def feed(self, now: int | None, interrupted: bool = False) -> Feed | None:
        """The feed, once the run has started. `now` is on the host's clock, or None if that is unknown."""
        if (card := self.scorecard.result(interrupted)) is None:
            return None
        start, model = self.scorecard.run, self.model or card.model
        now = None if card.ending else now
        fresh = _ms_left(self.valid_at, _SAMPLE_MS, now) > 0
        clock, score = (self.clock, self.score) if fresh else (None, None)
        if card.score_basis == "final":
            clock, score = card.game_seconds, card.score
        phase = phase_of(self.agent, self.scorecard, self.activity)
        return Feed(
            run=card.run,
            game=start.game.title,
            model=model,
            is_model=is_model(model),
            phase=phase if card.status == "running" else card.status,
            ending=card.ending,
            stale=not (fresh or card.status == "finished"),
            unit="seconds" if start.game.clock else "turns",
            used=clock if start.game.clock else card.turns,
            budget=start.rules.budget.game_seconds if start.game.clock else start.rules.budget.max_turns,
            score=score,
            turns=card.turns,
            tool_calls=card.tool_calls,
            cost_usd=card.cost_usd,
            action=self.action,
            reason=self.reason,
            odds=None if card.ending else self._odds(now if fresh else None),
            click=self._click(now),
            window=None if card.ending else self.window,
            cost_is_partial=bool(card.unpriced_requests) and card.cost_usd is not None,
            note=self._note(),
            milestones=tuple(self.scorecard.achievements.now.reached),
        )

    def _note(self) -> Note | None:
        if not self.activity.notes:
            return None
        newest = self.activity.notes[-1]
        return replace(newest, text=one_line(newest.text, _REASON_CHARS))

    def _odds(self, now: int | None) -> ShownOdds | None:
        if self.odds is None:
            return None
        at, probability = self.odds
        if _ms_left(at, _ODDS_MS, now) <= 0:
            return ShownOdds()
        if probability >= 0.5:
            return ShownOdds(probability, "green")
        return ShownOdds(probability, "yellow" if probability >= 0.3 else "red")

    def _click(self, now: int | None) -> ClickBox | None:
        if self.click is None:
            return None
        at, box = self.click
        ms_left = _ms_left(at, _CLICK_MS, now)
        return ClickBox(box, ms_left) if ms_left > 0 else None


def _ms_left(at: int | None, lasts: int, now: int | None) -> int:
    """How long a fact stays true. One from well after `now` predates a clock that was set back."""
    if at is None or now is None or at - now > lasts:
        return 0
    return lasts - max(0, now - at)


def _around(points: tuple[tuple[int, int], ...]) -> Box:
    xs, ys = zip(*points, strict=True)
    left, top = min(xs) - _BOX_MARGIN, min(ys) - _BOX_MARGIN
    return left, top, max(xs) + _BOX_MARGIN - left, max(ys) + _BOX_MARGIN - top
