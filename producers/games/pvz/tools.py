"""Planting, digging, choosing cards and collecting sun. Each checks, clicks, and confirms from memory."""

import re
import time
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.backends.desktop import raw
from longplay.producers.game import Precheck, Reading, Reflex, Result, ToolError
from longplay.producers.games.pvz import rules, view
from longplay.producers.games.pvz.data import COLUMNS, ROWS, WINDOW
from longplay.producers.games.pvz.lawn import Cell, Lawn, Plant, Point, SeedCard, Snapshot
from longplay.producers.games.pvz.session import PvzSession
from longplay.producers.tool_functions import tool
from longplay.schemas.errors import unknown

NOT_PICKED_UP = "could not be picked up"
_CHOOSER_WIDTH = 8
_FEWEST_SLOTS = 6
_MOST_SUNS = 10
_HIT_TICKS = 30
_LOOK = "Look before you try again."

Name = Annotated[str, Meta(max_length=40)]
Row = Annotated[int, Meta(ge=0, lt=ROWS, description="From 0, at the top")]
Column = Annotated[int, Meta(ge=0, lt=COLUMNS, description="From 0, next to the house")]


def _spelled(name: str, names: Iterable[str]) -> str:
    """A name as the game spells it, so that "Wall Nut" and "wall_nut" are the wall-nut."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    return next((known for known in names if letters(known) == letters(name)), name)


def _lawn_in_play(session: PvzSession) -> Lawn:
    """The lawn with nothing in hand. Raises ToolError unless the level is what the window shows."""
    session.now()
    phase = session.level.phase
    if phase == "playing":
        session.put_down()
        if lawn := session.now().lawn:
            return lawn
    if phase == "choosing":
        raise ToolError("refused", view.ADVICE[phase], "Call choose_cards.")
    text = view.ADVICE.get(phase, "The level has gone.")
    raise ToolError("refused", text, "Look, and try again once the level is being played.")


def _pick_up(session: PvzSession, what: str, locate: Callable[[Lawn], Point | None]) -> Lawn | None:
    """Picks up a card or the shovel. The first click may go to a sun that lies over it."""

    def point() -> Point | None:
        lawn = session.now().lawn
        found = locate(lawn) if lawn else None
        return found if found and 0 <= found[0] < WINDOW[0] and 0 <= found[1] < WINDOW[1] else None

    for _ in range(2):
        if session.controls.click_on(point) is None:
            break
        if lawn := session.until(lambda look: look.lawn if look.is_holding else None):
            if lawn.holding == what:
                return lawn
            session.put_down()
    return None


def _planting_precheck(now: Reading, order: Any) -> Precheck:
    """What a plan's executor is told of a call of `plant`, whose arguments are `order`."""
    if not (isinstance(now, view.LawnReading) and now.lawn and now.phase == "playing"):
        return Precheck()
    lawn = now.lawn
    name = _spelled(order.plant, [*(card.name for card in lawn.cards), *(p.name for p in lawn.plants)])
    cell = order.row, order.column
    if any(plant.name == name and plant.species.role != "instant" for plant in lawn.plants_at(cell)):
        return Precheck(stands=True)
    if (card := lawn.card(name)) is None:
        is_conveyor = all(card.price == 0 for card in lawn.cards)
        return Precheck("its card" if is_conveyor else "", stands=False)
    stands = None if card.species.role == "instant" else False
    if refusal := rules.cell_refusal(lawn, name, card.species, cell):
        base = {"plant": refusal.base, "row": order.row, "column": order.column}
        return Precheck(stands=stands, first=("plant", base) if lawn.card(refusal.base) else None)
    refusal = rules.card_refusal(lawn, card)
    return Precheck(refusal.lacks if refusal else "", stands)


