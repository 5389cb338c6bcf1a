"""Commands that read the log."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from longplay.ops.cli.commands.report import Formula, WinRule, scoring_from
from longplay.ops.cli.options import Json, Nats, RunOrFile, blocking, until_terminated

if TYPE_CHECKING:
    from longplay.producers.game import Game

app = Typer()
Follow = Annotated[bool, Option("--follow", "-f", help="Go on until the run ends.")]


@app.command()
@blocking
async def runs(nats: Nats = None, as_json: Json = False) -> None:
    """List all runs, oldest first."""
    import time

    from longplay.consumers.catalog import scorecards
    from longplay.ops.cli import output
    from longplay.ops.config.home import Home
    from longplay.projections import formatting
    from longplay.replay.archive import archived

    home = Home(nats)
    async with home.connect() as log:
        cards = await scorecards(log, home.derived, archived(home.archive))
    home.warn_of_damage()
    if as_json:
        return output.print_json(cards)
    if not cards:
        return print("No runs yet. Try: longplay run trek --model baseline:script", file=sys.stderr)
    return output.print_table(
        ("RUN", "STARTED", "GAME", "MODEL", "STATE", "VALID", "TURNS", "SCORE", "COST"),
        (
            (
                card.run,
                time.strftime("%Y-%m-%d %H:%M", time.localtime(card.started_at / 1000)),
                card.game,
                card.model + " (not a model)" * (not card.is_model),
                card.ending if card.status == "finished" else card.status,
                "yes" if card.valid else "no",
                card.turns,
                formatting.number(card.score),
                formatting.money(card.cost_usd),
            )
            for card in cards
        ),
    )


@app.command()
@blocking
async def score(
    run: RunOrFile, formula: Formula = None, win: WinRule = None, nats: Nats = None, as_json: Json = False
) -> None:
    """Print a run's scorecard."""
    from longplay.ops.cli import output
    from longplay.ops.run.sources import sources

    scoring = scoring_from(formula, win)
    async with sources(nats) as known:
        source = await known.find(run)
        card = (await known.result(source, scoring)).card
    output.print_json(card) if as_json else output.print_scorecard(card)


@app.command()
@blocking
async def events(
    run: RunOrFile,
    kind: Annotated[
        list[str] | None, Option(help="Only this kind, or these: tool.called, 'model.*'.")
    ] = None,
    lane: Annotated[Literal["story", "feed"] | None, Option(help="`story` leaves the samples out.")] = None,
    follow: Follow = False,
    ignored: Annotated[
        bool, Option("--ignored", help="Also repeats, and what fenced-out processes wrote.")
    ] = False,
    nats: Nats = None,
    as_json: Annotated[bool, Option("--json", help="Print them as one list.")] = False,
) -> None:
    """Print a run's events, one JSON object a line."""
    from fnmatch import fnmatchcase

    from longplay.ops.run.sources import sources
    from longplay.replay.folding import live
    from longplay.schemas.envelope import Event
    from longplay.schemas.errors import unknown
    from longplay.schemas.events import KINDS

    out, printed = sys.stdout.buffer, False

    def write(event: Event) -> None:
        nonlocal printed
        if lane in (None, event.lane) and any(fnmatchcase(event.kind, pattern) for pattern in kind or ["*"]):
            out.write(b"," * (as_json and printed) + event.line())
            printed = True

    async with sources(nats) as known:
        source = await known.find(run)
        out.write(b"[" * as_json)
        if ignored:
            raw = live(source, None, lambda: known.abandoned(source)) if follow else source.raw_batches(lane)
            async for batch in raw:
                for event in batch:
                    write(event)
                out.flush()
        else:
            await known.read(source, lane, write, out.flush if follow else None)
    out.write(b"]\n" * as_json)
    for pattern in kind or ():
        if not printed and not any(fnmatchcase(name, pattern) for name in KINDS):
            print(f"longplay: {unknown('kind', pattern, KINDS)}", file=sys.stderr)


