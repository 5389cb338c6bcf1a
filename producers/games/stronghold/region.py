"""The tiles of one region, and the rules for where a building can stand and work."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from longplay.producers.games.stronghold.data import Building, StrongholdData, an
from longplay.producers.games.stronghold.observation import STORES, Tile
from longplay.schemas.base import Value
from longplay.schemas.errors import LongplayError

Side = Literal["up-left", "up-right", "down-left", "down-right"]
MOST_JUDGED = 250  # Plots in one search. Judging the paths of one takes milliseconds.
_WIDEST_GAP = 10  # Tiles between a building and its anchor.
_TALLEST = 6  # The most tiles behind a building that its image is taken to cover.
_LAYERS = ("structure", "organism", "logic", "logic2", "height", "occupancy")
_WALKED_OVER = ("stockpile", "campfire", "keep_door")


class TileLayers(Value, frozen=True):
    """The reader's answer to `tiles`. Each layer has a value for each tile, row by row."""

    x0: int
    y0: int
    w: int
    h: int
    layers: dict[str, list[int]]
    structure_types: dict[int, int] = {}
    signpost_radius: int | None = None
    stable: bool = True


class Footprint(NamedTuple):
    """A rectangle of tiles, such as the plot that a building covers."""

    x: int
    y: int
    w: int
    h: int

    @classmethod
    def of(cls, click: Tile, size: int) -> "Footprint":
        """The plot of a building that is placed with a click on that tile."""
        return cls(click[0] - size // 2, click[1] - size // 2, size, size)

    @property
    def centre(self) -> Tile:
        return self.x + self.w // 2, self.y + self.h // 2

    def tiles(self) -> Iterator[Tile]:
        return ((x, y) for x in range(self.x, self.x + self.w) for y in range(self.y, self.y + self.h))

    def sides(self) -> list[set[Tile]]:
        """The four strips of tiles just outside it."""
        x, y, w, h = self
        strips = ((x - 1, y, 1, h), (x + w, y, 1, h), (x, y - 1, w, 1), (x, y + h, w, 1))
        return [set(Footprint(*strip).tiles()) for strip in strips]

    def gaps(self, other: "Footprint") -> Tile:
        """Tiles between the two along x and y. Negative where they lie abreast."""
        return (
            max(other.x - self.x - self.w, self.x - other.x - other.w),
            max(other.y - self.y - self.h, self.y - other.y - other.h),
        )

    def gap(self, other: "Footprint") -> int:
        """Tiles between the two: 0 if they meet, even at a corner, and negative if they overlap."""
        return max(self.gaps(other))

    def touches(self, other: "Footprint") -> bool:
        """Whether the two share a stretch of edge."""
        return self.gap(other) == 0 and min(self.gaps(other)) < 0

    def side_of(self, other: "Footprint") -> Side:
        along_x, along_y = self.gaps(other)
        if along_x >= along_y:
            return "down-right" if self.x > other.x else "up-left"
        return "down-left" if self.y > other.y else "up-right"


class Structure(NamedTuple):
    id: int | None  # None for one that was built since the region was read.
    name: str
    plot: Footprint


class Region:
    """A square of the map: its structures, its heights, and which tiles can be built on or walked over."""

    def __init__(self, answer: TileLayers, data: StrongholdData) -> None:
        self._data = data
        self.bounds = Footprint(answer.x0, answer.y0, answer.w, answer.h)
        radius = data.signpost_radius if answer.signpost_radius is None else answer.signpost_radius
        self._signpost_gap = radius + data.signpost_margin
        for name in _LAYERS:
            if len(answer.layers.get(name, ())) != answer.w * answer.h:
                raise LongplayError(f"The reader's tiles lack the layer {name!r}, or a part of it.")
        self.heights: dict[Tile, int] = {}
        self._free: set[Tile] = set()
        self._walkable: set[Tile] = set()
        self._grounds: dict[str, set[Tile]] = defaultdict(set)
        self.structures = [
            Structure(number, data.name_of(answer.structure_types.get(number)), _bounds(tiles))
            for number, tiles in self._read(answer).items()
        ]
        for structure in self.structures:
            if structure.name in _WALKED_OVER:
                self._walkable.update(structure.plot.tiles())

    def _read(self, answer: TileLayers) -> dict[int, list[Tile]]:
        """Sorts each tile into the sets that it belongs to. Returns each structure's tiles, by its id."""
        ground, covered = self._data.ground, defaultdict(list)
        deposits = {"stone": ground.stone, "ore": ground.ore, "oil": ground.oil}
        firm = ground.land | ground.stone | ground.ore | ground.oil
        # Of 32 bits only, since the reader gives `logic` as a signed number.
        blocking = 0xFFFFFFFF & ~(firm | ground.tree_ring | ground.field)
        rows = zip(*(answer.layers[name] for name in _LAYERS), strict=True)
        for index, (structure, organism, logic, soil, height, occupancy) in enumerate(rows):
            tile = answer.x0 + index % answer.w, answer.y0 + index // answer.w
            self.heights[tile] = height
            if structure:
                covered[structure].append(tile)
            elif logic & firm and not logic & blocking and not organism:
                self._walkable.add(tile)
                if occupancy >= 0 and not logic & ground.field:
                    self._free.add(tile)
            if logic != ground.land:
                for name, bit in deposits.items():
                    if logic & bit:
                        self._grounds[name].add(tile)
            if soil in ground.oasis:
                self._grounds["oasis"].add(tile)
            elif soil in ground.scrub:
                self._grounds["scrub"].add(tile)
        return covered

    def at(self, tile: Tile) -> Structure | None:
        return next((one for one in self.structures if one.plot.gap(Footprint.of(tile, 1)) < 0), None)

    def in_front_of(self, tile: Tile) -> list[Structure]:
        """The other buildings whose images, if they are tall enough, are drawn over a tile. Nearest first."""
        ahead = (self.at((tile[0] + step, tile[1] + step)) for step in range(1, _TALLEST + 1))
        own = self.at(tile)
        return list(
            dict.fromkeys(one for one in ahead if one and one != own and one.name not in _WALKED_OVER)
        )

    def has(self, ground: str, tile: Tile) -> bool:
        return tile in self._grounds[ground]

    def named(self, name: str) -> list[Footprint]:
        return [structure.plot for structure in self.structures if structure.name == name]

    def claim(self, name: str, plot: Footprint) -> None:
        """Adds a building that has just been built."""
        self.structures.append(Structure(None, name, plot))
        self._free -= set(plot.tiles())
        if name not in _WALKED_OVER and self._data.buildings[name].ground != "oasis":
            self._walkable -= set(plot.tiles())

    def obstacle(self, name: str, plot: Footprint) -> str | None:
        """Why the game would refuse the building there. None if it should allow it."""
        building = self._data.buildings[name]
        if not self._free.issuperset(plot.tiles()):
            blocked = next(tile for tile in plot.tiles() if tile not in self._free)
            return f"tile {list(blocked)} is blocked"
        if building.ground:
            tiles = set(plot.tiles())
            count = len(tiles & self._grounds[building.ground])
            if count < building.least:
                return f"it needs {building.least} tiles of {building.ground}, and would cover {count}"
            if building.ground == "oasis" and tiles - self._grounds["oasis"] - self._grounds["scrub"]:
                return "every tile of a farm must be oasis or scrub"
        signposts = [] if building.raw or building.storage else self.named("signpost")
        if any(plot.gap(signpost) < self._signpost_gap for signpost in signposts):
            return "the signpost is too near"
        return None

    def drawbacks(self, name: str, plot: Footprint) -> list[str]:
        """What the game would allow there, and the player would regret."""
        building, found = self._data.buildings[name], []
        left = self._walkable if name in _WALKED_OVER else self._walkable - set(plot.tiles())
        if building.workers and not _has_open_side(plot, left):
            found.append("it has no open side")
        near = [one for one in self.structures if plot.gap(one.plot) <= 0]
        for other in near:
            was_open = self._needs_access(other) and _has_open_side(other.plot, self._walkable)
            if was_open and not _has_open_side(other.plot, left):
                found.append(f"it closes the last open side of {an(other.name)}")
            elif other.name in ("keep", "keep_door", "campfire") and name not in _WALKED_OVER:
                found.append("it narrows the way round the keep")
            elif other.name in STORES and other.name != name and plot.touches(other.plot):
                found.append(f"it leaves less room to expand the {other.name}")
        return list(dict.fromkeys(found or self._cut_off(plot, building, left)))

    def _cut_off(self, plot: Footprint, building: Building, left: set[Tile]) -> list[str]:
        """Whom the building would leave with no path to the keep, when only `left` can be walked over."""
        reached = self._reached(left)
        if building.workers and not _borders(plot, reached):
            return ["it has no path to the keep"]
        lost = [one for one in self.structures if self._needs_access(one) and not _borders(one.plot, reached)]
        before = self._reached(self._walkable) if lost else set()
        return [f"it cuts {an(one.name)} off from the keep" for one in lost if _borders(one.plot, before)]

    def _reached(self, walkable: set[Tile]) -> set[Tile]:
        """The tiles that can be reached from the keep or, where that is outside the region, from its rim."""
        x, y, w, h = self.bounds
        starts = self.named("keep") or [Footprint(x + 1, y + 1, w - 2, h - 2)]
        reached = {tile for start in starts for side in start.sides() for tile in side} & walkable
        edge = reached
        while edge:
            steps = {step for x, y in edge for step in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))}
            edge = (steps & walkable) - reached
            reached |= edge
        return reached

    def _needs_access(self, structure: Structure) -> bool:
        building = self._data.buildings.get(structure.name)
        return bool(building and (building.workers or building.storage) and building.ground != "oasis")

    def plots(self, name: str, near: Tile, reach: int) -> Iterator[Footprint]:
        """The plots within reach of a tile on which the game should allow the building, nearest first."""
        size = self._data.buildings[name].size
        clicks = sorted(Footprint.of(near, 2 * reach + 1).tiles(), key=lambda tile: math.dist(tile, near))
        plots = (Footprint.of(click, size) for click in clicks)
        return (plot for plot in plots if not self.obstacle(name, plot))

    def plots_beside(self, name: str, anchor: Footprint, side: Side | None) -> Iterator[Footprint]:
        """The `plots` near another building, on that side of it or on any."""
        reach = (max(anchor.w, anchor.h) + self._data.buildings[name].size) // 2 + _WIDEST_GAP
        around = self.plots(name, anchor.centre, reach)
        return (plot for plot in around if side in (None, plot.side_of(anchor)))

    def plots_touching(self, name: str, first: Footprint, side: Side | None) -> Iterator[Footprint]:
        """The `plots` that touch a store of the same kind, from the `first` store outwards."""
        stores = self.named(name)
        furthest = max(math.ceil(math.dist(store.centre, first.centre)) for store in stores)
        for plot in self.plots(name, first.centre, furthest + self._data.buildings[name].size + 2):
            if any(plot.touches(store) and side in (None, plot.side_of(store)) for store in stores):
                yield plot

    def best_first(self, name: str, plots: Iterable[Footprint]) -> Iterator[Footprint]:
        """The plots on which the building has no drawback, and then the rest."""
        worse = []
        for plot in islice(plots, MOST_JUDGED):
            if self.drawbacks(name, plot):
                worse.append(plot)
            else:
                yield plot
        yield from worse


def _bounds(tiles: list[Tile]) -> Footprint:
    xs, ys = zip(*tiles, strict=True)
    return Footprint(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


def _has_open_side(plot: Footprint, walkable: set[Tile]) -> bool:
    return any(side <= walkable for side in plot.sides())


def _borders(plot: Footprint, tiles: set[Tile]) -> bool:
    return any(side & tiles for side in plot.sides())
