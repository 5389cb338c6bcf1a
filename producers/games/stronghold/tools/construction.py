"""Tools that put up buildings: they choose one in the menu, click the ground, and see it appear."""

import math
import time
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.game import Result, ToolError
from longplay.producers.games.stronghold.camera import apart, camera_of
from longplay.producers.games.stronghold.data import Building, Store, an
from longplay.producers.games.stronghold.interface import Position
from longplay.producers.games.stronghold.observation import PLACING, Observation, Tile
from longplay.producers.games.stronghold.region import Footprint, Region, Side
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool, on_map, one_of
from longplay.producers.tool_functions import encode

Few = Annotated[int, Meta(ge=1, le=3)]
COST_SLACK = 2  # How far a price that was paid may seem off. Deliveries and wages land meanwhile.
_NEARBY = 6  # Tiles that a building may be moved by.
_MOST_CLICKS = 6
_MOST_AIMS = 12  # Of which some may find their plot hidden.
_HIDDEN_TOO = 2  # Tiles around one that the pointer cannot reach.
_BOOKMARK = 9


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
    placed = _place(session, name, region, chain([first], nearby))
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
            placed.append(_place(session, name, region, chain([first], ranked)))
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
    _require_means(name, session.data.buildings[name], session.ui.look())
    return name


def _require_means(name: str, building: Building, seen: Observation) -> None:
    """Refuses a building that the player cannot pay for, or may not have twice."""
    if building.only_one and seen.count(building.type):
        raise ToolError("refused", f"You have {an(name)}, and there can be only one.", "Use that one.")
    lacks = []
    for good, cost in building.cost.items():
        held = seen.holding(good)
        if held is not None and held < cost:
            lacks.append(f"{cost - held} {good}")
    if lacks:
        text = f"{an(name).capitalize()} needs {' and '.join(lacks)} more than you have."
        raise ToolError("refused", text, "Wait for them, or use trade to buy wood or to sell goods.")


def _place(
    session: StrongholdSession, name: str, region: Region, plots: Iterable[Footprint]
) -> dict[str, Any]:
    """Builds on the first of the plots that the game accepts, and says where. There must be one to try."""
    ui, building = session.ui, session.data.buildings[name]
    _require_means(name, building, ui.tidy())
    tried: list[Footprint] = []
    said: list[str] = []
    clicked: list[tuple[Footprint, Observation]] = []  # Each with the sample before its click.
    hidden: list[Tile] = []
    in_sight = (plot for plot in plots if all(apart(plot.centre, tile) > _HIDDEN_TOO for tile in hidden))
    for plot in islice(in_sight, _MOST_AIMS):
        position = _aim(session, name, plot.centre, region.heights.get(plot.centre))
        seen, clicked_at = ui.look(), time.monotonic()
        if clicked and _shows_building(building, clicked[-1][1], seen):
            break  # It came late. Another click would build a second.
        tried.append(plot)
        if position is None:
            hidden.append(plot.centre)
            continue
        clicked.append((plot, seen))
        ui.click(position)
        seen = ui.until(partial(_shows_building, building, seen)) or ui.look()
        if _shows_building(building, clicked[-1][1], seen):
            break
        said += session.feedback(clicked_at)
        _require_means(name, building, seen)
        if len(clicked) == _MOST_CLICKS:
            break
    if not (clicked and _shows_building(building, clicked[-1][1], seen)):
        session.maps.forget()
        raise _refusal(name, [plot.centre for plot, _ in clicked], hidden, said)
    plot, before = clicked[-1]
    _require_kind(session, name, before, seen)
    return _record(session, name, region, tried[: tried.index(plot) + 1])


