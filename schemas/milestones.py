"""When a run reached something, and what it had spent by then."""

from longplay.schemas.base import Value

MODEL_FACING = False


class Moment(Value, frozen=True):
    """A point of a run. What is unknown is null.

    The turn and the game's clock go on from a fork's parent. The rest is the run's own, with its undone play.
    """

    turn: int | None = None  # 0 is the opening.
    game_seconds: float | None = None
    real_seconds: float | None = None
    tokens: int | None = None  # Read and written, with those from a cache.
    cost_usd: float | None = None
    at: int | None = None  # The time of the event that showed it.
    unpriced_requests: int | None = None  # Those that its tokens and its cost leave out.


class MilestoneResult(Value, frozen=True):
    """Whether a run reached a milestone, and the `Moment` at which it first did."""

    name: str
    when: str
    reached: bool | None  # Null if its condition was never known.
    turn: int | None = None
    game_seconds: float | None = None
    real_seconds: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    at: int | None = None
    unpriced_requests: int | None = None
    inherited: bool = False  # A fork's parent reached it.
