"""Commands about this machine: its games, its health and its broker."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from longplay.ops.cli.commands.play import BaseUrl, ContextTokens, Effort, Price, Vision
from longplay.ops.cli.options import GameName, Json, Nats, blocking, until_terminated

app = Typer()


@app.command()
def games(as_json: Json = False) -> None:
    """List the games, and whether each can be played here."""
    from longplay.ops.cli import output
    from longplay.ops.doctor import machine

    found = machine.games()
    if as_json:
        return output.print_json(found)
    return output.print_table(
        ("GAME", "TRIED AGAINST", "SCENARIOS", "HERE"),
        (
            (game.name, game.tried, ", ".join(game.scenarios) or "-", game.problem or f"ready: {game.build}")
            for game in found
        ),
    )


@app.command()
@blocking
async def doctor(
    model: Annotated[
        str | None, Option("--model", "-m", help="Check this model instead, with two small requests.")
    ] = None,
    base_url: BaseUrl = None,
    price: Price = None,
    vision: Vision = None,
    reasoning_effort: Effort = None,
    temperature: Annotated[float | None, Option(help="Default: the provider's.")] = None,
    max_output_tokens: Annotated[int | None, Option(help="For one reply.")] = None,
    context_tokens: ContextTokens = None,
    request_timeout: Annotated[
        float | None, Option(metavar="S", help="For each request. Default: 120.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, for their models.")] = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Say what is missing on this machine, or for a model."""
    from longplay.ops.cli import output
    from longplay.ops.config import settings
    from longplay.ops.config.home import Home
    from longplay.ops.doctor import machine

    flags = {
        "model": model,
        "base_url": base_url,
        "price": price,
        "vision": vision,
        "reasoning_effort": reasoning_effort,
        "temperature": temperature,
        "max_output_tokens": max_output_tokens,
        "context_tokens": context_tokens,
        "request_timeout": request_timeout,
    }
    if config or any(value is not None for value in flags.values()):
        from longplay.ops.doctor import examining

        checks = await examining.examine(settings.load(config, flags))
    else:
        checks = await machine.examine(Home(nats))
    if as_json:
        output.print_json(checks)
    else:
        rows = ((check.state, check.name, check.detail) for check in checks)
        output.print_table((), rows, header=False, width=1000)  # A line's fix comes after a quoted error.
    if any(check.state == "missing" for check in checks):
        raise Exit(1)


@app.command()
def try_profile(
    game: GameName,
    screen: Annotated[Path | None, Argument(help="A pasted screen. Default: standard input.")] = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Show what a terminal game's profile reads from a screen."""
    from longplay.ops.cli import output
    from longplay.ops.config import plugins
    from longplay.ops.config.settings import read_text
    from longplay.producers.backends.terminal.game import try_profile

    found = plugins.find_game(game)
    if screen is None and sys.stdin.isatty():
        print("Paste the screen, then press Ctrl-D.", file=sys.stderr)
    output.print_json(try_profile(found, read_text(screen)))


@app.command()
def schema() -> None:
    """Print the JSON Schema of the events."""
    from longplay.ops.cli import output
    from longplay.schemas.envelope import json_schema

    output.print_json(json_schema())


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
    from longplay.ops.config.home import Home

    await until_terminated(
        brokering.serve(Home(), brokering.listen_at(listen, tls_cert, tls_key, no_tls), as_json)
    )
