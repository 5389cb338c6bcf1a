"""What the tools share: refusing before any input, and reporting what the game would not do."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from longplay.producers.game import Result
from longplay.producers.games.openttd.screen import MissedError
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile

A = TypeVar("A")
Run = Callable[[OpenTTDSession, A], Result]


class RefusedError(Exception):
    """A check failed. Raise it only before the first input."""

    def __init__(self, text: str, remedy: str) -> None:
        super().__init__(text)
        self.remedy = remedy


def on_map(terrain: Terrain, x: int, y: int) -> Tile:
    if (x, y) not in terrain:
        raise RefusedError(
            f"Tile ({x}, {y}) is off the map.",
            f"Use x from 1 to {terrain.width - 2} and y from 1 to {terrain.length - 2}.",
        )
    return x, y


def checked(run: Run[A]) -> Run[A]:
    """Turns a refusal, or a gesture that the game did not follow, into a result."""

    @wraps(run)
    def tool(session: OpenTTDSession, arguments: A) -> Result:
        cash = session.world.company().cash
        try:
            return run(session, arguments)
        except RefusedError as refusal:
            return Result("refused", str(refusal), refusal.remedy)
        except MissedError as miss:
            error, spent = session.error(), cash - session.world.company().cash
            text = f"The game says: {error}." if error else str(miss)
            if spent:
                text += f" Part of it was done, and cash changed by £{-spent:,}."
            return Result("partial" if spent else "failed", text, _remedy(error or ""))

    return tool


def _remedy(error: str) -> str:
    if "cash" in error:
        return "Borrow with set_loan, or wait for income. Then try again."
    if "in the way" in error:
        return "Wait a few seconds for the vehicle to move, then try again."
    if "local authority" in error:
        return "The town is displeased. Build elsewhere, or serve it well and try again in some months."
    return "Observe, check the place with look_map, then try again or choose another tile."
