"""What the scripted player knows: the newest result, and the map that it has drawn from earlier ones."""

import heapq
import re
from collections.abc import Callable, Iterator
from typing import Any

from longplay.producers.games.crafter.view import COLUMNS, DIRECTIONS, ROWS, Place

MODEL_FACING = False
OPEN = ("grass", "sand", "path")
_LETTERS = dict(zip("gspwtSlcidTFeP?", (
    *("grass", "sand", "path", "water", "tree", "stone", "lava", "coal", "iron", "diamond"),
    *("table", "furnace", "edge", "plant", "unknown"),
), strict=True))  # fmt: skip
_TOOLS = {"stone": "wood_pickaxe", "coal": "wood_pickaxe", "iron": "stone_pickaxe", "diamond": "iron_pickaxe"}


def moved(place: Place, by: Place, times: int = 1) -> Place:
    return place[0] + by[0] * times, place[1] + by[1] * times


def around(place: Place) -> Iterator[Place]:
    return (moved(place, by) for by in DIRECTIONS.values())


class Knowledge:
    """Places count from where it first stood. It follows its own moves, since no result gives a position."""

    def __init__(self, text: str, memory: dict[str, Any]) -> None:
        lines = {line.partition(" ")[0].rstrip(",:"): line for line in text.splitlines()}
        self.step = int(lines["Step"].split()[1])
        self.asleep, self.is_dark = "asleep" in lines["It"], "day" not in lines["It"]
        self.facing = DIRECTIONS[lines["You"].split()[2].rstrip(",")]
        self.unlocked = set(re.findall(r"\w+_\w+", lines["Achievements"]))
        self._held = dict(re.findall(r"(\w+) (\d)[,.]", lines["Vitals"] + lines["Inventory"]))
        x, y = memory.get("next" if self.step > memory.get("step", 0) else "here", (0, 0))
        self.here: Place = (x, y)
        self.ground = _decoded(memory.get("map", []))
        self.creatures: dict[Place, str] = {}
        self._see(re.findall(r"^(?:\d up|\d down|your row): (.*)", text, re.MULTILINE))

    def _see(self, rows: list[str]) -> None:
        for down, row in zip(ROWS, rows, strict=True):
            for right, kind in zip(COLUMNS, row.split(), strict=True):
                place = moved(self.here, (right, down))
                if kind in _LETTERS.values():
                    self.ground[place] = kind
                    continue
                if kind == "ripe_plant":
                    self.ground[place] = "plant"
                elif self.ground.get(place) is None and not kind.startswith("arrow"):
                    self.ground[place] = "grass"
                if kind != "you":
                    self.creatures[place] = kind

    def remember(self, memory: dict[str, Any], action: str) -> None:
        """Writes the map into the memory, with the place that the action will lead to."""
        by = DIRECTIONS.get(action.removeprefix("move_"), (0, 0))
        ahead = moved(self.here, by)
        memory["map"], memory["step"], memory["here"] = _encoded(self.ground), self.step, list(self.here)
        memory["next"] = list(ahead if self.at(ahead) in OPEN else self.here)

    def has(self, item: str) -> int:
        return int(self._held.get(item, 0))

    def at(self, place: Place) -> str:
        return self.creatures.get(place) or self.ground.get(place, "unknown")

    @property
    def ahead(self) -> str:
        return self.at(moved(self.here, self.facing))

    def is_near(self, kind: str) -> bool:
        return any(self.at(moved(self.here, (x, y))) == kind for x in (-1, 0, 1) for y in (-1, 0, 1))

    def can_dig(self, kind: str) -> bool:
        return kind == "tree" or bool(self.has(_TOOLS.get(kind, "")))

    def is_shut_in(self) -> bool:
        """Whether no creature could walk or shoot to where it stands."""
        room = [self.here]
        for place in room:
            room += [one for one in around(place) if self.ground.get(one) in OPEN and one not in room]
            if len(room) > 3 or place in self.creatures or self.at(place) == "unknown":
                return False
        return all(self.at(one) not in ("water", "lava") for place in room for one in around(place))

    def route(self, is_goal: Callable[[Place], object], most: int = 200) -> list[Place]:
        """The cheapest way to a goal, digging where it can. The goal is last. Empty if there is none."""
        came_from, waiting = {self.here: self.here}, [(0, self.here)]
        while waiting and waiting[0][0] <= most:
            cost, place = heapq.heappop(waiting)
            for neighbour in around(place):
                if neighbour in came_from:
                    continue
                came_from[neighbour], kind = place, self.at(neighbour)
                if is_goal(neighbour):
                    way = [neighbour]
                    while came_from[way[0]] != self.here:
                        way.insert(0, came_from[way[0]])
                    return way
                if kind in OPEN or self.can_dig(kind):
                    heapq.heappush(waiting, (cost + (1 if kind in OPEN else 2), neighbour))
        return []

    def towards(self, place: Place) -> str:
        """The action that enters a neighbouring tile, or faces and then works on what is there."""
        by = moved(place, self.here, -1)
        if by == self.facing and self.at(place) not in OPEN:
            return "do"
        return next(f"move_{name}" for name, direction in DIRECTIONS.items() if direction == by)


def _encoded(ground: dict[Place, str]) -> list[Any]:
    """The map as its corner and a string for each row, since it is logged with every move."""
    letters = {kind: letter for letter, kind in _LETTERS.items()}
    xs, ys = (range(min(values), max(values) + 1) for values in zip(*ground, strict=True))
    rows = ("".join(letters[ground.get((x, y), "unknown")] for x in xs).rstrip("?") for y in ys)
    return [xs[0], ys[0], *rows]


def _decoded(stored: list[Any]) -> dict[Place, str]:
    left, top, *rows = stored or (0, 0)
    return {
        (x, y): _LETTERS[letter]
        for y, row in enumerate(rows, top)
        for x, letter in enumerate(row, left)
        if letter != "?"
    }
