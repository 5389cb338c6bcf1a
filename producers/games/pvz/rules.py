"""What may be planted where, and which rows need help. The game itself refuses in silence."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from longplay.producers.games.pvz.data import Species
from longplay.producers.games.pvz.lawn import Cell, Lawn, Plant, SeedCard

BASES = {"water": "lily pad", "roof": "flower pot"}  # What must be planted first on such ground.


class Refusal(NamedTuple):
    """Why a planting cannot be made."""

    text: str
    remedy: str
    lacks: str = ""  # What time will bring.
    base: str = ""  # What the cell needs first.


def place(cell: Cell) -> str:
    return f"row {cell[0]}, column {cell[1]}"


def cell_refusal(lawn: Lawn, name: str, species: Species, cell: Cell) -> Refusal | None:
    """Why this plant cannot stand there, whatever the sun."""
    row, column = cell
    where = place(cell).capitalize()
    if row >= len(lawn.ground) or lawn.ground[row][column] == "bare":
        return Refusal(f"{where} is not on the lawn.", f"Use row {', '.join(map(str, lawn.rows))}.")
    obstacle, ground = lawn.obstacles.get(cell), lawn.ground[row][column]
    layers = {plant.species.layer: plant for plant in lawn.plants_at(cell)}
    if species.needs == "grave" and obstacle != "grave":
        return Refusal(f"{where} has no grave.", f"Plant a {name} on a grave.")
    if obstacle and species.needs != "grave":
        return Refusal(f"{where} is occupied by a {obstacle}.", "Choose another cell.")
    if species.layer == "top":
        is_asleep = "main" in layers and layers["main"].asleep
        return None if is_asleep else Refusal(f"Nothing sleeps in {place(cell)}.", "Use it on a sleeper.")
    if species.needs == "water" and ground != "water":
        return Refusal(f"A {name} needs water, and {place(cell)} is {ground}.", "Plant it in the pool.")
    if ground in {"dry": ("water",), "soil": ("water", "roof")}.get(species.needs, ()):
        return Refusal(f"A {name} cannot be planted on the {ground}.", "Choose another cell or plant.")
    stands_alone = species.layer == "base" or species.needs in ("water", "soil")
    rival = layers.get(species.layer)
    if stands_alone and not rival:
        rival = next(iter(layers.values()), None)
    if rival:
        return Refusal(f"{where} is occupied by a {rival.name}.", "Choose another cell, or shovel it.")
    if ground in BASES and "base" not in layers and not stands_alone:
        base = BASES[ground]
        return Refusal(f"{where} is {ground}, with no {base}.", f"Plant a {base} there first.", base=base)
    return None


def card_refusal(lawn: Lawn, card: SeedCard) -> Refusal | None:
    """Why this card cannot be taken now."""
    if not card.usable:
        left = f" for another {card.seconds_left:.1f} s" if card.seconds_left else ""
        return Refusal(f"The {card.name} is recharging{left}.", "Wait, or use another card.", "recharge")
    if card.price is not None and card.price > lawn.sun:
        text = f"A {card.name} costs {card.price} sun, and you have {lawn.sun}."
        return Refusal(text, "Wait for more sun.", "sun")
    return None


def attackers(lawn: Lawn, row: int) -> list[Plant]:
    return [p for p in lawn.plants if p.row == row and p.species.role == "attacker" and not p.asleep]


def undefended(lawn: Lawn) -> list[int]:
    """Rows with a zombie and no attacker between it and the house, the most pressing first."""
    nearest = {zombie.row: zombie for zombie in reversed(lawn.zombies)}
    pressing = sorted(nearest.values(), key=lambda zombie: zombie.x)
    return [z.row for z in pressing if not any(p.column <= z.column for p in attackers(lawn, z.row))]


def defences(lawn: Lawn, columns: Sequence[int]) -> Iterator[tuple[str, Cell]]:
    """For each undefended row, the cheapest attacker that would be awake, and a cell ahead of the zombie."""
    cards = [card for card in lawn.cards if card.species.role == "attacker"]
    if not lawn.is_dark:
        cards = [card for card in cards if not card.species.mushroom]
    cards.sort(key=lambda card: ("roof" in lawn.kind and not card.species.lobs, card.price or 0))
    for row in undefended(lawn):
        reach = lawn.zombies_in(row)[0].column
        for card, column in product(cards, columns):
            if column <= reach and can_stand(lawn, card, (row, column)):
                yield card.name, (row, column)
                break


def can_stand(lawn: Lawn, card: SeedCard, cell: Cell) -> bool:
    """Whether the plant can stand there now, or on a lily pad or pot from the bank."""
    refusal = cell_refusal(lawn, card.name, card.species, cell)
    return refusal is None or lawn.card(refusal.base) is not None
