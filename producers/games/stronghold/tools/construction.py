"""Tools that put up buildings."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.game import Arguments, Result, ToolError
from longplay.producers.games.stronghold.camera import camera_of
from longplay.producers.games.stronghold.data import Store, an
from longplay.producers.games.stronghold.region import Footprint, Region, Side
from longplay.producers.games.stronghold.session import StrongholdSession, encode
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool, on_map, one_of
from longplay.producers.games.stronghold.tools.placement import place, require_means

Few = Annotated[int, Meta(ge=1, le=3)]
_NEARBY = 6  # Tiles that a building may be moved by.
_WIDEST_GAP = 10  # Tiles between a building and its anchor.


class Build(Arguments, frozen=True):
    """Build with its middle on tile x, y. Unless `exact`, a blocked building moves up to 6 tiles."""

    building: Name
    x: Coordinate
    y: Coordinate
    exact: bool = False


class PlaceNear(Arguments, frozen=True):
    """Build as near as fits to `anchor`: "keep", or your newest building of some kind.
    The `side` down-right has the greater x, and down-left the greater y."""

    building: Name
    anchor: Name = "keep"
    side: Side | None = None
    count: Few = 1


class ExpandStorage(Arguments, frozen=True):
    """Add storage that touches what you have of that kind."""

    kind: Store
    side: Side | None = None
    count: Few = 1


def _build(session: StrongholdSession, asked: Build) -> Result:
    name, tile = _affordable(session, asked.building), on_map(session, asked.x, asked.y)
    building, seen = session.data.buildings[name], session.ui.look()
    region = session.maps.around(tile, seen)
    stores = region.named(name) if building.storage else []
    must_touch = building.storage and bool(seen.count(building.type) or stores)

    def is_joined(plot: Footprint) -> bool:
        return not must_touch or any(map(plot.touches, stores))

    wanted = Footprint.of(tile, building.size)
    problem = region.obstacle(name, wanted) if is_joined(wanted) else f"it must touch another {name}"
    others = () if asked.exact else region.plots(name, tile, _NEARBY)
    nearby = region.best_first(name, (plot for plot in others if plot != wanted and is_joined(plot)))
    first = next(nearby, None) if problem else wanted
    if first is None:
        where = "" if asked.exact else " Nor does it fit nearby."
        text = f"{an(name).capitalize()} cannot stand at {list(tile)}: {problem}.{where}"
        raise ToolError(
            "refused", text, "Use expand_storage." if must_touch else "Choose a tile with find_sites."
        )
    placed = place(session, name, region, chain([first], nearby))
    if problem:
        placed |= {"moved_since": problem}
    return Result("ok", encode({"built": name, "at": [placed]}))


def _place_near(session: StrongholdSession, asked: PlaceNear) -> Result:
    name = _affordable(session, asked.building)
    building = session.data.buildings[name]
    anchor_name = one_of("anchor", asked.anchor, ("keep", *session.data.buildings))
    if building.storage and session.ui.look().count(building.type):
        return _expand(session, name, asked.side, asked.count)
    region, anchor = locate(session, anchor_name)
    reach = (max(anchor.w, anchor.h) + building.size) // 2 + _WIDEST_GAP

    def plots() -> Iterable[Footprint]:
        around = region.plots(name, anchor.centre, reach)
        return (plot for plot in around if asked.side in (None, plot.side_of(anchor)))

    return _place_several(session, name, region, plots, asked.count, f"near the {anchor_name}")


def _expand_storage(session: StrongholdSession, asked: ExpandStorage) -> Result:
    return _expand(session, _affordable(session, asked.kind), asked.side, asked.count)


def _expand(session: StrongholdSession, name: str, side: Side | None, count: int) -> Result:
    region, first = locate(session, name)

    def plots() -> Iterator[Footprint]:
        stores = region.named(name)
        furthest = max(math.ceil(math.dist(store.centre, first.centre)) for store in stores)
        for plot in region.plots(name, first.centre, furthest + session.data.buildings[name].size + 2):
            if any(plot.touches(store) and side in (None, plot.side_of(store)) for store in stores):
                yield plot

    return _place_several(session, name, region, plots, count, f"that touches {an(name)}")


def _place_several(
    session: StrongholdSession,
    name: str,
    region: Region,
    plots: Callable[[], Iterable[Footprint]],
    count: int,
    where: str,
) -> Result:
    """Builds `count` of them. `plots` is asked again for each, since the one before has taken ground."""
    placed: list[dict[str, Any]] = []
    try:
        while len(placed) < count:
            ranked = region.best_first(name, plots())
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


TOOLS = (
    acting_tool("build", Build, _build),
    acting_tool("place_near", PlaceNear, _place_near),
    acting_tool("expand_storage", ExpandStorage, _expand_storage),
)
