"""The command that serves the dashboard."""

from typing import Annotated

from typer import Option, Typer

from longplay.ops.cli.options import Nats, blocking

app = Typer()


@app.command()
@blocking
async def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 4317,
    listen: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets in other machines that have the token.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="For spectators: no Stop or Submit.")] = False,
    nats: Nats = None,
) -> None:
    """Serve the dashboard, the overlay page and /metrics. Prints the link, with its token."""
    from longplay.ops import serving
    from longplay.ops.config.home import Home

    await serving.serve(Home(nats), listen, port, read_only)
