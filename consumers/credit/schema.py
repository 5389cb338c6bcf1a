"""The result of `longplay credit`, as its JSON and the Python API give it."""

from typing import Literal

from msgspec import Struct

from longplay.schemas.endings import Ending
from longplay.schemas.game import Seed


class Finish(Struct, frozen=True):
    """How one fork ended. One that is not valid has no score, and a `problem`."""

    score: float | None
    ending: Ending | None
    problem: str = ""


class Point(Struct, frozen=True):
    """A moment of the run: the start of `turn`. The last point is the run's end, which has no forks."""

    turn: int
    game_seconds: float | None  # Null in a game without a clock.
    score: float | None  # The run's own, at that moment.
    value: float | None  # The mean final score of its forks. Null unless all of them are valid.
    forks: list[Finish]


class Play(Struct, frozen=True):
    """What the player did in a stretch, without what a rollback undid."""

    calls: dict[str, int] = {}  # By tool.
    failed_calls: int = 0
    did: str = ""  # The calls in a few words.
    said: str = ""  # Its words in the turn of action that changed the score most.


class Stretch(Struct, frozen=True):
    """The play between two points whose values are known."""

    first_turn: int
    last_turn: int
    from_seconds: float | None
    to_seconds: float | None
    credit: float | None  # The value at its end less that at its start. Null if the latter is unknown.
    low: float | None  # The ends of a 95% interval, where repeats differ. All stretches' hold together.
    high: float | None
    verdict: Literal["gain", "loss", "none", "unclear", "unknown"]  # `unclear` may be noise.
    score_change: float | None  # What the run's own score did meanwhile.
    calls: dict[str, int]
    failed_calls: int
    did: str
    said: str
    url: str  # Of its first turn, in the dashboard.


class Credit(Struct, frozen=True, kw_only=True):
    """What each stretch of a run added to its score, by the measure of a baseline that plays on."""

    format: int = 1
    run: str
    game: str
    scenario: str
    seed: Seed | None
    model: str
    baseline: str
    scoring: str
    valid: bool  # Whether the run itself is.
    repeats: int  # Forks at each point.
    noisy: bool  # Forks from one point may end differently.
    score: float
    baseline_score: float | None  # The value at the first point.
    summary: str = ""
    notes: list[str] = []
    points: list[Point]
    stretches: list[Stretch]
    curve: list[tuple[float, float]]  # The run's own score, by game seconds, or by turns without a clock.

    @property
    def has_clock(self) -> bool:
        return self.points[0].game_seconds is not None

    @property
    def is_complete(self) -> bool:
        """Whether every point has a value."""
        return all(point.value is not None for point in self.points)
