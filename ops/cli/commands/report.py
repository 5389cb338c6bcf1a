"""Compare players: scores with intervals, wins, cost and speed."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from longplay.broker.system.disk import write_whole
from longplay.consumers.report import files, page, tables
from longplay.consumers.report.schema import Report
from longplay.consumers.report.selection import FILTERS, RunSelection
from longplay.ops.cli.options import Formula, Json, Nats, Patterns, RunsOrAll, WinRule
from longplay.ops.cli.output import NO_RUNS, print_json, print_table, say
from longplay.ops.run.report import make_report, scoring_from
from longplay.ops.run.sources import Sources
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_Output = Annotated[Path | None, Option(metavar="FILE", help="Write this file; - is standard output.")]
_STDOUT = Path("-")


async def report(
    runs: RunsOrAll = None,
    series: Annotated[str | None, Option(metavar="NAME", help="This series, and the runs named.")] = None,
    game: Patterns = None,
    scenario: Patterns = None,
    model: Patterns = None,
    prompt: Patterns = None,
    seed: Patterns = None,
    fingerprint: Patterns = None,
    across: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Compare runs whose prompt, tools, rules or wording differ."),
    ] = None,
    formula: Formula = None,
    win: WinRule = None,
    html: _Output = None,
    csv: _Output = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    _check_outputs([path for path in (html, csv) if path], as_json)
    patterns = zip(FILTERS, (game, scenario, model, prompt, seed, fingerprint), strict=True)
    filters: dict[str, Sequence[str]] = {name: given or () for name, given in patterns}
    selection = RunSelection(series, filters, across or (), scoring_from(formula, win))
    async with Sources(nats) as known:
        made = await make_report(known, runs or [], selection)
    if html:
        _save(html, page.render(made))
    if csv:
        _save(csv, files.as_csv(made))
    if as_json:
        print_json(made)
    elif not made.runs:
        say(NO_RUNS)
    elif _STDOUT not in (html, csv):
        _print_report(made)


def _check_outputs(paths: Sequence[Path], as_json: bool) -> None:
    targets = [*paths, _STDOUT] if as_json else paths
    if len(set(targets)) < len(targets):
        raise UsageError(
            "Two of --html, --csv and --json would go to the same place. Give each its own file."
        )
    for path in set(paths) - {_STDOUT}:
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
        if path.is_file() and not files.is_report(path):  # As after `--csv *.longplay`.
            raise UsageError(f"{path} is not a report, and would be overwritten. Name another file.")


def _save(path: Path, data: bytes) -> None:
    if path == _STDOUT:
        sys.stdout.buffer.write(data)
    elif path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_bytes(data)
    else:
        write_whole(path.resolve(), data)
        say(f"Wrote {path}.")


def _print_report(made: Report) -> None:
    series = f"Series {made.series}: " if made.series else ""
    _print_lines(series + tables.summary(made), *made.notes)
    for group in made.groups:
        _print_lines("", f"== Group {group.number}: {tables.heading(group)} ==", *tables.remarks(group))
        _print_tables(tables.of_group(group).values())
    _print_tables(tables.of_report(made))


def _print_tables(found: Iterable[tables.TextTable]) -> None:
    for table in found:
        _print_lines("", f"{table.title}:")
        print_table([column.upper() for column in table.columns], table.rows)


def _print_lines(*lines: str) -> None:
    for line in lines:
        print(one_line(line, 2000))
