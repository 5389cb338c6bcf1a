"""The models of vehicle, and which of them are on sale."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.cargo import CARGOES, Cargo
from longplay.producers.games.openttd.fleet import kind_of
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.world import World

_PLAIN_TRACK = 0


@dataclass(frozen=True)
class Model:
    """A model of bus, lorry, aircraft, locomotive or wagon. A locomotive's `kind` is "train"."""

    id: int
    name: int  # The number of one of the game's strings.
    kind: str
    cargo: Cargo | None
    capacity: int
    speed: int  # In km/h.
    price: int
    running: int  # Pounds a year.
    reliability: int  # The percentage that a service restores.
    years: int  # Until a vehicle is old.
    power: int = 0  # A locomotive's, in hp.
    halves: int = 1  # The half tiles that it takes of a platform.
    needs_long_runway: bool = False


def on_sale(world: World) -> list[Model]:
    """What the company can buy for roads, plain track and airports, with the largest or strongest first."""
    engines = (engine for engine in world.records(structs.ENGINE) if engine.companies & 1)
    found = filter(None, (_model(world, engine) for engine in engines))
    return sorted(found, key=lambda model: (-model.power, -model.capacity, -model.speed, model.id))


def by_id(world: World, number: int) -> Model | None:
    """A model, whether or not it is still on sale."""
    return next(
        (_model(world, engine) for engine in world.records(structs.ENGINE) if engine.id == number), None
    )


def with_successors(world: World, model: Model) -> list[Model]:
    """The model, the one that is set to replace it, and so on."""
    rules = {rule.old: rule.new for rule in world.records(structs.REPLACEMENT)}
    found = [model]
    while found[-1].id in rules and (following := by_id(world, rules.pop(found[-1].id))):
        found.append(following)
    return found


def _model(world: World, engine: SimpleNamespace) -> Model | None:
    own: dict[str, Any]
    if engine.kind == structs.ROAD_VEHICLE:
        info = world.record(engine.address, structs.ROAD_ENGINE)
        price, upkeep = Price.ROAD_VEHICLE, Price.ROAD_RUNNING
        own = {"kind": kind_of(engine), "speed": info.speed // 2}
    elif engine.kind == structs.AIRCRAFT:
        info = world.record(engine.address, structs.AIR_ENGINE)
        price, upkeep = Price.AIRCRAFT, Price.AIRCRAFT_RUNNING
        own = {"kind": "aircraft", "speed": info.speed, "needs_long_runway": bool(info.shape & structs.FAST)}
    elif engine.kind == structs.TRAIN:
        info = world.record(engine.address, structs.RAIL_ENGINE)
        if info.track != _PLAIN_TRACK:
            return None
        is_wagon = info.shape == structs.WAGON
        price, upkeep = Price.WAGON if is_wagon else Price.LOCOMOTIVE, info.upkeep
        own = {"kind": "wagon" if is_wagon else "train", "speed": info.speed, "power": info.power}
        own["halves"] = 2 if info.shape == structs.TWO_HEADS else 1
    else:
        return None
    return Model(
        id=engine.id,
        name=engine.name,
        cargo=CARGOES[engine.cargo] if info.capacity else None,
        capacity=info.capacity * own.get("halves", 1),
        price=world.price(price, info.price),
        running=world.price(upkeep, info.running) if info.running else 0,
        reliability=percent(engine.reliability),
        years=engine.years,
        **own,
    )


def percent(reliability: int) -> int:
    """A reliability as the game shows it."""
    return reliability * 101 >> 16
