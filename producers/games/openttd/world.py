"""The company, towns, stations, vehicles and map, read from the game's memory."""

import datetime
import struct
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from longplay.producers.backends.desktop.memory import Memory, stable
from longplay.producers.game import Reading, UnreadableError
from longplay.producers.games.openttd import layout
from longplay.producers.games.openttd.terrain import TILE_BYTES, Terrain, Tile
from longplay.schemas.base import Stats

_BANKRUPT_AFTER_MONTHS = 10

_MOST_SLOTS = 1 << 20
_TRIES = 8


def date_of(days: int) -> datetime.date:
    """The game counts days from the start of the year 0, a leap year."""
    return datetime.date.fromordinal(days - 365)


class World:
    """Records come back as namespaces with the fields that `layout` names, and their `address`."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def get(self, symbol: str, form: str) -> Any:
        return self.memory.value(self.memory.address(symbol), form)

    def record(self, address: int, fields: layout.StructLayout) -> SimpleNamespace:
        return fields.named(address, self._values(address, fields))

    def _values(self, address: int, fields: layout.StructLayout) -> tuple[Any, ...]:
        return fields.layout.unpack(self.memory.read(address + fields.start, fields.layout.size))

    def vector(self, address: int, form: str) -> list[int]:
        """The items of a std::vector."""
        start, end = self.memory.values(address, "QQ")
        return [item for (item,) in struct.iter_unpack("<" + form, self.memory.read(start, end - start))]

    def text(self, address: int) -> str:
        """A std::string."""
        return self.memory.string(self.memory.follow(address))

    def pool(self, symbol: str) -> tuple[int, ...]:
        """The address in each slot, which is 0 for an empty one."""
        pool = self.record(self.memory.address(symbol), layout.POOL)
        if pool.slots > _MOST_SLOTS:
            raise UnreadableError("torn", f"{symbol} was changing.")
        return self.memory.values(pool.items, f"{pool.slots}Q")

    def records(self, symbol: str, fields: layout.StructLayout) -> Iterator[SimpleNamespace]:
        """Each is read twice on its own: at full speed, no two reads of a whole pool would agree."""
        for slot, address in enumerate(stable(partial(self.pool, symbol), _TRIES)):
            if address:
                values = stable(partial(self._values, address, fields), _TRIES)
                if (found := fields.named(address, values)).id == slot:  # Otherwise it was just freed.
                    yield found

    def tick(self) -> int:
        return int(self.get("_tick_counter", "Q"))

    def pause_mode(self) -> int:
        return int(self.get("_pause_mode", "B"))

    def script_turns(self) -> int:
        return int(self.get(layout.SCRIPT_TURNS, "I"))

    def is_playing(self) -> bool:
        return self.get("_game_mode", "i") == 1 and not self.get("_generating_world", "B")

    def rules(self) -> bytes:
        """The settings and the cheats, to compare with those at the start."""
        settings = self.memory.address("_settings_game")
        parts = (self.memory.read(settings + offset, size) for offset, size in layout.RULE_BYTES)
        return b"".join(parts) + self.memory.read(self.memory.address("_cheats"), layout.CHEATS_SIZE)

    def tile(self, index: int) -> Tile:
        y, x = divmod(index, self.get("_map_size_x", "I"))
        return x, y

    def terrain(self) -> Terrain:
        size, memory = self.get("_map_size", "I"), self.memory
        tiles = memory.read(memory.follow(memory.address("_m")), size * TILE_BYTES)
        extras = memory.read(memory.follow(memory.address("_me")), size * 4)
        return Terrain(tiles, extras, self.get("_map_size_x", "I"))

    def price(self, what: layout.Price) -> int:
        return int(self.memory.value(self.memory.address("_price") + 8 * what, "q"))

    def loan_limit(self) -> int:
        return int(self.get("_economy", "q"))

    def company(self) -> SimpleNamespace:
        if not any((companies := self.pool("_company_pool"))[:1]):
            raise UnreadableError("unavailable", "The game has no company.")
        return self.record(companies[0], layout.COMPANY)

    def house_people(self) -> bytes:
        """The number of people in each kind of house."""
        specs = self.memory.read(self.memory.address("_house_specs"), layout.HOUSE_KINDS * layout.HOUSE_SIZE)
        return specs[layout.HOUSE_PEOPLE :: layout.HOUSE_SIZE]

    def towns(self) -> list[SimpleNamespace]:
        return list(self.records("_town_pool", layout.TOWN))

    def stations(self) -> list[SimpleNamespace]:
        """The company's stations that have a stop or a platform."""
        found = self.records("_station_pool", layout.STATION)
        return [station for station in found if station.owner == 0 and 0 < station.facilities < 0x80]

    def vehicles(self) -> list[SimpleNamespace]:
        """The company's vehicles, less their wagons. Call it while paused."""
        briefs = self.records("_vehicle_pool", layout.VEHICLE)
        ours = (brief for brief in briefs if brief.kind < len(layout.VEHICLE_KINDS) and brief.unit)
        found = [self.record(brief.address, layout.VEHICLE_DETAIL) for brief in ours]
        return sorted(found, key=lambda vehicle: (vehicle.kind, vehicle.unit))

    def buses(self) -> list[SimpleNamespace]:
        return [v for v in self.vehicles() if v.kind == layout.ROAD_VEHICLE and v.cargo == layout.PASSENGERS]

    def orders(self, vehicle: SimpleNamespace) -> list[SimpleNamespace]:
        """Its orders now, which may be newer than the record."""
        orders = self.record(vehicle.address, layout.VEHICLE_DETAIL).orders
        found: list[SimpleNamespace] = []
        address = orders and self.memory.value(orders + layout.FIRST_ORDER, "Q")
        while address and len(found) < 256:
            found.append(self.record(address, layout.ORDER))
            address = found[-1].next
        return found

    def route(self, vehicle: SimpleNamespace) -> list[int]:
        return [order.target for order in self.orders(vehicle) if order.kind & 15 == layout.TO_STATION]

    def bus_models(self) -> list[SimpleNamespace]:
        """Those on sale, with the most seats first."""
        engines = self.records("_engine_pool", layout.ENGINE)
        buses = (e for e in engines if e.kind == layout.ROAD_VEHICLE and e.cargo == layout.PASSENGERS)
        return sorted((e for e in buses if e.companies & 1), key=lambda e: (-e.seats, -e.speed, e.id))

    def reading(self, ticks_a_second: int) -> Reading:
        """The books are read before and after the fleet, so that a purchase is in both or in neither.

        While the clock runs they change all the time, and nothing is being bought, so one pass is enough.
        """
        kinds = len(layout.VEHICLE_KINDS)
        for _ in range(_TRIES):
            paused, tick = bool(self.pause_mode() & layout.PAUSED_BY_SCRIPT), self.tick()
            before = stable(self.company, _TRIES)
            fleet = [v for v in self.records("_vehicle_pool", layout.VEHICLE) if v.kind < kinds]
            if stable(self.company, _TRIES) == before or self.tick() != tick:
                break
        else:
            raise UnreadableError("torn", "The company's books changed during every read.")
        today = date_of(self.get("_date", "i"))
        return Reading(
            stats={"year": today.year, **self._stats(before, fleet)},
            state={"date": today.isoformat()},
            clock=(tick - layout.FIRST_TICK) / ticks_a_second,
            paused=paused and self.tick() == tick,
            game_over=before.months_insolvent >= _BANKRUPT_AFTER_MONTHS,
            warning=_warning(before, fleet),
        )

    def _stats(self, company: SimpleNamespace, fleet: list[SimpleNamespace]) -> Stats:
        past = company.address + layout.PAST_QUARTERS
        year = stable(lambda: [self.record(past + i * layout.QUARTER_SIZE, layout.QUARTER) for i in range(4)])
        value = sum(vehicle.value for vehicle in fleet if not vehicle.status & layout.CRASHED)
        stations = self.stations()
        return {
            "net_worth": company.cash - company.loan + value,
            "cash": company.cash,
            "loan": company.loan,
            "fleet_value": value,
            "yearly_income": sum(quarter.income for quarter in year),
            "yearly_profit": sum(quarter.income + quarter.expenses for quarter in year),
            "yearly_passengers": sum(quarter.passengers for quarter in year),
            "vehicles": sum(1 for vehicle in fleet if vehicle.unit),
            "stations": len(stations),
            "waiting": sum(station.waiting for station in stations),
        }


def _warning(company: SimpleNamespace, fleet: list[SimpleNamespace]) -> str | None:
    if company.months_insolvent:
        return (
            f"Debts exceed the loan limit. After {_BANKRUPT_AFTER_MONTHS} months of that, the company fails."
        )
    if any(vehicle.status & layout.CRASHED for vehicle in fleet):
        return "A vehicle has crashed."
    if any(vehicle.unit and vehicle.flags & layout.LOST for vehicle in fleet):
        return "A vehicle cannot find a road to its next stop."
    return None
