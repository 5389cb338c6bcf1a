"""The map of a level, and what is on it in words. It holds only what the player has been shown."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Literal

from longplay.producers.games.nethack.keys import DIRECTIONS

Place = tuple[int, int]  # x from 0 at the left, and y from 0 at the top.
WIDTH, HEIGHT = 79, 21

_MOST_LISTED = 12
_SIDES = ((0, -1), (1, 0), (0, 1), (-1, 0))
_DOORS = ("doorway", "broken door", "open door", "closed door")
_PLAIN = ("", "wall", "floor", "corridor", "air", "cloud", "water", "ice", "molten lava", "tree", *_DOORS)


@dataclass(frozen=True)
class Square:
    """What the map shows at one place."""

    symbol: str
    kind: Literal["terrain", "object", "monster"]
    name: str  # As the game's own look command gives it.
    ground: str = ""  # The terrain, when it was last seen. Empty if it has always been covered.

    @property
    def is_threat(self) -> bool:
        return self.kind == "monster" and not self.name.startswith(("tame ", "peaceful "))


@dataclass(frozen=True)
class Level:
    """A level as the player knows it. A place with no square is blank: solid rock, or not yet seen."""

    squares: Mapping[Place, Square]
    hero: Place
    visited: Set[Place]

    def threats(self) -> list[str]:
        """The names of the monsters on the map that are not known to be friendly."""
        return [one.name for place, one in self.squares.items() if one.is_threat and place != self.hero]

    def has_peaceful_neighbour(self) -> bool:
        near = (square for place, square in self.squares.items() if _distance(place, self.hero) == 1)
        return any(square.name.startswith("peaceful ") for square in near)

    def words(self) -> str:
        """The hero's surroundings, and then the map."""
        others = {place: square for place, square in self.squares.items() if place != self.hero}
        lists = {
            "Monsters": {place: one.name for place, one in others.items() if one.kind == "monster"},
            "Objects": {place: one.name for place, one in others.items() if one.kind == "object"},
            "Features": {place: one.ground for place, one in others.items() if one.ground not in _PLAIN},
            "Unexplored beyond": self._edges(),
        }
        here = self.squares.get(self.hero)
        ground = f", on: {here.ground}" if here and here.ground else ""
        lines = [f"You are at ({self.hero[0]},{self.hero[1]}){ground}.", f"Adjacent: {self._adjacent()}."]
        lines += [f"{title}: {self._listed(names)}." for title, names in lists.items() if names]
        return "\n".join([*lines, self._map()])

    def _adjacent(self) -> str:
        def name(dx: int, dy: int) -> str:
            square = self.squares.get((self.hero[0] + dx, self.hero[1] + dy))
            return square.name if square else "rock or unseen"

        return "; ".join(f"{direction} {name(dx, dy)}" for direction, (_, dx, dy) in DIRECTIONS.items())

    def _edges(self) -> dict[Place, str]:
        """Where the known map ends, and walking may show more of it."""
        edges: dict[Place, str] = {}
        for place in sorted(filter(self._is_edge, self.squares.keys() - self.visited), key=self._nearness):
            square = self.squares[place]
            # One square stands for the edge of a dark room near it.
            if square.ground != "floor" or all(_distance(place, other) > 2 for other in edges):
                edges[place] = square.ground or square.name
        return edges

    def _is_edge(self, place: Place) -> bool:
        square, (x, y) = self.squares[place], place
        if square.ground == "wall":
            return False
        sides = [(x + dx, y + dy) for dx, dy in _SIDES if 0 <= x + dx < WIDTH and 0 <= y + dy < HEIGHT]
        known = [self.squares[side] for side in sides if side in self.squares]
        if len(known) == len(sides):
            return False
        if square.ground == "corridor" or (not square.ground and square.kind == "object"):
            return sum(one.ground != "wall" for one in known) <= 1
        return square.ground in ("floor", *_DOORS)

    def _listed(self, names: Mapping[Place, str]) -> str:
        """The nearest things, each with its place. Stairs are never left out."""
        places = sorted(names, key=self._nearness)
        kept = places[:_MOST_LISTED]
        kept += [place for place in places[_MOST_LISTED:] if names[place].endswith((" up", " down"))]
        entries = [f"{names[x, y]} at ({x},{y}), {self._way_to(x, y)}" for x, y in kept]
        rest = [f"and {len(places) - len(kept)} further away"] if len(kept) < len(places) else []
        return "; ".join(entries + rest)

    def _nearness(self, place: Place) -> tuple[int, Place]:
        return _distance(place, self.hero), place

    def _way_to(self, x: int, y: int) -> str:
        dx, dy = x - self.hero[0], y - self.hero[1]
        for direction, (_, *step) in DIRECTIONS.items():
            if step == [dx, dy]:
                return f"adjacent {direction}"
        parts = ((dx, "east"), (-dx, "west"), (dy, "south"), (-dy, "north"))
        return " ".join(f"{distance} {direction}" for distance, direction in parts if distance > 0)

    def _map(self) -> str:
        """The known part of the map, under two rows that give each column's tens and ones."""
        columns, rows = (_span(values) for values in zip(self.hero, *self.squares, strict=True))
        tens = "".join(str(x // 10) if x % 10 == 0 or x == columns[0] else " " for x in columns)
        lines = [f" x {tens}", " y " + "".join(str(x % 10) for x in columns)]
        for y in rows:
            squares = (self.squares.get((x, y)) for x in columns)
            lines.append(f"{y:2} " + "".join(square.symbol if square else " " for square in squares))
        return "\n".join(["Map:", *(line.rstrip() for line in lines)])


def _distance(one: Place, other: Place) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def _span(values: Iterable[int]) -> range:
    ordered = sorted(values)
    return range(ordered[0], ordered[-1] + 1)
