"""Finding the runs of a report, how they are to be scored, and where the report is written."""

import logging
from collections.abc import Sequence
from pathlib import Path

from longplay.broker.system.disk import write_whole
from longplay.consumers.report import files, scoring
from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import Report
from longplay.consumers.report.selection import RunSelection, from_home, series_names
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import UsageError, unknown

logger = logging.getLogger("longplay")


def scoring_from(
    formula: str | None, win: str | None, milestones: Sequence[str] = ()
) -> scoring.Scoring | None:
    """Another way to judge runs, if any is given. `formula` is a sum, or the name of a TOML file."""
    if formula is None and win is None and not milestones:
        return None
    if formula is None or not formula.lower().endswith(".toml"):
        return scoring.from_words(formula, win, milestones)
    try:
        given = scoring.from_toml(Path(formula).read_bytes(), formula)
    except OSError as error:
        raise UsageError(
            f"Cannot read {formula}: {error.strerror}. Name a TOML file, or write a sum."
        ) from None
    flags = scoring.from_words(None, win, milestones)
    both = {one.name: one for one in (*given.milestones, *flags.milestones)}
    return scoring.Scoring(given.score, flags.win or given.win, tuple(both.values()))


async def scorecard_of(known: Sources, reference: str, given: scoring.Scoring | None) -> Scorecard:
    """A run's scorecard, under its own scoring or the given one."""
    run = await known.result(await known.find(reference), given)
    if given:
        given.check(run.logged_stats)
    if given and given.changes_result and run.logged_stats:
        for stat in run.missing_stats:
            logger.warning("%s", unknown("stat", stat, run.logged_stats))
    return run.card


async def make_report(known: Sources, references: Sequence[str], selection: RunSelection) -> Report:
    """The report of the named runs and the selected series, or with neither, of every run.

    The broker is left alone if files hold all that is asked for.
    """
    named = await _named(known, references, selection)
    cards = [run.card for run in named.values()]
    all_files = all(Path(reference).is_file() for reference in references)
    files_hold_series = all_files and selection.series in series_names(cards)
    if named and (selection.series is None or files_hold_series):
        selection.check(cards)
        return selection.report(list(named.values()))
    home, wanted = known.home, selection.in_series(await known.scorecards())
    home.warn_of_damage()
    selection.check(cards + wanted)
    rest = [card for card in wanted if card.run not in named and selection.worth_reading(card)]
    if selection.scoring and selection.scoring.needs_past:
        for fork in (card for card in rest if card.parent):
            named[fork.run] = await known.result(await known.find_run(fork.run), selection.scoring)
        rest = [card for card in rest if not card.parent]
    found = await from_home(await known.log(), home.derived, home.archived(), rest, selection.scoring)
    return selection.report([*named.values(), *found])


async def _named(known: Sources, references: Sequence[str], selection: RunSelection) -> dict[str, RunSummary]:
    """The named runs by id. One that is named twice counts once."""
    runs: dict[str, RunSummary] = {}
    for reference in references:
        source = await known.find(reference)
        run = await known.result(source, selection.scoring)
        if runs.setdefault(source.run, run) != run:
            raise UsageError(f"Two different logs are of a run called {source.run}. Leave out {reference}.")
    return runs


def check_files(paths: Sequence[Path]) -> None:
    """Raises unless a report can be written to each path, with nothing else lost."""
    if len(set(paths)) < len(paths):
        raise UsageError("--html and --csv would go to the same place. Give each its own file.")
    for path in paths:
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
        if path.is_file() and not files.is_report(path):  # As after `--csv *.longplay`.
            raise UsageError(f"{path} is not a report, and would be overwritten. Name another file.")


def save_file(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_bytes(data)
    else:
        write_whole(path.resolve(), data)
