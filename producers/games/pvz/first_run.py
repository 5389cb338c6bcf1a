"""The owner's first-run check: it plays a level for a while, and compares all it sees with the data file."""

import time
from collections.abc import Iterator

from longplay.producers.backends.desktop.first_run import finding, run_checks
from longplay.producers.game import Finding, Result, UnreadableError
from longplay.producers.games.pvz import rules, tools, view
from longplay.producers.games.pvz.data import COLUMNS, WINDOW
from longplay.producers.games.pvz.lawn import Cell, Lawn, SeedCard, Zombie
from longplay.producers.games.pvz.session import PvzSession

MODEL_FACING = False
_WATCH_SECONDS = 0.5
_VASES = "4-5"  # A level at night with no waves, graves or sun.
_LEAST_SUN = 15
_BODY, _ARMOUR = 270, {"normal": 0, "conehead": 370}
_FIRST_ZOMBIE_X = range(600, 1000)
_PRODUCERS = 5
_MOST_MISSES = 5
_CELLS = "`cells` or `plant`"
_COLUMNS = (0, 4, 1, 8, 2, 6, 3, 5, 7)  # Far apart, so that a wrong step between cells shows.


def findings(session: PvzSession) -> Iterator[Finding]:
    try:
        yield from run_checks(session, _checks(session))
    except UnreadableError as error:
        yield Finding("the reader", str(error))


def _checks(session: PvzSession) -> Iterator[Finding]:
    yield _choose_cards(session)
    yield finding(
        "the level begins",
        session.level.phase == "playing",
        f"It reads as {session.level.phase}. If somebody is talking, click on to the level and check "
        "again. If not, check `app.screen`, `intro.choosing`, `board.ticks` and `board.awarded`.",
    )
    if session.level.phase == "playing":
        yield _clock(session, "pause", paused=True)
        yield _clock(session, "clock", paused=False)
        yield from _fields(session, _current_lawn(session))
        yield from _TrialPlay(session).findings()
    if session.level.phase == "playing":
        yield _menu_button(session)


def _choose_cards(session: PvzSession) -> Finding:
    """Chooses what the level needs to be survived, and then the newest cards."""
    if session.level.phase != "choosing":
        return Finding("choose_cards", "This level does not ask for cards.", tried=False)
    lawn, offered = _current_lawn(session), view.owned(session.now(), session.data)
    bases = [rules.BASES[cells[0]] for cells in lawn.ground if cells[0] in rules.BASES]
    needed = [*bases, "sun-shroom" if lawn.is_dark else "sunflower", "peashooter"]
    deck = dict.fromkeys(name for name in (*needed, *reversed(offered)) if name in offered)
    session.set_paused(False)
    result = session.call_tool(tools.choose_cards, {"cards": list(deck)[: lawn.slots]})
    suspects = "`pixels.chooser`, `pixels.chooser_step`, `pixels.lets_rock` and `card.type`"
    return _tool_finding("choose_cards", result, suspects)


def _clock(session: PvzSession, name: str, paused: bool) -> Finding:
    session.set_paused(paused)
    before = _current_lawn(session).ticks
    time.sleep(_WATCH_SECONDS)
    moved = _current_lawn(session).ticks - before
    problem = f"`board.ticks` moved by {moved} while `board.paused` read {int(paused)}."
    return finding(name, moved == 0 if paused else moved > 0, problem)


