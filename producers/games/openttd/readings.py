"""A reading of the company: its stats, its routes' profits, and what is worth ending a wait for."""

from types import SimpleNamespace
from typing import Any

from longplay.producers.backends.desktop.memory import stable
from longplay.producers.game import Reading, UnreadableError
from longplay.producers.games.openttd import fleet, structs
from longplay.producers.games.openttd.clock import TICKS_A_SECOND
from longplay.producers.games.openttd.world import TRIES, World, date_of, pounds
from longplay.schemas.base import Stats

_MONTHS_TO_FAIL = 10  # Of insolvency.


def take(world: World) -> Reading:
    """One consistent look at the company.

    The books are read before and after the fleet, so that a purchase is in both or in neither. While the
    clock runs they change all the time, and nothing is being bought, so one pass is enough.
    """
    for _ in range(TRIES):
        paused, tick = world.is_held(), world.tick()
        before = stable(world.company, TRIES)
        parts = world.vehicle_parts()
        if stable(world.company, TRIES) == before or world.tick() != tick:
            break
    else:
        raise UnreadableError("torn", "The company's books changed during every read.")
    today = date_of(world.today())
    return Reading(
        stats={"year": today.year, **_stats(world, before, parts)},
        state={"date": today.isoformat(), **_route_profits(world, parts)},
        clock=(tick - structs.FIRST_TICK) / TICKS_A_SECOND,
        paused=paused and world.tick() == tick,
        game_over=before.months_insolvent >= _MONTHS_TO_FAIL,
        warning=_warning(before, parts),
    )


def _stats(world: World, company: SimpleNamespace, parts: list[SimpleNamespace]) -> Stats:
    past = world.inside(company, structs.PAST_QUARTERS)
    year = stable(lambda: [world.item(past, i, structs.QUARTER) for i in range(4)])
    value = sum(part.value for part in parts if not part.status & structs.CRASHED)
    stations = world.stations()
    return {
        "net_worth": company.cash - company.loan + value,
        "cash": company.cash,
        "loan": company.loan,
        "fleet_value": value,
        "yearly_income": sum(quarter.income for quarter in year),
        "yearly_profit": sum(quarter.income + quarter.expenses for quarter in year),
        "yearly_passengers": sum(quarter.passengers for quarter in year),
        "vehicles": sum(1 for part in parts if part.unit),
        "stations": len(stations),
        "waiting": sum(station.waiting for station in stations),
    }


def _route_profits(world: World, parts: list[SimpleNamespace]) -> dict[str, Any]:
    """For each route, by a name such as "bus 0-1", its vehicles' profit this year and last year."""
    try:
        routes = fleet.routes(world, (part for part in parts if part.unit))
    except UnreadableError as error:  # A vehicle was sold or replaced meanwhile.
        raise UnreadableError("torn", "A vehicle's orders changed during the read.") from error
    return {
        "route_profits": {
            str(route): [
                sum(pounds(vehicle.profit) for vehicle in vehicles),
                sum(pounds(vehicle.profit_last_year) for vehicle in vehicles),
            ]
            for route, vehicles in routes.items()
        }
    }


def _warning(company: SimpleNamespace, parts: list[SimpleNamespace]) -> str | None:
    if company.months_insolvent:
        return f"Debts exceed the loan limit. After {_MONTHS_TO_FAIL} months of that, the company fails."
    if any(part.status & structs.CRASHED for part in parts):
        return "A vehicle has crashed."
    if any(part.unit and part.flags & structs.LOST for part in parts):
        return "A vehicle cannot find a way to its next stop."
    return None
