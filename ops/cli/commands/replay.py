"""Print a projection's results, or keep them as a table."""

from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from longplay.consumers.report.selection import FILTERS
from longplay.consumers.tables.plain_values import LISTS, unwrapped
from longplay.ops.cli.options import Json, Nats, Patterns
from longplay.ops.cli.output import NO_RUNS, print_json, say
from longplay.ops.config import plugins, settings
from longplay.ops.run import projecting
from longplay.ops.run.choosing import RunChoice
from longplay.ops.run.replaying import Replay, choice_from
from longplay.ops.run.sources import Sources
from longplay.projections.formatting import counted
from longplay.schemas.errors import LongplayError


async def replay(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="Run ids, export files, or patterns with *.")
    ] = None,
    projection: Annotated[
        str | None,
        Option(
            "--projection",
            "-p",
            help="scorecard (the default), context, watchdogs, overlay, or FILE.py:CLASS.",
        ),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Keep the results as this SQL table, which stays up to date.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Every run.")] = False,
    series: Annotated[str | None, Option(metavar="NAME", help="This series, and the runs named.")] = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: Patterns = None,
    fingerprint: Patterns = None,
    rule: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For `watchdogs`: try another limit.")
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Wait for the runs, and print each new result until they end.")
    ] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    patterns = zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True)
    choice = choice_from(runs or (), every, series, {name: given or () for name, given in patterns})
    rules = settings.parse_assignments(rule or [])
    async with Sources(nats) as known:
        if table is None:
            await _print_results(known, projection or "scorecard", rules, choice, follow, as_json)
        else:
            await _keep(known, table, projection, rules, choice, follow, as_json)


async def _print_results(
    known: Sources,
    projection: str,
    rules: dict[str, Any],
    choice: RunChoice | None,
    follow: bool,
    as_json: bool,
) -> None:
    latest: dict[str, int] = {}  # A hash of each run's last line.

    def as_json_value(run: str, result: Any) -> Any:
        try:
            return msgspec.to_builtins(result, enc_hook=_encodable, str_keys=True)
        except Exception as error:  # noqa: BLE001 - A generator runs the user's own code.
            raise LongplayError(
                f"The result of {projection} on run {run} cannot be JSON: {plugins.blame(error)}. Correct it."
            ) from None

    def print_line(run: str, result: Any) -> None:
        result = as_json_value(run, result)
        before, latest[run] = latest.get(run), hash(repr(result))
        if latest[run] != before or not follow:
            print_json({"run": run, "result": result}, indent=0)

    def explain(run: str, error: Exception) -> Exception:
        if isinstance(error, LongplayError | BrokenPipeError):
            return error
        return LongplayError(f"{projection} failed on run {run}: {plugins.blame(error)}. Correct it.")

    work = Replay(known, projecting.maker(projection, rules), say, None if as_json else print_line, explain)
    with plugins.importing_beside(projection):
        await work.perform(choice, follow)
    if as_json:
        print_json({run: as_json_value(run, result) for run, result in work.results.items()})
    elif not latest and not follow:
        say(NO_RUNS)


def _encodable(value: object) -> object:
    """What stands for a value that msgspec does not know, such as a dataframe or a generator."""
    if (own := unwrapped(value)) is not value:
        return own
    return list(value) if isinstance(value, LISTS) else str(value)


async def _keep(
    known: Sources,
    name: str,
    projection: str | None,
    rules: dict[str, Any],
    choice: RunChoice | None,
    follow: bool,
    as_json: bool,
) -> None:
    from longplay.ops.tables.defining import keep_table  # DuckDB is slow to import.
    from longplay.ops.tables.kept import KeptTable

    latest: KeptTable | None = None

    def print_line(table: KeptTable) -> None:
        nonlocal latest
        before, latest = latest, table
        if table == before or as_json:
            return
        if table.rows is not None and table.runs is not None:
            size = f"{counted(table.rows, 'row')} from {counted(table.runs, 'run')}"
            print(f"The table {table.name} has {size}, and follows {table.selection}.", flush=True)
        elif follow:
            say(f"The table {table.name} cannot be read for now. {table.problem}")

    table = await keep_table(known, name, projection, rules, choice, follow, say, print_line)
    if as_json:
        print_json(table)
