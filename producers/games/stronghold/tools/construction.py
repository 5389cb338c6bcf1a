"""Tools that put up buildings."""

import math
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.backends.stream.function_tools import encode
from longplay.producers.game import Result, ToolError
from longplay.producers.games.stronghold.camera import camera_of
from longplay.producers.games.stronghold.data import Store, an
from longplay.producers.games.stronghold.region import Footprint, Region, Side
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool, on_map, one_of
from longplay.producers.games.stronghold.tools.placement import place, require_means

Few = Annotated[int, Meta(ge=1, le=3)]
_NEARBY = 6  # Tiles that a building may be moved by.


@acting_tool()
def build(
    session: StrongholdSession, building: Name, x: Coordinate, y: Coordinate, exact: bool = False
) -> Result:
    """Build with its middle on tile x, y. Unless `exact`, a blocked building moves up to 6 tiles."""
    name, tile = _affordable(session, building), on_map(session, x, y)
    kind, seen = session.data.buildings[name], session.ui.look()
    region = session.maps.around(tile, seen)
    stores = region.named(name) if kind.storage else []
    must_touch = kind.storage and bool(seen.count(kind.type) or stores)

    def is_joined(plot: Footprint) -> bool:
        return not must_touch or any(map(plot.touches, stores))

    wanted = Footprint.of(tile, kind.size)
    problem = region.obstacle(name, wanted) if is_joined(wanted) else f"it must touch another {name}"
    others = () if exact else region.plots(name, tile, _NEARBY)
    nearby = region.best_first(name, (plot for plot in others if plot != wanted and is_joined(plot)))
    first = next(nearby, None) if problem else wanted
    if first is None:
        where = "" if exact else " Nor does it fit nearby."
        text = f"{an(name).capitalize()} cannot stand at {list(tile)}: {problem}.{where}"
        remedy = "Use expand_storage." if must_touch else "Choose a tile with find_sites."
        raise ToolError("refused", text, remedy)
    placed = place(session, name, region, chain([first], nearby))
    if problem:
        placed |= {"moved_since": problem}
    return Result("ok", encode({"built": name, "at": [placed]}))


@acting_tool()
def place_near(
    session: StrongholdSession,
    building: Name,
    anchor: Name = "keep",
    side: Side | None = None,
    count: Few = 1,
) -> Result:
    """Build as near as fits to `anchor`: "keep", or your newest building of some kind.
    The `side` down-right has the greater x, and down-left the greater y."""
    name = _affordable(session, building)
    kind = session.data.buildings[name]
    anchor = one_of("anchor", anchor, ("keep", *session.data.buildings))
    is_expansion = kind.storage and session.ui.look().count(kind.type)
    return _place_several(session, name, None if is_expansion else anchor, side, count)


@acting_tool()
def expand_storage(
    session: StrongholdSession, kind: Store, side: Side | None = None, count: Few = 1
) -> Result:
    """Add storage that touches what you have of that kind."""
    return _place_several(session, _affordable(session, kind), None, side, count)


def _place_several(
    session: StrongholdSession, name: str, anchor: str | None, side: Side | None, count: int
) -> Result:
    """Builds `count` of them near the anchor. With no anchor, each must touch one of its own kind."""
    region, start = locate(session, anchor or name)
    where = f"near the {anchor}" if anchor else f"that touches {an(name)}"
    find_plots = region.plots_beside if anchor else region.plots_touching
    placed: list[dict[str, Any]] = []
    try:
        while len(placed) < count:
            ranked = region.best_first(name, find_plots(name, start, side))  # The last one has taken ground.
            first = next(ranked, None)
            if first is None:
                remedy = "Try another side, use find_sites, or demolish something."
                raise ToolError("refused", f"No plot {where} is free for {an(name)}.", remedy)
            placed.append(place(session, name, region, chain([first], ranked)))
    except common.CUT_SHORT as error:
        if not placed:
            raise
        return common.partly_done({"built": name, "at": placed}, error)
    return Result("ok", encode({"built": name, "at": placed}))


def locate(session: StrongholdSession, name: str) -> tuple[Region, Footprint]:
    """The newest building of that kind, or else one near the keep or the camera, and the region around it."""
    seen = session.ui.look()
    may_exist = any(seen.count(kind) != 0 for kind in session.data.types_of(name))
    if may_exist:
        newest = [session.state.built[name]] if name in session.state.built else []
        piles = [pile.tile for pile in seen.piles(name) or ()]
        for tile in (*newest, *piles[:1], session.keep, camera_of(seen).centre):
            if plots := session.maps.around(tile, seen).named(name):
                _, nearest = min((math.dist(plot.centre, tile), plot) for plot in plots)
                return session.maps.around(nearest.centre, seen), nearest
    raise ToolError("refused", f"No {name} was found.", f"Build the first {name} with place_near or build.")


def _affordable(session: StrongholdSession, asked: str) -> str:
    """The building's listed name, or a refusal if the player cannot build one now."""
    name = one_of("building", asked, session.data.buildings)
    require_means(name, session.data.buildings[name], session.ui.look())
    return name


TOOLS = (build, place_near, expand_storage)
