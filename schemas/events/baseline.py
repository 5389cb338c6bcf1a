"""A scripted player's state, which is kept so that the player can be rewound with its game."""

from longplay.schemas.base import Value
from longplay.schemas.events.body import Body
from longplay.schemas.model import Call


class Shown(Value, frozen=True):
    """A tool's result, as a scripted player receives it."""

    tool: str
    ok: bool
    text: str


class Decision(Value, frozen=True):
    """What a player was given, and the calls that it chose."""

    seen: tuple[Shown, ...]
    memory: str
    calls: tuple[Call, ...]


class TurnSoFar(Value, frozen=True):
    """How much of a turn's limits its calls have used. Times are on the game's clock."""

    began: float
    calls: int
    actions: int
    acted_until: float
    looked: bool


class PlayerState(Value, frozen=True):
    """A baseline's state at one moment of its game. `player` is empty unless a baseline moved last."""

    player: str = ""
    turn: int = 0  # The turn of its last move, not counting turns that a restore undid.
    memory: str = "{}"  # JSON, as that move left it.
    seen: tuple[Shown, ...] = ()  # The results since that move.
    calls: tuple[Call, ...] = ()  # The calls of that move that are still to be made.
    so_far: TurnSoFar | None = None  # Null once the time of that move's turn has passed.
    decision: Decision | None = None


class BaselineRestored(Body, frozen=True):
    """A baseline was rewound to match the restored game."""

    kind = "baseline.restored"
    writers = ("agent",)
    state: PlayerState
