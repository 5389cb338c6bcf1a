"""Commands about this machine: its games, its health and its broker."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from longplay.ops.commands.common import GameName, Json, Nats, blocking, until_terminated

app = Typer()


@app.command()
def games(as_json: Json = False) -> None:
    """List the games, and whether each can be played here."""
    from longplay.ops import display, doctor

    found = doctor.games()
    if as_json:
        return display.print_json(found)
    return display.print_table(
        ("GAME", "TRIED AGAINST", "SCENARIOS", "HERE"),
        (
            (game.name, game.tried, ", ".join(game.scenarios) or "-", game.problem or f"ready: {game.build}")
            for game in found
        ),
    )


@app.command()
@blocking
async def doctor(nats: Nats = None, as_json: Json = False) -> None:
    """Say what is missing on this machine, and how to get it."""
    from longplay.ops import display, doctor
    from longplay.ops.home import Home

    checks = await doctor.examine(Home(nats))
    if as_json:
        display.print_json(checks)
    else:
        display.print_table((), ((check.state, check.name, check.detail) for check in checks), header=False)
    if any(check.state == "missing" for check in checks):
        raise Exit(1)


@app.command()
def try_profile(
    game: GameName,
    screen: Annotated[Path | None, Argument(help="A pasted screen. Default: standard input.")] = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Show what a terminal game's profile reads from a screen."""
    from longplay.ops import display, plugins
    from longplay.ops.settings import read_text
    from longplay.producers.backends.terminal.game import try_profile

    found = plugins.find_game(game)
    if screen is None and sys.stdin.isatty():
        print("Paste the screen, then press Ctrl-D.", file=sys.stderr)
    display.print_json(try_profile(found, read_text(screen)))


@app.command()
def schema() -> None:
    """Print the JSON Schema of the events."""
    from longplay.ops import display
    from longplay.schemas.envelope import json_schema

    display.print_json(json_schema())


@app.command()
@blocking
async def broker(
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Default: loopback, on the home's port.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="The server's certificate.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its key.")] = None,
    no_tls: Annotated[bool, Option("--no-tls", help="Go without TLS, on a network that you trust.")] = False,
    as_json: Json = False,
) -> None:
    """Run the home's server in the foreground. Writes a file with each user's URL."""
    from longplay.ops import brokering
    from longplay.ops.home import Home

    await until_terminated(
        brokering.serve(Home(), brokering.listen_at(listen, tls_cert, tls_key, no_tls), as_json)
    )