@app.command()
@blocking
async def context(
    run: RunOrFile,
    turn: Annotated[int, Option(metavar="N", help="From 1.")],
    nats: Nats = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Print the JSON body of a turn's request, as it was sent."""
    import json

    from longplay.ops.bodies import body_of
    from longplay.ops.run.sources import sources
    from longplay.replay.folding import request_of_turn

    async with sources(nats) as known:
        source = await known.find(run)
        request, model = await request_of_turn(source, turn)
        images = {picture.blob.sha256: await source.blob(picture.blob) for picture in request.pictures()}
    print(json.dumps(body_of(request, model, images), indent=2))


@app.command()
@blocking
async def sql(
    query: Annotated[
        str, Argument(help="DuckDB's SQL, over events, runs, turns, tool_calls, samples and more.")
    ],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Query all runs, also while they play."""
    import json

    from longplay.consumers.tables.tables import Tables
    from longplay.ops.cli import output
    from longplay.ops.config.home import Home
    from longplay.replay.archive import archived

    home = Home(nats)
    async with home.connect() as log:
        columns, rows = await Tables(log, home.derived, archived(home.archive)).query(query)
    if as_json:
        names = [
            f"{name}_{n}" if (n := columns[:at].count(name)) else name for at, name in enumerate(columns)
        ]
        return output.print_json([dict(zip(names, row, strict=True)) for row in rows])
    return output.print_table(
        columns,
        (
            [
                json.dumps(cell, default=str)
                if isinstance(cell, dict | list)
                else "NULL"
                if cell is None
                else cell
                for cell in row
            ]
            for row in rows
        ),
    )


@app.command()
@blocking
async def tables(
    follow: Annotated[bool, Option("--follow", "-f", help="Keep them up to date.")] = False, nats: Nats = None
) -> None:
    """Update the tables, for your own DuckDB. Prints the file that opens them."""
    import math

    from longplay.consumers.tables.tables import Tables
    from longplay.ops.config.home import Home
    from longplay.replay.archive import archived

    home = Home(nats)
    async with home.connect(math.inf if follow else 30) as log:
        made = Tables(log, home.derived, archived(home.archive))
        await made.catch_up()
        print(made.views, flush=True)
        if follow:
            await until_terminated(made.follow())


@app.command()
@blocking
async def replay(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run ids or export files.")],
    projection: Annotated[
        str, Option("--projection", "-p", help="scorecard, context, watchdogs, overlay, or FILE.py:CLASS.")
    ] = "scorecard",
    rule: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For `watchdogs`: try another limit.")
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Print each new result until the runs end.")
    ] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Fold runs through a projection, and print each one's result."""
    from longplay.ops import replaying
    from longplay.ops.run.sources import sources

    async with sources(nats) as known:
        await replaying.replay(known, runs, projection, rule or [], follow, as_json)


@app.command()
@blocking
async def verify(run: RunOrFile, nats: Nats = None, as_json: Json = False) -> None:
    """Prove that a log is whole. No event or blob is missing, each request rebuilds, no call started twice.

    An emulator's inputs are played again, and every logged frame and value is compared.
    """
    from longplay.ops.cli import output
    from longplay.ops.config import plugins
    from longplay.ops.run.sources import sources
    from longplay.replay.verify import verify
    from longplay.schemas.errors import UsageError

    def installed(name: str) -> "Game":
        """Never a file, which a log from somebody else could name."""
        if plugins.is_file(name) or name not in plugins.game_names():
            raise UsageError(f"No game named {name!r} is installed. Install its package.")
        return plugins.find_game(name)

    async with sources(nats) as known:
        try:
            proof = await verify(await known.find(run), installed)
        finally:
            known.home.warn_of_damage()
    if as_json:
        output.print_json(proof)
    else:
        for line in (proof.problems + proof.warnings)[:20]:
            print(line)
        print(
            f"Run {proof.run} {'verifies' if proof.ok else f'has {len(proof.problems)} problem(s)'}: "
            f"{proof.events} events, {proof.requests} requests, {proof.blobs} blobs."
            + f" {proof.frames} frames were compared in a fresh emulator." * bool(proof.frames)
            + f" {proof.ignored} repeated or fenced-out events were ignored." * bool(proof.ignored)
            + " It has not finished." * (not proof.finished)
        )
    if not proof.ok:
        raise Exit(1)