@tool("acts", precheck=_planting_precheck)
def plant(session: PvzSession, plant: Name, row: Row, column: Column) -> Result:
    """Plant one of your cards, by its name."""
    lawn = _lawn_in_play(session)
    names, cell = [card.name for card in lawn.cards], (row, column)
    name = _spelled(plant, names)
    if (card := lawn.card(name)) is None:
        listed = f"Your cards are: {', '.join(dict.fromkeys(names))}." if names else "Wait for a card."
        return Result("refused", f"You have no card {name!r}.", listed)
    if refusal := rules.cell_refusal(lawn, name, card.species, cell) or rules.card_refusal(lawn, card):
        return Result("refused", refusal.text, refusal.remedy)

    def locate(now: Lawn) -> Point | None:
        moved = now.card(name)  # A conveyor's cards slide.
        return moved.point if moved else None

    if (held := _pick_up(session, "card", locate)) is None:
        return Result("failed", f"The {name} card {NOT_PICKED_UP}.", _LOOK)
    session.controls.click(*lawn.grid.middle(*cell))
    return _planted(session, held, card, cell)


def _planted(session: PvzSession, before: Lawn, card: SeedCard, cell: Cell) -> Result:
    """Waits for the new plant, and says what the click did."""
    old = {(plant.slot, plant.name, plant.cell) for plant in before.plants}

    def new_plant(look: Snapshot) -> Plant | None:
        plants = look.lawn.plants if look.lawn else ()
        new = [plant for plant in plants if (plant.slot, plant.name, plant.cell) not in old]
        return min(new, key=lambda plant: (plant.cell != cell, plant.name != card.name), default=None)

    new = session.until(new_plant)
    if new and (new.name, new.cell) == (card.name, cell):
        return Result("ok", f"Planted a {card.name} in {rules.place(cell)}.")
    session.put_down()
    if new:
        return Result("partial", f"The game planted a {new.name} in {rules.place(new.cell)} instead.", _LOOK)
    lawn = session.now().lawn or before
    alike = [other for other in before.cards if other.name == card.name]
    if sum(other.usable for other in lawn.cards if other.name == card.name) < len(alike):
        return Result("partial", f"The {card.name} card was used, and no new plant was seen.", _LOOK)
    text = f"The game did not take a {card.name} in {rules.place(cell)}."
    if refusal := rules.cell_refusal(lawn, card.name, card.species, cell):  # The cell changed meanwhile.
        return Result("failed", f"{text} {refusal.text}", refusal.remedy)
    return Result("failed", text, "Try another cell.")


@tool("acts")
def shovel(session: PvzSession, row: Row, column: Column) -> Result:
    """Dig up the plant in a cell. A lily pad or pot under it stays. No sun comes back."""
    lawn = _lawn_in_play(session)
    cell = row, column
    if not lawn.has_shovel:
        return Result("refused", "This level has no shovel.", "Plant in another cell.")
    if not lawn.plants_at(cell):
        return Result("refused", f"There is no plant in {rules.place(cell)}.", "Name a cell with a plant.")
    point = session.data.pixels.shovel[max(0, lawn.slots - _FEWEST_SLOTS)]
    if (held := _pick_up(session, "shovel", lambda _: point)) is None:
        return Result("failed", f"The shovel {NOT_PICKED_UP}.", _LOOK)

    def gone(look: Snapshot) -> list[Plant]:
        if not look.lawn or look.lawn.holding:
            return []
        slots = {plant.slot for plant in look.lawn.plants}
        return [plant for plant in held.plants_at(cell) if plant.slot not in slots]

    session.level.dug = cell
    try:
        session.controls.click(*lawn.grid.middle(*cell))
        dug = session.until(gone)
    finally:
        session.level.dug = None
    if dug:
        return Result("ok", f"Dug up the {dug[0].name} in {rules.place(cell)}.")
    session.put_down()
    return Result("failed", f"The plant in {rules.place(cell)} is still there.", _LOOK)


