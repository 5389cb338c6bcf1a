"""Which value each rule of a run takes. docs/reference/settings.md gives the order."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Preset, Rules, preset

Values = dict[str, Any]


def rules_for(spec: GameSpec, scenario: Scenario, model: ModelSettings, given: Values) -> Rules:
    """A run's rules. `given` holds those that the user set."""
    tomlfile.convert(spec.rules, Rules, f"The rules of {spec.title}")
    if model.provider == "person":
        given = _for_a_person(spec) | given
    if (spec.rules | given).get("game_seconds") and not spec.clock:
        raise UsageError(f"{spec.title} has no clock, so --game-seconds means nothing. Use --max-turns.")
    usually_real_time = _is_real_time(spec.rules, False)
    real_time = _is_real_time(given, usually_real_time)
    base = preset(_preset_name(spec, given, real_time))
    # A game's pace is meant for the way that it is usually played, so real time that the user chose wins.
    pace = preset("real_time") if real_time and not usually_real_time else {}
    budgets = {"game_seconds": scenario.game_seconds, "max_turns": scenario.max_turns}
    budgets = {name: value for name, value in budgets.items() if value is not None}
    mode = {"preset": base["preset"], "real_time": real_time}
    rules = msgspec.convert(base | spec.rules | pace | budgets | mode | given, Rules)
    for name, is_on in (("real_time", rules.pace.real_time), ("plan_mode", rules.assists.plan_mode)):
        if is_on and not spec.clock:
            raise UsageError(f"{spec.title} has no clock, so {name} means nothing. Remove it.")
    if rules.assists.plan_mode and rules.assists.view != "full":
        raise UsageError(
            f"Plans are a helper, which --view {rules.assists.view} leaves out. Remove one of the two."
        )
    if rules.pace.action_delay_seconds:
        _check_action_delay(spec, model, rules)
    if rules.assists.research and not (rules.assists.playbook_chars and scenario.win):
        raise UsageError(
            "Research follows a loss and feeds the playbook. "
            "Set playbook_chars and choose a scenario that can be won, or remove research."
        )
    return rules


def for_a_fork(parent: RunStarted, model: ModelSettings, given: Values) -> Values:
    """Every rule of a fork: the parent's, but for `given` and what follows from it or from the player.

    Real time, a preset and a person each bring several rules. Those that the parent's user set stay.
    """
    spec, scenario, played = parent.game, parent.scenario, asdict(parent.rules)
    if given.get("view", played["view"]) != played["view"]:
        raise UsageError(
            f"A fork remembers all that its parent saw, so it keeps the view `{played['view']}`. "
            "Remove the view, or start a new run."
        )
    mode: Values = {}
    for name in ("real_time", "preset"):
        if played[name] != getattr(rules_for(spec, scenario, parent.model, mode), name):
            mode[name] = played[name]
    before = asdict(rules_for(spec, scenario, parent.model, mode))
    mode |= {name: given[name] for name in ("real_time", "preset") if name in given}
    after = asdict(rules_for(spec, scenario, model, mode))
    return {name: after[name] if value == before[name] else value for name, value in played.items()} | given


def _check_action_delay(spec: GameSpec, model: ModelSettings, rules: Rules) -> None:
    """Raises where the delay could not be applied, or would leave no time for any action."""
    delay, budget = rules.pace.action_delay_seconds, rules.budget.game_seconds
    if not spec.clock:
        raise UsageError(f"{spec.title} has no clock, so action_delay_seconds means nothing. Remove it.")
    if model.provider == "person":
        raise UsageError("A person's input goes straight to the game. Remove action_delay_seconds.")
    if budget and delay >= budget:
        raise UsageError(
            f"With action_delay_seconds at {delay:g}, no action would take effect within {budget:g} game "
            "seconds. Lower it: it is in seconds, so 200 ms is 0.2."
        )


def _for_a_person(spec: GameSpec) -> Values:
    """The rules for a person, whom nothing hurries, helps or disturbs."""
    values: Values = {"request_timeout": 86_400, "stagnation_turns": 0}
    if spec.clock:
        values |= {"checkpoint_seconds": 0, "reflexes": False, "max_turns": None, "real_time": True}
    return values


def _is_real_time(values: Values, otherwise: bool) -> bool:
    """Whether some rules ask for real time, by its name or by its preset."""
    return bool(values.get("real_time", otherwise or values.get("preset") == "real_time"))


def _preset_name(spec: GameSpec, given: Values, real_time: bool) -> Preset:
    """The user's preset, or else the game's, or else the one that suits how the game is played."""
    own = spec.rules.get("preset")
    name: Preset | None = given.get("preset") or (own if own != "real_time" else None)
    if name:
        return name
    if real_time:
        return "real_time"
    return "clock" if spec.clock else "turns"
