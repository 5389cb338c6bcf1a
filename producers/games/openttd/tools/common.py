"""What OpenTTD's tools share: checking a tile, and explaining what the game would not do."""

from collections.abc import Callable
from dataclasses import replace

from longplay.producers.game import Arguments, Result, Tool, ToolError
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.tool_functions import tool

_REMEDIES = {  # By words in the game's error message.
    "cash": "Borrow with set_loan, or wait for income. Then try again.",
    "in the way": "Wait a few seconds for the vehicle to move, then try again.",
    "local authority": (
        "The town is displeased. Build elsewhere, or serve it well and try again in some months."
    ),
}
_USUAL_REMEDY = "Observe, check the place with look_map, then try again or choose another tile."


def refusal(text: str, remedy: str) -> ToolError:
    """The error for a check that failed. Raise it only before the first input."""
    return ToolError("refused", text, remedy)


def on_map(terrain: Terrain, x: int, y: int) -> Tile:
    """The tile, or a refusal if it is off the map."""
    if (x, y) not in terrain:
        remedy = f"Use x from 1 to {terrain.width - 2} and y from 1 to {terrain.length - 2}."
        raise refusal(f"Tile ({x}, {y}) is off the map.", remedy)
    return x, y


def acting_tool(function: Callable[..., Result]) -> Tool:
    """As `tool`, for one that acts. Its failures are explained."""
    return explain_failures(tool("acts")(function))


def explain_failures(plain: Tool) -> Tool:
    """For a tool that sends input. A failure gets the game's own error message, and the cash that it cost."""

    def explained(session: OpenTTDSession, arguments: Arguments) -> Result:
        cash = session.world.company().cash
        try:
            return plain.run(session, arguments)
        except ToolError as failure:
            if failure.result.status != "failed":
                raise
            error = session.error() or ""
            text = f"The game says: {error}." if error else str(failure)
            remedy = next((remedy for words, remedy in _REMEDIES.items() if words in error), _USUAL_REMEDY)
            if change := session.world.company().cash - cash:
                text += f" Part of it was done, and cash changed by £{change:,}."
            return Result("partial" if change else "failed", text, remedy)

    return replace(plain, run=explained)
