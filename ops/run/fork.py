"""A new run that goes on from a checkpoint of another."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longplay.broker.blobs import name_of
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.run_location import locate
from longplay.ops.config import launch, settings
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run import model_limits
from longplay.ops.run import start as playing
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import fork
from longplay.replay.archive import archived
from longplay.schemas import envelope, events, rule_precedence
from longplay.schemas.base import Blob
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import Rules

_ASSIST = "a fork of another run"


async def prepare_fork(
    home: Home,
    log: Log,
    run: str | Source,
    turn: int,
    flags: dict[str, Any] | None = None,
    series: events.Membership | None = None,
    playbook: str = "",
    game: str | None = None,
) -> playing.Prepared:
    """All that `flags` do not change is the parent's. A parent from elsewhere needs `game` and a model."""
    source = LoggedRun(log, run) if isinstance(run, str) else run
    parent, flags = (await source.fold(Lifecycle())).run, flags or {}
    await _refuse_if_damaged(source)
    parent.refuse_if_imported(source.run, "forked")
    folder = home.run_folder(source.run)
    if not (launch.is_saved(folder) or (game and flags.get("model"))):
        # Its settings would run a program, or send a key to an address, that somebody else chose.
        raise UsageError(
            f"Run {source.run} was not started from this home. "
            f"Add --model, and --game {parent.game.name} (or the game's file)."
        )
    point = await fork.checkpoint_for(source, turn)
    recipe = LaunchConfig(game) if game else launch.recall(folder, parent)
    chosen = settings.from_table(_settings_of(parent, recipe, flags), flags, "Settings", Path())
    chosen = model_limits.for_a_fork(chosen, parent)
    chosen = replace(chosen, rules=rule_precedence.for_a_fork(parent, chosen.model, chosen.rules))
    prepared = await playing.prepare(log, recipe.game, chosen, series, playbook or parent.playbook, parent)
    if prepared.start.game.build != parent.game.build:
        raise UsageError(f"Run {source.run} needs {parent.game.build}, not {prepared.start.game.build}.")
    _require_budget(prepared.start.rules, parent.rules, point)
    assists = tuple(dict.fromkeys((*prepared.start.assists, *parent.assists, _ASSIST)))
    start = replace(prepared.start, parent=events.Parent(source.run, point.turn), assists=assists)
    inherited = await fork.inheritance(source, point, start)
    names = _blobs_in(start, *inherited)
    own = {blob.sha256 for blob in map(name_of, prepared.blobs)}
    copies = [await source.blob(blob) for blob in names if blob.sha256 not in own]
    return playing.Prepared(prepared.recipe, start, [*prepared.blobs, *copies], inherited)


async def rest_of_opening(home: Home, log: Log, run: str, start: events.RunStarted) -> list[events.Body]:
    """What a fork that was killed as it opened has yet to inherit. Its blobs are stored on the way."""
    if not start.parent or await fork.has_inherited(log, run):
        return []
    name, turn = start.parent.run, start.parent.turn
    cause = f"Run {run} was killed before it had taken over from {name}"
    if (source := await locate(log, archived(home.archive), name)) is None:
        raise UsageError(f"{cause}, which is not here. Import {name}, or fork it again.")
    await _refuse_if_damaged(source)
    parent, point = (await source.fold(Lifecycle())).run, await fork.checkpoint_for(source, turn)
    ours, theirs = ((one.game.build, one.scenario.name, one.seed) for one in (start, parent))
    if ours != theirs or point.turn != turn:
        raise UsageError(f"{cause}, and the run of that name here is another. Fork it again.")
    inherited = await fork.inheritance(source, point, start)
    for blob in _blobs_in(*inherited):
        await log.blobs.put(run, await source.blob(blob))
    return inherited


def _blobs_in(*bodies: events.Body) -> set[Blob]:
    return {blob for body in bodies for blob in envelope.blobs_in(msgspec.json.encode(body))}


async def _refuse_if_damaged(source: Source) -> None:
    if problem := (await source.fold(ScorecardFold())).integrity.problem:
        raise UsageError(f"Run {source.run} cannot be forked. {problem} Fork an export that is whole.")


def _require_budget(rules: Rules, parents: Rules, point: fork.Checkpoint) -> None:
    if rules.budget.max_turns and rules.budget.max_turns < point.turn:
        raise UsageError(
            f"The fork begins at turn {point.turn}, and its turns go on from its parent's. "
            f"Give --max-turns {point.turn} or more."
        )
    seconds = rules.budget.game_seconds
    if seconds and seconds != parents.budget.game_seconds and seconds <= (point.clock or 0):
        raise UsageError(
            f"The fork begins after {point.clock:,.1f} game seconds of its parent's. "
            "Give --game-seconds more than that."
        )


def _settings_of(parent: events.RunStarted, recipe: LaunchConfig, flags: dict[str, Any]) -> dict[str, Any]:
    """Another model starts from its own defaults, not from the parent's address and prices."""
    table: dict[str, Any] = {
        "scenario": parent.scenario.name,
        "seed": parent.seed,
        "game": recipe.options,
        "display": recipe.display,
        "host": None if parent.host else "local",
    }
    if not flags.get("model"):
        table |= {"model": parent.model, "fallback": parent.fallback}
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(table))
    return {key: value for key, value in plain.items() if value is not None}
