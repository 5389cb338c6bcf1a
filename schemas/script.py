"""The calls that the player `rerun:RUN` makes. Its run carries them as a blob, with one turn on each line."""

from longplay.schemas.base import Blob, Value
from longplay.schemas.game import Standing

MODEL_FACING = False
# How the detail of an ending begins with which the player stops for good.
RAN_OUT, DIFFERED = "The calls ran out", "The game first differed"


class ScriptTurn(Value, frozen=True):
    """One turn of the original run. The first line is the opening, which has no calls."""

    calls: tuple[tuple[str, str], ...]  # Each tool's name, and its arguments as they were written.
    after: Standing | None  # Where the game then stood, if that is known.


class Script(Value, frozen=True):
    """What a run takes from the one whose calls it makes again."""

    turns: Blob
    by_model: bool  # A model chose the calls, so the rule `skip_after_failure` holds for them.
    is_exact: bool  # The game should come out the same, so the run stops where it does not.
