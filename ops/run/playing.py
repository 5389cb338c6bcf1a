"""`run`, `resume` and `fork` from start to end, as both the command line and the Python API give them."""

import asyncio
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longplay.broker.log import Log
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, saved_launch
from longplay.ops.config.settings import Settings
from longplay.ops.process.folder import in_folder
from longplay.ops.run.define import warn_of_no_cap
from longplay.ops.run.fork import prepare_fork, warn_if_elsewhere
from longplay.ops.run.resume import ResumeOverrides, resume_run
from longplay.ops.run.sources import Sources
from longplay.ops.run.start import PreparedRun, ShowProgress, prepare, start_run
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import UsageError

# Within its block, an interrupt sets the event, for an orderly end. Outside it, one cancels the task.
Interruptions = Callable[[], AbstractContextManager[asyncio.Event]]


@dataclass(frozen=True)
class Caller:
    """Whoever asks for a run: their home, how they interrupt it, and what shows them its progress."""

    home: Home
    interruptions: Interruptions
    show_progress: ShowProgress | None


async def run(caller: Caller, game: str, settings: Settings, run_id: str | None) -> Scorecard:
    async with caller.home.connect(math.inf) as log:
        if settings.model.provider == "rerun":
            from longplay.ops.run.rerun_player import prepare_rerun  # Few runs need it.

            return await _play(caller, log, await prepare_rerun(caller.home, log, game, settings), run_id)
        return await _play(caller, log, await prepare(log, game, settings), run_id)


async def resume(
    caller: Caller,
    run_id: str,
    *,
    max_cost: float | None,
    overrides: ResumeOverrides,
    host: str | None,
    game: str | None,
    game_options: dict[str, Any],
    display: str | None,
    reason: str,
) -> Scorecard:
    _require_game(game, game_options)
    async with caller.home.connect(math.inf) as log:
        with caller.interruptions() as interrupted:
            return await resume_run(
                caller.home,
                log,
                run_id,
                interrupted,
                caller.show_progress,
                max_cost=max_cost,
                overrides=overrides,
                host=host,
                launch=LaunchConfig(game, game_options) if game else None,
                display=display,
                reason=reason,
            )


async def fork(
    caller: Caller,
    parent: str,
    turn: int,
    flags: dict[str, Any],
    game: str | None,
    run_id: str | None,
    from_save: bool = False,
) -> Scorecard:
    """Plays a fork of `parent`, a run's id or an export. Relative paths mean what they meant to that run."""
    _require_game(game, flags.get("game"))
    home = caller.home
    async with home.connect(math.inf) as log:
        async with Sources(home.url, home.folder) as known:
            parent_id = (await known.find(parent)).run
        launch = None if game else saved_launch(home.run_folder(parent_id))
        parent = parent if parent == parent_id else str(Path(parent).absolute())
        folder = launch.folder if launch else "."
        prepared = await in_folder(folder, _prepare_fork, home, log, parent, turn, flags, game, from_save)
        warn_if_elsewhere(prepared)
        return await _play(caller, log, prepared, run_id)


async def _prepare_fork(
    home: Home, log: Log, parent: str, turn: int, flags: dict[str, Any], game: str | None, from_save: bool
) -> PreparedRun:
    async with Sources(home.url, home.folder) as known:
        source = await known.find(parent)
        return await prepare_fork(home, log, source, turn, flags, game=game, from_save=from_save)


async def _play(caller: Caller, log: Log, prepared: PreparedRun, run_id: str | None) -> Scorecard:
    if prepared.start.rules.run.max_cost is None:
        warn_of_no_cap("This run", [prepared.start])
    with caller.interruptions() as interrupted:
        return await start_run(caller.home, log, prepared, run_id, interrupted, caller.show_progress)


def _require_game(game: str | None, options: dict[str, Any] | None) -> None:
    if options and not game:
        raise UsageError(
            "--game-option replaces all the settings that the game was started with. Add --game."
        )
