"""Tools that list towns, industries, stations, routes, vehicles and models. Each gives a table as JSON."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import fleet, models, report, structs
from longplay.producers.games.openttd.cargo import CARGOES, Cargo, fare, inputs, outputs
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.tools.common import find_station
from longplay.producers.games.openttd.towns import is_displeased
from longplay.producers.tool_functions import encode, tool

_Station = Annotated[int | None, Meta(description="Only those that call at this station")]


def _table(entries: Iterable[report.Entry], **more: Any) -> Result:
    """The entries as rows, under their keys, which are then said only once."""
    rows = list(entries)
    columns = list(rows[0]) if rows else []
    return Result("ok", encode({"columns": columns, "rows": [list(row.values()) for row in rows], **more}))


@tool("reads", view="state")
def list_towns(session: OpenTTDSession) -> Result:
    """List the towns, largest first."""
    towns = []
    for town in sorted(session.world.records(structs.TOWN), key=lambda town: -town.population):
        name, at = session.text.town(town.id), session.world.tile(town.tile)
        towns.append({"id": town.id, "name": name, "at": at, "population": town.population})
        if is_displeased(town):
            towns[-1]["displeased"] = True
    return Result("ok", encode(towns))


@tool("reads", view="state")
def list_industries(session: OpenTTDSession, cargo: Cargo | None = None) -> Result:
    """List the industries, or those that make or take one cargo, with last month's output."""
    world, entries = session.world, []
    for industry in world.records(structs.INDUSTRY):
        made, taken = outputs(industry), inputs(industry)
        if cargo in (None, *made, *taken):
            x, y = world.tile(industry.tile)
            entry = {"id": industry.id, "kind": session.text.industry(industry)}
            entry["at"] = x + industry.width // 2, y + industry.length // 2
            entries.append(entry | {"made_and_moved": made, "takes": taken})
    return _table(entries)


@tool("reads", view="state")
def list_stations(
    session: OpenTTDSession, station: Annotated[int | None, Meta(description="Only this one")] = None
) -> Result:
    """List your stations, with each cargo's amount waiting, rating in percent and supply a month."""
    chosen = session.world.stations() if station is None else [find_station(session, station)]
    more = {"depots": report.depots(session.world.terrain())} if station is None else {}
    return _table((report.station(session.world, session.text, one) for one in chosen), **more)


@tool("reads", view="state")
def list_routes(session: OpenTTDSession, station: _Station = None) -> Result:
    """List your routes, with their vehicles, loads, ages and profits, and your orders to replace models."""
    world = session.world
    entries = (
        {
            "kind": route.kind,
            "stops": route.stops,
            "vehicles": [vehicle.unit for vehicle in vehicles],
            "parked": [vehicle.unit for vehicle in vehicles if fleet.is_parked(vehicle)],
            "models": sorted({vehicle.engine for vehicle in vehicles}),
            **report.route_figures(world, vehicles),
        }
        for route, vehicles in fleet.routes(world, _calling_at(session, station)).items()
    )
    return _table(entries, replacing={rule.old: rule.new for rule in world.records(structs.REPLACEMENT)})


@tool("reads", view="state")
def list_vehicles(
    session: OpenTTDSession, station: _Station = None, kind: fleet.Kind | None = None
) -> Result:
    """List your vehicles, with each one's orders, load, age and profit."""
    chosen = (one for one in _calling_at(session, station) if kind in (None, fleet.kind_of(one)))
    return _table(report.vehicle(session.world, one) for one in chosen)


def _calling_at(session: OpenTTDSession, station: int | None) -> list[SimpleNamespace]:
    world = session.world
    if station is None:
        return world.vehicles()
    find_station(session, station)
    return [vehicle for vehicle in world.vehicles() if station in fleet.stops(world, vehicle)]


@tool("reads", view="state")
def list_models(session: OpenTTDSession, cargo: Cargo | None = None) -> Result:
    """List the models on sale and the fares, or only those for one cargo."""
    world = session.world
    on_sale = [one for one in models.on_sale(world) if cargo in (None, one.cargo) or one.kind == "train"]
    entries = (
        {
            "id": model.id,
            "name": session.text.format(model.name),
            "kind": "large aircraft" if model.needs_long_runway else model.kind,
            "cargo": model.cargo,
            "capacity": model.capacity,
            "km/h": model.speed or None,
            "hp": model.power or None,
            "price": model.price,
            "upkeep_a_year": model.running,
            "reliability": None if model.kind == "wagon" else model.reliability,
            "old_at": None if model.kind == "wagon" else model.years,
        }
        for model in sorted(on_sale, key=lambda model: model.id)
    )
    cargoes = [cargo] if cargo else CARGOES
    return _table(
        entries, fare_for_100_tiles_and_days_to_lose_a_quarter={one: fare(world, one) for one in cargoes}
    )


TOOLS = (list_towns, list_industries, list_stations, list_routes, list_vehicles, list_models)
