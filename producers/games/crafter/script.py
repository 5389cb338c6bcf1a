"""The scripted baseline. It reads the text that a model is shown, and decides one step at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.games.crafter.script_map import OPEN, Knowledge, around, moved
from longplay.producers.games.crafter.view import DIRECTIONS, Place

MODEL_FACING = False
Wishes = Iterator[tuple[str, str | None]]  # Each a reason, and its next action if there is one.

# In the order in which it makes them, with what each takes besides one wood.
_TOOLS = {
    "wood_pickaxe": (),
    "wood_sword": (),
    "stone_sword": ("stone",),
    "stone_pickaxe": ("stone",),
    "iron_pickaxe": ("coal", "iron"),
    "iron_sword": ("coal", "iron"),
}
_WAIT_STEPS = 10
_ENEMIES = ("zombie", "skeleton")
_ROCK = ("stone", "coal", "iron")


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """The first wish that it can act on: to be safe, then to be fed, then to unlock something."""
    text = next((one.text for one in reversed(seen) if "\nMap, " in one.text), None)
    if text is None:
        return Move("There is no map to read.", [("act", {"action": "noop"})])
    known = Knowledge(text, memory)
    wishes = (wish for group in (_safety, _needs, _progress) for wish in group(known, memory))
    reason, action = next(((why, action) for why, action in wishes if action), ("Waiting.", "noop"))
    known.remember(memory, action)
    if action == "noop":
        return Move(reason, [("repeat", {"action": action, "times": _WAIT_STEPS})])
    return Move(reason, [("act", {"action": action})])


def _safety(known: Knowledge, memory: dict[str, Any]) -> Wishes:
    if known.asleep:
        yield "Sleeping.", "noop"
    for place in (moved(known.here, known.facing), *around(known.here)):
        if known.at(place) in _ENEMIES:
            yield f"Fighting a {known.at(place)}.", known.towards(place)
    is_supplied = known.has("food") and known.has("drink")
    if known.is_shut_in() and is_supplied:
        if known.has("energy") < (9 if known.is_dark else 6):
            yield "Sleeping in the shelter.", "sleep"
        if known.is_dark:
            yield "Waiting for the day.", "noop"


def _needs(known: Knowledge, memory: dict[str, Any]) -> Wishes:
    drink, food = known.has("drink"), known.has("food")
    if drink < 9:
        yield "Drinking.", _fetch(known, "water", most=2 if drink > 6 else 8 if drink > 4 else 200)
    yield "Eating a plant.", _fetch(known, "ripe_plant")
    if food < 7 or "eat_cow" not in known.unlocked:
        yield "Hunting a cow.", _fetch(known, "cow", most=10)
    if (known.is_dark and min(drink, food) > 0) or known.has("energy") < 3:
        yield "Digging a shelter.", _shelter(known, memory)
    if known.has("energy") < 2 and not known.is_dark and "zombie" not in known.creatures.values():
        yield "Sleeping in the open.", "sleep"
    if min(drink, food) < 4:
        yield "Looking for water or a cow.", _explore(known, ("grass", "sand"))


def _progress(known: Knowledge, memory: dict[str, Any]) -> Wishes:
    if "place_plant" not in known.unlocked and known.ahead == "grass":
        if known.has("sapling"):
            yield "Planting the sapling.", "place_plant"
        elif known.step % 3:
            yield "Looking for a sapling.", "do"
    if known.has("wood") < 9 and not known.is_near("table"):
        yield "Cutting a tree on the way.", _fetch(known, "tree", most=2)
    if known.has("stone") and "place_stone" not in known.unlocked and known.ahead in OPEN:
        yield "Placing a stone.", "place_stone"
    for ore in ("diamond", "iron", "coal"):
        if known.has(ore) < 2 and known.can_dig(ore):
            yield f"Mining {ore}.", _fetch(known, ore, most=25)
    if known.has("stone_sword") and known.has("health") > 6 and "defeat_skeleton" not in known.unlocked:
        yield "Hunting a skeleton.", _fetch(known, "skeleton", most=6)
    if tool := next((tool for tool in _TOOLS if not known.has(tool)), None):
        yield from _make(known, tool)
    if "collect_diamond" not in known.unlocked:
        yield "Mining diamond.", _fetch(known, "diamond") if known.can_dig("diamond") else None
    elif "eat_plant" not in known.unlocked and "plant" not in map(known.at, around(known.here)):
        yield "Going to the plant.", _fetch(known, "plant")
    yield "Exploring the mountains.", _explore(known, (*_ROCK, "path"))
    yield "Exploring.", _explore(known, OPEN)


def _make(known: Knowledge, tool: str) -> Wishes:
    """Gathers what a tool takes, and what the table and the furnace for it take, and makes it."""
    lacks_table = not known.is_near("table")
    lacks_furnace = tool.startswith("iron") and not known.is_near("furnace")
    wanted = {
        "wood": 1 + 2 * lacks_table + (tool == "wood_pickaxe" and lacks_table),
        "stone": 4 * lacks_furnace,
    }
    for item, count in (wanted | dict.fromkeys(_TOOLS[tool], 1)).items():
        if known.has(item) < count:
            source = "tree" if item == "wood" else item
            yield f"Fetching {item} for the {tool}.", _fetch(known, source)
            yield f"Looking for {item}.", _explore(known, _ROCK if item in ("coal", "iron") else OPEN)
            return
    if lacks_table or lacks_furnace:
        building = "table" if lacks_table else "furnace"
        yield f"Placing a {building}.", f"place_{building}" if known.ahead in OPEN else _face_room(known)
    else:
        yield f"Making the {tool}.", f"make_{tool}"


def _face_room(known: Knowledge) -> str | None:
    """Digs out a neighbouring tile, or else steps so as to face an open one."""
    if known.can_dig(known.ahead):
        return "do"
    for place in around(known.here):
        if known.can_dig(known.at(place)):
            return known.towards(place)
    ways = (by for by in DIRECTIONS.values() if known.at(moved(known.here, by)) in OPEN)
    by = max(ways, key=lambda by: known.at(moved(known.here, by, 2)) in OPEN, default=None)
    return known.towards(moved(known.here, by)) if by else None


def _fetch(known: Knowledge, kind: str, most: int = 200) -> str | None:
    way = known.route(lambda place: known.at(place) == kind, most)
    return known.towards(way[0]) if way else None


def _explore(known: Knowledge, kinds: Sequence[str]) -> str | None:
    """Heads for the nearest tile of these kinds from which it would see more."""

    def is_frontier(place: Place) -> bool:
        kind = known.at(place)
        is_passable = kind in OPEN or known.can_dig(kind)
        return kind in kinds and is_passable and "unknown" in map(known.at, around(place))

    way = known.route(is_frontier)
    return known.towards(way[0]) if way else None


def _shelter(known: Knowledge, memory: dict[str, Any]) -> str | None:
    """Digs two tiles into rock, turns round, and closes the way in with a stone."""
    if not known.can_dig("stone"):
        return None
    stored = memory.get("shelter")
    if not (stored and known.step - stored[0] < 60):
        way = known.route(lambda place: _way_into_rock(known, place), most=30)
        if not way:
            return None
        stored = memory["shelter"] = [known.step, *way[-1], *(_way_into_rock(known, way[-1]) or ())]
    door, by = (stored[1], stored[2]), (stored[3], stored[4])
    front, back = moved(door, by), moved(door, by, 2)
    if known.here == front:
        is_turned = moved(front, known.facing) == door and known.at(back) in OPEN
        return "place_stone" if is_turned and known.has("stone") else known.towards(back)
    if known.here in (door, back):
        return known.towards(front)
    way = known.route(lambda place: place == door)
    return known.towards(way[0]) if way else None


def _way_into_rock(known: Knowledge, door: Place) -> Place | None:
    """A direction in which two tiles of stone lie before an open tile, with rock all round them."""
    for by in DIRECTIONS.values() if known.at(door) in OPEN else ():
        room = (moved(door, by), moved(door, by, 2))
        walls = (wall for place in room for wall in around(place) if wall != door)
        if all(known.at(place) == "stone" for place in room) and all(
            known.at(wall) in _ROCK for wall in walls
        ):
            return by
    return None
