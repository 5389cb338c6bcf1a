"""The owner's first-run check: it plays a level for a while, and compares all it sees with the data file."""

import time
from collections.abc import Callable, Iterator

from longplay.producers.game import Finding, Result, UnreadableError
from longplay.producers.games.pvz import rules, tools, view
from longplay.producers.games.pvz.data import COLUMNS, WINDOW
from longplay.producers.games.pvz.lawn import Cell, Lawn, SeedCard, Zombie
from longplay.producers.games.pvz.session import PvzSession

MODEL_FACING = False
_WATCH_SECONDS = 0.5
_SUN_VALUES = (15, 25, 50)
_BODY, _CONE = 270, 370
_FIRST_ZOMBIE_X = range(600, 1000)
_PRODUCERS = 5
_MOST_MISSES = 5
_CELLS = "`cells` or `plant`"
_COLUMNS = (0, 4, 1, 8, 2, 6, 3, 5, 7)  # Far apart, so that a wrong step between cells shows.


def _finding(name: str, agrees: object, problem: str) -> Finding:
    return Finding(name, "" if agrees else problem)


def _of_tool(name: str, result: Result, suspects: str) -> Finding:
    return _finding(name, result.status == "ok", f"{result.text} Check {suspects}.")


def _is_calm(lawn: Lawn, cell: Cell) -> bool:
    """Where a zombie eats, a sound click may still fail."""
    return not any(zombie.row == cell[0] and abs(zombie.column - cell[1]) < 2 for zombie in lawn.zombies)


