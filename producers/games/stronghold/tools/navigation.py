"""Tools that move the camera. Each ends with a screenshot."""

from typing import Literal

from longplay.producers.game import Result
from longplay.producers.games.stronghold.camera import NEAR_ENOUGH, apart, camera_of
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool, on_map
from longplay.producers.games.stronghold.tools.construction import locate
from longplay.producers.tool_functions import tool
from longplay.schemas.errors import unknown

_Landmark = Literal[
    "keep", "stockpile", "granary", "marketplace", "armory", "signpost", "barracks", "engineers_guild",
    "mercenary_post",
]  # fmt: skip
HOTKEYS = {
    "keep": "HomeKeep",
    "granary": "Granary",
    "marketplace": "Market",
    "barracks": "Barracks",
    "armory": "Armoury",
    "engineers_guild": "EngineersGuild",
    "mercenary_post": "MercPost",
    "signpost": "Signpost",
}
_MOST_VIEWS = 8
_CENTRED = 6  # Tiles from the middle of a building.


@acting_tool(observes=True, needs_vision=True)
def center_on(session: StrongholdSession, building: _Landmark) -> Result:
    """Centre the screenshot on a building, and look."""
    ui = session.ui
    if building not in HOTKEYS:
        _, plot = locate(session, building)
        return _go(session, plot.centre)
    start = camera_of(ui.tidy()).centre

    def has_moved(now: Observation) -> bool:
        return camera_of(now).centre != start

    ui.press(HOTKEYS[building])
    seen = ui.expect(
        lambda now: now.selected_building or has_moved(now),
        f"The key for the {building} did nothing.",
        "There is none, or the camera is there already.",
    )
    types, panel = session.data.types_of(building), seen.selected_building
    if types and panel and panel.type not in types:
        text = f"The key for the {building} opened {an(session.data.name_of(panel.type))}."
        return Result("failed", text, "Use go_to_tile. The game's owner must correct that key.")
    if not has_moved(seen):  # The first press opens its panel.
        ui.press(HOTKEYS[building])
        if not ui.until(has_moved) and types:  # Then it must have been there already.
            plots = session.maps.around(start, seen).named(building)
            if not any(apart(plot.centre, start) <= _CENTRED for plot in plots):
                return Result("failed", f"The camera did not move to the {building}.", TRY_AGAIN)
    return _shown(session)


def _go(session: StrongholdSession, tile: Tile) -> Result:
    seen = session.camera.go(tile)
    at = camera_of(seen).centre
    if apart(at, tile) <= NEAR_ENOUGH or session.camera.shows(tile, seen):
        return _shown(session)
    remedy = "Choose a tile further from the map's edge."
    return Result("failed", f"The camera stopped at {list(at)}.", remedy)


def _shown(session: StrongholdSession) -> Result:
    session.ui.tidy()
    return session.observe()


@acting_tool(observes=True, needs_vision=True)
def go_to_tile(session: StrongholdSession, x: Coordinate, y: Coordinate) -> Result:
    """Centre the screenshot on tile x, y, and look. Other tools move the camera by themselves."""
    return _go(session, on_map(session, x, y))


@tool("reads", needs_vision=True)
def save_view(session: StrongholdSession, name: Name) -> Result:
    """Name the place that the screenshot shows. The newest 8 names are kept. Free."""
    views, centre = session.state.views, camera_of(session.ui.look()).centre
    views.pop(name, None)  # So that it becomes the newest.
    views[name] = centre
    if len(views) > _MOST_VIEWS:
        del views[next(iter(views))]
    return Result("ok", f"Saved at {list(centre)}. Your views: {', '.join(views)}.")


@acting_tool(observes=True, needs_vision=True)
def go_to_view(session: StrongholdSession, name: Name) -> Result:
    """Centre the screenshot on a saved view, and look."""
    views = session.state.views
    if name not in views:
        return Result("invalid", str(unknown("view", name, views)), "Name one with save_view.")
    return _go(session, views[name])


TOOLS = (center_on, go_to_tile, save_view, go_to_view)
