"""The command that shows the overlay as a window."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.options import Nats, blocking, until_terminated

app = Typer()


@app.command()
@blocking
async def overlay(
    run: Annotated[
        str | None, Argument(metavar="[RUN]", help="Default: the newest live run, or the next.")
    ] = None,
    display: Annotated[str | None, Option(help="An X display, such as :0. Default: the game's.")] = None,
    nats: Nats = None,
) -> None:
    """Show a run's panel and last click over the game. The model never sees them. It ends with the run."""
    from longplay.schemas.errors import UsageError

    if sys.platform not in ("linux", "win32"):
        raise UsageError("The overlay needs X or Windows. Use the page /overlay of `longplay serve`.")

    from longplay.ops import overlaying
    from longplay.ops.config.home import Home

    await until_terminated(overlaying.overlay(Home(nats), run, display))
