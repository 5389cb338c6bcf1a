"""The game as the log and the model are shown it: stats, state and a compact text."""

from collections.abc import Iterator, Sequence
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
    """A reading that keeps the lawn, for a plan's executor and the reflex."""

    lawn: Lawn | None = field(default=None, compare=False, repr=False)


def reading(level: LevelState, data: PvzData) -> LawnReading:
    lawn, won = level.look.lawn, level.phase == "won"
    stats: Stats = {"won": int(won), "progress": 100 if won else round(100 * level.furthest, 1)}
    state = {"phase": level.phase}
    warning = ADVICE[level.phase] if level.phase in ("choosing", "covered") else None
    if lawn:
        stats |= _lawn_stats(lawn) | {"plants_lost": level.plants_lost.total()}
        state |= _state(lawn, data)
        near = sorted({zombie.row for zombie in lawn.zombies if zombie.position < _NEAR})
        if near and not warning:
            warning = f"A zombie is near the house in row {', '.join(map(str, near))}."
    return LawnReading(stats, state, level.clock, level.paused, level.is_over, warning, level.phase, lawn)


def _lawn_stats(lawn: Lawn) -> Stats:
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
        "zombie_health": sum(zombie.health for zombie in lawn.zombies),
        "nearest": _nearest(lawn.zombies),
        "undefended_rows": len(rules.undefended(lawn)),
    }


def _nearest(zombies: Sequence[Zombie]) -> float:
    """The position of the nearest zombie. With none in sight, it lies beyond the lawn."""
    return round(min([COLUMNS + 1, *(zombie.position for zombie in zombies)]), 1)


def _state(lawn: Lawn, data: PvzData) -> dict[str, Any]:
    def row(number: int) -> dict[str, Any]:
        zombies = lawn.zombies_in(number)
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
        "cards": {c.name: {"price": c.price, "ready": not rules.card_refusal(lawn, c)} for c in cards},
        "rows": [row(number) for number in range(len(lawn.ground))],
        "plants": [
            {"plant": p.name, "row": p.row, "column": p.column, "health": p.health} for p in lawn.plants
        ],
        "zombies": [
            {"zombie": z.name, "row": z.row, "column": z.column, "health": z.health} for z in lawn.zombies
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


def text(level: LevelState, data: PvzData) -> str:
    """What the model is shown of the level."""
    lawn, advice = level.look.lawn, ADVICE.get(level.phase)
    if lawn is None:
        return advice or ""
    lines = [f"Level {lawn.level}, {lawn.kind}. Wave {lawn.wave} of {lawn.waves}. Sun {lawn.sun}."]
    if advice:
        lines.append(advice)
    if level.phase == "choosing":
        offers = (f"{name} {data.plants[name].price}" for name in owned(level.look, data))
        lines.append(f"Choose {lawn.slots} of: {'; '.join(offers)}.")
    elif not level.is_over:
        lines.append(f"Cards: {'; '.join(_card(lawn, card) for card in lawn.cards) or 'none'}.")
    lines += [_row(lawn, row) for row in lawn.rows]
    if rows := rules.undefended(lawn):
        lines.append(f"Undefended rows: {', '.join(map(str, rows))}.")
    lines += _ending(level, lawn) if level.is_over else _notes(lawn)
    return "\n".join(lines)


def _card(lawn: Lawn, card: SeedCard) -> str:
    refusal = rules.card_refusal(lawn, card)
    status = f"needs {refusal.lacks}" if refusal else "ready"
    if card.seconds_left:
        status = f"in {card.seconds_left:.1f} s"
    return f"{card.name} {'?' if card.price is None else card.price} {status}"


def _row(lawn: Lawn, row: int) -> str:
    cells = []
    for column in range(COLUMNS):
        plants = sorted(lawn.plants_at((row, column)), key=lambda plant: plant.species.layer != "base")
        things = [_plant(plant) for plant in plants]
        if obstacle := lawn.obstacles.get((row, column)):
            things.insert(0, obstacle)
        if things:
            cells.append(f"{column} {'+'.join(things)}")
    zombies = lawn.zombies_in(row)
    shown = [f"{z.name} at {z.position:.1f} ({z.health})" for z in zombies[:_MOST_ZOMBIES_A_ROW]]
    if len(zombies) > len(shown):
        shown.append(f"{len(zombies) - len(shown)} more")
    head = f"Row {row} ({lawn.ground[row][0]}, {'mower' if row in lawn.mowers else 'no mower'})"
    line = f"{head}: {', '.join(cells) or 'empty'}"
    return line + f" | {', '.join(shown)}" if shown else line


def _plant(plant: Plant) -> str:
    share = max(0, 100 * plant.health // (plant.species.health or 1))
    text = plant.name + " (asleep)" if plant.asleep else plant.name
    return text + f" ({share}%)" if share < 100 else text


def _notes(lawn: Lawn) -> Iterator[str]:
    if lawn.suns:
        yield f"Suns to collect: {len(lawn.suns)}."
    if lawn.holding:
        yield f"The mouse holds a {lawn.holding}."


def _ending(level: LevelState, lawn: Lawn) -> Iterator[str]:
    """The facts of how the level ended. The cause is for the player to name."""
    if level.phase == "lost" and lawn.zombies:
        first = lawn.zombies[0]
        yield (
            f"A {first.name} zombie with {first.health} health reached the house in row "
            f"{first.row} at {level.clock:.0f} s. "
            f"Attackers in that row: {len(rules.attackers(lawn, first.row))}."
        )
    mowers = (f"row {row} at {clock:.0f} s" for row, clock in level.mowers_used.items())
    yield f"Mowers used: {', '.join(mowers) or 'none'}."
    plants = (f"{count} {name}" for name, count in level.plants_lost.most_common())
    yield f"Plants lost: {', '.join(plants) or 'none'}."
