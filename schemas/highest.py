"""The term `max(NAME)`, which stands for a stat's highest value."""

from longplay.schemas.base import Stats

MODEL_FACING = False


def highest_of(stat: str) -> str:
    """The term that stands for a stat's highest value, in a score, a win or a condition."""
    return f"max({stat})"


def stat_in(term: str) -> str:
    """The stat that a term reads."""
    return term[4:-1] if term.startswith("max(") and term.endswith(")") else term


def as_own_highest(stats: Stats) -> Stats:
    """These stats, each also as its highest value. It tells whether a score can be known, not what it is."""
    return stats | {highest_of(stat): value for stat, value in stats.items()}
