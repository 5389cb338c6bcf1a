"""Checks a layout against the running game before play, by reading things whose values are known."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

from longplay.producers.game import ToolError, UnreadableError
from longplay.producers.games.openttd import builds, structs, windows
from longplay.producers.games.openttd.layout import Layout, Struct
from longplay.producers.games.openttd.screen import Screen, contains
from longplay.producers.games.openttd.windows import WindowKind
from longplay.producers.games.openttd.world import World, date_of
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_SMOKE = 4  # A kind of vehicle.
_FIRST_LEVEL = 16  # Of an industry's production.
_MOST_PEOPLE = 1_000_000

Fact = tuple[str, bool]  # What was read, and whether it is as it must be.


def require_fit(screen: Screen, is_new: bool) -> None:
    """Raises UsageError if the layout misreads the paused game. Of one that `is_new`, more is known."""
    world = screen.world
    parts = [_any_game(world), _windows(screen), *([_new_game(world)] if is_new else [])]
    if wrong := next((what for part in parts for what, holds in part if not holds), None):
        raise _misfit(world.layout, wrong)


@contextmanager
def on_trial(layout: Layout) -> Iterator[None]:
    """Puts a failure to read or work the game down to the layout, if that is a user's own."""
    try:
        yield
    except (UnreadableError, ToolError, ValueError, OverflowError, struct.error) as error:
        if layout.path is None:
            raise
        raise _misfit(layout, f"the game ({str(error).rstrip('.')})") from error


def _misfit(layout: Layout, what: str) -> UsageError:
    remedy = builds.MAKE_AGAIN if layout.path else "Install the game's packages again."
    return UsageError(
        f"The layout {layout.path or layout.name} does not fit the program: it misreads {what}. {remedy}"
    )


def _pooled(world: World, fields: Struct) -> dict[int, SimpleNamespace]:
    """A pool's records by their slots, whatever ids they seem to have."""
    return {slot: world.record(at, fields) for slot, at in enumerate(world.pool(fields.pool)) if at}


def _any_game(world: World) -> Iterator[Fact]:
    for fields in (structs.TOWN, structs.INDUSTRY, structs.ENGINE, structs.STATION, structs.VEHICLE):
        yield fields.pool, all(one.id == slot for slot, one in _pooled(world, fields).items())
    terrain, towns = world.terrain(), list(world.records(structs.TOWN))
    stated = world.record(world.address("_settings_game"), structs.SETTINGS)
    yield "the map's size", (terrain.width, terrain.length) == (2**stated.width_bits, 2**stated.length_bits)
    yield "the towns", bool(towns) and all(world.tile(town.tile) in terrain for town in towns)
    yield "the population", 0 < sum(town.population for town in towns) < _MOST_PEOPLE * len(towns)
    yield "the loan", 0 <= world.company().loan <= world.loan_limit() <= stated.loan_limit
    kinds = {model.kind for model in world.records(structs.ENGINE)}
    yield "the models of vehicle", kinds == set(range(structs.AIRCRAFT + 1))


def _windows(screen: Screen) -> Iterator[Fact]:
    view = screen.find(WindowKind.MAP)
    yield "the windows", view is not None and (view.width, view.height) == windows.SCREEN
    toolbar = screen.window(WindowKind.TOOLBAR)
    buttons = {screen.centre(button) for button in windows.FORBIDDEN_BUTTONS}
    are_apart = len(buttons) == len(windows.FORBIDDEN_BUTTONS)
    yield "the toolbar", are_apart and all(contains(toolbar, button) for button in buttons)


def _new_game(world: World) -> Iterator[Fact]:
    company, terrain, today = world.company(), world.terrain(), date_of(world.today())
    yield "the clock", (world.tick(), today.month, today.day) == (structs.FIRST_TICK, 1, 1)
    yield "the company's money", company.cash == company.loan > 0 and not company.months_insolvent
    last = world.item(world.inside(company, structs.PAST_QUARTERS), 0, structs.QUARTER)
    yield "the company's books", not (last.income or last.expenses or last.passengers)
    yield "the industries", all(one.level == _FIRST_LEVEL for one in world.records(structs.INDUSTRY))
    for smoke in _pooled(world, structs.VEHICLE).values():  # The only vehicles so far are over chimneys.
        whole = world.record(smoke.address, structs.VEHICLE_DETAIL)
        is_over_industry = terrain[whole.x // 16, whole.y // 16].use == "industry"
        yield "the vehicles", is_over_industry and (whole.kind, whole.value, whole.unit) == (_SMOKE, 0, 0)