def _fields(session: PvzSession, lawn: Lawn) -> Iterator[Finding]:
    """The fields whose values are known at the start of a level."""
    look = session.now()
    problem = f"`board.level` reads {lawn.number}, and `profile.level` {look.next_level}."
    yield finding("level", look.next_level == lawn.number, problem)

    kind = "night" if lawn.level == _VASES else session.data.lawns[(lawn.number - 1) // 10]
    yield finding("lawn", lawn.kind.endswith(kind), f"`board.lawn` gives {lawn.kind}, not {kind}.")

    water = [row for row, cells in enumerate(lawn.ground) if "water" in cells]
    pool = [2, 3] if kind in ("pool", "fog") else []
    is_even = all(len(set(cells)) == 1 for cells in lawn.ground)
    problem = f"`board.ground` gives the rows {lawn.rows}, with water in {water}."
    yield finding("ground", lawn.rows and is_even and water == pool, problem)

    problem = f"The text across the lawn reads as {look.message!r}. Check `board.advice` and `advice`."
    yield finding("messages", look.message is not None and look.message.isprintable(), problem)
    yield finding("waves", lawn.waves or lawn.level == _VASES, "`board.waves` reads 0.")

    grass = {row for row in lawn.rows if lawn.ground[row][0] == "grass"}
    problem = f"They read as in the rows {sorted(lawn.mowers)}. Check `mower`."
    yield finding("mowers", lawn.mowers >= grass, problem)

    if lawn.level not in session.data.conveyor_levels:
        yield _cards(session, lawn)
    if lawn.kind == "night" and lawn.level != _VASES:
        graves = sorted(cell for cell, name in lawn.obstacles.items() if name == "grave")
        yield finding("graves", graves and min(c for _, c in graves) >= 3, f"`obstacle` gives {graves}.")


def _cards(session: PvzSession, lawn: Lawn) -> Finding:
    points = {card.point for card in lawn.cards}
    are_in_bank = len(points) == lawn.slots and all(0 < x < WINDOW[0] and 0 < y < 100 for x, y in points)
    are_known = len({card.name for card in lawn.cards} & session.data.plants.keys()) == lawn.slots
    seen = ", ".join(f"{card.name} at {card.point}" for card in lawn.cards) or "none"
    return finding("cards", lawn.cards and are_in_bank and are_known, f"They read as {seen}. Check `card`.")


def _menu_button(session: PvzSession) -> Finding:
    session.put_down()
    session.press("menu")
    opened = session.until(lambda look: look.lawn and look.lawn.paused)
    session.set_paused(False)
    return finding("click", opened, "A click on Menu did not pause the game. Check `pixels.menu`.")


def _current_lawn(session: PvzSession) -> Lawn:
    if (lawn := session.now().lawn) is None:
        raise UnreadableError("unavailable", "`app.board` is null.")
    return lawn


def _tool_finding(name: str, result: Result, suspects: str) -> Finding:
    return finding(name, result.status == "ok", f"{result.text} Check {suspects}.")


def _price_check(card: SeedCard) -> str:
    """The name of the finding on a card's price."""
    return f"price of {card.name}"


def _is_calm(lawn: Lawn, cell: Cell) -> bool:
    """Whether no zombie is near. Where one eats, a sound click may still fail."""
    return all(abs(zombie.column - cell[1]) >= 2 for zombie in lawn.zombies_in(cell[0]))


class _TrialPlay:
    """Tries each tool and price, and watches the zombies, until all has been tried or the time is up."""

    def __init__(self, session: PvzSession) -> None:
        self._session, self._data = session, session.data
        self._found: dict[str, Finding] = {}
        self._first_zombie: tuple[Zombie, int] | None = None  # With the tick when it was seen.
        self._plantings = self._missed_suns = 0
        self._unplayable: set[str] = set()

    def findings(self) -> Iterator[Finding]:
        """The first finding of each name, and a later one only if it is that name's first failure."""
        session, deadline = self._session, time.monotonic() + self._data.seconds.check
        lawn = _current_lawn(session)
        while self._untried(lawn) and session.level.phase == "playing" and time.monotonic() < deadline:
            for step in (self._watch_zombies, self._collect_sun, self._plant, self._dig):
                yield from filter(self._is_news, step(_current_lawn(session)))
            time.sleep(0.1)
            lawn = _current_lawn(session)
        for name in dict.fromkeys([*self._untried(lawn), "shovel", *map(_price_check, lawn.cards)]):
            if name not in self._found:
                yield self._missed(name, lawn)
        yield self._ending(session.level.look.lawn or lawn)

    def _is_news(self, new: Finding) -> bool:
        known = self._found.get(new.name)
        if known and (known.problem or not (new.tried and new.problem)):
            return False
        self._found[new.name] = new
        return True

    def _untried(self, lawn: Lawn) -> list[str]:
        """The names of the findings that this level may still give."""
        names = ["zombies", "wave", "collect_sun", "plant"]
        if lawn.has_shovel:
            names.append("shovel")
        return [name for name in names if name not in self._found] + self._untried_prices(lawn)

    def _untried_prices(self, lawn: Lawn) -> list[str]:
        names = (_price_check(card) for card in lawn.cards if self._cell_for(lawn, card))
        return [name for name in names if name not in self._found]

    def _ending(self, lawn: Lawn) -> Finding:
        name, phase = "win and loss", self._session.level.phase
        if phase == "playing":
            return Finding(name, "The level did not end. Watch the end of your first run.", tried=False)
        is_due = {"won": lawn.wave == lawn.waves, "lost": lawn.zombies and lawn.zombies[0].x < 0}
        problem = f"It reads as {phase} in wave {lawn.wave} of {lawn.waves}."
        suspects = "`app.screen`, `board.awarded`, `board.ticks` and `zombie.x`"
        return finding(name, is_due.get(phase), f"{problem} Check {suspects}.")

    def _missed(self, name: str, lawn: Lawn) -> Finding:
        """The finding for what was never seen. What a level always has within a minute is a failure."""
        suspects, clock = {"zombies": "zombie", "wave": "board.wave"}, self._session.level.clock
        if not lawn.is_dark:
            suspects["collect_sun"] = "coin"
        if name in suspects and clock > 60 and lawn.level not in (*self._data.conveyor_levels, _VASES):
            return Finding(name, f"None was seen in {clock:.0f} s. Check `{suspects[name]}`.")
        return Finding(name, "The level gave no chance to try it.", tried=False)

    def _watch_zombies(self, lawn: Lawn) -> Iterator[Finding]:
        if lawn.wave:
            yield finding("wave", lawn.wave <= lawn.waves, f"`board.wave` reads {lawn.wave} of {lawn.waves}.")
        if lawn.zombies and not self._first_zombie:
            self._first_zombie = lawn.zombies[-1], lawn.ticks
        if self._first_zombie and lawn.ticks > self._first_zombie[1] + 100 and "zombies" not in self._found:
            yield self._judge_zombie(self._first_zombie[0], lawn)

    def _judge_zombie(self, first: Zombie, lawn: Lawn) -> Finding:
        """It must have come in whole from the right, and have walked on since."""
        later_x = next((zombie.x for zombie in lawn.zombies if zombie.slot == first.slot), None)
        is_whole = first.body > 0
        if first.name in _ARMOUR:
            is_whole = 0 <= _BODY + _ARMOUR[first.name] - first.health <= 40
        is_sound = first.name in self._data.zombies and first.row in lawn.rows and is_whole
        return finding(
            "zombies",
            is_sound and int(first.x) in _FIRST_ZOMBIE_X and (later_x is None or later_x < first.x),
            f"The first reads as a {first.name} in row {first.row} at x {first.x}, with health "
            f"{first.body} and armour {first.armour}, and then at x {later_x}. Check `zombie`.",
        )

    def _collect_sun(self, lawn: Lawn) -> Iterator[Finding]:
        before = self._at_rest() if lawn.suns else None
        if before is None:
            return
        result = self._session.call_tool(tools.collect_sun, {})
        self._missed_suns = self._missed_suns + 1 if result.status == "failed" else 0
        if result.status == "ok" or self._missed_suns == _MOST_MISSES:  # One may fade under the mouse.
            yield _tool_finding("collect_sun", result, "`coin` and `pixels.coin`")
        if result.status == "ok" and (after := self._at_rest()):
            gain = after.sun - before.sun
            problem = f"`board.sun` went from {before.sun} to {after.sun} on collecting."
            yield finding("sun", gain >= _LEAST_SUN and gain % 5 == 0, problem)

    def _at_rest(self) -> Lawn | None:
        """The lawn once no sun is flying to the bank, which would blur a price."""

        def resting(lawn: Lawn | None) -> Lawn | None:
            return None if not lawn or any(c.collected and c.kind == "sun" for c in lawn.coins) else lawn

        return self._session.until(lambda look: resting(look.lawn), 2 * self._data.seconds.effect)

    def _cell_for(self, lawn: Lawn, card: SeedCard) -> Cell | None:
        """A free cell for a card. Attackers and producers go at the back, and the rest all over the lawn."""
        turn = self._plantings % COLUMNS
        usual = {"attacker": self._data.defence_columns, "producer": (0, 1)}
        columns = usual.get(card.species.role, _COLUMNS[turn:] + _COLUMNS[:turn])
        rows = sorted(lawn.rows, reverse=turn % 2 == 0)
        cells = ((row, column) for column in columns for row in rows)
        free = (cell for cell in cells if not rules.cell_refusal(lawn, card.name, card.species, cell))
        return next((cell for cell in free if _is_calm(lawn, cell)), None)

    def _wishes(self, lawn: Lawn) -> Iterator[tuple[SeedCard, Cell]]:
        """What to plant: enough to stay alive and earn sun, and then the cheapest card that is untried."""
        for name, cell in rules.defences(lawn, self._data.defence_columns):
            refusal = rules.cell_refusal(lawn, name, self._data.plants[name], cell)
            card = lawn.card(refusal.base if refusal else name)
            if card and _is_calm(lawn, cell):
                yield card, cell
        usable = sorted((card for card in lawn.cards if card.usable), key=lambda card: card.price or 0)
        wanted = [card for card in usable if _price_check(card) not in self._found]
        if sum(plant.species.role == "producer" for plant in lawn.plants) < _PRODUCERS:
            wanted = [card for card in usable if card.species.role == "producer"] + wanted
        for card in wanted:
            if free := self._cell_for(lawn, card):
                yield card, free

    def _plant(self, lawn: Lawn) -> Iterator[Finding]:
        wish = next((wish for wish in self._wishes(lawn) if wish[0].name not in self._unplayable), None)
        if not wish or rules.card_refusal(lawn, wish[0]):
            return
        card, cell = wish
        if (before := self._at_rest()) is None:
            return
        result = self._session.call_tool(tools.plant, {"plant": card.name, "row": cell[0], "column": cell[1]})
        self._plantings += 1
        if result.status == "refused" or self._session.level.phase != "playing":
            return
        if result.status == "failed":
            self._unplayable.add(card.name)
        price = _price_check(card)
        if tools.NOT_PICKED_UP in result.text:
            suspects = "its price, `card`, `pixels.bank` and `cursor.holds`"
            yield Finding(price, f"With {before.sun} sun, the card could not be picked up. Check {suspects}.")
            return
        problem = f"The click was for {rules.place(cell)}. {result.text} Check {_CELLS}."
        yield finding("plant", result.status == "ok", problem)
        if result.status == "failed":
            yield Finding(price, "It could not be planted.", tried=False)
        elif after := self._at_rest():
            paid = before.sun - after.sun
            yield finding(price, paid == card.price, f"The game took {paid} sun, not {card.price}.")
            yield from self._after_planting(after, card, cell)

    def _after_planting(self, lawn: Lawn, card: SeedCard, cell: Cell) -> Iterator[Finding]:
        used = lawn.card(card.name)
        if used and lawn.level not in self._data.conveyor_levels:
            problem = f"Just after use, the {card.name} has {used.seconds_left} s to go."
            suspects = "`card.usable`, `card.recharge` and `card.recharged`"
            yield finding("recharge", 0 < used.seconds_left <= 50, f"{problem} Check {suspects}.")
        for plant in lawn.plants_at(cell):
            if plant.name == card.name and not lawn.zombies_in(plant.row):
                expected = plant.species.health, plant.species.mushroom and not lawn.is_dark
                seen = f"`plant.health` {plant.health} and `plant.asleep` {plant.asleep:d}"
                problem = f"A new {plant.name} has {seen}."
                yield finding("plants", (plant.health, plant.asleep) == expected, problem)

    def _dig(self, lawn: Lawn) -> Iterator[Finding]:
        """Tries the shovel on a plant that is of no use, or on any once every price is known."""
        spare = [plant for plant in lawn.plants if plant.species.role == "other"]
        if not spare and not self._untried_prices(lawn):
            spare = [plant for plant in lawn.plants if plant.species.role != "instant"]
        if lawn.has_shovel and spare and "plant" in self._found and "shovel" not in self._found:
            result = self._session.call_tool(tools.shovel, {"row": spare[-1].row, "column": spare[-1].column})
            if result.status != "refused":
                yield _tool_finding("shovel", result, f"`pixels.shovel`, `codes.shovel`, {_CELLS}")