def _refusal(name: str, clicked: list[Tile], hidden: list[Tile], said: list[str]) -> ToolError:
    """Why nothing was built: the game refused the tiles that were clicked, and others were out of reach."""
    refused, unreached = (", ".join(str(list(tile)) for tile in tiles) for tiles in (clicked, hidden))
    sentences = []
    if clicked:
        reason = f"It said: {' '.join(dict.fromkeys(said))}" if said else "It gave no reason."
        sentences.append(f"The game refused {an(name)} at {refused}. {reason}")
    if hidden:
        sentences.append(f"The pointer could not be put on {unreached}, which a building may hide.")
    return ToolError("failed", " ".join(sentences), "Choose another place with find_sites.")


def _record(session: StrongholdSession, name: str, region: Region, tried: list[Footprint]) -> dict[str, Any]:
    """Notes a new building, which stands on the last of the plots that were tried, and describes it."""
    *refused, plot = tried
    extras = {"refused_at": [one.centre for one in refused], "warnings": region.drawbacks(name, plot)}
    region.claim(name, plot)
    session.maps.note_built()
    session.state.built[name] = plot.centre
    return {"x": plot.centre[0], "y": plot.centre[1]} | {key: extra for key, extra in extras.items() if extra}


def _aim(session: StrongholdSession, name: str, tile: Tile, height: int | None) -> Position | None:
    """Puts the pointer on the tile, with the building in hand. None if the game gives only other tiles."""
    seen = session.ui.look()
    if seen.mode != PLACING or not session.camera.shows(tile, seen, height):
        session.camera.show(tile, height)  # The minimap takes no clicks in placement mode.
        _select(session, name)
    aim = session.camera.aim(tile, height)
    return aim.position if aim.under in (tile, None) else None


def _select(session: StrongholdSession, name: str) -> None:
    """Chooses the building in the menu. It ends in placement mode, with the camera where it was."""
    ui, data, building = session.ui, session.data, session.data.buildings[name]
    before = ui.tidy()
    moves_camera = building.storage and before.count(building.type) != 0  # To the first of its kind.
    if moves_camera:
        ui.press(f"SetBookmark{_BOOKMARK}")
    ui.click(data.tabs[building.tab], data.seconds.tab)
    if building.page:
        ui.click(building.page, data.seconds.tab)
    ui.click(building.button)
    not_offered = f"The menu did not offer {an(name)}."
    ui.expect(lambda seen: seen.mode == PLACING, not_offered, "This map may not allow it.")
    if moves_camera:
        time.sleep(data.seconds.minimap)
        ui.press(f"GotoBookmark{_BOOKMARK}")
        not_back = "The camera did not come back from the first one."
        ui.expect(lambda seen: camera_of(seen).centre == camera_of(before).centre, not_back)


def _shows_building(building: Building, before: Observation, now: Observation) -> bool:
    """Whether something was built between the samples, by the best evidence that the reader gives."""
    if before.buildings is not None and now.buildings is not None:
        return bool(_new_types(before, now))

    def is_paid(good: str) -> bool:
        had, has = before.holding(good), now.holding(good)
        return had is not None and has is not None and abs(had - has - building.cost[good]) <= COST_SLACK

    if building.cost and all(map(is_paid, building.cost)):
        return True
    return before.structure_count is not None and (now.structure_count or 0) > before.structure_count


def _new_types(before: Observation, now: Observation) -> list[int]:
    """The types of building of which there are more now. Empty if the reader does not count them."""
    if before.buildings is None or now.buildings is None:
        return []
    return [int(kind) for kind, count in now.buildings.items() if count > before.buildings.get(kind, 0)]


def _require_kind(session: StrongholdSession, name: str, before: Observation, now: Observation) -> None:
    """Fails if what was built is another building, which means that the data has the wrong button."""
    kind, built = session.data.buildings[name].type, _new_types(before, now)
    if built and now.count(kind) == before.count(kind):
        session.maps.forget()
        other = session.data.name_of(built[0])
        text = f"The menu's button for {an(name)} built {an(other)} (type {built[0]})."
        raise ToolError("failed", text, f"Do without {an(name)}. The game's owner must correct its button.")


TOOLS = (build, place_near, expand_storage)
