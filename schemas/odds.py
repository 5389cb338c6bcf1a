"""A fitted estimate of the chance to win."""

from longplay.schemas.base import Value


class Odds(Value, frozen=True):
    """A logistic regression over a game's stats."""

    game: str
