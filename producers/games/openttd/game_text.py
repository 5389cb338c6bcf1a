"""The game's own words: names, news and errors, put together from its language file."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

from longplay.producers.backends.desktop.memory import stable
from longplay.producers.games.openttd import layout
from longplay.producers.games.openttd.world import World, date_of
from longplay.producers.messages import arrivals
from longplay.schemas.text import one_line

_TABLE_SIZE = 2048
_MOST_NEWS = 1024

# The language file marks each gap with a character of Unicode's private area.
_INDUSTRY, _STATION, _TOWN, _VEHICLE, _ENGINE = 0xE008, 0xE00A, 0xE00C, 0xE00E, 0xE012
_COMPANY, _POINTER, _PLURAL = 0xE010, 0xE034, 0xE035
_MONEY, _NUMBERS = (0xE013, 0xE014), (0xE02E, 0xE030)
_STRING_WITH_ONE, _STRING = 0xE026, 0xE02D
_GAPS = range(0xE006, _PLURAL)
_MARK = re.compile(rb"\xee[\x80-\xbf]{2}")


def _load(file: Path) -> dict[int, bytes]:
    data = file.read_bytes()
    strings, at = {}, layout.LANGUAGE_STRINGS
    for table, count in enumerate(struct.unpack_from("<32H", data, layout.LANGUAGE_COUNTS)):
        for index in range(count):
            size, at = data[at], at + 1
            if size >= 0xC0:
                size, at = (size & 0x3F) << 8 | data[at], at + 1
            strings[table * _TABLE_SIZE + index], at = data[at : at + size], at + size
    return strings


def _numbers(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}q", data)


class GameText:
    """Make it after the game has shown its list of towns: only then does it hold their names as text."""

    def __init__(self, world: World) -> None:
        self._world = world
        memory = world.memory
        language = memory.follow(memory.address("_current_language"), layout.LANGUAGE_FILE)
        self._strings = _load(Path(memory.string(language, 4096)))
        self._towns = {town.id: world.text(town.address + layout.TOWN_NAME) for town in world.towns()}
        self._told: list[tuple[int, int, bytes]] = []

    def town(self, number: int) -> str:
        return self._towns.get(number) or f"town {number}"

    def station(self, station: SimpleNamespace) -> str:
        town = self._world.record(station.town, layout.TOWN).id
        given = self._world.text(station.address + layout.STATION_NAME)
        return given or self.say(station.pattern, (layout.TOWN_STRING, town, station.id))

    def error(self, window: SimpleNamespace) -> str:
        message = self._world.record(window.address, layout.ERROR_WINDOW)
        parts = (self.say(string, _numbers(message.values)) for string in (message.summary, message.detail))
        return ": ".join(filter(None, (part.strip(". ") for part in parts)))

    def news(self) -> list[str]:
        """The game's history of news, oldest first."""
        return [self._line(*item) for item in self._history()]

    def fresh_news(self) -> list[str]:
        """What has joined the history since the last call."""
        items = self._history()
        lines = [self._line(*item) for item in arrivals(self._told, items)]
        self._told = items
        return lines

    def _history(self) -> list[tuple[int, int, bytes]]:
        return stable(lambda: list(self._news()))[::-1]

    def _line(self, day: int, string: int, values: bytes) -> str:
        return f"{date_of(day)} {self.say(string, _numbers(values))}"

    def say(self, string: int, values: Sequence[int] = ()) -> str:
        pattern, rest, text = self._strings.get(string, b""), list(values), ""
        while mark := _MARK.search(pattern):
            text += pattern[: mark.start()].decode(errors="replace")
            code, pattern = ord(mark[0].decode()), pattern[mark.end() :]
            if code == _PLURAL:
                _, about, _, one, many = pattern[:5]
                words = pattern[5 : 5 + one + many].split(b"\0")
                text += words[list(values[about : about + 1]) != [1]].decode()
                pattern = pattern[5 + one + many :]
            elif code in _GAPS and rest:
                taken = code - _STRING_WITH_ONE + 2 if _STRING_WITH_ONE <= code < _STRING else 1
                text, rest = text + self._fill(code, rest[:taken]), rest[taken:]
        return one_line(text + pattern.decode(errors="replace"))

    def _fill(self, code: int, values: list[int]) -> str:
        value, world = values[0], self._world
        if _STRING_WITH_ONE <= code <= _STRING:
            return self.say(value, values[1:])
        if code in _MONEY:
            return f"£{value:,}"
        if code in _NUMBERS:
            return f"{value:,}"
        names: dict[int, Callable[[], Iterator[str]]] = {
            _TOWN: lambda: iter([self.town(value)]),
            _STATION: lambda: (self.station(s) for s in world.stations() if s.id == value),
            _VEHICLE: lambda: (vehicle_name(v) for v in world.vehicles() if v.id == value),
            _ENGINE: lambda: (
                self.say(e.name) for e in world.records("_engine_pool", layout.ENGINE) if e.id == value
            ),
            _INDUSTRY: lambda: (
                "the industry at {}, {}".format(*world.tile(one.tile))
                for one in world.records("_industry_pool", layout.INDUSTRY)
                if one.id == value
            ),
            _COMPANY: lambda: iter(["your company"]),
            _POINTER: lambda: iter(["your company"]),  # In news, the only loose text is a company's name.
        }
        return next(names[code](), "one that is gone") if code in names else "?"

    def _news(self) -> Iterator[tuple[int, int, bytes]]:
        address = self._world.get("_latest_news", "Q")
        for _ in range(_MOST_NEWS):
            if not address:
                return
            item = self._world.record(address, layout.NEWS)
            if item.kind not in layout.INDUSTRY_NEWS:  # openttd.cfg turns these off.
                yield item.date, item.string, item.values
            address = item.previous


def vehicle_name(vehicle: SimpleNamespace) -> str:
    is_bus = vehicle.kind == layout.ROAD_VEHICLE and vehicle.cargo == layout.PASSENGERS
    return f"{'bus' if is_bus else layout.VEHICLE_KINDS[vehicle.kind]} {vehicle.unit}"
