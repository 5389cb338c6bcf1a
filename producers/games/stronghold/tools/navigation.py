"""Tools that move the camera. Each ends with a screenshot."""

from typing import Literal

from longplay.producers.game import Arguments, Result
from longplay.producers.games.stronghold.camera import NEAR_ENOUGH, apart, camera_of
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.interface import TRY_AGAIN, SetbackError
from longplay.producers.games.stronghold.observation import Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, on_map, tool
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


class GoToTile(Arguments, frozen=True):
    """Centre the screenshot on tile x, y, and look. Other tools move the camera by themselves."""

    x: Coordinate
    y: Coordinate


class SaveView(Arguments, frozen=True):
    """Name the place that the screenshot shows. The newest 8 names are kept. Free."""

    name: Name


class GoToView(Arguments, frozen=True):
    """Centre the screenshot on a saved view, and look."""

    name: Name


def _center_on(session: StrongholdSession, asked: CenterOn) -> Result:
    if asked.building not in HOTKEYS:
        return _go(session, locate(session, asked.building)[1].centre)
    screen = session.screen
    start = camera_of(screen.tidy()).centre
    screen.press(HOTKEYS[asked.building])
    if (seen := screen.until(lambda now: now.selected_building or camera_of(now).centre != start)) is None:
        text = f"The key for the {asked.building} did nothing."
        raise SetbackError("failed", text, "There is none, or the camera is there already.")
    types, panel = session.data.types_of(asked.building), seen.selected_building
    if types and panel and panel.type not in types:
        text = f"The key for the {asked.building} opened {an(session.data.name_of(panel.type))}."
        raise SetbackError("failed", text, "Use go_to_tile. The game's owner must correct that key.")
    if camera_of(seen).centre == start:  # The first press opens its panel.
        screen.press(HOTKEYS[asked.building])
        if not screen.until(lambda now: camera_of(now).centre != start) and types:
            plots = session.surveyor.around(start, seen).named(asked.building)
            if not any(apart(plot.centre, start) <= _CENTRED for plot in plots):
                raise SetbackError("failed", f"The camera did not move to the {asked.building}.", TRY_AGAIN)
    return _shown(session)


def _go(session: StrongholdSession, tile: Tile) -> Result:
    seen = session.view.go(tile)
    if apart(at := camera_of(seen).centre, tile) <= NEAR_ENOUGH or session.view.shows(tile, seen):
        return _shown(session)
    return Result(
        "failed", f"The camera stopped at {list(at)}.", "Choose a tile further from the map's edge."
    )


def _shown(session: StrongholdSession) -> Result:
    session.screen.tidy()
    return session.observe()


def _go_to_tile(session: StrongholdSession, to: GoToTile) -> Result:
    return _go(session, on_map(session, to.x, to.y))


def _save_view(session: StrongholdSession, asked: SaveView) -> Result:
    views, centre = session.notes.views, camera_of(session.screen.look()).centre
    views.pop(asked.name, None)
    views[asked.name] = centre
    if len(views) > _MOST_VIEWS:
        del views[next(iter(views))]
    return Result("ok", f"Saved at {list(centre)}. Your views: {', '.join(views)}.")


def _go_to_view(session: StrongholdSession, asked: GoToView) -> Result:
    if asked.name not in (views := session.notes.views):
        return Result("invalid", str(unknown("view", asked.name, views)), "Name one with save_view.")
    return _go(session, views[asked.name])


TOOLS = (
    tool("center_on", CenterOn, _center_on, observes=True, needs_vision=True),
    tool("go_to_tile", GoToTile, _go_to_tile, observes=True, needs_vision=True),
    tool("save_view", SaveView, _save_view, "reads", needs_vision=True),
    tool("go_to_view", GoToView, _go_to_view, observes=True, needs_vision=True),
)
