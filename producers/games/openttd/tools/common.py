"""What OpenTTD's tools share: checks of their arguments, toolbars, and the words for a failure."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

from longplay.producers.game import Arguments, Result, Tool, ToolError
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, around, distance
from longplay.producers.games.openttd.windows import WindowKind
from longplay.producers.tool_functions import tool

ROAD_TOOLS, RAIL_TOOLS, AIRPORT_TOOLS = "shift+f8", "shift+f7", "shift+f10"  # The keys of the toolbars.

_REMEDIES = {  # By words in the game's error message.
    "cash": "Borrow with set_loan, or wait for income. Then try again.",
    "in the way": "Wait a few seconds for the vehicle to move, then try again.",
    "local depot": "It may face away from its depot just now. Wait until it has moved on, then try again.",
    "local authority": (
        "The town is displeased. Build elsewhere, or serve it well and try again in a year or more."
    ),
}
_USUAL_REMEDY = "Observe, check the place with look_map, then try again or choose another tile."


class StoppedError(ToolError):
    """A failure partway through some work. Its words say how far that got, and stay beside the game's."""

    def __init__(self, text: str) -> None:
        super().__init__("failed", text, _USUAL_REMEDY)


def refusal(text: str, remedy: str) -> ToolError:
    """The error for a check that failed. Raise it only before the first input."""
    return ToolError("refused", text, remedy)


def on_map(terrain: Terrain, x: int, y: int) -> Tile:
    """The tile, or a refusal if it is off the map."""
    if (x, y) not in terrain:
        remedy = f"Use x from 1 to {terrain.width - 2} and y from 1 to {terrain.length - 2}."
        raise refusal(f"Tile ({x}, {y}) is off the map.", remedy)
    return x, y


def no_site(
    terrain: Terrain, tile: Tile, what: str, why_on_land: str, fits: Callable[[Tile], object]
) -> ToolError:
    """The refusal of a tile for a building, which offers the nearest tiles on which that `fits`."""
    present = terrain[tile].use
    if present in FREE:
        why = why_on_land
    elif present == "road" and what in ("stop", "bus station", "lorry station"):
        why = "the road there bends, forks or slopes"
    else:
        why = f"it is taken ({present})"
    nearby = sorted(around(tile, 4), key=lambda other: distance(other, tile))
    offers = " or ".join(islice((str(other) for other in nearby if fits(other)), 3))
    return refusal(f"A {what} cannot go on {tile}: {why}.", f"Try {offers}." if offers else "Use find_sites.")


def find_station(session: OpenTTDSession, number: int) -> SimpleNamespace:
    for station in session.world.stations():
        if station.id == number:
            return station
    raise refusal(f"You have no station {number}.", "Take an id from list_stations.")


def require_cash(
    session: OpenTTDSession, price: int, remedy: str = "Use set_loan, or wait for income."
) -> None:
    if price > (cash := session.world.company().cash):
        raise refusal(f"That costs £{price:,}, and you have £{cash:,}.", remedy)


def begin_building(session: OpenTTDSession, toolbar: str) -> int:
    """Leaves a toolbar as the only window. Returns the company's cash, for `finish_building`."""
    cash: int = session.world.company().cash
    session.screen.open_alone(toolbar, WindowKind.BUILD_TOOLBAR)
    return cash


def finish_building(session: OpenTTDSession, cash_before: int, text: str) -> Result:
    session.screen.tidy()
    return Result("ok", f"{text}. It cost £{cash_before - session.world.company().cash:,}.")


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
            if error and isinstance(failure, StoppedError):
                text = f"{failure} {text}"
            remedy = next((remedy for words, remedy in _REMEDIES.items() if words in error), _USUAL_REMEDY)
            if change := session.world.company().cash - cash:
                text += f" Part of it was done, and cash changed by £{change:,}."
            return Result("partial" if change else "failed", text, remedy)

    return replace(plain, run=explained)
