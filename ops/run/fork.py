"""Preparing a fork: a new run that goes on from a checkpoint of another."""

import logging
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longplay.broker.blobs import name_of
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, launch_of, started_here
from longplay.ops.outside.program import record
from longplay.ops.run import model_limits
from longplay.ops.run.start import PreparedRun, prepare
from longplay.projections.formatting import number
from longplay.replay import fork
from longplay.schemas import events, rule_precedence
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec

_ASSIST = "a fork of another run"
_NOT_FOR_AN_AGENT = {"playbook_chars": 0, "interview": False, "research": False}  # Each asks the player.


async def prepare_fork(
    home: Home,
    log: Log,
    run: str | Source,
    turn: int,
    flags: dict[str, Any] | None = None,
    series: events.Membership | None = None,
    playbook: str = "",
    game: str | None = None,
    from_save: bool = False,
) -> PreparedRun:
    """Checks a fork, for `start_run`. All that `flags` do not change is the parent's.

    A parent from elsewhere needs `game` and a model, since it would start a program, or send a key,
    as a stranger chose. With `from_save`, it starts at the last save, and makes none of the play again.
    """
    source = LoggedRun(log, run) if isinstance(run, str) else run
    parent, flags = await fork.parent_in(source), flags or {}
    parent.refuse_if_imported(source.run, "forked")
    folder = home.run_folder(source.run)
    if not (started_here(folder) or (game and flags.get("model"))):
        raise UsageError(
            f"Run {source.run} was not started from this home. "
            f"Add --model, and --game {parent.game.name} (or the game's file)."
        )
    origin = Path() if flags.get("model") else _origin_of_agent(home, source.run, parent)
    launch = LaunchConfig(game) if game else launch_of(folder, parent)
    chosen = settings_for(parent, launch, flags)
    own = await prepare(log, launch.game, chosen, series, playbook or parent.playbook, parent, launch.folder)
    if not own.start.game.has_build_of(parent.game):
        raise UsageError(
            f"Run {source.run} needs {parent.game.build}, not {own.start.game.build}. "
            "Install that, and give the run's options with --game and --game-option."
        )
    if changed := parent.game.changed_files(own.start.game):
        raise UsageError(f"Run {source.run} cannot be forked. {changed}")
    point = await fork.checkpoint_for(source, turn, own.start.game.repeats, from_save)
    branch = replace(point.as_parent(source.run), from_save=from_save)
    fork.require_budget(own.start.rules.budget, parent.rules.budget, branch)
    assists = tuple(dict.fromkeys((*own.start.assists, *parent.assists, _ASSIST)))
    played = replace(own.start.game, build=parent.game.build, revision=parent.game.revision)
    start = replace(own.start, game=played, parent=branch, assists=assists)
    inherited = await fork.inheritance(source, point, start)
    missing = fork.blobs_in(start, *inherited) - set(map(name_of, own.blobs))
    copies = [await source.blob(blob) for blob in missing]
    warning = "" if point.exact and point.turn == turn else _other_start(start.game, branch, point, turn)
    return PreparedRun(own.launch, start, [*own.blobs, *copies], inherited, origin, warning)


def warn_if_elsewhere(prepared: PreparedRun) -> None:
    """Says where a fork starts and why, unless that is the parent's game at the start of the asked turn."""
    if prepared.warning:
        logging.getLogger("longplay").warning("%s", prepared.warning)


def _other_start(game: GameSpec, branch: events.Parent, point: fork.Checkpoint, turn: int) -> str:
    """Where a fork of `turn` really starts, and why."""
    where = f"in {branch.place}" if branch.mid_turn else f"at {branch.place}"
    if not (game.seeded or point.save):
        where += ", in a new game"
    elif branch.clock is not None:
        where += f", after {number(branch.clock)} game seconds"
    cause = f"{'Play in real time' if game.repeats else game.title} does not repeat"
    if game.restores == "save":
        why = "the run has no nearer save. For more choice, lower `checkpoint_seconds` in new runs"
    else:
        why = "the game has no saves for a fork to start from"
    cause = "You asked for a save" if branch.from_save else cause
    return f"You asked for turn {turn}, and the fork starts {where}. {cause}, and {why}."


def _origin_of_agent(home: Home, run: str, parent: events.RunStarted) -> Path:
    """The folder that the paths in the parent's command count from, for a fork that keeps its player."""
    if parent.model.connects:
        raise UsageError(
            f"The agent of run {run} connected by itself. Add --model, "
            f"or let an agent connect: longplay mcp {parent.game.name} --agent NAME --fork {run} --turn N"
        )
    return Path(record.saved(home, run, parent).origin) if parent.model.is_agent else Path()


def settings_for(parent: events.RunStarted, launch: LaunchConfig, flags: dict[str, Any]) -> settings.Settings:
    """The parent's settings with `flags` on top. Another model takes no address or price of the parent's."""
    table: dict[str, Any] = {
        "scenario": parent.scenario.name,
        "seed": parent.seed,
        "game": launch.options,
        "display": launch.display,
        "host": None if parent.host else "local",
    }
    if not flags.get("model"):
        table |= {"model": parent.model, "fallback": parent.fallback}
    as_in_a_file = msgspec.json.decode(msgspec.json.encode(table))
    table = {key: value for key, value in as_in_a_file.items() if value is not None}
    chosen = model_limits.for_a_fork(settings.from_table(table, flags, "Settings", Path()), parent)
    given = _NOT_FOR_AN_AGENT | chosen.rules if chosen.model.is_agent else chosen.rules
    return replace(chosen, rules=rule_precedence.for_a_fork(parent, chosen.model, given))
