"""A scripted mayor. It reads the map as a model would, and zones free land that has a road and power."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False
Tile = tuple[int, int]
Call = tuple[str, Mapping[str, Any]]

_KINDS = {"residential": "R", "commercial": "C", "industrial": "I"}
_WIRED = "rRcCiIpP+*"
_MIX = {"residential": 5, "commercial": 1.5, "industrial": 2.5}
_ZONES_A_YEAR = 12
_RESERVE = 400  # For the upkeep.
_ZONE_PRICE, _ROAD_PRICE, _STREET = 109, 11, 12
_PLANT_PRICE = 3016
_TILES_A_PLANT = 520  # The game allows 700, but counts some tiles twice.
_TAX = 6
_YEAR_SECONDS = 19.2


class _City:
    """The city as the `map` tool draws it, with the zones of this move added."""

    def __init__(self, text: str) -> None:
        *rows, last = text.splitlines()[2:]
        self.tiles = {(x, y): letter for y, row in enumerate(rows) for x, letter in enumerate(row[3:])}
        dark = [(int(x), int(y)) for x, y in re.findall(r"\((\d+),(\d+)\)", last)]
        unlit = {tile for x, y in dark for tile in _block(x - 1, y - 1, 3, 3)}
        self.powered = set(self.where(_WIRED)) - unlit

    def where(self, letters: str) -> list[Tile]:
        return [tile for tile, letter in self.tiles.items() if letter in letters]

    def is_free(self, x: int, y: int, width: int, height: int) -> bool:
        return all(self.tiles.get(tile, "~") in ".," for tile in _block(x, y, width, height))

    def plots(self) -> list[Tile]:
        """The corners of free 3x3 sites that touch both a road and power."""
        by_road = {(x - dx, y - dy) for x, y in self.where("#*") for dx, dy in _sides(0, 0)}
        return sorted(
            at for at in by_road if self.is_free(*at, 3, 3) and not self.powered.isdisjoint(_sides(*at))
        )

    def zone(self, kind: str, x: int, y: int) -> Call:
        self.tiles |= dict.fromkeys(_block(x, y, 3, 3), _KINDS[kind].lower()) | {(x + 1, y + 1): _KINDS[kind]}
        self.powered.update(_block(x, y, 3, 3))
        return "build", {"kind": kind, "x": x, "y": y}


def _block(x: int, y: int, width: int, height: int) -> Iterator[Tile]:
    """The tiles of a rectangle."""
    return ((x + dx, y + dy) for dx in range(width) for dy in range(height))


def _sides(x: int, y: int) -> list[Tile]:
    """The tiles that touch a 3x3 site."""
    return [
        tile for i in range(3) for tile in ((x + i, y - 1), (x + i, y + 3), (x - 1, y + i), (x + 3, y + i))
    ]


def _line(kind: str, x1: int, y1: int, x2: int, y2: int) -> Call:
    return "lay", {"kind": kind, "x1": x1, "y1": y1, "x2": x2, "y2": y2}


def _found_city(city: _City) -> list[Call]:
    """The calls that found a city: a plant at the end of one street, and a wire across that."""
    for length in (34, 22, 10):
        for x, y in sorted(city.tiles, key=lambda tile: abs(tile[0] - 40) + abs(tile[1] - 50)):
            if city.is_free(x, y - 1, length + 4, 8):
                return [
                    ("build", {"kind": "coal_plant", "x": x, "y": y - 1}),
                    _line("road", x + 2, y + 3, x + length + 3, y + 3),
                    _line("wire", x + 3, y + 3, x + 3, y + 4),
                ]
    return []


def _extend(city: _City) -> list[Call]:
    """One new street, from a road and past power, with as much free land beside it as can be had."""
    best, street = 0, []
    for x, y in city.where("#"):
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            line = [(x + dx * step, y + dy * step) for step in range(1, _STREET + 1)]
            if all(city.is_free(*tile, 1, 1) for tile in line):
                corners = [(a - 1 + side * dy, b - 1 + side * dx) for a, b in line for side in (-2, 2)]
                free = [corner for corner in corners if city.is_free(*corner, 3, 3)]
                if len(free) > best and any(not city.powered.isdisjoint(_sides(*corner)) for corner in free):
                    best, street = len(free), [_line("road", *line[0], *line[-1])]
    return street


def _add_plant(city: _City) -> list[Call]:
    """The call for another plant: beside power, and as far from the homes as can be."""
    homes = city.where("R")
    sites = {(x + dx, y + dy) for x, y in city.powered for dx, dy in ((1, 0), (0, 1), (-4, 0), (0, -4))}
    free = [site for site in sorted(sites) if city.is_free(*site, 4, 4)]
    if not (free and homes):
        return []
    x, y = max(free, key=lambda site: _distance(site, homes))
    return [("build", {"kind": "coal_plant", "x": x, "y": y})]


def _distance(tile: Tile, others: Sequence[Tile]) -> int:
    return min(abs(tile[0] - x) + abs(tile[1] - y) for x, y in others)


def _grow(city: _City, stats: Mapping[str, float]) -> list[Call]:
    """A year's zones, and a plant or a street once one is needed."""
    calls: list[Call] = []
    wanted = [kind for kind in _KINDS if stats[f"{kind}_demand"] > 0]
    funds = stats["funds"] - _RESERVE
    while wanted and len(calls) < _ZONES_A_YEAR and funds >= _ZONE_PRICE:
        if len(city.where(_WIRED)) + 9 > _TILES_A_PLANT * len(city.where("P")):
            return calls + (_add_plant(city) if funds >= _PLANT_PRICE else [])
        if not (plots := city.plots()):
            return calls + (_extend(city) if funds >= _STREET * _ROAD_PRICE + _ZONE_PRICE else [])
        kind = min(wanted, key=lambda kind: len(city.where(_KINDS[kind])) / _MIX[kind])
        choose = min if kind == "industrial" else max
        plot = choose(plots, key=partial(_distance, others=city.where("IP")))  # From what pollutes.
        calls.append(city.zone(kind, *plot))
        funds -= _ZONE_PRICE
    return calls


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    for result in seen:
        found = re.search(r'"stats":(\{.*?\})', result.text)
        if found and result.tool in ("observe", "wait"):
            memory["stats"] = json.loads(found[1])
    drawn = next((result.text for result in seen if result.tool == "map" and result.ok), None)
    if drawn is None or "stats" not in memory:
        return Move(
            "Look at the city.", [("observe", {}), ("map", {"x": 0, "y": 0, "width": 120, "height": 100})]
        )
    city, stats = _City(drawn), memory["stats"]
    if not city.where("P"):
        return Move("Found the city.", [*_found_city(city), ("wait", {"seconds": 3})])
    taxes = [("set_tax", {"rate": _TAX})] if stats["tax"] != _TAX else []
    return Move(
        "Zone what is in demand.", [*taxes, *_grow(city, stats), ("wait", {"seconds": _YEAR_SECONDS})]
    )
