"""Reading a Snapshot from the game's memory. Each array of records is fetched in one read."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from longplay.producers.backends.desktop.memory import ProcessMemory, stable
from longplay.producers.game import UnreadableError
from longplay.producers.games.pvz import lawn
from longplay.producers.games.pvz.data import ARRAYS, COLUMNS, ROWS, WINDOW, Offsets, PvzData, Species
from longplay.producers.games.pvz.lawn import TICKS_A_SECOND, Cell, Coin, Ground, Plant, SeedCard, Zombie

_MOST_RECORDS = 1024
_MOST_CARDS = 10
_MESSAGE_BYTES = 128
_SCREENS: tuple[lawn.Screen, ...] = ("title", "menu", "intro", "playing", "lost", "award")
_SHAPES = {"pool": "pool", "fog": "pool", "roof": "roof", "night roof": "roof"}  # Any other is a yard.


@dataclass
class _Record:
    """Bytes of the game's, and the heading of the data file that says what lies where in them."""

    heading: str
    offsets: Offsets
    data: bytes
    start: int = 0

    def __call__(self, name: str, code: str = "i") -> Any:
        """A field's value. `code` is its type in the notation of `struct`."""
        return struct.unpack_from(f"<{code}", self.data, self.start + self.offsets[name])[0]

    def within(self, name: str, least: int, most: int, code: str = "i") -> Any:
        """A field's value. One out of bounds was caught in mid-change, or is read from the wrong place."""
        value = self(name, code)
        if not least <= value <= most:
            raise UnreadableError(
                "torn", f"`{self.heading}.{name}` reads {value}, which is not from {least} to {most}."
            )
        return value

    def flag(self, name: str) -> bool:
        return bool(self.within(name, 0, 1, "B"))


