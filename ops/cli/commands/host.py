"""Offer a game from this machine, and host each run of it. Dials out, and listens on nothing."""

import logging
import math
from pathlib import Path
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import DisplayName, GameName, GameOptions, Nats
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process import remote_host, signals
from longplay.ops.run.define import warn_of_cautions
from longplay.producers.host.tool_runner import describe


async def host(
    game: GameName,
    name: Annotated[str | None, Option(help="What `run --host` calls it. Default: the game's name.")] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings: its [game] and display.")
    ] = None,
    game_option: GameOptions = None,
    display: DisplayName = None,
    nats: Nats = None,
) -> None:
    chosen = settings.load(config, settings.flags_from(locals()) | {"model": "none"})
    logging.getLogger("longplay").setLevel(logging.INFO)
    launch = LaunchConfig(game, chosen.game, chosen.display)
    spec = describe(launch.find())
    warn_of_cautions(spec)
    home = Home(nats)
    async with home.connect(math.inf) as log:
        await signals.until_terminated(remote_host.serve(home, log, name or spec.name, launch, spec))
