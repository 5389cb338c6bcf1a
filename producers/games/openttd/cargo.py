"""Cargo: its kinds, what it pays, and which industries and stations give and take it."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Literal, NamedTuple, get_args

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.station_sites import REACH
from longplay.producers.games.openttd.terrain import Terrain, Tile, Use, around
from longplay.producers.games.openttd.world import World

# Those of the temperate climate, in the order of the game's numbers for them.
Cargo = Literal[
    "passengers",
    "coal",
    "mail",
    "oil",
    "livestock",
    "goods",
    "grain",
    "wood",
    "iron ore",
    "steel",
    "valuables",
]
CARGOES: tuple[Cargo, ...] = get_args(Cargo)

_DAYS_A_PERIOD = 2.5  # The unit in which the game counts a cargo's age.
_QUARTER = 64
_REACHES: dict[Use, int] = {
    "stop": REACH["bus"],
    "platform": REACH["train"],
    "airport": REACH["small airport"],
}


class Goods(NamedTuple):
    """One cargo at a station. It has a rating and a supply from when a vehicle first came for it."""

    is_accepted: bool
    waiting: int
    rating: int | None  # The percentage of what is produced nearby that comes to the station.
    supply: int | None  # What comes in a month.


class Output(NamedTuple):
    """What an industry made of one cargo last month, and how much of that went to stations."""

    made: int
    moved: int


def at_station(world: World, station: SimpleNamespace) -> dict[Cargo, Goods]:
    """The cargoes that the station accepts or holds."""
    found, entries = {}, world.inside(station, structs.STATION_GOODS)
    for number, name in enumerate(CARGOES):
        entry = world.item(entries, number, structs.GOODS)
        is_accepted = bool(entry.status & structs.ACCEPTED)
        if entry.status & structs.RATED:
            found[name] = Goods(is_accepted, entry.waiting, entry.rating * 101 >> 8, _supply(world, entry))
        elif is_accepted or entry.waiting:
            found[name] = Goods(is_accepted, entry.waiting, None, None)
    return found


def _supply(world: World, entry: SimpleNamespace) -> int | None:
    """The monthly figure that the station's own window shows."""
    graphs = world.pool(structs.LINK_GRAPH.pool)
    if entry.graph >= len(graphs) or not graphs[entry.graph]:
        return None
    graph = world.record(graphs[entry.graph], structs.LINK_GRAPH)
    nodes = world.memory.follow(world.inside(graph, structs.LINK_NODES))
    return int(
        world.item(nodes, entry.node, structs.LINK_NODE).supply * 30 // (world.today() - graph.since + 1)
    )


def outputs(industry: SimpleNamespace) -> dict[Cargo, Output]:
    fields = vars(industry)
    return {
        CARGOES[fields[f"makes_{i}"]]: Output(fields[f"made_{i}"], fields[f"moved_{i}"])
        for i in range(2)
        if fields[f"makes_{i}"] != structs.NO_CARGO
    }


def inputs(industry: SimpleNamespace) -> list[Cargo]:
    numbers = (vars(industry)[f"takes_{i}"] for i in range(3))
    return [CARGOES[number] for number in numbers if number != structs.NO_CARGO]


def fare(world: World, cargo: Cargo) -> tuple[int, int]:
    """The pounds that one unit earns over 100 tiles at best, and the days aboard that cost a quarter of that.

    The fare has 255 parts. Once the cargo is no longer fresh it loses one each period, and later two.
    """
    spec = world.item(world.address("CargoSpec::array"), CARGOES.index(cargo), structs.CARGO)
    slowly = min(_QUARTER, spec.stale_days)
    periods = spec.fresh_days + slowly + (_QUARTER - slowly) / 2
    return round(100 * 255 * spec.payment / 2**21), round(periods * _DAYS_A_PERIOD)


class Catchment:
    """Tells what a station would get from the tiles around it, and what it would accept."""

    def __init__(self, world: World, terrain: Terrain) -> None:
        self.terrain, self._world = terrain, world
        houses, industry_tiles = world.address("_house_specs"), world.address("_industry_tile_specs")
        self._house = cache(lambda kind: world.item(houses, kind, structs.HOUSE_KIND))
        self._industry_tile = cache(lambda kind: world.item(industry_tiles, kind, structs.INDUSTRY_TILE_KIND))

    def people(self, tile: Tile) -> int:
        contents = self.terrain[tile]
        return int(self._house(contents.number).people) if contents.use == "house" else 0

    def unserved(self, tiles: Iterable[Tile]) -> int:
        """The people on those of the tiles that no station for passengers reaches yet."""
        return sum(self.people(tile) for tile in tiles if tile not in self._served)

    @cached_property
    def _served(self) -> set[Tile]:
        parts = ((part, reach) for use, reach in _REACHES.items() for part in self.terrain.find(use))
        return {tile for part, reach in parts for tile in around(part, reach)}

    def industries(self, tiles: Iterable[Tile]) -> set[int]:
        """The ids of those that would supply it. One tile of each is enough."""
        return {self.terrain[tile].number for tile in tiles if self.terrain[tile].use == "industry"}

    def supplies(self, station: int) -> set[Cargo]:
        """What is made within reach of one of the company's stations."""
        reaches: dict[Use, int] = _REACHES | {"lorry stop": REACH["lorry"], "airport": REACH["city airport"]}
        parts = (
            (part, reach)
            for use, reach in reaches.items()
            for part in self.terrain.station_tiles(use, station)
        )
        tiles = {tile for part, reach in parts for tile in around(part, reach)}
        near = self.industries(tiles)
        made = {
            name for one in self._world.records(structs.INDUSTRY) if one.id in near for name in outputs(one)
        }
        return made | {"passengers", "mail"} if any(map(self.people, tiles)) else made

    def accepts(self, tiles: Iterable[Tile]) -> list[Cargo]:
        """Each tile takes some eighths of a cargo, and a station needs eight."""
        eighths: Counter[int] = Counter()
        for tile in tiles:
            contents = self.terrain[tile]
            if contents.use == "house":
                spec = vars(self._house(contents.number))
            elif contents.use == "industry":
                spec = vars(self._industry_tile(self.terrain.industry_tile_kind(tile)))
            else:
                continue
            for i in range(3):
                eighths[spec[f"takes_{i}"]] += spec[f"eighths_{i}"]
        return [name for number, name in enumerate(CARGOES) if eighths[number] >= 8]
