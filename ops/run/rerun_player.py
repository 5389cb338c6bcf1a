"""The settings and the script of a run whose player is `rerun:RUN`."""

import logging
from typing import Any

from msgspec.structs import asdict, replace

from longplay.broker.blobs import name_of
from longplay.broker.log import Log
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.config.settings import Settings
from longplay.ops.run.sources import Sources
from longplay.ops.run.start import PreparedRun, prepare
from longplay.replay.rerun.findings import UncheckedError
from longplay.replay.rerun.lineage import parts_of
from longplay.replay.rerun.script import script_of
from longplay.schemas import rule_precedence
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameSpec
from longplay.schemas.rules import BudgetRules, MemoryRules, PaceRules, TurnRules
from longplay.schemas.script import Script

# The rules on which the outcome of a call depends. The others concern a model, or the user's own machine.
_OF_PLAY = (
    *(name for group in (BudgetRules, TurnRules, PaceRules, MemoryRules) for name in group.__struct_fields__),
    *("view", "reflexes", "plan_mode", "plan_patience_seconds", "picture_width", "preset"),
)


async def prepare_rerun(home: Home, log: Log, game: str, settings: Settings) -> PreparedRun:
    """Checks a run that makes another's calls. Its scenario, seed and rules are that run's, unless given."""
    if not settings.model.model:
        raise UsageError("The player rerun: needs a run. Write rerun:RUN, with a run's id or an export file.")
    async with Sources(home.url, home.folder) as known:
        source = await known.find(settings.model.model)
        try:
            parts = await parts_of(source, known.find_run)
        except UncheckedError as error:
            raise UsageError(f"The calls of {source.run} cannot be made again. {error}") from None
        turns = await script_of(parts)
    if turns.count(b"\n") < 2:
        raise UsageError(f"Run {source.run} has played no turn, so it has no calls to make again.")
    original = parts[-1].start
    by_model = original.script.by_model if original.script else original.model.is_model
    script = Script(name_of(turns), by_model, is_exact=False)
    named = replace(settings.model, name=f"rerun:{source.run}")  # A path is no part of the log.
    chosen = replace(settings, model=named, script=script)
    _require_game(source.run, original, game)
    prepared = await prepare(log, game, _with_defaults_of(original, chosen))
    start = prepared.start
    if start.game.name != original.game.name:
        raise _another_game(source.run, original, start.game.name)
    if other := _other_build(source.run, original.game, start.game):
        logging.getLogger("longplay").warning("%s", other)
    start = replace(start, script=replace(script, is_exact=_is_exact(start, original)))
    return PreparedRun(prepared.launch, start, [*prepared.blobs, turns])


def _require_game(run: str, original: RunStarted, game: str) -> None:
    """Refuses another game before its lack of the run's scenario is blamed."""
    here = LaunchConfig(game).find_if_here()
    if here and here.name != original.game.name:
        raise _another_game(run, original, here.name)


def _another_game(run: str, original: RunStarted, name: str) -> UsageError:
    return UsageError(f"Run {run} played {original.game.name}, and not {name}. Name that game, or its file.")


def _other_build(run: str, played: GameSpec, here: GameSpec) -> str | None:
    """Why the same calls may give another game here, if they may. A log never chooses the game's options."""
    if here.has_build_of(played):
        return played.changed_files(here)
    return (
        f"Run {run} played {played.build}, and this is {here.build}. "
        "For the same game, install that, and give the run's options with --game-option."
    )


def _with_defaults_of(original: RunStarted, settings: Settings) -> Settings:
    scenario = settings.scenario or original.scenario.name
    given = {name: value for name, value in settings.rules.items() if name != "view"}
    every = rule_precedence.for_a_fork(original, settings.model, given)
    rules: dict[str, Any] = {name: every[name] for name in _OF_PLAY}
    if scenario != original.scenario.name:
        rules = {name: value for name, value in rules.items() if name not in BudgetRules.__struct_fields__}
    seed = original.seed if settings.seed is None and original.game.seeded else settings.seed
    return replace(settings, scenario=scenario, seed=seed, rules=rules | settings.rules)


def _is_exact(start: RunStarted, original: RunStarted) -> bool:
    """Whether the same calls should give the same game."""

    def set_up(one: RunStarted) -> list[object]:
        rules = asdict(one.rules)
        return [one.scenario.name, one.seed, *(rules[name] for name in _OF_PLAY)]

    return start.game.repeats and not start.rules.pace.real_time and set_up(start) == set_up(original)
