"""The milestones of each Atari game."""

from longplay.schemas.game import Milestone

MODEL_FACING = False


def of_pong(points: int) -> tuple[Milestone, ...]:
    """Those of a match to that many points."""
    on_the_way = (n for n in (3, 5, 10, 15) if n < points)
    return (
        Milestone("First point", "points >= 1"),
        *(Milestone(f"{n} points", f"points >= {n}") for n in on_the_way),
        Milestone("Match won", f"points >= {points}"),
        Milestone("Shutout", f"points >= {points} and opponent_points <= 0"),
    )


BREAKOUT = (
    Milestone("First brick", "points >= 1"),
    *(Milestone(f"{n} points", f"points >= {n}") for n in (10, 30, 100, 200, 300, 400)),
    Milestone("Wall cleared", "points >= 432"),
)
FREEWAY = (
    Milestone("First crossing", "crossings >= 1"),
    *(Milestone(f"{n} crossings", f"crossings >= {n}") for n in (3, 6, 9, 12, 14)),
)
