"""Holding a run's definition against the game that is installed here, before its calls are made again."""

import msgspec
from msgspec.structs import asdict, replace

from longplay.ops.run import views
from longplay.producers import anchors
from longplay.producers.host.tool_runner import describe
from longplay.replay.frames import FindGame
from longplay.replay.rerun.findings import MismatchError, UncheckedError
from longplay.replay.rerun.proof import Installed
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.rules import BudgetRules

# What a log says of these decides how it is judged and restored.
_FACTS = ("clock", "seeded", "restores", "frame_rate", "stepped", "needs_last_score")


def installed_for(start: RunStarted, find_game: FindGame) -> Installed:
    """The run's game. Raises UncheckedError if it cannot be played again here, or else MismatchError."""
    game = find_game(start.game.name)
    here = describe(game)
    _require_the_same_game(start, here)
    for name in _FACTS:
        _require(f"the game's `{name}`", getattr(start.game, name), getattr(here, name))
    scenario = _scenario(start, here)
    try:
        if start.seed is not None:
            game.check_seed(start.seed)
        offered = views.as_played(here, start.rules.assists)
    except UsageError as error:
        raise MismatchError(f"no run begins so: {str(error).rstrip('.')}") from None
    _check_help(start, here, offered)
    warnings = _other_budgets(start, anchors.conditions_of(here, scenario).budget)
    claims = _other_claims(start.scenario, anchors.for_run(here, scenario, start.rules, None))
    return Installed(game, offered, scenario, warnings, claims)


def _require_the_same_game(start: RunStarted, here: GameSpec) -> None:
    played = start.game
    if here.name != played.name:
        raise UncheckedError(f"The run played {played.name}, and not {here.name}.")
    if not here.repeats:
        raise UncheckedError(f"{here.title} does not give the same game from the same seed and calls.")
    if start.rules.pace.real_time and not here.is_emulated:
        raise UncheckedError("It was played in real time, and only an emulator logs the frame of each input.")
    if not here.has_build_of(played) or played.revision > here.revision:
        raise UncheckedError(
            f"This machine has {here.build}, and the run used {played.build}. "
            "Install that, and give the run's options with --game-option."
        )
    if changed := played.changed_files(here):
        raise UncheckedError(changed)
    if differing := sorted(set(here.assists) ^ set(played.assists)):
        raise UncheckedError(
            f"The game here and the run differ in their assists: {'; '.join(differing)}. "
            "Give the run's options with --game-option."
        )


def _scenario(start: RunStarted, here: GameSpec) -> Scenario:
    """The installed scenario, which must be scored as the log says."""
    logged = start.scenario
    scenario = next((one for one in here.scenarios if one.name == logged.name), None)
    if scenario is None:
        raise UncheckedError(f"{here.title} has no scenario {logged.name!r} here.")
    _require("the score", *(replace(one.score, description="") for one in (logged, scenario)))
    _require("the win", logged.win, scenario.win)
    if start.seed is None:
        _require("the scenario's seed", logged.seed, scenario.seed)
    return scenario


def _check_help(start: RunStarted, here: GameSpec, offered: GameSpec) -> None:
    """Raises if the player had a tool that its view lacks, or help that the scorecard does not state."""
    rules, names = start.rules.assists, {tool.name for tool in offered.tools}
    if others := [tool.name for tool in start.game.tools if tool.name not in names]:
        raise MismatchError(f"the view {rules.view} and the run's rules offer no tool {others[0]!r}")
    given = {"plan mode": rules.plan_mode} | {f"the reflex {one}": rules.reflexes for one in offered.reflexes}
    if not (start.model.provider == "person" and here.clock):
        given |= dict.fromkeys(views.assists_in(here, rules.view), True)
    if unstated := [words for words, is_on in given.items() if is_on and words not in start.assists]:
        raise MismatchError(f"the run had an assist that it does not state: {unstated[0]}")


def _other_budgets(start: RunStarted, usual: BudgetRules) -> list[str]:
    """What a reader of the score must know, since a run that ends at another time earns another score."""
    own = asdict(start.rules.budget)
    return [
        f"Its budget is not the scenario's: {name} is {_figure(own[name])}, not {_figure(value)}."
        for name, value in asdict(usual).items()
        if own[name] != value
    ]


def _other_claims(logged: Scenario, here: Scenario) -> list[str]:
    """The milestones, floor and reference that are not the installed ones. An upgrade may cause that."""
    claims = [
        f"its milestone {one.name!r} ({one.when}) is not the installed scenario's"
        for one in logged.milestones
        if one not in here.milestones
    ]
    for name, *pair in zip(("floor", "reference"), logged.anchors, here.anchors, strict=True):
        then, now = (anchor.value if anchor else None for anchor in pair)
        if then not in (None, now):
            claims.append(
                f"its {name} is {_figure(then)}, and the installed one for its budget is {_figure(now)}"
            )
    return claims


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.12g}"


def _require(what: str, logged: object, here: object) -> None:
    if logged != here:
        then, now = (msgspec.json.encode(one).decode() for one in (logged, here))
        raise MismatchError(
            f"{what} is {now} in the installed game, and was logged as {then}", what, then, now
        )
