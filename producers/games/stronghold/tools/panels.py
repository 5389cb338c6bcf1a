"""Tools that work on one standing building."""

import time

from longplay.producers.game import Arguments, Result
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.interface import TRY_AGAIN, SetbackError
from longplay.producers.games.stronghold.observation import DEMOLISHING, Observation, Tile
from longplay.producers.games.stronghold.region import Region, Structure
from longplay.producers.games.stronghold.session import StrongholdSession, encode
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, known, on_map, one_of, tool

_FIND_IT = "building_info lists the tiles of your buildings."


class Inspect(Arguments, frozen=True):
    """Read the panel of the building on tile x, y: its workers, whether it works, and what it lacks."""

    x: Coordinate
    y: Coordinate


class Demolish(Arguments, frozen=True):
    """Demolish your building on tile x, y."""

    x: Coordinate
    y: Coordinate


class SetWorkshop(Arguments, frozen=True):
    """Choose what the fletcher, poleturner or blacksmith on tile x, y makes next."""

    product: Name
    x: Coordinate
    y: Coordinate


def _standing(session: StrongholdSession, x: int, y: int, afresh: bool = False) -> tuple[Region, Structure]:
    terrain = session.surveyor.around(on_map(session, x, y), session.screen.look(), afresh)
    if (structure := terrain.at((x, y))) is None:
        raise SetbackError("refused", f"No building stands on [{x}, {y}].", _FIND_IT)
    return terrain, structure


def _open(session: StrongholdSession, terrain: Region, structure: Structure) -> tuple[Observation, Tile]:
    """Its panel, and the tile that opened it. A tall building in front takes the click for some."""
    screen, types, plot = session.screen, session.data.types_of(structure.name), structure.plot
    right, bottom, other = plot.x + plot.w - 1, plot.y + plot.h - 1, None
    for tile in dict.fromkeys((plot.centre, (plot.x, plot.y), (right, plot.y), (plot.x, bottom))):
        session.view.show(tile, terrain.heights.get(tile))
        screen.click(session.view.aim(tile, terrain.heights.get(tile)))
        if not screen.until(lambda seen: seen.selected_building):
            continue  # A farm's field may open nothing.
        time.sleep(session.data.seconds.panel)
        if (panel := (seen := screen.look()).selected_building) is None:
            continue
        if panel.id == structure.id if structure.id else panel.type in types:
            return seen, tile
        other = session.data.name_of(panel.type)
    if other:
        raise SetbackError(
            "failed", f"{an(other).capitalize()} hides the {structure.name}.", f"Demolish the {other} first."
        )
    raise SetbackError("failed", f"The {structure.name} opened no panel.", f"It may not be yours. {_FIND_IT}")


def _inspect(session: StrongholdSession, at: Inspect) -> Result:
    terrain, structure = _standing(session, at.x, at.y)
    seen, data = _open(session, terrain, structure)[0], session.data
    panel = seen.selected_building
    assert panel
    facts: dict[str, object] = {"building": structure.name, "hp": panel.hp, "max_hp": panel.max_hp}
    if panel.have_stats:
        flags = {
            "working": panel.working,
            "turned_off": panel.turned_off,
            "reaches_keep": panel.keep_access,
            "lacks_materials": panel.no_resources,
        }
        facts |= {"workers": panel.workers_have, "workers_needed": panel.workers_needed}
        facts |= {name: bool(flag) for name, flag in flags.items() if flag is not None}
    facts |= {key: data.good_of((seen.selected_workshop or {}).get(key)) for key in ("making", "next")}
    return Result("ok", encode({name: value for name, value in facts.items() if value is not None}))


def _set_workshop(session: StrongholdSession, asked: SetWorkshop) -> Result:
    screen, data = session.screen, session.data
    makers = {product: name for name, building in data.buildings.items() for product in building.products}
    product = one_of("product", asked.product, makers)
    terrain, structure = _standing(session, asked.x, asked.y)
    if structure.name != makers[product]:
        remedy = f"Choose {an(makers[product])}. {_FIND_IT}"
        raise SetbackError("refused", f"{an(structure.name).capitalize()} cannot make {product}.", remedy)

    def is_set(seen: Observation) -> bool:
        return (seen.selected_workshop or {}).get("next") == data.goods[product].number

    if is_set(_open(session, terrain, structure)[0]):
        return Result("ok", f"The {structure.name} was set to {product} already.")
    screen.click(data.pixels.products[data.buildings[structure.name].products.index(product)])
    if not screen.until(is_set):
        raise SetbackError(
            "failed", f"The {structure.name} did not take the order.", "This map may forbid it."
        )
    return Result("ok", f"The {structure.name} makes {product} next.")


def _demolish(session: StrongholdSession, at: Demolish) -> Result:
    screen, data = session.screen, session.data
    terrain, structure = _standing(session, at.x, at.y, afresh=True)
    if structure.name not in data.buildings:
        raise SetbackError(
            "refused", f"{an(structure.name).capitalize()} cannot be demolished.", "Build around it."
        )
    tile = _open(session, terrain, structure)[1]  # The game asks nothing, so see first what a click hits.
    screen.tidy()
    screen.click(data.pixels.demolish)
    if not screen.until(lambda seen: seen.mode == DEMOLISHING):
        raise SetbackError("failed", "The game did not start demolishing.", TRY_AGAIN)
    spot, kind = session.view.aim(tile, terrain.heights.get(tile)), data.buildings[structure.name].type

    def count(seen: Observation) -> int:
        return known(seen.structure_count if seen.buildings is None else seen.count(kind), "the buildings")

    before = count(screen.look())
    session.surveyor.forget()
    screen.click(spot)
    if not screen.until(lambda seen: count(seen) < before):
        remedy = "The game keeps some, such as storage that holds goods. Empty it, or build elsewhere."
        raise SetbackError("failed", f"The {structure.name} still stands.", remedy)
    return Result("ok", f"The {structure.name} at {list(structure.plot.centre)} is gone.")


TOOLS = (
    tool("inspect", Inspect, _inspect),
    tool("set_workshop", SetWorkshop, _set_workshop),
    tool("demolish", Demolish, _demolish),
)