class LevelCheck:
    def __init__(self, session: PvzSession) -> None:
        self._session, self._data = session, session.data
        self._found: dict[str, Finding] = {}
        self._walker: tuple[Zombie, int] | None = None  # The first zombie, and the tick when it was seen.
        self._plantings = self._missed_suns = 0
        self._unplayable: set[str] = set()

    @property
    def _lawn(self) -> Lawn:
        if (lawn := self._session.now().lawn) is None:
            raise UnreadableError("unavailable", "`app.board` is null.")
        return lawn

    def findings(self) -> Iterator[Finding]:
        try:
            yield from self._begin()
            if self._session.story.phase == "playing":
                yield from self._clock()
                yield from self._fields(self._lawn)
                yield from self._play()
                yield from self._menu()
        except UnreadableError as error:
            yield Finding("the reader", str(error))
        else:
            self._session.set_paused(True)

    def _begin(self) -> Iterator[Finding]:
        session = self._session
        if session.story.phase == "choosing":
            lawn, offered = self._lawn, view.owned(session.now(), self._data)
            bases = [{"water": "lily pad", "roof": "flower pot"}.get(cells[0]) for cells in lawn.ground]
            first = [*bases, "sun-shroom" if lawn.is_dark else "sunflower", "peashooter"]
            deck = dict.fromkeys(name for name in (*first, *reversed(offered)) if name and name in offered)
            session.set_paused(False)
            result = tools.choose_cards(session, tools.Choosing(list(deck)[: lawn.slots]))
            suspects = "`pixels.chooser`, `pixels.chooser_step`, `pixels.lets_rock` and `card.type`"
            yield _of_tool("choose_cards", result, suspects)
        else:
            yield Finding("choose_cards", "This level does not ask for cards.", tried=False)
        yield _finding(
            "the level begins",
            session.story.phase == "playing",
            f"It reads as {session.story.phase}. If somebody is talking, click on to the level and check "
            "again. If not, check `app.screen`, `intro.choosing`, `board.ticks` and `board.awarded`.",
        )

    def _clock(self) -> Iterator[Finding]:
        for paused, name in ((True, "pause"), (False, "clock")):
            self._session.set_paused(paused)
            before = self._lawn.ticks
            time.sleep(_WATCH_SECONDS)
            moved = self._lawn.ticks - before
            yield _finding(
                name,
                moved == 0 if paused else moved > 0,
                f"`board.ticks` moved by {moved} while `board.paused` read {int(paused)}.",
            )

    def _fields(self, lawn: Lawn) -> Iterator[Finding]:
        look, is_free = self._session.now(), lawn.level in self._data.conveyor_levels
        yield _finding(
            "level",
            look.next_level == lawn.number,
            f"`board.level` reads {lawn.number}, and `profile.level` {look.next_level}.",
        )
        kind = "night" if lawn.level == "4-5" else self._data.lawns[(lawn.number - 1) // 10]
        yield _finding("lawn", lawn.kind.endswith(kind), f"`board.lawn` gives {lawn.kind}, not {kind}.")
        water = [row for row, cells in enumerate(lawn.ground) if "water" in cells]
        is_even = all(len(set(cells)) == 1 for cells in lawn.ground)
        yield _finding(
            "ground",
            lawn.rows and is_even and water == ([2, 3] if kind in ("pool", "fog") else []),
            f"`board.ground` gives the rows {lawn.rows}, with water in {water}.",
        )
        yield _finding(
            "messages",
            look.message is not None and look.message.isprintable(),
            f"The text across the lawn reads as {look.message!r}. Check `board.advice` and `advice`.",
        )
        yield _finding("waves", lawn.waves or lawn.level == "4-5", "`board.waves` reads 0.")
        yield _finding(
            "mowers",
            lawn.mowers >= {row for row in lawn.rows if lawn.ground[row][0] == "grass"},
            f"They read as in the rows {sorted(lawn.mowers)}. Check `mower`.",
        )
        if not is_free:
            points = [card.point for card in lawn.cards]
            is_sound = (
                all(0 < x < WINDOW[0] and 0 < y < 100 for x, y in points) and len(set(points)) == lawn.slots
            )
            is_known = len({card.name for card in lawn.cards} & self._data.plants.keys()) == lawn.slots
            seen = ", ".join(f"{card.name} at {card.point}" for card in lawn.cards) or "none"
            yield _finding(
                "cards", lawn.cards and is_sound and is_known, f"They read as {seen}. Check `card`."
            )
        graves = sorted(cell for cell, name in lawn.obstacles.items() if name == "grave")
        if lawn.kind == "night" and lawn.level != "4-5":
            yield _finding("graves", graves and min(c for _, c in graves) >= 3, f"`obstacle` gives {graves}.")

    def _play(self) -> Iterator[Finding]:
        """Plays until all has been tried, or the time is up."""
        session, deadline = self._session, time.monotonic() + self._data.seconds.check
        steps: tuple[Callable[[Lawn], Iterator[Finding]], ...] = (
            self._zombie,
            self._sun,
            self._plant,
            self._dig,
        )
        while True:
            lawn = self._lawn
            wanted = ["zombies", "wave", "collect_sun", "plant", *["shovel"] * lawn.has_shovel]
            wanted += [f"price of {card.name}" for card in lawn.cards if self._cell_for(lawn, card)]
            is_going = session.story.phase == "playing" and time.monotonic() < deadline
            if not (is_going and set(wanted) - self._found.keys()):
                break
            for finding in (finding for step in steps for finding in step(self._lawn)):
                known = self._found.get(finding.name)
                if not known or (finding.tried and finding.problem and not known.problem):
                    self._found[finding.name] = finding
                    yield finding
            time.sleep(0.1)
        everything = dict.fromkeys([*wanted, "shovel", *(f"price of {card.name}" for card in lawn.cards)])
        yield from (self._missed(name, lawn) for name in everything if name not in self._found)
        yield self._ending(self._session.story.look.lawn or lawn)

    def _ending(self, lawn: Lawn) -> Finding:
        name, phase = "win and loss", self._session.story.phase
        if phase == "playing":
            return Finding(name, "The level did not end. Watch the end of your first run.", tried=False)
        is_due = {"won": lawn.wave == lawn.waves, "lost": lawn.zombies and lawn.zombies[0].x < 0}
        return _finding(
            name,
            is_due.get(phase),
            f"It reads as {phase} in wave {lawn.wave} of {lawn.waves}. "
            "Check `app.screen`, `board.awarded`, `board.ticks` and `zombie.x`.",
        )

    def _missed(self, name: str, lawn: Lawn) -> Finding:
        """What a level always has within a minute is missing for a reason."""
        is_usual = self._session.story.clock > 60 and lawn.level not in (*self._data.conveyor_levels, "4-5")
        if is_usual and name in ("zombies", "wave", *["collect_sun"] * (not lawn.is_dark)):
            key = {"zombies": "zombie", "wave": "board.wave", "collect_sun": "coin"}[name]
            return Finding(name, f"None was seen in {self._session.story.clock:.0f} s. Check `{key}`.")
        return Finding(name, "The level gave no chance to try it.", tried=False)

    def _zombie(self, lawn: Lawn) -> Iterator[Finding]:
        if lawn.wave:
            yield _finding(
                "wave", lawn.wave <= lawn.waves, f"`board.wave` reads {lawn.wave} of {lawn.waves}."
            )
        if lawn.zombies and not self._walker:
            self._walker = lawn.zombies[-1], lawn.ticks
        if self._walker and lawn.ticks > self._walker[1] + 100 and "zombies" not in self._found:
            first = self._walker[0]
            now = next((zombie for zombie in lawn.zombies if zombie.slot == first.slot), None)
            armour = {"normal": 0, "conehead": _CONE}.get(first.name)
            is_whole = (
                first.body > 0 if armour is None else 0 <= _BODY + armour - first.body - first.armour <= 40
            )
            is_sound = first.name in self._data.zombies and first.row in lawn.rows and is_whole
            yield _finding(
                "zombies",
                is_sound and int(first.x) in _FIRST_ZOMBIE_X and (not now or now.x < first.x),
                f"The first reads as a {first.name} in row {first.row} at x {first.x}, with health "
                f"{first.body} and armour {first.armour}, and then at x {now and now.x}. Check `zombie`.",
            )

    def _sun(self, lawn: Lawn) -> Iterator[Finding]:
        if not lawn.suns or (before := self._at_rest()) is None:
            return
        result = tools.collect_sun(self._session)
        self._missed_suns = self._missed_suns + 1 if result.status == "failed" else 0
        if result.status == "ok" or self._missed_suns == _MOST_MISSES:  # One may fade under the mouse.
            yield _of_tool("collect_sun", result, "`coin` and `pixels.coin`")
        if result.status == "ok" and (after := self._at_rest()):
            gain = after.sun - before.sun
            is_sound = gain >= min(_SUN_VALUES) and gain % 5 == 0
            yield _finding(
                "sun", is_sound, f"`board.sun` went from {before.sun} to {after.sun} on collecting."
            )

    def _at_rest(self) -> Lawn | None:
        """The lawn once no sun is flying to the bank, which would blur a price."""

        def rests(lawn: Lawn | None) -> Lawn | None:
            return None if not lawn or any(c.collected and c.kind == "sun" for c in lawn.coins) else lawn

        return self._session.until(lambda look: rests(look.lawn), 2 * self._data.seconds.effect)

    def _cell_for(self, lawn: Lawn, card: SeedCard) -> Cell | None:
        """Attackers and producers go at the back, and the rest all over the lawn."""
        turn = self._plantings % COLUMNS
        usual = {"attacker": self._data.defence_columns, "producer": (0, 1)}
        columns = usual.get(card.species.role, _COLUMNS[turn:] + _COLUMNS[:turn])
        cells = ((row, column) for column in columns for row in lawn.rows[:: 1 if turn % 2 else -1])
        free = (cell for cell in cells if not rules.of_cell(lawn, card.name, card.species, cell))
        return next((cell for cell in free if _is_calm(lawn, cell)), None)

    def _wishes(self, lawn: Lawn) -> Iterator[tuple[SeedCard | None, Cell | None]]:
        """Enough to stay alive and earn sun, and then the cheapest card that has not been tried."""
        for name, cell in rules.defences(lawn, self._data.defence_columns):
            refusal = rules.of_cell(lawn, name, self._data.plants[name], cell)
            yield lawn.card(refusal.base if refusal else name), cell if _is_calm(lawn, cell) else None
        cards = sorted((card for card in lawn.cards if card.usable), key=lambda card: card.price or 0)
        if sum(plant.species.role == "producer" for plant in lawn.plants) < _PRODUCERS:
            yield from ((c, self._cell_for(lawn, c)) for c in cards if c.species.role == "producer")
        yield from ((c, self._cell_for(lawn, c)) for c in cards if f"price of {c.name}" not in self._found)

    def _plant(self, lawn: Lawn) -> Iterator[Finding]:
        wishes = ((card, cell) for card, cell in self._wishes(lawn) if card and cell)
        wish = next((wish for wish in wishes if wish[0].name not in self._unplayable), None)
        if not wish or rules.of_card(lawn, wish[0]):
            return
        card, cell = wish
        if (before := self._at_rest()) is None:
            return
        result, price = tools.plant(self._session, tools.Planting(card.name, *cell)), f"price of {card.name}"
        self._plantings += 1
        if result.status == "refused" or self._session.story.phase != "playing":
            return
        self._unplayable |= {card.name} if result.status == "failed" else set()
        if tools.NOT_PICKED_UP in result.text:
            suspects = "its price, `card`, `pixels.bank` and `cursor.holds`"
            yield Finding(price, f"With {before.sun} sun, the card could not be picked up. Check {suspects}.")
            return
        aim = f"The click was for {rules.place(cell)}."
        yield _finding("plant", result.status == "ok", f"{aim} {result.text} Check {_CELLS}.")
        if result.status == "failed":
            yield Finding(price, "It could not be planted.", tried=False)
        elif after := self._at_rest():
            paid = before.sun - after.sun
            yield _finding(price, paid == card.price, f"The game took {paid} sun, not {card.price}.")
            yield from self._aftermath(after, card, cell)

    def _aftermath(self, lawn: Lawn, card: SeedCard, cell: Cell) -> Iterator[Finding]:
        if lawn.level not in self._data.conveyor_levels and (used := lawn.card(card.name)):
            yield _finding(
                "recharge",
                0 < used.seconds_left <= 50,
                f"Just after use, the {card.name} has {used.seconds_left} s to go. Check `card.usable`, "
                "`card.recharge` and `card.recharged`.",
            )
        is_safe = not any(zombie.row == cell[0] for zombie in lawn.zombies)
        for plant in (plant for plant in lawn.plants_at(cell) if plant.name == card.name and is_safe):
            expected = plant.species.health, plant.species.mushroom and not lawn.is_dark
            yield _finding(
                "plants",
                (plant.health, plant.asleep) == expected,
                f"A new {plant.name} has `plant.health` {plant.health} and `plant.asleep` {plant.asleep:d}.",
            )

    def _dig(self, lawn: Lawn) -> Iterator[Finding]:
        """Last, since it costs a plant."""
        untried = (
            c for c in lawn.cards if f"price of {c.name}" not in self._found and self._cell_for(lawn, c)
        )
        spare = [plant for plant in lawn.plants if plant.species.role == "other"]
        spare = spare or [
            plant for plant in lawn.plants if plant.species.role != "instant" and not any(untried)
        ]
        if lawn.has_shovel and spare and "plant" in self._found and "shovel" not in self._found:
            result = tools.shovel(self._session, tools.Digging(*spare[-1].cell))
            if result.status != "refused":
                yield _of_tool("shovel", result, f"`pixels.shovel`, `codes.shovel`, {_CELLS}")

    def _menu(self) -> Iterator[Finding]:
        session = self._session
        if session.story.phase == "playing":
            session.put_down()
            session.press("menu")
            opened = session.until(lambda look: look.lawn and look.lawn.paused)
            yield _finding("click", opened, "A click on Menu did not pause the game. Check `pixels.menu`.")
            session.set_paused(False)
