"""Tools that move the camera. Each ends with a screenshot."""

from typing import Literal

from longplay.producers.game import Arguments, Result, Tool
from longplay.producers.games.stronghold.camera import NEAR_ENOUGH, apart, camera_of
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools.common import Name, OnTile, acting_tool, on_map
from longplay.producers.games.stronghold.tools.construction import locate
from longplay.schemas.errors import unknown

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


class CenterOn(Arguments, frozen=True):
    """Centre the screenshot on a building, and look."""

    building: Literal[
        "keep", "stockpile", "granary", "marketplace", "armory", "signpost", "barracks", "engineers_guild",
        "mercenary_post",
    ]  # fmt: skip


class GoToTile(OnTile, frozen=True):
    """Centre the screenshot on tile x, y, and look. Other tools move the camera by themselves."""


class SaveView(Arguments, frozen=True):
    """Name the place that the screenshot shows. The newest 8 names are kept. Free."""

    name: Name


class GoToView(Arguments, frozen=True):
    """Centre the screenshot on a saved view, and look."""

    name: Name


def _center_on(session: StrongholdSession, asked: CenterOn) -> Result:
    name, ui = asked.building, session.ui
    if name not in HOTKEYS:
        _, plot = locate(session, name)
        return _go(session, plot.centre)
    start = camera_of(ui.tidy()).centre

    def has_moved(now: Observation) -> bool:
        return camera_of(now).centre != start

    ui.press(HOTKEYS[name])
    seen = ui.expect(
        lambda now: now.selected_building or has_moved(now),
        f"The key for the {name} did nothing.",
        "There is none, or the camera is there already.",
    )
    types, panel = session.data.types_of(name), seen.selected_building
    if types and panel and panel.type not in types:
        text = f"The key for the {name} opened {an(session.data.name_of(panel.type))}."
        return Result("failed", text, "Use go_to_tile. The game's owner must correct that key.")
    if not has_moved(seen):  # The first press opens its panel.
        ui.press(HOTKEYS[name])
        if not ui.until(has_moved) and types:  # Then it must have been there already.
            plots = session.maps.around(start, seen).named(name)
            if not any(apart(plot.centre, start) <= _CENTRED for plot in plots):
                return Result("failed", f"The camera did not move to the {name}.", TRY_AGAIN)
    return _shown(session)


def _go(session: StrongholdSession, tile: Tile) -> Result:
    seen = session.camera.go(tile)
    at = camera_of(seen).centre
    if apart(at, tile) <= NEAR_ENOUGH or session.camera.shows(tile, seen):
        return _shown(session)
    return Result(
        "failed", f"The camera stopped at {list(at)}.", "Choose a tile further from the map's edge."
    )


def _shown(session: StrongholdSession) -> Result:
    session.ui.tidy()
    return session.observe()


def _go_to_tile(session: StrongholdSession, to: GoToTile) -> Result:
    return _go(session, on_map(session, to.x, to.y))


def _save_view(session: StrongholdSession, asked: SaveView) -> Result:
    views, centre = session.state.views, camera_of(session.ui.look()).centre
    views.pop(asked.name, None)  # So that it becomes the newest.
    views[asked.name] = centre
    if len(views) > _MOST_VIEWS:
        del views[next(iter(views))]
    return Result("ok", f"Saved at {list(centre)}. Your views: {', '.join(views)}.")


def _go_to_view(session: StrongholdSession, asked: GoToView) -> Result:
    views = session.state.views
    if asked.name not in views:
        return Result("invalid", str(unknown("view", asked.name, views)), "Name one with save_view.")
    return _go(session, views[asked.name])


TOOLS = (
    acting_tool("center_on", CenterOn, _center_on, observes=True, needs_vision=True),
    acting_tool("go_to_tile", GoToTile, _go_to_tile, observes=True, needs_vision=True),
    Tool("save_view", SaveView, _save_view, "reads", needs_vision=True),
    acting_tool("go_to_view", GoToView, _go_to_view, observes=True, needs_vision=True),
)
