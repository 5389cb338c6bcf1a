"""Tools that sell, renew and replace vehicles of every kind."""

from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import fleet, models, structs, windows
from longplay.producers.games.openttd.fleet import Kind
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.tools import vehicle_work
from longplay.producers.games.openttd.tools.choices import require_runways
from longplay.producers.games.openttd.tools.common import acting_tool, refusal, require_cash
from longplay.producers.games.openttd.tools.vehicles import Numbers, find_vehicles

_Renew = Annotated[bool, Meta(description="Buy a new copy of each, with the same orders")]
_GAME_KINDS = {
    "train": structs.TRAIN,
    "aircraft": structs.AIRCRAFT,
    "bus": structs.ROAD_VEHICLE,
    "lorry": structs.ROAD_VEHICLE,
}


@acting_tool
def sell_vehicles(session: OpenTTDSession, kind: Kind, numbers: Numbers, renew: _Renew = False) -> Result:
    """Sell those that are parked in a depot. The others are sent to park: wait, then call this again."""
    vehicles, cash = find_vehicles(session, kind, numbers), session.world.company().cash
    parked = [vehicle for vehicle in vehicles if fleet.is_parked(vehicle)]
    if renew:
        _require_copies(session, vehicles, parked)
    copies = [_renew(session, vehicle) for vehicle in parked] if renew else []
    for vehicle in [] if renew else parked:
        vehicle_work.sell(session, vehicle)
    sent = [vehicle for vehicle in vehicles if vehicle not in parked]
    for vehicle in sent:
        vehicle_work.send_to_park(session, vehicle)
    session.screen.tidy()
    change, said = session.world.company().cash - cash, []
    if copies:
        said.append(f"Renewed: {[one.unit for one in parked]}, which are now {copies}. It cost £{-change:,}.")
    elif parked:
        said.append(f"Sold: {[one.unit for one in parked]}, for £{change:,}.")
    if sent:
        said.append(f"On the way to a depot, and not sold yet: {[one.unit for one in sent]}.")
        said.append("Call this again when they are parked.")
    return Result("ok", " ".join(said))


def _require_copies(
    session: OpenTTDSession, vehicles: list[SimpleNamespace], parked: list[SimpleNamespace]
) -> None:
    """Refuses unless the vehicles are still on sale, and the cash is enough for the parked ones."""
    prices = {model.id: model.price for model in models.on_sale(session.world)}
    if gone := [vehicle.engine for vehicle in vehicles if vehicle.engine not in prices]:
        raise refusal(f"Model {gone[0]} is no longer on sale.", "Use replace_vehicles with a newer model.")
    parts = (part for vehicle in parked for part in fleet.parts(session.world, vehicle))
    price = sum(prices.get(part.engine, 0) for part in parts if part.unit or part.kind == structs.TRAIN)
    require_cash(session, price, "Renew fewer at once, or use set_loan.")


def _renew(session: OpenTTDSession, vehicle: SimpleNamespace) -> int:
    """Swaps a parked vehicle for a copy, and returns the copy's number."""
    vehicle_work.open_vehicle(session, vehicle)
    copy = vehicle_work.buy(session, windows.CLONE)
    vehicle_work.start(session, copy)
    vehicle_work.sell(session, vehicle)
    return int(copy.unit)


@acting_tool
def replace_vehicles(
    session: OpenTTDSession, old_model: int, new_model: int | None = None, only_old: bool = True
) -> Result:
    """Have vehicles of one model replaced by another at a service, from now on. No new_model ends that."""
    world = session.world
    users = [vehicle for vehicle in world.vehicles() if vehicle.engine == old_model]
    old = models.by_id(world, old_model)
    is_ordered = any(rule.old == old_model for rule in world.records(structs.REPLACEMENT))
    if (users and old is None) or (old and old.kind == "wagon"):
        raise refusal(
            "This tool replaces no ships, wagons or electric engines.", "Use the game's own window."
        )
    if old is None or not (users or is_ordered):
        raise refusal(f"You have no vehicle of model {old_model}.", "Take a model from list_routes.")
    text = f"Model {old_model} is no longer replaced."
    if new_model is not None:
        new = next((one for one in models.on_sale(world) if one.id == new_model), None)
        if new is None or new.kind != old.kind or (new.kind != "train" and new.cargo != old.cargo):
            raise refusal(
                f"Model {new_model} is not a {old.kind} on sale for the same cargo.", "See list_models."
            )
        if new_model == old_model:
            raise refusal("A model cannot replace itself.", "Use sell_vehicles with renew.")
        require_runways(session, new, [stop for vehicle in users for stop in fleet.stops(world, vehicle)])
        when = "once it is within a year of old" if only_old else "at its next service"
        text = f"Each vehicle of model {old_model} becomes model {new_model} {when}, "
        text += f"if you then have £{2 * new.price:,}, which is twice its price."
        if new.halves > old.halves:
            text += " It is longer, and a train that overhangs its platform loads slowly."
    vehicle_work.set_replacement(session, _GAME_KINDS[old.kind], old_model, new_model, only_old)
    session.screen.tidy()
    return Result("ok", text)


TOOLS = (replace_vehicles, sell_vehicles)
