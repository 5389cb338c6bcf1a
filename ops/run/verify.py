"""Verifying a run, as both the command line and the Python API do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longplay.broker.source import Source
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.config.launch import saved_launch
from longplay.ops.run.sources import Sources
from longplay.producers.game import Game
from longplay.replay.export import Export
from longplay.replay.frames import FindGame
from longplay.replay.verify import NOT_REPLAYED, NOT_STEPPED, Verification, verify
from longplay.schemas.errors import UsageError


async def verify_run(
    known: Sources, reference: str, game: str | None = None, options: Mapping[str, Any] | None = None
) -> Verification:
    """Checks the log of a run or an export. It plays an emulator or environment again, if that is here."""
    try:
        source = await known.find(reference)
        report = await verify(source, game_finder(known.home, source, game, options))
    finally:
        known.home.warn_of_damage()
    not_replayed = [one for one in report.warnings if one.startswith((NOT_REPLAYED, NOT_STEPPED))]
    if not_replayed and report.ok and (game or options):  # The user asked for just that check.
        raise UsageError(not_replayed[0])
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
