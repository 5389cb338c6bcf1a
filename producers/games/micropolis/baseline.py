"""A scripted mayor. It reads the map as a model would, and zones both sides of evenly spaced railways."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False
Tile = tuple[int, int]
Call = tuple[str, Mapping[str, Any]]

_LETTERS = {"residential": "R", "commercial": "C", "industrial": "I", "police_station": "O"}
_MIX = {"residential": 2, "commercial": 0.8, "industrial": 1}
# The letter on the map, the width and the price of each large building.
_LARGE = {
    "coal_plant": ("P", 4, 3000),
    "nuclear_plant": ("P", 4, 5000),
    "stadium": ("S", 4, 5000),
    "seaport": ("H", 4, 3000),
    "airport": ("A", 6, 10000),
}
# The letters of what a kind of zone keeps away from, and by how many tiles.
_KEEP_AWAY = {"residential": ("IP", 10), "commercial": ("IP", 5), "police_station": ("O", 20)}
_WIRED = "rRcCiIpPoOfF+*"
# The script counts a hospital or a church as the zone that it was, and a fountain as a park.
_READ_AS = str.maketrans("xXu", "rR,")
_SPACING = 7  # A railway, and two rows of zones.
_PLOT_PRICE, _STATION_PRICE = 180, 580  # With trees, rail and a wire.
_POWER_A_ZONE = 14
_ZONES_A_STATION = 30
_HIGH_CRIME = 80
_TAX = 8
_MOST_CALLS = 14  # A turn has 16.
_TURN_SECONDS = 6.4
_MAP: Call = ("map", {"x": 0, "y": 0, "width": 120, "height": 100})


class _City:
    """The city as the `map` tool draws it, with what this move builds added."""

    def __init__(self, text: str) -> None:
        *rows, last = text.translate(_READ_AS).splitlines()[2:]
        self.tiles = {(x, y): letter for y, row in enumerate(rows) for x, letter in enumerate(row[3:])}
        dark = [(int(x), int(y)) for x, y in re.findall(r"\((\d+),(\d+)\)", last)]
        unlit = {tile for x, y in dark for tile in _block(x - 1, y - 1, 3, 3)}
        self.powered = set(self.where(_WIRED)) - unlit

    def where(self, letters: str) -> list[Tile]:
        return [tile for tile, letter in self.tiles.items() if letter in letters]

    def has_only(self, letters: str, x: int, y: int, width: int, height: int) -> bool:
        return all(self.tiles.get(tile, "~") in letters for tile in _block(x, y, width, height))

    def plots(self) -> list[Tile]:
        """The corners of the free 3x3 sites beside a railway, or beside the free land for one."""
        return [
            (x, y)
            for x, y in self.tiles
            if x % 3 == 0 and y % _SPACING in (1, 4) and self.has_only(".,", x, y, 3, 3)
            if any(self.has_only(letters, x, _railway(y), 3, 1) for letters in (".,", "=+#*"))
        ]

    def sites(self, size: int) -> list[Tile]:
        """The corners of the free squares that lie between two railways."""
        corners = ((x, y) for x, y in self.tiles if 0 < y % _SPACING <= _SPACING - size)
        return [corner for corner in corners if self.has_only(".,", *corner, size, size)]

    def touches_power(self, x: int, y: int, size: int) -> bool:
        sides = (((x + i, y - 1), (x + i, y + size), (x - 1, y + i), (x + size, y + i)) for i in range(size))
        return any(tile in self.powered for four in sides for tile in four)

    def faces_power(self, x: int, y: int) -> bool:
        """Whether there is power across the railway from a plot."""
        railway = _railway(y)
        return (x + 1, railway + (1 if y < railway else -1)) in self.powered

    def build(self, kind: str, letter: str, x: int, y: int, size: int) -> Call:
        self.tiles |= dict.fromkeys(_block(x, y, size, size), letter.lower()) | {(x + 1, y + 1): letter}
        if letter in _WIRED:
            self.powered.update(_block(x, y, size, size))
        return "build", {"kind": kind, "x": x, "y": y}

    def zone(self, kind: str, x: int, y: int) -> list[Call]:
        """The calls that fill a plot, and bring it rail and power."""
        calls, railway = [], _railway(y)
        if self.has_only(".,", x, railway, 3, 1):
            calls.append(_line("rail", x, x + 2, railway))
            self.tiles |= dict.fromkeys(_block(x, railway, 3, 1), "=")
        if not self.touches_power(x, y, 3):
            calls.append(_line("wire", x + 1, x + 1, railway))
        return [*calls, self.build(kind, _LETTERS[kind], x, y, 3)]


def _block(x: int, y: int, width: int, height: int) -> Iterator[Tile]:
    """The tiles of a rectangle."""
    return ((x + dx, y + dy) for dx in range(width) for dy in range(height))


def _railway(y: int) -> int:
    """The row of the railway that serves a plot."""
    return y - 1 if y % _SPACING == 1 else y + 3


def _line(kind: str, x1: int, x2: int, y: int) -> Call:
    return "lay", {"kind": kind, "x1": x1, "y1": y, "x2": x2, "y2": y}


def _distance(one: Tile, other: Tile) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _centre(city: _City) -> Tile:
    """The middle of the zones that stand, or else the plot with the most free plots around it."""
    if zones := city.where("RCI"):
        return sum(x for x, _ in zones) // len(zones), sum(y for _, y in zones) // len(zones)
    plots = city.plots()
    return max(plots, key=lambda plot: sum(max(0, 35 - _distance(plot, other)) for other in plots))


def _large_building(city: _City, seen: Mapping[str, Any]) -> str | None:
    """The plant or other large building to save for, if the city needs one."""
    stats = seen["stats"]
    if stats["power_used"] + 4 * _POWER_A_ZONE > stats["power_supplied"]:
        return "nuclear_plant" if city.where("P") else "coal_plant"
    return next((kind for kind in seen["growth_needs"] if not city.where(_LARGE[kind][0])), None)


def _place_large(city: _City, kind: str, centre: Tile) -> list[Call]:
    """The first plant stands where industry begins, and all else as far out as it can."""
    letter, size, _ = _LARGE[kind]
    sites = city.sites(size)
    if not city.where("P"):
        sites = [(x, y) for x, y in sites if x % 3 == 2 and y % _SPACING == 1]  # So that a plot touches it.
        site = min(sites, key=lambda site: _distance(site, (centre[0] - 8, centre[1])), default=None)
    else:
        sites = [site for site in sites if letter != "P" or city.touches_power(*site, size)]
        site = max(sites, key=lambda site: _distance(site, centre), default=None)
    return [city.build(kind, letter, *site, size)] if site else []


def _next_kind(city: _City, stats: Mapping[str, float]) -> str | None:
    """A police station if crime calls for one, or else the zone in demand that is most below its share."""
    zones, stations = len(city.where("RCI")), len(city.where("O"))
    if stats["crime"] > _HIGH_CRIME and zones > _ZONES_A_STATION * (stations + 1):
        return "police_station"
    counts = {kind: len(city.where(_LETTERS[kind])) / share for kind, share in _MIX.items()}
    most = 1.5 * min(counts.values()) + 6
    wanted = [kind for kind in _MIX if stats[f"{kind}_demand"] > 0 and counts[kind] < most]
    return min(wanted, key=counts.__getitem__, default=None)


def _best_plot(city: _City, kind: str, centre: Tile) -> Tile | None:
    """The nearest plot with power at hand. Industry keeps to a wedge in the west, and all else out of it."""
    letters, reach = _KEEP_AWAY.get(kind, ("", 0))
    shunned = city.where(letters)

    def cost(plot: Tile) -> int:
        is_in_wedge = centre[0] - plot[0] > abs(centre[1] - plot[1]) + 3
        crowding = max(
            (reach - min(reach, _distance((plot[0] + 1, plot[1] + 1), one)) for one in shunned), default=0
        )
        return _distance(plot, centre) + 40 * (is_in_wedge != (kind == "industrial")) + 4 * crowding

    plots = (plot for plot in city.plots() if city.touches_power(*plot, 3) or city.faces_power(*plot))
    return min(plots, key=cost, default=None)


def _grow(city: _City, seen: Mapping[str, Any], centre: Tile) -> list[Call]:
    """One turn's building."""
    stats = seen["stats"]
    funds = stats["funds"] - max(0, stats["upkeep"] - stats["tax_income"]) - 100
    if large := _large_building(city, seen):
        return _place_large(city, large, centre) if funds >= _LARGE[large][2] else []
    calls: list[Call] = []
    power = stats["power_supplied"] - stats["power_used"]
    while len(calls) + 3 <= _MOST_CALLS and (kind := _next_kind(city, stats)):
        funds -= _STATION_PRICE if kind == "police_station" else _PLOT_PRICE
        power -= _POWER_A_ZONE
        if funds < 0 or power < 0 or not (plot := _best_plot(city, kind, centre)):
            break
        calls += city.zone(kind, *plot)
    return calls


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    looks = [result.text for result in seen if result.text.startswith('{"stats"')]
    drawn = next((result.text for result in seen if result.tool == "map" and result.ok), None)
    if drawn is None or not looks:
        return Move("Look at the city.", [("observe", {}), _MAP])
    city, (now, _) = _City(drawn), json.JSONDecoder().raw_decode(looks[-1])
    if "centre" not in memory:
        memory["centre"] = _centre(city)
    x, y = memory["centre"]
    if now["stats"]["next_tax"] != _TAX:
        calls: list[Call] = [("set_tax", {"rate": _TAX})]
    else:
        calls = _grow(city, now, (x, y))
    return Move("Build what the city needs.", [*calls, ("wait", {"seconds": _TURN_SECONDS}), _MAP])
