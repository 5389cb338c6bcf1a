"""Tools that work on one standing building."""

import time

from longplay.producers.game import Result, ToolError
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.observation import DEMOLISHING, Observation, Tile
from longplay.producers.games.stronghold.region import Region, Structure
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool
from longplay.producers.tool_functions import encode

_FIND_IT = "building_info lists the tiles of your buildings."


def _find(session: StrongholdSession, x: int, y: int, afresh: bool = False) -> tuple[Region, Structure]:
    """The building on a tile and the region around it, or a refusal."""
    region = session.maps.around(common.on_map(session, x, y), session.ui.look(), afresh)
    structure = region.at((x, y))
    if structure is None:
        raise ToolError("refused", f"No building stands on [{x}, {y}].", _FIND_IT)
    return region, structure


def _open_panel(session: StrongholdSession, region: Region, structure: Structure) -> tuple[Observation, Tile]:
    """A sample with the building's panel open, and the tile that opened it.

    A tall building in front takes the click for some tiles, so several are tried.
    """
    ui, name, (x, y, w, h) = session.ui, structure.name, structure.plot
    in_front = None
    for tile in dict.fromkeys((structure.plot.centre, (x, y), (x + w - 1, y), (x, y + h - 1))):
        session.camera.show(tile, region.heights.get(tile))
        ui.click(session.camera.aim(tile, region.heights.get(tile)))
        if not ui.until(lambda seen: seen.selected_building):
            continue  # A farm's field may open nothing.
        time.sleep(session.data.seconds.panel)
        seen = ui.look()
        if panel := seen.selected_building:
            is_right = panel.id == structure.id if structure.id else panel.type in session.data.types_of(name)
            if is_right:
                return seen, tile
            in_front = session.data.name_of(panel.type)
    if in_front:
        text = f"{an(in_front).capitalize()} hides the {name}."
        raise ToolError("failed", text, f"Demolish the {in_front} first.")
    raise ToolError("failed", f"The {name} opened no panel.", f"It may not be yours. {_FIND_IT}")


@acting_tool()
def inspect(session: StrongholdSession, x: Coordinate, y: Coordinate) -> Result:
    """Read the panel of the building on tile x, y: its workers, whether it works, and what it lacks."""
    region, structure = _find(session, x, y)
    seen, _ = _open_panel(session, region, structure)
    panel, workshop = seen.selected_building, seen.selected_workshop or {}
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
    facts |= {key: session.data.good_of(workshop.get(key)) for key in ("making", "next")}
    return Result("ok", encode({name: value for name, value in facts.items() if value is not None}))


@acting_tool()
def set_workshop(session: StrongholdSession, product: Name, x: Coordinate, y: Coordinate) -> Result:
    """Choose what the fletcher, poleturner or blacksmith on tile x, y makes next."""
    ui, data = session.ui, session.data
    makers = {product: name for name, building in data.buildings.items() for product in building.products}
    product = common.one_of("product", product, makers)
    region, structure = _find(session, x, y)
    name = structure.name
    if name != makers[product]:
        remedy = f"Choose {an(makers[product])}. {_FIND_IT}"
        return Result("refused", f"{an(name).capitalize()} cannot make {product}.", remedy)

    def is_set(seen: Observation) -> bool:
        return (seen.selected_workshop or {}).get("next") == data.goods[product].number

    opened, _ = _open_panel(session, region, structure)
    if is_set(opened):
        return Result("ok", f"The {name} was set to {product} already.")
    ui.click(data.pixels.products[data.buildings[name].products.index(product)])
    ui.expect(is_set, f"The {name} did not take the order.", "This map may forbid it.")
    return Result("ok", f"The {name} makes {product} next.")


@acting_tool()
def demolish(session: StrongholdSession, x: Coordinate, y: Coordinate) -> Result:
    """Demolish your building on tile x, y."""
    ui, data = session.ui, session.data
    region, structure = _find(session, x, y, afresh=True)
    name = structure.name
    if name not in data.buildings:
        return Result("refused", f"{an(name).capitalize()} cannot be demolished.", "Build around it.")

    def count(seen: Observation) -> int:
        number = seen.structure_count if seen.buildings is None else seen.count(data.buildings[name].type)
        return common.known(number, "the buildings")

    _, tile = _open_panel(session, region, structure)  # The game asks nothing, so see what a click hits.
    ui.tidy()
    ui.click(data.pixels.demolish)
    ui.expect(lambda seen: seen.mode == DEMOLISHING, "The game did not start demolishing.")
    position = session.camera.aim(tile, region.heights.get(tile))
    before = count(ui.look())
    session.maps.forget()
    ui.click(position)
    remedy = "The game keeps some, such as storage that holds goods. Empty it, or build elsewhere."
    ui.expect(lambda seen: count(seen) < before, f"The {name} still stands.", remedy)
    return Result("ok", f"The {name} at {list(structure.plot.centre)} is gone.")


TOOLS = (inspect, set_workshop, demolish)
