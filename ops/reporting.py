"""`longplay report`: finds the runs, and prints or saves what is made of them."""

import sys
from collections.abc import Sequence
from pathlib import Path

from longplay.broker.system.disk import write_whole
from longplay.consumers.catalog import scorecards
from longplay.consumers.report import files, selection, tables
from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import Report
from longplay.ops.cli import output
from longplay.ops.run.sources import Sources, sources
from longplay.replay.archive import archived
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

_STDOUT = Path("-")


async def make(url: str | None, references: Sequence[str], choice: selection.RunSelection) -> Report:
    """The broker is left alone if files hold all that is asked for."""
    async with sources(url) as known:
        named = await _named(known, references, choice)
        cards = [run.card for run in named.values()]
        if (
            named
            and choice.series in (None, *selection.series_names(cards))
            and _all_files(references, choice)
        ):
            choice.check(cards)
            return choice.report(list(named.values()))
        log, home = await known.log(), known.home
        wanted = choice.in_series(await scorecards(log, home.derived, archive := archived(home.archive)))
        home.warn_of_damage()
        choice.check(cards + wanted)
        rest = (card for card in wanted if card.run not in named and choice.worth_reading(card))
        found = await selection.from_home(log, home.derived, archive, rest, choice.scoring)
        return choice.report([*named.values(), *found])


def _all_files(references: Sequence[str], choice: selection.RunSelection) -> bool:
    return choice.series is None or all(Path(reference).is_file() for reference in references)


async def _named(
    known: Sources, references: Sequence[str], choice: selection.RunSelection
) -> dict[str, RunSummary]:
    """A run that is named twice counts once."""
    runs: dict[str, RunSummary] = {}
    for reference in references:
        source = await known.find(reference)
        run = await known.result(source, choice.scoring)
        if runs.setdefault(source.run, run) != run:
            raise UsageError(f"Two different logs are of a run called {source.run}. Leave out {reference}.")
    return runs


def check_outputs(paths: Sequence[Path], as_json: bool) -> bool:
    """Whether a file goes to standard output."""
    if len(set(targets := [*paths, *[_STDOUT] * as_json])) < len(targets):
        raise UsageError(
            "Two of --html, --csv and --json would go to the same place. Give each its own file."
        )
    for path in set(paths) - {_STDOUT}:
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
        if path.is_file() and not files.is_report(path):  # As after `--csv *.longplay`.
            raise UsageError(f"{path} is not a report, and would be overwritten. Name another file.")
    return _STDOUT in paths


def save(path: Path, data: bytes) -> None:
    if path == _STDOUT:
        sys.stdout.buffer.write(data)
    elif path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_bytes(data)
    else:
        write_whole(path.resolve(), data)
        print(f"Wrote {path}.", file=sys.stderr)


def print_report(report: Report) -> None:
    def say(*lines: str) -> None:
        print(*(one_line(line, 2000) for line in lines), sep="\n")

    def show(sheet: tables.TextTable) -> None:
        say("", f"{sheet.title}:")
        output.print_table([column.upper() for column in sheet.columns], sheet.rows)

    say(f"Series {report.series}: " * bool(report.series) + tables.summary(report), *report.notes)
    for group in report.groups:
        say("", f"== Group {group.number}: {tables.heading(group)} ==", *tables.remarks(group))
        for sheet in tables.of_group(group).values():
            show(sheet)
    for sheet in tables.of_report(report):
        show(sheet)
