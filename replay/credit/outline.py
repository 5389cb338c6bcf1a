"""A run in outline: its result, and where each of its turns began."""

import hashlib

from msgspec import Struct
from msgspec.structs import replace

from longplay.consumers.report.scoring import Scoring
from longplay.projections.agent_state import AgentState
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.undone import UndonePlay
from longplay.schemas import events
from longplay.schemas.envelope import Event

_MOST_CURVE_POINTS = 200


class TurnStart(Struct, frozen=True, gc=False):
    """Where the game stood as a turn began."""

    turn: int
    clock: float | None
    score: float | None
    steps: int | None
    story: str  # A hash of the story so far, which tells this run from another of its name.
    after_call: str | None  # The last call that this copy of the game had answered.
    free_turns: int  # A baseline's undone turns so far, which do not count against its cap.


def rescored(event: Event, scoring: Scoring | None) -> Event:
    """The event as it would be in a run that had started with this scoring."""
    if scoring and isinstance(event.data, events.RunStarted):
        return replace(event, data=scoring.applied_to(event.data))
    return event


class Outline:
    """The fold that outlines a run. With `scoring`, it is read as if it had started with that formula."""

    lane: events.Lane = "story"

    def __init__(self, scoring: Scoring | None = None) -> None:
        self.scorecard, self.undone = ScorecardFold(), UndonePlay()
        self.starts: list[TurnStart] = []
        self.last_turn = 0  # The last in which anything was played.
        self.last_event = ""
        self._scoring, self._agent = scoring, AgentState()
        self._open: dict[str, int | None] = {}  # The host's calls, each with its turn unless it is a settle.
        self._last_call: str | None = None
        self._story = hashlib.sha256()
        self._repeats_steps = False

    def apply(self, event: Event) -> None:
        self.scorecard.apply(rescored(event, self._scoring))
        self.undone.apply(event)
        self.last_event = event.id
        self._story.update(event.raw)
        if self.scorecard.start and self.scorecard.start.model.provider == "baseline":
            self._agent.apply(event)
        match event.data:
            case events.RunStarted(game=game):
                self._repeats_steps = game.stepped and any(tool.name == "repeat" for tool in game.tools)
            case events.ToolCalled(to="host") as call:
                self._open[call.call_id] = None if call.by == "harness" else call.turn
            case events.ToolFinished(call_id=call_id) as result if call_id in self._open:
                self.last_turn = self._open.pop(call_id) or self.last_turn
                if result.status != "interrupted":  # That one belongs to a game that has gone.
                    self._last_call = call_id
            case events.GameOpened(rolled_back=True):
                self._last_call = None
            case events.TurnStarted(turn=turn):
                where = (
                    self.clock,
                    self.scorecard.score,
                    self.steps,
                    self._story.hexdigest()[:24],
                    self._last_call,
                )
                self.starts.append(TurnStart(turn, *where, self.free_turns))
            case events.TurnEnded(turn=turn):
                self.last_turn = turn

    @property
    def clock(self) -> float | None:
        """The game's clock now, or None in a game without one."""
        standing = self.scorecard.standing
        return (standing and standing.clock) or 0.0 if self.scorecard.run.game.clock else None

    @property
    def steps(self) -> int | None:
        """The steps so far, in an environment where they are its time and one turn may hold many."""
        steps = self.scorecard.last_stats.get("steps")
        return int(steps) if self._repeats_steps and steps is not None else None

    @property
    def free_turns(self) -> int:
        return self._agent.undone_turns

    def kept_starts(self) -> list[TurnStart]:
        """The first start, and the later ones of turns that were played and lie in no undone play."""
        later = (start for start in self.starts[1:] if start.after_call not in self.undone.calls)
        return [*self.starts[:1], *(start for start in later if start.turn <= self.last_turn)]

    def curve(self) -> list[tuple[float, float]]:
        """The score through the run, by game seconds, or by the turns played without a clock."""
        starts = self.kept_starts()
        moments = [(one.turn - 1, one.clock, one.score) for one in starts]
        moments = moments[:: 1 + len(moments) // _MOST_CURVE_POINTS]
        moments.append((self.last_turn, self.clock, self.scorecard.score))
        return [
            (turn if clock is None else clock, score) for turn, clock, score in moments if score is not None
        ]
