"""The game as the log and the model are shown it: stats, state and a compact text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from longplay.producers.game import Reading
from longplay.producers.games.pvz import rules
from longplay.producers.games.pvz.data import COLUMNS, PvzData
from longplay.producers.games.pvz.lawn import Lawn, Plant, SeedCard, Snapshot, Zombie
from longplay.producers.games.pvz.level_state import LevelState
from longplay.schemas.base import Stats

_NEAR = 2  # Columns.
_MOST_ZOMBIES_A_ROW = 8
ADVICE = {
    "intro": "The level has not begun. Somebody may be talking.",
    "choosing": "The game is waiting for you to choose cards.",
    "covered": "Something is in front of the level, such as the shop or a dialog.",
    "won": "You have won the level.",
    "lost": "You have lost the level.",
    "left": "The level was left, which counts as a loss.",
}


@dataclass(frozen=True)
class LawnReading(Reading):
    lawn: Lawn | None = field(default=None, compare=False, repr=False)


def reading(story: LevelState, data: PvzData) -> LawnReading:
    lawn, won = story.look.lawn, story.phase == "won"
    stats: Stats = {"won": int(won), "progress": round(100 * (won or story.furthest), 1)}
    warning = ADVICE[story.phase] if story.phase in ("choosing", "covered") else None
    if lawn:
        stats |= _stats(lawn) | {"plants_lost": story.plants_lost.total()}
        if near := sorted({zombie.row for zombie in lawn.zombies if zombie.position < _NEAR}):
            warning = warning or f"A zombie is near the house in row {', '.join(map(str, near))}."
    state = {"phase": story.phase} | (_state(lawn, data) if lawn else {})
    return LawnReading(stats, state, story.clock, story.paused, story.is_over, warning, story.phase, lawn)


def _stats(lawn: Lawn) -> Stats:
    awake = [plant.species.role for plant in lawn.plants if not plant.asleep]
    return {
        "sun": lawn.sun,
        "wave": lawn.wave,
        "waves": lawn.waves,
        "plants": len(lawn.plants),
        "attackers": awake.count("attacker"),
        "producers": awake.count("producer"),
        "mowers": len(lawn.mowers),
        "zombies": len(lawn.zombies),
        "zombie_health": sum(zombie.body + zombie.armour for zombie in lawn.zombies),
        "nearest": _nearest(lawn.zombies),
        "undefended_rows": len(rules.undefended(lawn)),
    }


def _nearest(zombies: tuple[Zombie, ...] | list[Zombie]) -> float:
    """With none in sight, the whole lawn is clear."""
    return round(min([COLUMNS + 1, *(zombie.position for zombie in zombies)]), 1)


def _state(lawn: Lawn, data: PvzData) -> dict[str, Any]:
    def row(number: int) -> dict[str, Any]:
        zombies = [zombie for zombie in lawn.zombies if zombie.row == number]
        return {
            "row": number,
            "ground": lawn.ground[number][0],
            "mower": number in lawn.mowers,
            "attackers": len(rules.attackers(lawn, number)),
            "zombies": len(zombies),
            "nearest": _nearest(zombies),
        }

    cards = sorted(lawn.cards, key=lambda card: card.usable)  # Of two alike, the usable one stays.
    return {
        "level": lawn.level,
        "lawn": lawn.kind,
        "suns": len(lawn.suns),
        "cards": {c.name: {"price": c.price, "ready": not rules.of_card(lawn, c)} for c in cards},
        "rows": [row(number) for number in range(len(lawn.ground))],
        "plants": [
            {"plant": p.name, "row": p.row, "column": p.column, "health": p.health} for p in lawn.plants
        ],
        "zombies": [
            {"zombie": z.name, "row": z.row, "column": z.column, "health": z.body + z.armour}
            for z in lawn.zombies
        ],
        "defences": [
            {"plant": name, "row": cell[0], "column": cell[1]}
            for name, cell in rules.defences(lawn, data.defence_columns)
        ],
    }


def owned(look: Snapshot, data: PvzData) -> list[str]:
    """The plants that the chooser offers."""
    level = look.lawn.number if look.lawn else 0
    choosable = {name: plant.from_level for name, plant in data.plants.items() if plant.from_level}
    return [name for name, first in choosable.items() if look.has_finished or first <= level]


def text(story: LevelState, data: PvzData) -> str:
    lawn, advice = story.look.lawn, ADVICE.get(story.phase)
    if lawn is None:
        return advice or ""
    lines = [f"Level {lawn.level}, {lawn.kind}. Wave {lawn.wave} of {lawn.waves}. Sun {lawn.sun}."]
    lines += [advice] if advice else []
    if story.phase == "choosing":
        offers = (f"{name} {data.plants[name].price}" for name in owned(story.look, data))
        lines.append(f"Choose {lawn.slots} of: {'; '.join(offers)}.")
    elif not story.is_over:
        lines.append(f"Cards: {'; '.join(_card(lawn, card) for card in lawn.cards) or 'none'}.")
    lines += [_row(lawn, row) for row in lawn.rows]
    if rows := rules.undefended(lawn):
        lines.append(f"Undefended rows: {', '.join(map(str, rows))}.")
    return "\n".join([*lines, *(_ending(story, lawn) if story.is_over else _notes(lawn))])


def _card(lawn: Lawn, card: SeedCard) -> str:
    refusal = rules.of_card(lawn, card)
    status = f"needs {refusal.lacks}" if refusal else "ready"
    if card.seconds_left:
        status = f"in {card.seconds_left:.1f} s"
    return f"{card.name} {'?' if card.price is None else card.price} {status}"


def _row(lawn: Lawn, row: int) -> str:
    cells = []
    for column in range(COLUMNS):
        plants = sorted(lawn.plants_at((row, column)), key=lambda plant: plant.species.layer != "base")
        if things := [*filter(None, [lawn.obstacles.get((row, column))]), *map(_plant, plants)]:
            cells.append(f"{column} {'+'.join(things)}")
    zombies = [zombie for zombie in lawn.zombies if zombie.row == row]
    shown = [f"{z.name} at {z.position:.1f} ({z.body + z.armour})" for z in zombies[:_MOST_ZOMBIES_A_ROW]]
    shown += [f"{len(zombies) - len(shown)} more"] * (len(zombies) > len(shown))
    head = f"Row {row} ({lawn.ground[row][0]}, {'mower' if row in lawn.mowers else 'no mower'})"
    return f"{head}: {', '.join(cells) or 'empty'}" + f" | {', '.join(shown)}" * bool(shown)


def _plant(plant: Plant) -> str:
    share = max(0, 100 * plant.health // (plant.species.health or 1))
    return plant.name + " (asleep)" * plant.asleep + f" ({share}%)" * (share < 100)


def _notes(lawn: Lawn) -> Iterator[str]:
    if lawn.suns:
        yield f"Suns to collect: {len(lawn.suns)}."
    if lawn.holding:
        yield f"The mouse holds a {lawn.holding}."


def _ending(story: LevelState, lawn: Lawn) -> Iterator[str]:
    """Facts alone. The cause is for the player to name."""
    if story.phase == "lost" and lawn.zombies:
        first = lawn.zombies[0]
        yield (
            f"A {first.name} zombie with {first.body + first.armour} health reached the house in row "
            f"{first.row} at {story.clock:.0f} s. "
            f"Attackers in that row: {len(rules.attackers(lawn, first.row))}."
        )
    mowers = (f"row {row} at {clock:.0f} s" for row, clock in story.mowers_used.items())
    yield f"Mowers used: {', '.join(mowers) or 'none'}."
    plants = (f"{count} {name}" for name, count in story.plants_lost.most_common())
    yield f"Plants lost: {', '.join(plants) or 'none'}."
