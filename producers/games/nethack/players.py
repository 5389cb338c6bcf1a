"""NetHack's baselines. The script reads the results that a model is shown in the view `full`."""

import re
from collections.abc import Sequence
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.games.nethack.keys import DIRECTIONS

MODEL_FACING = False
_ENTRY = re.compile(r"(.+) at \((\d+),(\d+)\), (?:adjacent (\w+))?.*")
_LEFT_ALONE = re.compile(r"^(tame|peaceful) |floating eye")
_HARMFUL = re.compile(r"mold|gas spore|acid blob|jelly")  # These are attacked only if they bar the way.
_FOOD = re.compile(r"^(\w) - .*(?:ration|wafer|apple|orange(?! )|cookie|carrot|pancake|candy)", re.MULTILINE)
_MOST_TRIES = 7  # Of one place, without coming nearer to it.
_PRAYER_GAP = 900  # Game turns.

Entry = tuple[str, int, int, str | None]  # A name, x, y, and the direction if it is adjacent.


def idle(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Rests, turn after turn."""
    return Move("Resting.", [("keys", {"keys": "<esc>."})])


def script(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Fights what is adjacent, eats and rests when it must, explores, and takes any stairs down."""
    text = next((one.text for one in reversed(seen) if "\nStatus: " in f"\n{one.text}"), "")
    if not text or "Answer with `keys`" in text:
        answer = "y" if "Are you sure you want to pray?" in text else "<esc>"
        return Move("Answering.", [("keys", {"keys": answer})])
    if "\nInventory:" in text:
        memory["food"] = _FOOD.findall(text)
    return _survive(text, memory) or _explore(text, memory)


def _survive(text: str, memory: dict[str, Any]) -> Move | None:
    status = _line(text, "Status")
    hp, max_hp, turn = map(int, re.findall(r"HP (\d+)/(\d+).*game turn (\d+)", status)[0])
    is_desperate = hp * 7 < max_hp or hp < 6 or "Weak" in status or "Faint" in status
    if is_desperate and turn > memory.get("pray_after", 300):
        memory["pray_after"] = turn + _PRAYER_GAP
        return _command("pray")
    foes = [entry for entry in _entries(text, "Monsters") if not _LEFT_ALONE.search(entry[0])]
    if "You did not move." not in text:
        foes = [entry for entry in foes if not _HARMFUL.search(entry[0])]
    for name, _, _, direction in foes:
        if direction:
            return Move(f"Attacking the {name}.", [("move", {"direction": direction})])
    if re.search("Hungry|Weak|Faint", status) and memory.get("food"):
        return _command("eat", item=memory["food"].pop(0))
    if hp * 3 < max_hp * 2 and not foes:
        return _command("search", count=20)
    return None


def _explore(text: str, memory: dict[str, Any]) -> Move:
    x, y = map(int, re.findall(r"^You are at \((\d+),(\d+)\)", text, re.MULTILINE)[0])
    if (level := re.findall(r"depth -?\d+ in [^.]+", text)[-1]) != memory.get("level"):
        memory.update(level=level, tries={}, searches=0)
    if re.search(r"You see here \S+ gold piece", text):
        return _command("pickup")
    if "on: staircase down" in text:
        return _command("down")
    stairs = [entry for entry in _entries(text, "Features") if entry[0] == "staircase down"]
    gold = [entry for entry in _entries(text, "Objects") if "gold piece" in entry[0]]
    for name, to_x, to_y, direction in gold + stairs + _entries(text, "Unexplored beyond"):
        distance, place = max(abs(to_x - x), abs(to_y - y)), f"{to_x},{to_y}"
        nearest, tries = memory["tries"].get(place, (distance, 0))
        if tries >= _MOST_TRIES:
            continue
        memory["tries"][place] = [min(distance, nearest), tries + (distance >= nearest)]
        if name == "closed door" and direction in ("north", "east", "south", "west"):
            return _command("kick" if "locked" in text or "WHAMM" in text else "open", direction=direction)
        if name == "corridor" and direction and not tries:
            return _command("run", direction=direction)
        if direction and tries % 2:
            return Move(f"Stepping to: {name}.", [("move", {"direction": direction})])
        return Move(f"Going to: {name}.", [("travel", {"x": to_x, "y": to_y})])
    return _search(text, (x, y), memory)


def _search(text: str, here: tuple[int, int], memory: dict[str, Any]) -> Move:
    """Goes to the dead ends and the walls in turn, and searches at each."""
    memory["searches"] += 1
    places = _hiding_places(text)
    if memory["searches"] % 40 == 0:
        memory["tries"] = {}
    place = places[memory["searches"] // 3 % len(places)] if places else here
    if place == here or memory["searches"] % 3 == 2:
        return _command("search", count=12)
    return Move("Looking for a hidden way.", [("travel", {"x": place[0], "y": place[1]})])


def _hiding_places(text: str) -> list[tuple[int, int]]:
    """The ends of corridors, and then every third square of floor beside a wall."""
    tens, ones, *lines = text.partition("\nMap:\n")[2].splitlines()
    rows = [line for line in lines if re.match(r"[ \d]\d( |$)", line)]
    left = int(tens[3] + ones[3])
    symbols = {(left + x, int(row[:2])): one for row in rows for x, one in enumerate(row[3:]) if one != " "}
    sides = [step for _, *step in DIRECTIONS.values() if 0 in step]
    around = {(x, y): [symbols.get((x + dx, y + dy)) for dx, dy in sides] for x, y in symbols}
    ends = [place for place, one in symbols.items() if one == "#" and around[place].count(None) == 3]
    walls = [place for place, one in symbols.items() if one == "." and {"|", "-"} & set(around[place])]
    return ends + [place for place in sorted(walls) if sum(place) % 3 == 0]


def _line(text: str, title: str) -> str:
    found = re.search(rf"^{title}: (.*)", text, re.MULTILINE)
    return found[1] if found else ""


def _entries(text: str, title: str) -> list[Entry]:
    matches = map(_ENTRY.fullmatch, _line(text, title).split("; "))
    return [(found[1], int(found[2]), int(found[3]), found[4]) for found in matches if found]


def _command(name: str, **arguments: Any) -> Move:
    return Move(f"The command {name}.", [("command", {"name": name, **arguments})])
