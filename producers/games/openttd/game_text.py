"""The game's own words: names, news and errors, put together from its language file."""

import io
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from longplay.producers.backends.desktop.memory import stable
from longplay.producers.games.openttd import structs, windows
from longplay.producers.games.openttd.fleet import vehicle_name
from longplay.producers.games.openttd.layout import Layout
from longplay.producers.games.openttd.structs import Code
from longplay.producers.games.openttd.world import World, date_of
from longplay.producers.messages import arrivals
from longplay.schemas.text import one_line

_TABLE_SIZE = 2048
_MOST_NEWS = 1024
_NewsItem = tuple[int, int, tuple[int, ...]]  # Its day, its string's number, and the values that fill that.

# The language file marks each gap with a character of Unicode's private area.
_MARK = re.compile(rb"\xee[\x80-\xbf]{2}")


def _load(file: Path, where: Layout) -> dict[int, bytes]:
    """The language file's strings, by their numbers."""
    strings = {}
    data = io.BytesIO(file.read_bytes())
    data.seek(where.size(structs.LANGUAGE_HEADER))
    counts = where.unpacker(structs.LANGUAGE_HEADER).start
    for table, count in enumerate(struct.unpack_from("<32H", data.getvalue(), counts)):
        for index in range(count):
            size = ord(data.read(1))
            if size >= 0xC0:  # A size of two bytes.
                size = (size & 0x3F) << 8 | ord(data.read(1))
            strings[table * _TABLE_SIZE + index] = data.read(size)
    return strings


class GameText:
    """The game's texts. Make it after the game has shown its list of towns, which works out their names."""

    def __init__(self, world: World) -> None:
        self._world = world
        language = world.characters(world.get("_current_language", "Q"), structs.LANGUAGE_FILE)
        self._strings = _load(Path(language), world.layout)
        self._codes = {code: world.layout.constant(code) for code in Code}
        towns = world.records(structs.TOWN)
        self._towns = {town.id: world.text(world.inside(town, structs.TOWN_NAME)) for town in towns}
        self._told: list[_NewsItem] = []

    def town(self, number: int) -> str:
        return self._towns.get(number) or f"town {number}"

    def station(self, station: SimpleNamespace) -> str:
        town = self._world.record(station.town, structs.TOWN).id
        given = self._world.text(self._world.inside(station, structs.STATION_NAME))
        return given or self.format(station.pattern, (self._codes[Code.TOWN_STRING], town, station.id))

    def industry(self, industry: SimpleNamespace) -> str:
        """Its kind, such as "Coal Mine"."""
        world = self._world
        return self.format(
            world.item(world.address("_industry_specs"), industry.kind, structs.INDUSTRY_KIND).name
        )

    def error(self, window: SimpleNamespace) -> str:
        """The words of an error window."""
        message = self._world.record(window.address, windows.ERROR_WINDOW)
        values = self._world.text_values(message, windows.ERROR_VALUES)
        parts = (self.format(string, values).strip(". ") for string in (message.summary, message.detail))
        return ": ".join(part for part in parts if part)

    def news(self) -> list[str]:
        """The game's history of news, oldest first."""
        return [self._line(*item) for item in self._history()]

    def fresh_news(self) -> list[str]:
        """What has joined the history since the last call."""
        items = self._history()
        lines = [self._line(*item) for item in arrivals(self._told, items)]
        self._told = items
        return lines

    def format(self, string: int, values: Sequence[int] = ()) -> str:
        """One of the language file's strings, with its gaps filled from `values`."""
        pattern, unused, text = self._strings.get(string, b""), list(values), ""
        codes = self._codes
        while mark := _MARK.search(pattern):
            text += pattern[: mark.start()].decode(errors="replace")
            pattern = pattern[mark.end() :]
            code = ord(mark[0].decode())
            if code == codes[Code.PLURAL]:
                word, pattern = _choose_plural(pattern, values)
                text += word
            elif codes[Code.FIRST_GAP] <= code < codes[Code.PLURAL] and unused:
                has_values = codes[Code.STRING_WITH_ONE] <= code < codes[Code.STRING]
                taken = code - codes[Code.STRING_WITH_ONE] + 2 if has_values else 1
                text += self._fill(code, unused[:taken])
                unused = unused[taken:]
        return one_line(text + pattern.decode(errors="replace"))

    def _fill(self, code: int, values: list[int]) -> str:
        """The text for one gap."""
        value, world, codes = values[0], self._world, self._codes
        if codes[Code.STRING_WITH_ONE] <= code <= codes[Code.STRING]:
            return self.format(value, values[1:])
        gap = next((name for name, number in codes.items() if number == code), None)
        if gap in (Code.SHORT_MONEY, Code.LONG_MONEY):
            return f"£{value:,}"
        if gap in (Code.COMMA_NUMBER, Code.NUMBER):
            return f"{value:,}"
        if gap == Code.YEARS:
            return f"{value} year{'' if value == 1 else 's'}"
        if gap == Code.CARGOES:  # A bit for each.
            specs = world.address("CargoSpec::array")
            cargoes = (
                world.item(specs, number, structs.CARGO) for number in range(64) if value >> number & 1
            )
            return ", ".join(self.format(cargo.name) for cargo in cargoes)
        if gap in (Code.COMPANY, Code.POINTER):  # In news, the only loose text is a company's name.
            return "your company"
        if gap == Code.TOWN:
            return self.town(value)
        if gap == Code.STATION:
            names = (self.station(station) for station in world.stations() if station.id == value)
        elif gap == Code.VEHICLE:
            names = (vehicle_name(vehicle) for vehicle in world.vehicles() if vehicle.id == value)
        elif gap == Code.ENGINE:
            number = value & 0xFFFF  # The higher bits may say where the name is shown.
            names = (self.format(model.name) for model in world.records(structs.ENGINE) if model.id == number)
        elif gap == Code.INDUSTRY:
            found = (one for one in world.records(structs.INDUSTRY) if one.id == value)
            names = (f"{self.industry(one)} (industry {one.id})" for one in found)
        else:
            return "?"
        return next(names, "one that is gone")

    def _history(self) -> list[_NewsItem]:
        return stable(self._newest_first)[::-1]

    def _line(self, day: int, string: int, values: Sequence[int]) -> str:
        return f"{date_of(day)} {self.format(string, values)}"

    def _newest_first(self) -> list[_NewsItem]:
        """The news, without that of the output of industries which the company does not serve."""
        left_out = self._codes[Code.OTHERS_PRODUCTION], self._codes[Code.UNSERVED_PRODUCTION]
        news = self._world.linked(self._world.get("_latest_news", "Q"), structs.NEWS, _MOST_NEWS)
        kept = (one for one in news if one.kind not in left_out)
        return [(one.date, one.string, self._world.text_values(one, structs.NEWS_VALUES)) for one in kept]


def _choose_plural(pattern: bytes, values: Sequence[int]) -> tuple[str, bytes]:
    """The singular or the plural at the start of the pattern, whichever its value needs, and the rest."""
    _, position, _, singular_size, plural_size = pattern[:5]
    end = 5 + singular_size + plural_size
    singular, plural, *_ = pattern[5:end].split(b"\0")
    is_one = position < len(values) and values[position] == 1
    return (singular if is_one else plural).decode(), pattern[end:]