@tool("acts")
def choose_cards(session: PvzSession, cards: Annotated[list[Name], Meta(max_length=10)]) -> Result:
    """Choose the level's cards by name, one for each slot, and begin the level."""
    look, data = session.now(), session.data
    if session.level.phase != "choosing" or not look.lawn:
        return Result("refused", "The game is not asking for cards.", "Play with those that it gives you.")
    offered, slots = view.owned(look, data), look.lawn.slots
    names = [_spelled(name, offered) for name in cards]
    if odd := [name for name in names if name not in offered]:
        return Result("refused", str(unknown("card", odd[0], offered)), "Choose among those.")
    if len(set(names)) != len(names) or len(names) != slots:
        return Result("refused", f"There are {slots} slots.", f"Name {slots} different cards.")
    for _ in range(slots):  # Sends back any that were chosen before: the rest move up to the first slot.
        session.press("first_slot")
        time.sleep(data.seconds.dialog / 2)
    (left, top), (across, down) = data.pixels.chooser, data.pixels.chooser_step
    for name in names:
        row, column = divmod(data.plants[name].type, _CHOOSER_WIDTH)
        session.controls.click(left + across * column, top + down * row)
    time.sleep(data.seconds.dialog)
    for button in ("lets_rock", "are_you_sure", "are_you_sure"):  # It doubts a deck with no sun or pads.
        session.press(button)
        if session.until(lambda now: now.screen != "choosing"):
            return _chosen(session, names)
    return Result("failed", "The game is still waiting for cards.", "Look, and try again.", picture=True)


def _chosen(session: PvzSession, names: list[str]) -> Result:
    session.until(lambda now: now.screen == "playing", session.data.seconds.intro)
    lawn = session.now().lawn
    given = [card.name for card in lawn.cards] if lawn else []
    text = f"Your cards are: {', '.join(given)}."
    if sorted(given) == sorted(names):
        return Result("ok", text)
    return Result("partial", text, "Play with those.")


@tool("acts")
def collect_sun(session: PvzSession) -> Result:
    """Collect the suns that lie on the lawn."""
    lawn = _lawn_in_play(session)
    if not lawn.suns:
        return Result("refused", "There is no sun to collect.", "Wait for some.")
    clicked, taken = set[int](), set[int]()
    for sun in lawn.suns[:_MOST_SUNS]:
        if _click_sun(session, sun.slot):
            clicked.add(sun.slot)
    sent = (session.now().lawn or lawn).ticks

    def is_settled(look: Snapshot) -> bool:
        """Notes which suns are taken. One that has merely faded brought nothing to the bank."""
        now = look.lawn or lawn
        lying = {coin.slot for coin in now.coins if not coin.collected}
        flying = {coin.slot for coin in now.coins if coin.collected}
        taken.update(clicked - lying if now.sun > lawn.sun else clicked & flying)
        return taken == clicked or now.paused or now.ticks > sent + _HIT_TICKS

    session.until(is_settled)
    if taken:
        return Result("ok", f"Collected {len(taken)} of {len(lawn.suns)} suns.")
    return Result("failed", "No sun was collected.", _LOOK)


def _click_sun(session: PvzSession, slot: int) -> bool:
    """Clicks a sun, but only while the level's clock moves: the shop reads as a level too."""
    seen: list[int] = []

    def moved(look: Snapshot) -> Lawn | None:
        is_news = look.lawn and (look.lawn.paused or look.lawn.ticks not in seen or session.level.is_over)
        return look.lawn if is_news else None

    def locate() -> Point | None:
        lawn = session.until(moved)
        if not lawn or lawn.paused or lawn.holding or session.level.phase != "playing":
            return None
        seen.append(lawn.ticks)
        return next((sun.point for sun in lawn.suns if sun.slot == slot), None)

    return session.controls.click_on(locate) is not None


def _is_sun_due(now: Reading) -> bool:
    """Whether there is sun to collect. Not while the player holds something by a click of their own."""
    return isinstance(now, view.LawnReading) and bool(now.lawn and now.lawn.suns and not now.lawn.holding)


TOOLS = (plant, shovel, choose_cards, collect_sun, raw.click)
REFLEXES = (
    Reflex("collect_sun", "playing", _is_sun_due, lambda session: session.call_tool(collect_sun, {})),
)
STANDING_ORDERS = (
    {
        "for_each": "state.defences",
        "tool": "plant",
        "arguments": {"plant": "item.plant", "row": "item.row", "column": "item.column"},
        "reason": "The row is threatened, and has no attacker.",
    },
)
