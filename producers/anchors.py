"""The floors and references of scenarios: those that were measured for Longplay's games, and when one holds.

A shipped game keeps its own in `anchors.json` in its folder, which `python -m bench.anchors GAME` writes.
"""

import math
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longplay.producers.game import Game
from longplay.schemas import rule_precedence
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import Anchor, GameSpec, Scenario
from longplay.schemas.model import IDLE, ModelSettings
from longplay.schemas.rules import BudgetRules, Rules

MODEL_FACING = False


class Conditions(msgspec.Struct, frozen=True):
    """The budget and the score with which a scenario is played unless the user changes them."""

    budget: BudgetRules
    weights: dict[str, float]
    constant: float


class Measured(msgspec.Struct, frozen=True):
    """An entry of `anchors.json`."""

    conditions: Conditions
    floor: Anchor | None
    reference: Anchor | None
    build: str
    scores: dict[str, list[float]]  # Each baseline's, on the seeds from 1 on.


def conditions_of(spec: GameSpec, scenario: Scenario) -> Conditions:
    rules = rule_precedence.rules_for(spec, scenario, ModelSettings(IDLE), {})
    return Conditions(rules.budget, scenario.score.weights, scenario.score.constant)


def file_of(name: str) -> Path:
    return Path(__file__).with_name("games") / name.replace("-", "_") / "anchors.json"


def measured(name: str) -> dict[str, Measured]:
    """What was measured for a shipped game, by scenario."""
    path = file_of(name)
    return msgspec.json.decode(path.read_bytes(), type=dict[str, Measured]) if path.is_file() else {}


def scenarios_of(game: Game, spec: GameSpec) -> tuple[Scenario, ...]:
    """A game's scenarios, with the floors and references that hold. An option may make it another game."""
    for scenario in spec.scenarios:
        check(scenario.floor, scenario.reference, f"{spec.name}, scenario {scenario.name}")
    if game.has_options:
        return tuple(replace(scenario, floor=None, reference=None) for scenario in spec.scenarios)
    shipped = {} if game.origin else measured(spec.name)
    if game.builds_differ:
        shipped = {name: entry for name, entry in shipped.items() if entry.build == spec.build}
    return tuple(_with_measured(spec, scenario, shipped.get(scenario.name)) for scenario in spec.scenarios)


def _with_measured(spec: GameSpec, scenario: Scenario, entry: Measured | None) -> Scenario:
    if entry is None or entry.conditions != conditions_of(spec, scenario):
        return scenario
    return replace(
        scenario, floor=scenario.floor or entry.floor, reference=scenario.reference or entry.reference
    )


def for_run(spec: GameSpec, scenario: Scenario, rules: Rules, parent: RunStarted | None) -> Scenario:
    """The scenario as a run logs it: with a floor and a reference only if they hold for the run's budget."""
    if (
        parent
        and parent.rules.budget == rules.budget
        and parent.scenario.score.has_formula_of(scenario.score)
    ):
        return replace(scenario, floor=parent.scenario.floor, reference=parent.scenario.reference)
    if (scenario.floor or scenario.reference) and rules.budget != conditions_of(spec, scenario).budget:
        return replace(scenario, floor=None, reference=None)
    return scenario


def check(floor: Anchor | None, reference: Anchor | None, place: str) -> None:
    """Refuses a floor and a reference that somebody wrote, if no score can be placed between them."""
    for name, anchor in (("floor", floor), ("reference", reference)):
        if anchor is None:
            continue
        if not (isinstance(anchor, Anchor) and math.isfinite(anchor.value) and anchor.source.strip()):
            raise UsageError(
                f"{place}: The {name} needs a finite `value`, and a `source` that says what earns it. "
                "Correct it."
            )
    if floor and reference and reference.value <= floor.value:
        raise UsageError(
            f"{place}: The reference, {reference.value:g}, is not above the floor, {floor.value:g}. "
            "Correct one. A higher score is always the better."
        )
