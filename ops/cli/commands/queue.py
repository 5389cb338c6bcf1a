"""Submit, list and cancel runs that wait for a worker."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from typer import Argument, Context, Option, Typer

from longplay.ops.cli.options import Json, Nats, QueueFile, blocking
from longplay.ops.cli.output import local_time, print_json, print_result, print_table
from longplay.ops.config.home import Home
from longplay.ops.queue import config
from longplay.ops.queue.client import QueueClient
from longplay.projections.queue import NO_OFFER
from longplay.projections.queue_overview import EntryRow, PairRow, QueueOverview, WorkerRow
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Offer, Pair

queue = Typer()
rotation = Typer(help="The pairs that workers play while nothing is submitted.", no_args_is_help=True)
queue.add_typer(rotation, name="rotation")

_Game = Annotated[str, Argument(metavar="GAME", help="A game's name in the offer.")]
_Model = Annotated[str, Option("--model", "-m", metavar="NAME", help="A model's name in the offer.")]
_Prompt = Annotated[str, Option(metavar="NAME[@V]", help="From `longplay prompts`.")]


@queue.callback(invoke_without_command=True)
def _list_by_default(context: Context, nats: Nats = None, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_queue(nats, as_json)
    elif nats or as_json:
        raise UsageError(f"Put --nats and --json after `{context.invoked_subcommand}`.")


@queue.command("list")
@blocking
async def list_queue(nats: Nats = None, as_json: Json = False) -> None:
    """Show the entries, the rotation, the workers and the offer."""
    async with _client(nats) as client:
        overview = await client.overview()
    if as_json:
        print_json(overview)
    else:
        _print_overview(overview)


@queue.command()
@blocking
async def offer(file: QueueFile, nats: Nats = None, as_json: Json = False) -> None:
    """Publish the file's names and caps. They replace the last offer."""
    offered = config.load(file).offer
    async with _client(nats) as client:
        await client.offer(offered)
    print_result(offered, _offer_in_words(offered), as_json)


@queue.command()
@blocking
async def submit(
    game: _Game,
    model: _Model,
    prompt: _Prompt = "default",
    seed: Annotated[int | None, Option(metavar="N", help="Default: the game's.")] = None,
    max_turns: Annotated[int | None, Option(metavar="N", help="To shorten the run.")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="Default: the offer's cap.")] = None,
    by: Annotated[str, Option(metavar="NAME", help="Who asks, for the list.")] = "",
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Add a run. It goes ahead of the rotation."""
    asked = {"game": game, "model": model, "prompt": prompt, "seed": seed, "by": by}
    async with _client(nats) as client:
        row = await client.submit(asked | {"max_turns": max_turns, "max_cost": max_cost})
    print_result(row, f"Entry {row.entry} is {row.state}. {row.note}".strip(), as_json)


@queue.command()
@blocking
async def cancel(
    entry: Annotated[int, Argument(metavar="ENTRY", help="Its number.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Take an entry out, and stop its run."""
    async with _client(nats) as client:
        row = await client.cancel(entry)
    print_result(row, f"Entry {entry} is cancelled.", as_json)


@rotation.command()
@blocking
async def add(
    game: _Game, model: _Model, prompt: _Prompt = "default", nats: Nats = None, as_json: Json = False
) -> None:
    """Add a pair, or end its rest."""
    pair = Pair(game, model, prompt)
    async with _client(nats) as client:
        await client.add(pair)
    print_result(pair, f"The rotation plays {game} with {model} and the prompt {prompt}.", as_json)


@rotation.command()
@blocking
async def remove(
    game: _Game, model: _Model, prompt: _Prompt = "default", nats: Nats = None, as_json: Json = False
) -> None:
    """Remove a pair. A run of it that is under way plays on."""
    pair = Pair(game, model, prompt)
    async with _client(nats) as client:
        await client.remove(pair)
    print_result(pair, f"The rotation no longer plays {game} with {model} and the prompt {prompt}.", as_json)


@contextlib.asynccontextmanager
async def _client(nats: str | None) -> AsyncIterator[QueueClient]:
    home = Home(nats)
    async with home.connect() as log:
        yield QueueClient(log, home.derived)


def _offer_in_words(offered: Offer) -> str:
    turns = f" and {offered.caps.max_turns} turns" if offered.caps.max_turns else ""
    return (
        f"Games: {', '.join(offered.games)}. Models: {', '.join(offered.models)}. "
        f"Up to ${offered.caps.max_cost:g}{turns} a run."
    )


def _print_overview(overview: QueueOverview) -> None:
    print(_offer_in_words(overview.offer) if overview.offer else NO_OFFER)
    _print_any("entry state game model prompt by run worker note", list(map(_entry_cells, overview.entries)))
    _print_any("rotation model prompt runs note", list(map(_pair_cells, overview.rotation)))
    _print_any("worker entry games models", list(map(_worker_cells, overview.workers)))
    if overview.offer and overview.rotation:
        caps = overview.offer.caps
        print(
            f"\nThe rotation in the last 24 hours: {overview.rotation_runs} of {caps.rotation_daily_runs} "
            f"runs, ${overview.rotation_cost:.2f} of ${caps.rotation_daily_cost:g}."
        )


def _print_any(columns: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print()
        print_table(columns.split(), rows)


def _entry_cells(row: EntryRow) -> list[object]:
    by = "rotation" if row.rotation else row.by
    cells = (row.entry, row.state, row.order.game, row.order.model, row.order.prompt, by, row.run, row.worker)
    return [*(cell or "-" for cell in cells), row.note]


def _pair_cells(row: PairRow) -> list[object]:
    note = f"{row.note} Until {local_time(row.rests_until)}." if row.rests_until else row.note
    return [row.game, row.model, row.prompt, row.runs, note]


def _worker_cells(row: WorkerRow) -> list[object]:
    return [cell or "-" for cell in (row.name, row.entry, ", ".join(row.games), ", ".join(row.models))]
