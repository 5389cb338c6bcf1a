"""The company, towns, stations, vehicles and map, read from the game's memory."""

import datetime
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from longplay.producers.backends.desktop.memory import ProcessMemory, stable
from longplay.producers.game import UnreadableError
from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.layout import Layout, Member, Struct
from longplay.producers.games.openttd.terrain import TILE_BYTES, Terrain, Tile

_MOST_SLOTS = 1 << 20
TRIES = 8
_VECTOR_BYTES, _STRING_BYTES = 24, 32  # The sizes of a std::vector and a std::string.


def date_of(days: int) -> datetime.date:
    """The date of one of the game's days, which it counts from the start of the year 0, a leap year."""
    return datetime.date.fromordinal(days - 365)


def pounds(amount: int) -> int:
    """Whole pounds, from an amount that the game keeps in 256ths."""
    return amount >> 8


class World:
    """The game's state. A record is a namespace with the fields that `structs` names, and its `address`."""

    def __init__(self, memory: ProcessMemory, layout: Layout) -> None:
        self.memory = memory
        self.layout = layout

    def address(self, name: str) -> int:
        """Where a global variable is."""
        return self.memory.address(self.layout.symbol(name))

    def get(self, symbol: str, form: str) -> Any:
        """The value of a global variable, by its struct format."""
        return self.memory.value(self.address(symbol), form)

    def record(self, address: int, fields: Struct) -> SimpleNamespace:
        return self.layout.unpacker(fields).record(address, self._values(address, fields))

    def item(self, array: int, index: int, fields: Struct) -> SimpleNamespace:
        """One record of an array."""
        return self.record(array + index * self.layout.size(fields), fields)

    def inside(self, record: SimpleNamespace, member: Member) -> int:
        """The address of one of a record's members."""
        return int(record.address + self.layout.offset(member))

    def _values(self, address: int, fields: Struct) -> tuple[Any, ...]:
        unpacker = self.layout.unpacker(fields)
        return unpacker.format.unpack(self.memory.read(address + unpacker.start, unpacker.format.size))

    def vector(self, address: int, fields: Struct) -> list[SimpleNamespace]:
        """The records in a std::vector."""
        start, end = self.memory.values(address, "QQ")
        return [self.record(item, fields) for item in range(start, end, self.layout.size(fields))]

    def pointers(self, address: int) -> tuple[int, ...]:
        """The items of a std::vector of pointers."""
        start, end = self.memory.values(address, "QQ")
        return self.memory.values(start, f"{(end - start) // 8}Q")

    def text(self, address: int) -> str:
        """A std::string."""
        return self.memory.string(self.memory.follow(address))

    def characters(self, address: int, member: Member) -> str:
        """A member of the object at that address which is a std::string or an array of characters."""
        at, size = address + self.layout.offset(member), self.layout.size(member)
        return self.memory.string(self.memory.follow(at) if size == _STRING_BYTES else at, 4096)

    def text_values(self, record: SimpleNamespace, member: Member) -> tuple[int, ...]:
        """The numbers that fill the gaps of a text, from a member that is a std::vector or an array."""
        start, size = self.inside(record, member), self.layout.size(member)
        if size == _VECTOR_BYTES:
            start, end = self.memory.values(start, "QQ")
            size = end - start
        data, step = self.memory.read(start, size), self.layout.size(structs.TEXT_VALUE)
        return tuple(int.from_bytes(data[at : at + 8], "little", signed=True) for at in range(0, size, step))

    def mapped(self, address: int, key: int) -> int:
        """The pointer that a std::map holds for a number, or 0. It is a binary tree."""
        node = self.memory.value(address + 16, "Q")
        while node:
            lower, higher, found, value = self.memory.values(node + 16, "QQi4xQ")
            if found == key:
                return int(value)
            node = lower if key < found else higher
        return 0

    def pool(self, symbol: str) -> tuple[int, ...]:
        """The address in each slot of one of the game's pools, which is 0 for an empty one."""
        pool = self.record(self.address(symbol), structs.POOL)
        if not 0 <= pool.slots <= _MOST_SLOTS:
            raise UnreadableError("torn", f"{symbol} was changing.")
        return self.memory.values(pool.items, f"{pool.slots}Q")

    def records(self, fields: Struct) -> Iterator[SimpleNamespace]:
        """A pool's records. Each is read twice alone: at full speed, two reads of the whole never agree."""
        unpacker = self.layout.unpacker(fields)
        for slot, address in enumerate(stable(partial(self.pool, fields.pool), TRIES)):
            if address:
                found = unpacker.record(address, stable(partial(self._values, address, fields), TRIES))
                if found.id == slot:  # Otherwise it was just freed.
                    yield found

    def linked(self, address: int, fields: Struct, most: int) -> list[SimpleNamespace]:
        """The records of a list in which each has the address of the `next`, or 0."""
        found: list[SimpleNamespace] = []
        while address and len(found) < most:
            found.append(self.record(address, fields))
            address = found[-1].next
        return found

    def tick(self) -> int:
        return int(self.get("_tick_counter", "Q"))

    def pause_mode(self) -> int:
        return int(self.get("_pause_mode", "B"))

    def is_held(self) -> bool:
        """Whether the clock's script has paused the game."""
        return bool(self.pause_mode() & structs.PAUSED_BY_SCRIPT)

    def is_at_full_speed(self) -> bool:
        return bool(self.get("_game_speed", "H") == 0)

    def script_turns(self) -> int:
        return int(self.get("Game::frame_counter", "I"))

    def is_playing(self) -> bool:
        return self.get("_game_mode", "i") == 1 and not self.get("_generating_world", "B")

    def rules(self) -> bytes:
        """The settings and the cheats, to compare with those at the start."""
        settings = self.address("_settings_game")
        where = self.layout
        start, end = (
            where.offset(structs.RULES[0]),
            where.offset(structs.RULES[-1]) + where.size(structs.RULES[-1]),
        )
        every = self.memory.read(settings + start, end - start)
        parts = (every[where.offset(part) - start :][: where.size(part)] for part in structs.RULES)
        return b"".join(parts) + self.memory.read(self.address("_cheats"), where.size(structs.CHEATS))

    def tile(self, index: int) -> Tile:
        y, x = divmod(index, self.get("_map_size_x", "I"))
        return x, y

    def terrain(self) -> Terrain:
        size, memory = self.get("_map_size", "I"), self.memory
        tiles = memory.read(memory.follow(self.address("_m")), size * TILE_BYTES)
        extras = memory.read(memory.follow(self.address("_me")), size * 4)
        return Terrain(tiles, extras, self.get("_map_size_x", "I"))

    def today(self) -> int:
        """The date, as the game counts it."""
        return int(self.get("_date", "i"))

    def price(self, what: structs.Price | int, factor: int = 256) -> int:
        """A base price in pounds, by its name or place, times a vehicle model's factor in 256ths."""
        place = what if isinstance(what, int) else self.layout.constant(what)
        return pounds(self.memory.value(self.address("_price") + 8 * place, "q") * factor)

    def loan_limit(self) -> int:
        return int(self.record(self.address("_economy"), structs.ECONOMY).loan_limit)

    def company(self) -> SimpleNamespace:
        companies = self.pool("_company_pool")
        if not companies or not companies[0]:
            raise UnreadableError("unavailable", "The game has no company.")
        return self.record(companies[0], structs.COMPANY)

    def stations(self) -> list[SimpleNamespace]:
        """The company's stations that have a stop or a platform."""
        found = self.records(structs.STATION)
        return [station for station in found if station.owner == 0 and 0 < station.facilities < 0x80]

    def vehicles(self) -> list[SimpleNamespace]:
        """The company's vehicles, less their wagons. Call it while paused."""
        found = [self.refreshed(part) for part in self.vehicle_parts() if part.unit]
        return sorted(found, key=lambda vehicle: (vehicle.kind, vehicle.unit))

    def vehicle_parts(self) -> list[SimpleNamespace]:
        """Brief records of the vehicles and their wagons, which have no `unit`."""
        briefs = self.records(structs.VEHICLE)
        return [brief for brief in briefs if brief.kind <= structs.AIRCRAFT]

    def refreshed(self, vehicle: SimpleNamespace) -> SimpleNamespace:
        """The vehicle's whole record, as it is now. If its order is for a depot, it `halts` there or not."""
        whole = self.record(vehicle.address, structs.VEHICLE_DETAIL)
        halt_bit = 0x08 if self.layout.constant(structs.Feature.UNBUNCHING) else 0x10
        whole.halts = bool(whole.order_flags & halt_bit)
        return whole
