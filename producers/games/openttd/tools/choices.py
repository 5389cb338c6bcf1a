"""Choosing the model and the wagons that suit a route. It sends no input."""

from longplay.producers.games.openttd import fleet, models, rails, structs
from longplay.producers.games.openttd.cargo import Cargo
from longplay.producers.games.openttd.fleet import Kind
from longplay.producers.games.openttd.models import Model
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain
from longplay.producers.games.openttd.tools import routing
from longplay.producers.games.openttd.tools.common import refusal

_FLOWN = ("mail", "goods", "valuables")  # What an aircraft can be refitted for, at a small charge.


def model(session: OpenTTDSession, kind: Kind, cargo: Cargo, number: int | None, stops: list[int]) -> Model:
    takes_any = kind == "train" or (kind == "aircraft" and cargo in _FLOWN)
    fitting = [
        one for one in models.on_sale(session.world) if one.kind == kind and (takes_any or one.cargo == cargo)
    ]
    if not fitting:
        raise refusal(
            f"No {kind} for {cargo} is on sale.", "Name the cargo. list_models tells what carries it."
        )
    fitting = [one for one in fitting if number in (None, one.id)]
    if not fitting:
        raise refusal(
            f"Model {number} is not on sale as a {kind} for {cargo}.", "Leave it out, or see list_models."
        )
    safe = [one for one in fitting if not _would_crash(session, one, stops)]
    require_runways(session, (safe or fitting)[0], stops)
    return safe[0]


def require_runways(session: OpenTTDSession, chosen: Model | None, stops: list[int]) -> None:
    if chosen and _would_crash(session, chosen, stops):
        text = "A large aircraft would crash at a small airport."
        if not chosen.needs_long_runway:
            raise refusal(
                f"Model {chosen.id} is set to be replaced. {text}", "End that with replace_vehicles."
            )
        raise refusal(text, "Take a small one from list_models, or use city airports.")


def _would_crash(session: OpenTTDSession, chosen: Model, stops: list[int]) -> bool:
    """Whether it, or a model that is set to replace it, is too large for one of the airports."""
    world = session.world
    if chosen.kind != "aircraft":
        return False
    is_short = any(one.id in stops and one.airport in structs.SMALL_AIRPORTS for one in world.stations())
    return is_short and any(one.needs_long_runway for one in models.with_successors(world, chosen))


def wagons(
    session: OpenTTDSession,
    terrain: Terrain,
    planned: routing.Round,
    engine: Model,
    cargo: Cargo,
    trains: int,
    count: int | None,
) -> tuple[Model | None, int]:
    """The model and number of a new train's wagons. Any other vehicle has none."""
    if engine.kind != "train":
        if count is not None:
            raise refusal(f"A {engine.kind} has no wagons.", "Leave them out.")
        return None, 0
    _require_empty_line(session, planned, trains)
    room = 2 * min(rails.platform_length(terrain, tile) for tile in planned.tiles) - engine.halves
    if (count or 1) > room:
        remedy = "Take fewer, or build longer platforms."
        raise refusal(f"The shortest platform has room for {room} wagons behind this engine.", remedy)
    wagon = next(one for one in models.on_sale(session.world) if one.kind == "wagon" and one.cargo == cargo)
    return wagon, count or room


def _require_empty_line(session: OpenTTDSession, planned: routing.Round, trains: int) -> None:
    world = session.world
    there = [
        train for train in fleet.of_kind(world, "train") if world.tile(train.tile) in (planned.network or ())
    ]
    if trains + len(there) > 1:
        occupied = f", and train {there[0].unit} is on this one" if there else ""
        raise refusal(
            f"A single track takes one train{occupied}.", "Build another line, with stations of its own."
        )
