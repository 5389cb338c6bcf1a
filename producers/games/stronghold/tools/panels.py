"""Tools that work on one standing building."""

import time

from longplay.producers.game import Result, ToolError
from longplay.producers.games.stronghold.camera import Aim
from longplay.producers.games.stronghold.data import an
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import DEMOLISHING, Observation
from longplay.producers.games.stronghold.region import Region, Structure
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools import common
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, acting_tool
from longplay.producers.tool_functions import encode

_FIND_IT = "building_info lists the tiles of your buildings."
_MOST_UNANSWERED = 4


def _find(session: StrongholdSession, x: int, y: int, afresh: bool = False) -> tuple[Region, Structure]:
    """The building on a tile and the region around it, or a refusal."""
    seen = session.ui.look()
    region = session.maps.around(common.on_map(session, x, y), seen, afresh)
    structure = region.at((x, y))
    if structure is None:
        raise ToolError("refused", f"No building stands on [{x}, {y}].", _FIND_IT)
    if structure.id is None and seen.pointed_at is None:  # Then only its id tells it from one of its kind.
        return _find(session, x, y, afresh=True)
    return region, structure


def _misses(aim: Aim, region: Region, structure: Structure) -> bool:
    """Whether the game says that a click there would hit something else."""
    return aim.under is not None and region.at(aim.under) != structure


def _open_panel(session: StrongholdSession, region: Region, structure: Structure) -> tuple[Observation, Aim]:
    """A sample with the building's panel open, and the place where a click opened it."""
    covers: list[Structure | None] = []
    unanswered = 0  # A farm's field may open nothing, and the game now and then loses a click.
    for aim in session.camera.around(structure, region):
        if aim.under and _misses(aim, region, structure):
            covers.append(region.at(aim.under))
            continue
        seen = _click_for_panel(session, aim)
        if not (seen and (panel := seen.selected_building)):
            unanswered += 1
            if unanswered == _MOST_UNANSWERED:
                break
        elif (
            panel.id == structure.id if structure.id else panel.type in session.data.types_of(structure.name)
        ):
            return seen, aim
        else:
            covers.append(next((one for one in region.structures if one.id == panel.id), None))
    is_hidden = not unanswered or session.ui.look().pointed_at is None
    if is_hidden and (cover := next(filter(None, covers), None)):
        text = f"{an(cover.name).capitalize()} at {list(cover.plot.centre)} hides the {structure.name}."
        can_go = cover.name in session.data.buildings
        raise ToolError("failed", text, f"Demolish that {cover.name} first." if can_go else "Do without it.")
    raise ToolError("failed", f"The {structure.name} opened no panel.", f"It may not be yours. {_FIND_IT}")


def _click_for_panel(session: StrongholdSession, aim: Aim) -> Observation | None:
    """A sample once the panel that the click opened has slid in. None if it opened none."""
    session.ui.click(aim.position)
    if not session.ui.until(lambda seen: seen.selected_building):
        return None
    time.sleep(session.data.seconds.panel)
    return session.ui.look()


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

    opened, aim = _open_panel(session, region, structure)  # The game asks nothing, so see what a click hits.
    ui.tidy()
    ui.click(data.pixels.demolish)
    ui.expect(lambda seen: seen.mode == DEMOLISHING, "The game did not start demolishing.")
    is_off = _misses(session.camera.hover(aim.position), region, structure)
    seen = ui.look()
    if is_off or seen.camera != opened.camera:
        return Result("failed", f"The pointer slipped off the {name}. Nothing was demolished.", TRY_AGAIN)
    before = count(seen)
    session.maps.forget()
    ui.click(aim.position)
    remedy = "The game keeps some, such as storage that holds goods. Empty it, or build elsewhere."
    ui.expect(lambda seen: count(seen) < before, f"The {name} still stands.", remedy)
    return Result("ok", f"The {name} at {list(structure.plot.centre)} is gone.")


TOOLS = (inspect, set_workshop, demolish)
