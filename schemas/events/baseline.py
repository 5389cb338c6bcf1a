"""Where a scripted player stands in its game, so that it can be put back there with the game."""

from longplay.schemas.base import Value
from longplay.schemas.events.body import Body
from longplay.schemas.model import Call


class Shown(Value, frozen=True):
    """A result as a player gets it."""

    tool: str
    ok: bool
    text: str


class Decision(Value, frozen=True):
    """What a player was given, and the calls that it chose."""

    seen: tuple[Shown, ...]
    memory: str
    calls: tuple[Call, ...]


class TurnSoFar(Value, frozen=True):
    """What the calls made so far count for under the rules of a turn. Times are on the game's clock."""

    began: float
    calls: int
    actions: int
    acted_until: float
    looked: bool


class PlayerState(Value, frozen=True):
    """A baseline at one moment of its game. `player` is empty unless a baseline made the last move."""

    player: str = ""
    turn: int = 0  # Of that move, not counting turns that a restore undid.
    memory: str = "{}"  # JSON, as that move left it.
    seen: tuple[Shown, ...] = ()  # Since that move.
    calls: tuple[Call, ...] = ()  # Those of that move that are still to be made.
    so_far: TurnSoFar | None = None  # Null once the time of that move's turn has passed.
    decision: Decision | None = None


class BaselineRestored(Body, frozen=True):
    """A baseline goes on from this state, which is the one that it had in the game as that now stands."""

    kind = "baseline.restored"
    writers = ("agent",)
    state: PlayerState
