"""A scripted player. It reads the same text as a model, and plays one plain layout on every lawn."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.games.pvz.data import shipped
from longplay.producers.games.pvz.rules import BASES

MODEL_FACING = False
_WAIT = ("wait", {"seconds": 4})
_MOST_PLANTINGS = 4
_DECKS = {
    "day": ("sunflower", "peashooter", "wall-nut", "repeater"),
    "night": ("sun-shroom", "puff-shroom", "peashooter", "fume-shroom", "wall-nut"),
    "pool": ("lily pad", "sunflower", "peashooter", "wall-nut", "repeater"),
    "fog": ("lily pad", "sun-shroom", "puff-shroom", "peashooter", "wall-nut"),
    "roof": ("flower pot", "sunflower", "cabbage-pult", "kernel-pult", "wall-nut"),
}

Call = tuple[str, dict[str, Any]]


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    text = seen[-1].text if seen else ""
    lawn = re.search(r"Level \S+, ([\w ]+)\. Wave .* Sun (\d+)", text)
    choice = re.search(r"^Choose (\d+) of: (.*)\.", text, re.M)
    if lawn and choice:
        offered = [offer.rpartition(" ")[0] for offer in choice[2].split("; ")]
        deck = dict.fromkeys([*(name for name in _DECKS.get(lawn[1], ()) if name in offered), *offered])
        return Move("Choosing cards.", [("choose_cards", {"cards": list(deck)[: int(choice[1])]}), _WAIT])
    if re.search("has not begun|in front of the level", text):
        return Move("Going on.", [("click", {"x": 400, "y": 300}), _WAIT])
    if not lawn:
        return Move("Looking.", [_WAIT])
    calls = list(_Garden(text, lawn[1], int(lawn[2])).plantings())[:_MOST_PLANTINGS]
    reason = "Planting." if calls else "Waiting for sun."
    if "Suns to collect" in text:
        calls.append(("collect_sun", {}))
    return Move(reason, [*calls, _WAIT])


class _Garden:
    """The lawn as an observation's text shows it, with the plantings of this move added."""

    def __init__(self, text: str, kind: str, sun: int) -> None:
        self._sun, self._is_dark = sun, kind in ("night", "fog", "night roof")
        cards = re.findall(r"(?:^Cards:|;) ([^;\d]+) (\d+) (ready|needs|in)", text, re.M)
        self._prices = {name: int(price) for name, price, _ in cards}
        self._ready = {name for name, _, status in cards if status == "ready"}
        self._ground: dict[int, str] = {}
        self._cells: dict[tuple[int, int], str] = {}
        for row, ground, cells in re.findall(r"^Row (\d) \((\w+).*?\): ([^|\n]*)", text, re.M):
            self._ground[int(row)] = ground
            for column, things in re.findall(r"(?:^|, )(\d) ([^,]+)", cells):
                self._cells[int(row), int(column)] = things.strip()
        threatened = re.search(r"^Undefended rows: (.*)\.", text, re.M)
        self._threatened = [int(row) for row in threatened[1].split(", ")] if threatened else []

    def plantings(self) -> Iterator[Call]:
        """The calls that go down the list of wishes, until one must be saved up for."""
        for role, row, columns in self._wishes():
            column = next((c for c in columns if self._is_free(row, c)), None)
            base = BASES.get(self._ground.get(row, ""))
            name = self._pick(role)
            if column is None or name is None:
                continue
            needed = [name] if not base or (row, column) in self._cells else [base, name]
            if not self._prices.keys() >= set(needed):
                continue
            if (price := sum(self._prices[card] for card in needed)) > self._sun:
                return
            if self._ready >= set(needed):
                self._sun -= price
                self._ready -= set(needed)
                self._cells[row, column] = name
                yield from (("plant", {"plant": card, "row": row, "column": column}) for card in needed)
            elif row in self._threatened:
                self._sun -= price

    def _wishes(self) -> Iterator[tuple[str, int, Sequence[int]]]:
        """Each wanted role, with its row and the columns that would do, the most pressing first."""
        rows = sorted(self._ground, key=lambda row: self._ground[row] == "water")
        yield from (("attacker", row, (2, 1, 3, 0)) for row in self._threatened)
        yield from (("producer", row, (0,)) for row in rows)
        for role, column in (("attacker", 2), ("producer", 1), ("attacker", 3), ("wall", 6), ("attacker", 4)):
            yield from ((role, row, (column,)) for row in rows)

    def _is_free(self, row: int, column: int) -> bool:
        return self._cells.get((row, column)) in (None, *BASES.values())

    def _pick(self, role: str) -> str | None:
        """The card for a role: the dearest that can be had now, or else the cheapest."""

        def fits(name: str) -> bool:
            if (species := shipped().plants.get(name)) is None or species.needs != "any":
                return False
            is_wall = role == "wall" and name.endswith("-nut")
            return (is_wall or species.role == role) and (self._is_dark or not species.mushroom)

        names = sorted(filter(fits, self._prices), key=self._prices.__getitem__)
        at_hand = [name for name in names if name in self._ready and self._prices[name] <= self._sun]
        return at_hand[-1] if at_hand else next(iter(names), None)
