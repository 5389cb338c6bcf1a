"""What Crafter's picture shows, in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Place = tuple[int, int]  # Tiles to the right, and tiles down.

COLUMNS, ROWS = range(-4, 5), range(-3, 4)
PLACES = [(right, down) for down in ROWS for right in COLUMNS]
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_VITALS = ("health", "food", "drink", "energy")
_GROUND = ("grass", "path", "sand", "edge", "you")
_MOVING = ("cow", "zombie", "skeleton", "arrow")


@dataclass(frozen=True)
class Scene:
    """All that the text may tell."""

    tiles: Mapping[Place, str]
    facing: Place
    asleep: bool
    daylight: float
    inventory: Mapping[str, int]
    unlocked: Sequence[str]


def in_words(scene: Scene) -> str:
    tiles = scene.tiles
    light = "day" if scene.daylight > 0.75 else "twilight" if scene.daylight > 0.4 else "night"
    facing = next(name for name, place in DIRECTIONS.items() if place == scene.facing)
    held = [f"{name} {count}" for name, count in scene.inventory.items() if count and name not in _VITALS]
    return "\n".join(
        [
            f"It is {light}." + " You are asleep." * scene.asleep,
            f"Vitals, out of 9: {', '.join(f'{name} {scene.inventory[name]}' for name in _VITALS)}.",
            f"Inventory: {', '.join(held) or 'nothing'}.",
            f"You face {facing}, towards: {tiles[scene.facing]}.",
            f"Next to you: {', '.join(f'{name} {tiles[place]}' for name, place in DIRECTIONS.items())}.",
            f"Nearest: {'; '.join(_nearest(tiles)) or 'only open ground'}.",
            "Map, each row from 4 left to 4 right:",
            *(f"{_way((0, y)) or 'your row'}: {' '.join(tiles[x, y] for x in COLUMNS)}" for y in ROWS),
            f"Achievements, {len(scene.unlocked)} of 22: {', '.join(scene.unlocked) or 'none'}.",
        ]
    )


def _nearest(tiles: Mapping[Place, str]) -> list[str]:
    """Each creature, and the nearest tile of every other kind."""
    told, kinds = [], set(_GROUND)
    for place in sorted(tiles, key=lambda place: abs(place[0]) + abs(place[1])):
        if (kind := tiles[place]) not in kinds or kind.startswith(_MOVING):
            told.append(f"{kind} {_way(place)}")
            kinds.add(kind)
    return told


def _way(place: Place) -> str:
    """Such as "2 left and 1 up"."""
    right, down = place
    legs = ((right, "left" if right < 0 else "right"), (down, "up" if down < 0 else "down"))
    return " and ".join(f"{abs(tiles)} {direction}" for tiles, direction in legs if tiles)