class SnapshotReader:
    """Reads one game, at the offsets that its data gives."""

    def __init__(self, memory: ProcessMemory, data: PvzData) -> None:
        self._memory, self._data = memory, data
        self._species = {species.type: (name, species) for name, species in data.plants.items()}

    def look(self) -> lawn.Snapshot:
        return stable(self._look)

    def _look(self) -> lawn.Snapshot:
        data = self._data
        pointer = int.from_bytes(self._read("app.address", data.app["address"], 4), "little")
        app = self._record("app", "app.address", pointer)
        screen: lawn.Screen = next((s for s in _SCREENS if getattr(data.codes, s) == app("screen")), "other")
        profile = self._follow(app, "profile") if app("profile", "I") else None
        board = self._follow(app, "board") if app("board", "I") else None
        if board and screen == "intro" and self._follow(board, "intro").flag("choosing"):
            screen = "choosing"
        return lawn.Snapshot(
            screen=screen,
            is_adventure=app("mode") == data.codes.adventure,
            tick_ms=app("tick_ms"),
            next_level=profile("level") if profile else None,
            has_finished=bool(profile and profile("playthroughs") > 0),
            lawn=self._lawn(board, screen) if board else None,
            message=self._message(board) if board else "",
        )

    def _message(self, board: _Record) -> str | None:
        """The text across the lawn. If it is unreadable, play goes on, and the first-run check says so."""
        try:
            advice = self._follow(board, "advice")
            if not advice.within("ticks_left", 0, 10**6):
                return ""
            address = board("advice", "I") + advice.offsets["text"]
            return self._memory.string(address, _MESSAGE_BYTES, "cp1252")
        except UnreadableError:
            return None

    def _lawn(self, board: _Record, screen: lawn.Screen) -> lawn.Lawn:
        data, codes = self._data, self._data.codes
        kind = _listed(data.lawns, board("lawn")) or "unknown"
        shape = _SHAPES.get(kind, "yard")
        slots, cards = self._cards(board)
        mowers = (mower for _, mower in self._live("mower", board) if mower("state") not in codes.spent)
        # Those of a level's opening only stand in the street, to show what will come.
        zombies = () if screen in ("intro", "choosing") else self._zombies(board)
        return lawn.Lawn(
            number=board("level"),
            kind=kind,
            grid=getattr(data.cells, shape),
            ground=self._ground(board("ground", f"{4 * ROWS * COLUMNS}s"), shape),
            paused=board.flag("paused"),
            ticks=board.within("ticks", 0, 10**9),
            sun=board.within("sun", 0, 10**5),
            wave=board.within("wave", 0, 100),
            waves=board.within("waves", 0, 100),
            awarded=board.flag("awarded"),
            has_shovel=board.flag("has_shovel"),
            holding=self._holding(board),
            slots=slots,
            cards=cards,
            plants=tuple(self._plants(board)),
            zombies=tuple(sorted(zombies, key=lambda zombie: zombie.x)),
            coins=tuple(self._coins(board)),
            mowers=frozenset(mower.within("row", 0, ROWS - 1) for mower in mowers),
            obstacles=dict(self._obstacles(board)),
        )

    def _holding(self, board: _Record) -> Literal["card", "shovel"] | None:
        holds = self._follow(board, "cursor")("holds")
        if holds in self._data.codes.empty_handed:
            return None
        return "shovel" if holds == self._data.codes.shovel else "card"

    def _ground(self, table: bytes, shape: str) -> tuple[tuple[Ground, ...], ...]:
        codes, cells = self._data.codes, struct.unpack(f"<{ROWS * COLUMNS}i", table)
        names: dict[int, Ground] = {codes.grass: "roof" if shape == "roof" else "grass", codes.water: "water"}
        rows = range(ROWS if shape == "pool" else ROWS - 1)
        return tuple(tuple(names.get(code, "bare") for code in cells[row::ROWS]) for row in rows)

    def _cards(self, board: _Record) -> tuple[int, tuple[SeedCard, ...]]:
        """The number of slots in the bank, and the cards in them."""
        offsets, (left, top) = self._data.card, self._data.pixels.bank
        bank = self._read("board.bank", board("bank", "I"), _extent(offsets) + _MOST_CARDS * offsets["size"])
        slots, cards = _Record("card", offsets, bank).within("count", 0, _MOST_CARDS), []
        is_free = lawn.level_name(board("level")) in self._data.conveyor_levels
        for slot in range(slots):
            card = _Record("card", offsets, bank, slot * offsets["size"])
            if card("type") >= 0:
                name, species = self._named(card("type"))
                x = left + card("x") + card("slide") + card("width") // 2
                point = x, top + card("y") + card("height") // 2
                usable = card.flag("usable")
                left_ticks = 0 if usable else max(0, card("recharge") - card("recharged"))
                price = 0 if is_free else species.price
                cards.append(SeedCard(slot, name, species, price, usable, left_ticks / TICKS_A_SECOND, point))
        return slots, tuple(cards)

    def _plants(self, board: _Record) -> Iterator[Plant]:
        for slot, plant in self._live("plant", board):
            if not plant.flag("squashed"):
                # A bowled nut rolls off the lawn.
                row, column = plant.within("row", 0, ROWS - 1), plant.within("column", -1, COLUMNS)
                name, species = self._named(plant("type"))
                yield Plant(slot, name, species, row, column, plant("health"), plant.flag("asleep"))

    def _zombies(self, board: _Record) -> Iterator[Zombie]:
        for slot, zombie in self._live("zombie", board):
            if zombie("state") not in self._data.codes.dying and not zombie.flag("hypnotised"):
                kind = zombie("type")
                name = _listed(self._data.zombies, kind) or f"zombie {kind}"
                x, row = round(zombie.within("x", -2000, 2000, "f"), 1), zombie.within("row", 0, ROWS - 1)
                armour = max(0, zombie("helmet")) + max(0, zombie("shield"))
                yield Zombie(slot, name, row, x, max(0, zombie("health")), armour)

    def _coins(self, board: _Record) -> Iterator[Coin]:
        codes, pixels = self._data.codes, self._data.pixels
        kinds: dict[int, Any] = dict.fromkeys(codes.money, "money") | dict.fromkeys(codes.sun, "sun")
        for slot, coin in self._live("coin", board):
            left, top = coin.within("x", -2000, 2000, "f"), coin.within("y", -2000, 2000, "f")
            x, y = math.floor(left + pixels.coin[0]), math.floor(top + pixels.coin[1])
            in_reach = 0 <= x < WINDOW[0] and y < WINDOW[1] and top >= pixels.lowest_bank
            yield Coin(slot, kinds.get(coin("type"), "award"), (x, y), coin.flag("collected"), in_reach)

    def _obstacles(self, board: _Record) -> Iterator[tuple[Cell, str]]:
        names = {self._data.codes.grave: "grave", self._data.codes.crater: "crater"}
        for _, item in self._live("obstacle", board):
            if name := names.get(item("type")):
                yield (item.within("row", 0, ROWS - 1), item.within("column", 0, COLUMNS - 1)), name

    def _named(self, number: int) -> tuple[str, Species]:
        return self._species.get(number) or (f"plant {number}", Species(number))

    def _live(self, heading: str, board: _Record) -> Iterator[tuple[int, _Record]]:
        """The slot and the record of each live entry of an array, which keeps its dead ones too."""
        offsets = getattr(self._data, heading)
        head = _Record(heading, offsets, board.data)
        if used := head.within("used", 0, _MOST_RECORDS):
            data = self._read(f"{heading}.array", head("array", "I"), used * offsets["size"])
            for slot in range(used):
                record = _Record(heading, offsets, data, slot * offsets["size"])
                if not record.flag("dead"):
                    yield slot, record

    def _follow(self, holder: _Record, heading: str) -> _Record:
        """The record that another's field of the same name points to."""
        return self._record(heading, f"{holder.heading}.{heading}", holder(heading, "I"))

    def _record(self, heading: str, source: str, address: int) -> _Record:
        offsets = getattr(self._data, heading)
        size = _extent(offsets)
        if heading == "board":
            heads = (getattr(self._data, array)[name] for array in ARRAYS for name in ("array", "used"))
            size = max(size, offsets["ground"] + 4 * ROWS * COLUMNS, max(heads) + 4)
        return _Record(heading, offsets, self._read(source, address, size))

    def _read(self, source: str, address: int, size: int) -> bytes:
        try:
            return self._memory.read(address, size)
        except UnreadableError as error:
            raise UnreadableError("unavailable", f"`{source}` leads nowhere. {error}") from None


def _extent(offsets: Offsets) -> int:
    """The bytes that hold all of a record's fields."""
    return 4 + max(offset for name, offset in offsets.items() if name != "address")


def _listed(names: Sequence[str], number: int) -> str | None:
    return names[number] if 0 <= number < len(names) else None
