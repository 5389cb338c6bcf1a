"""Tools that put up buildings."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.game import Arguments, Result
from longplay.producers.games.stronghold.camera import camera_of
from longplay.producers.games.stronghold.data import Store, an
from longplay.producers.games.stronghold.interface import SetbackError
from longplay.producers.games.stronghold.region import Footprint, Region, Side
from longplay.producers.games.stronghold.session import StrongholdSession, encode
from longplay.producers.games.stronghold.tools.common import (
    CUT_SHORT,
    Coordinate,
    Name,
    on_map,
    one_of,
    remedy_of,
    tool,
)
from longplay.producers.games.stronghold.tools.placement import best_first, place, require_means

Few = Annotated[int, Meta(ge=1, le=3)]
_NEARBY = 6  # Tiles that a building may be moved by.
_WIDEST_GAP = 10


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
    building, seen = session.data.buildings[name], session.screen.look()
    terrain = session.surveyor.around(tile, seen)
    stores = terrain.named(name) if building.storage else []
    must_touch = building.storage and bool(seen.count(building.type) or stores)

    def is_joined(plot: Footprint) -> bool:
        return not must_touch or any(map(plot.touches, stores))

    wanted = Footprint.of(tile, building.size)
    problem = terrain.obstacle(name, wanted) if is_joined(wanted) else f"it must touch another {name}"
    others = () if asked.exact else terrain.plots(name, tile, _NEARBY)
    nearby = best_first(terrain, name, (plot for plot in others if plot != wanted and is_joined(plot)))
    if (first := next(nearby, None) if problem else wanted) is None:
        remedy = "Use expand_storage." if must_touch else "Choose a tile with find_sites."
        where = "" if asked.exact else " Nor does it fit nearby."
        raise SetbackError(
            "refused", f"{an(name).capitalize()} cannot stand at {list(tile)}: {problem}.{where}", remedy
        )
    placed = place(session, name, terrain, chain([first], nearby))
    return Result(
        "ok", encode({"built": name, "at": [placed | ({"moved_since": problem} if problem else {})]})
    )


def _place_near(session: StrongholdSession, asked: PlaceNear) -> Result:
    name, data = _affordable(session, asked.building), session.data
    anchor_name = one_of("anchor", asked.anchor, ("keep", *data.buildings))
    if data.buildings[name].storage and session.screen.look().count(data.buildings[name].type):
        return _expand(session, name, asked.side, asked.count)
    terrain, anchor = locate(session, anchor_name)

    def plots() -> Iterable[Footprint]:
        reach = (max(anchor.w, anchor.h) + data.buildings[name].size) // 2 + _WIDEST_GAP
        around = terrain.plots(name, anchor.centre, reach)
        return (plot for plot in around if asked.side in (None, plot.side_of(anchor)))

    return _several(session, name, terrain, plots, asked.count, f"near the {anchor_name}")


def _expand_storage(session: StrongholdSession, asked: ExpandStorage) -> Result:
    return _expand(session, _affordable(session, asked.kind), asked.side, asked.count)


def _expand(session: StrongholdSession, name: str, side: Side | None, count: int) -> Result:
    terrain, first = locate(session, name)

    def plots() -> Iterator[Footprint]:
        stores = terrain.named(name)
        reach = session.data.buildings[name].size + max(
            math.ceil(math.dist(s.centre, first.centre)) for s in stores
        )
        for plot in terrain.plots(name, first.centre, reach + 2):
            if any(plot.touches(store) and side in (None, plot.side_of(store)) for store in stores):
                yield plot

    return _several(session, name, terrain, plots, count, f"that touches {an(name)}")


def _several(
    session: StrongholdSession,
    name: str,
    terrain: Region,
    plots: Callable[[], Iterable[Footprint]],
    count: int,
    where: str,
) -> Result:
    placed: list[dict[str, Any]] = []
    try:
        while len(placed) < count:
            ranked = best_first(terrain, name, plots())
            if (first := next(ranked, None)) is None:
                remedy = "Try another side, use find_sites, or demolish something."
                raise SetbackError("refused", f"No plot {where} is free for {an(name)}.", remedy)
            placed.append(place(session, name, terrain, chain([first], ranked)))
    except CUT_SHORT as error:
        if not placed:
            raise
        return Result(
            "partial", encode({"built": name, "at": placed, "stopped": str(error)}), remedy_of(error)
        )
    return Result("ok", encode({"built": name, "at": placed}))


def locate(session: StrongholdSession, name: str) -> tuple[Region, Footprint]:
    """The newest building of that kind, or else one near the keep or the camera."""
    seen = session.screen.look()
    if any(seen.count(kind) != 0 for kind in session.data.types_of(name)):
        piles = [pile.tile for pile in seen.piles(name) or ()]
        newest = [session.notes.built[name]] if name in session.notes.built else []
        for tile in (*newest, *piles[:1], session.keep, camera_of(seen).centre):
            if plots := session.surveyor.around(tile, seen).named(name):
                plot = min((math.dist(plot.centre, tile), plot) for plot in plots)[1]
                return session.surveyor.around(plot.centre, seen), plot
    raise SetbackError(
        "refused", f"No {name} was found.", f"Build the first {name} with place_near or build."
    )


def _affordable(session: StrongholdSession, asked: str) -> str:
    name = one_of("building", asked, session.data.buildings)
    require_means(name, session.data.buildings[name], session.screen.look())
    return name


TOOLS = (
    tool("build", Build, _build),
    tool("place_near", PlaceNear, _place_near),
    tool("expand_storage", ExpandStorage, _expand_storage),
)
