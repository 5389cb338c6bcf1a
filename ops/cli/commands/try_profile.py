"""Show what a terminal game's profile reads from a screen."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import AlwaysJson, GameName
from longplay.ops.cli.output import print_json, say
from longplay.ops.config import plugins, settings
from longplay.producers.backends.terminal.game import try_profile as read_screen


def try_profile(
    game: GameName,
    screen: Annotated[Path | None, Argument(help="A pasted screen. Default: standard input.")] = None,
    as_json: AlwaysJson = True,
) -> None:
    found = plugins.find_game(game)
    if screen is None and sys.stdin.isatty():
        say("Paste the screen, then press Ctrl-D.")
    print_json(read_screen(found, settings.read_text(screen)))
