"""Commands for the queue and its workers."""

import contextlib
import math
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from longplay.ops.cli.options import Json, Nats, blocking

if TYPE_CHECKING:
    from longplay.ops.queue.client import QueueClient

app = Typer()
queue = Typer(help="Submit, list and cancel runs that wait for a worker.")
rotation = Typer(help="The pairs that workers play while nothing is submitted.", no_args_is_help=True)
app.add_typer(queue, name="queue")
queue.add_typer(rotation, name="rotation")

File = Annotated[Path, Argument(metavar="FILE.toml", help="The queue's file: models, games and caps.")]
Game = Annotated[str, Argument(metavar="GAME", help="A game's name in the offer.")]
Model = Annotated[str, Option("--model", "-m", metavar="NAME", help="A model's name in the offer.")]
Prompt = Annotated[str, Option(metavar="NAME[@V]", help="From `longplay prompts`.")]


@contextlib.asynccontextmanager
async def _desk(nats: str | None) -> AsyncIterator["QueueClient"]:
    from longplay.ops.config.home import Home
    from longplay.ops.queue.client import QueueClient

    home = Home(nats)
    async with home.connect() as log:
        yield QueueClient(log, home.derived)


def _say(value: object, text: str, as_json: bool) -> None:
    from longplay.ops.cli import output

    output.print_json(value) if as_json else print(text.strip())


@queue.callback(invoke_without_command=True)
def _list_by_default(context: Context, nats: Nats = None, as_json: Json = False) -> None:
    from longplay.schemas.errors import UsageError

    if context.invoked_subcommand is None:
        list_queue(nats, as_json)
    elif nats or as_json:
        raise UsageError(f"Put --nats and --json after `{context.invoked_subcommand}`.")


@queue.command("list")
@blocking
async def list_queue(nats: Nats = None, as_json: Json = False) -> None:
    """Show the entries, the rotation, the workers and the offer."""
    from longplay.ops.cli import output
    from longplay.ops.queue.overview import print_overview

    async with _desk(nats) as desk:
        seen = await desk.overview()
    output.print_json(seen) if as_json else print_overview(seen)


@queue.command()
@blocking
async def offer(file: File, nats: Nats = None, as_json: Json = False) -> None:
    """Publish the file's names and caps. They replace the last offer."""
    from longplay.ops.queue import config
    from longplay.ops.queue.overview import offer_in_words

    offered = config.load(file).offer
    async with _desk(nats) as desk:
        await desk.offer(offered)
    _say(offered, offer_in_words(offered), as_json)


@queue.command()
@blocking
async def submit(
    game: Game,
    model: Model,
    prompt: Prompt = "default",
    seed: Annotated[int | None, Option(metavar="N", help="Default: the game's.")] = None,
    max_turns: Annotated[int | None, Option(metavar="N", help="To shorten the run.")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="Default: the offer's cap.")] = None,
    by: Annotated[str, Option(metavar="NAME", help="Who asks, for the list.")] = "",
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Add a run. It goes ahead of the rotation."""
    asked = {"game": game, "model": model, "prompt": prompt, "seed": seed, "by": by}
    async with _desk(nats) as desk:
        row = await desk.submit(asked | {"max_turns": max_turns, "max_cost": max_cost})
    _say(row, f"Entry {row.entry} is {row.state}. {row.note}", as_json)


@queue.command()
@blocking
async def cancel(
    entry: Annotated[int, Argument(metavar="ENTRY", help="Its number.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Take an entry out, and stop its run."""
    async with _desk(nats) as desk:
        row = await desk.cancel(entry)
    _say(row, f"Entry {entry} is cancelled.", as_json)


@rotation.command()
@blocking
async def add(
    game: Game, model: Model, prompt: Prompt = "default", nats: Nats = None, as_json: Json = False
) -> None:
    """Add a pair, or end its rest."""
    from longplay.schemas.events import Pair

    async with _desk(nats) as desk:
        await desk.add(pair := Pair(game, model, prompt))
    _say(pair, f"The rotation plays {game} with {model} and the prompt {prompt}.", as_json)


@rotation.command()
@blocking
async def remove(
    game: Game, model: Model, prompt: Prompt = "default", nats: Nats = None, as_json: Json = False
) -> None:
    """Remove a pair. A run of it that is under way plays on."""
    from longplay.schemas.events import Pair

    async with _desk(nats) as desk:
        await desk.remove(pair := Pair(game, model, prompt))
    _say(pair, f"The rotation no longer plays {game} with {model} and the prompt {prompt}.", as_json)


@app.command()
@blocking
async def worker(
    file: File,
    name: Annotated[str | None, Option(help="For the list. Default: this machine's name.")] = None,
    patience: Annotated[
        float, Option(metavar="S", help="How long another worker may be silent before it loses its run.")
    ] = 30,
    until_idle: Annotated[bool, Option("--until-idle", help="Exit when there is nothing to play.")] = False,
    nats: Nats = None,
) -> None:
    """Play the queue's runs on this machine, one at a time. Ctrl-C or SIGTERM hands the run back."""
    import logging
    import socket

    from longplay.ops.config.home import Home
    from longplay.ops.queue import config
    from longplay.ops.queue.worker import Worker
    from longplay.ops.run import start
    from longplay.schemas.errors import UsageError
    from longplay.schemas.text import one_line

    if not 1 <= patience < math.inf:
        raise UsageError("--patience must be 1 second or more.")
    logging.getLogger("longplay").setLevel(logging.INFO)
    home, own = Home(nats), config.load(file)
    async with home.connect(math.inf) as log:
        with start.interruptions() as closing:
            called = one_line(name or socket.gethostname())[:64]
            await Worker(home, log, own, called, patience).work(closing, until_idle)
