"""Verifying a run, as both the command line and the Python API do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longplay.broker.source import Source
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.config.launch import saved_launch
from longplay.ops.display.console import progress_bar
from longplay.ops.run.sources import Sources
from longplay.producers.game import Game
from longplay.replay.export import Export
from longplay.replay.frames import FindGame
from longplay.replay.rerun.findings import Rerun
from longplay.replay.verify import NOT_REPLAYED, NOT_STEPPED, Verification, verify
from longplay.schemas.errors import UsageError


async def verify_run(
    known: Sources,
    reference: str,
    game: str | None = None,
    options: Mapping[str, Any] | None = None,
    rerun: bool = False,
    quiet: bool = False,
) -> Verification:
    """Checks the log of a run or an export. It plays an emulator or environment again, if that is here.

    With `rerun`, it makes the calls of any game that repeats again, in place of that.
    """
    try:
        source = await known.find(reference)
        find_game = game_finder(known.home, source, game, options)
        if rerun:
            return await _verify_by_rerun(known, source, find_game, quiet)
        report = await verify(source, find_game)
    finally:
        known.home.warn_of_damage()
    not_replayed = [one for one in report.warnings if one.startswith((NOT_REPLAYED, NOT_STEPPED))]
    if not_replayed and report.ok and (game or options):  # The user asked for just that check.
        raise UsageError(not_replayed[0])
    return report


async def _verify_by_rerun(known: Sources, source: Source, find_game: FindGame, quiet: bool) -> Verification:
    from longplay.ops.run.installed import installed_for  # Only a rerun needs the host and the referee.
    from longplay.replay.rerun.proof import rerun

    report = await verify(source)
    if report.missing:
        found = Rerun(reason="Events are missing from its log.")
    else:
        with progress_bar(f"Playing {source.run} again", quiet) as show:
            found = await rerun(source, lambda start: installed_for(start, find_game), known.find_run, show)
    if found.outcome == "differs":
        report.problems.insert(0, found.reason)
    report.warnings += found.warnings
    report.rerun, report.ok = found, report.ok and found.outcome == "same"
    return report


def game_finder(
    home: Home, source: Source, game: str | None = None, options: Mapping[str, Any] | None = None
) -> FindGame:
    """How to find the game in which a run is played again.

    It is the one that the user names, or else the one with which this home started the run, or else the
    installed one of its name. A log never chooses a file.
    """
    is_of_home = not isinstance(source, Export) or source.path.parent == home.archive
    run_folder = home.run_folder(source.run) if is_of_home else None
    return lambda name: _find_game(name, run_folder, game, options or {})


def _find_game(name: str, run_folder: Path | None, given: str | None, options: Mapping[str, Any]) -> Game:
    if given:
        return plugins.configured_game(given, options)
    if run_folder and (launch := saved_launch(run_folder)):
        return launch.find(options)
    if plugins.is_environment(name) and not plugins.is_installed(name):
        raise UsageError(f"The game {name!r} would import a module. If you trust that, give it with --game.")
    if not plugins.is_installed(name):
        raise UsageError(f"No game named {name!r} is installed. Give its file or its ROM with --game.")
    return plugins.configured_game(name, options)
