"""Commands for the game's machine."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from longplay.ops.cli.options import (
    Display,
    GameName,
    GameOptions,
    Nats,
    Run,
    blocking,
    until_terminated,
)

app = Typer()


@app.command()
@blocking
async def host(
    game: GameName,
    name: Annotated[str | None, Option(help="What `run --host` calls it. Default: the game's name.")] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings: its [game] and display.")
    ] = None,
    game_option: GameOptions = None,
    display: Display = None,
    nats: Nats = None,
) -> None:
    """Offer a game from this machine, and host each run of it. Dials out, and listens on nothing."""
    import logging

    from longplay.ops.config import settings
    from longplay.ops.config.home import Home
    from longplay.ops.config.launch import LaunchConfig
    from longplay.ops.process import remote_host
    from longplay.producers.host.tool_runner import describe

    logging.getLogger("longplay").setLevel(logging.INFO)
    chosen = settings.load(
        config, {"model": "none", "display": display, "game": settings.parse_assignments(game_option or [])}
    )
    recipe = LaunchConfig(game, chosen.game, chosen.display)
    spec = describe(recipe.find())
    home = Home(nats)
    async with home.connect(math.inf) as log:
        await until_terminated(remote_host.serve(home, log, name or spec.name, recipe, spec))


@app.command()
@blocking
async def role(
    name: Annotated[Literal["agent", "host", "watchdog", "tables"], Argument(metavar="ROLE")],
    run: Run,
    nats: Nats = None,
) -> None:
    """Run one role of a started run alone. ROLE is agent, host, watchdog or tables."""

    from longplay.ops.config.home import Home
    from longplay.ops.process import roles
    from longplay.schemas.envelope import check_run_id
    from longplay.schemas.errors import LongplayError

    home = Home(nats)
    async with home.connect(math.inf) as log:
        if await until_terminated(roles.perform(name, home, log, check_run_id(run))):
            raise LongplayError("The game was lost. Start this role again to restore it.")


@app.command()
def block(
    release: Annotated[bool, Option("--release", help="Let input through again.")] = False,
    reason: Annotated[str, Option(help="Why, for the scorecard of each run that it holds up.")] = "",
) -> None:
    """Stop all input to games on this machine, at once. Needs no broker."""
    from longplay.ops.config.home import Home

    file = Home().stop_file
    if release:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file.write_text(reason, encoding="utf-8")
    print(
        "Input is let through." if release else "Input is blocked. Undo it with `longplay block --release`."
    )
