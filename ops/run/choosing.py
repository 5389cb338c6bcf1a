"""Choosing runs by id, export file, pattern, series and the filters of a report.

for chosen in await choose_runs(known, RunChoice(("night-*",), filters={"game": ("trek",)})):
    async with opened(known, chosen) as source:
        ...
"""

import contextlib
import glob
import re
import zipfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from longplay.broker.source import Source
from longplay.consumers.report.selection import RunSelection
from longplay.consumers.run_location import locate, why_absent
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.replay import comparison
from longplay.replay.export import Export
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError


class RunChoice(Struct, frozen=True, omit_defaults=True):
    """The `runs` and the runs of the `series`, or with neither, every run. The filters narrow them.

    Each of `runs` is an id, an export file, or a pattern of either. The filters are a report's `FILTERS`.
    """

    runs: tuple[str, ...] = ()
    series: str | None = None
    filters: dict[str, tuple[str, ...]] = {}

    @property
    def is_filtered(self) -> bool:
        return any(self.filters.values())

    @property
    def can_grow(self) -> bool:
        """Whether a run that it does not name may yet come to be among them."""
        return not self.runs or self.series is not None or any(map(is_id_pattern, self.runs))

    @property
    def label(self) -> str:
        """It in words."""
        runs = [*self.runs, *([] if self.series is None else [f"series {self.series}"])] or ["all runs"]
        filters = [f"{name} {' or '.join(given)}" for name, given in self.filters.items() if given]
        return " with ".join(filter(None, (", ".join(runs), " and ".join(filters))))

    def split(self) -> "tuple[RunChoice | None, RunChoice | None]":
        """Its part that names files, and its part for the home's runs. An empty part is None."""
        ids = tuple(run for run in self.runs if _names_home_runs(run))
        files = tuple(run for run in self.runs if run not in ids)
        of_home = (
            RunChoice(ids, self.series, self.filters) if ids or self.series is not None or not files else None
        )
        return RunChoice(files, None, self.filters) if files else None, of_home

    def takes(self, card: Scorecard) -> bool:
        """Whether a run of the home is among them."""
        is_named = any(fnmatchcase(card.run, reference) for reference in self.runs)
        is_in_series = card.series is not None and card.series.series == self.series
        takes_all = not self.runs and self.series is None
        return (is_named or is_in_series or takes_all) and self.passes(card)

    def passes(self, card: Scorecard) -> bool:
        """Whether a run passes the filters."""
        return RunSelection(None, dict(self.filters)).matches(card)


@dataclass(frozen=True)
class ChosenRun:
    """A run that is not yet open, since a thousand open exports would be too many."""

    run: str
    file: Path | None = None  # None for a run of the home, even an archived one.


def is_id_pattern(reference: str) -> bool:
    return bool(re.fullmatch(r"[\w*?\[\]!-]+", reference)) and is_pattern(reference)


def _names_home_runs(reference: str) -> bool:
    """Whether it is a run's id or a pattern of ids. An export hides a run of its name."""
    try:
        return is_id_pattern(reference) or not zipfile.is_zipfile(check_run_id(reference))
    except UsageError:
        return False


def is_pattern(reference: str) -> bool:
    return bool(re.search(r"[*?\[]", reference)) and not Path(reference).is_file()


async def choose_runs(known: Sources, choice: RunChoice) -> list[ChosenRun]:
    """The runs, each once: those that are named in that order, and then the others, oldest first.

    A name, pattern or filter that fits no run is refused. If only files are named, the broker is left alone.
    """
    references = [one for reference in choice.runs for one in _files_of(reference)]
    cards = await known.scorecards() if choice.can_grow else []
    known.home.warn_of_damage()
    chosen: dict[str, ChosenRun] = {}
    for reference in references:
        for one in await _named(known, reference, cards):
            await _add(known, chosen, one)
    if choice.series is not None or not choice.runs:
        for card in RunSelection(choice.series, {}).in_series(cards):
            chosen.setdefault(card.run, ChosenRun(card.run))
    runs = list(chosen.values())
    return await _filtered(known, runs, cards, choice) if choice.is_filtered else runs


@contextlib.asynccontextmanager
async def opened(known: Sources, chosen: ChosenRun) -> AsyncIterator[Source]:
    """The run's log, wherever it is now."""
    if chosen.file:
        source: Source | None = Export(chosen.file)
    else:
        source = await locate(await known.log(), known.home.archived(), chosen.run)
    if source is None:
        raise UsageError(await why_absent(await known.log(), chosen.run))
    try:
        yield source
    finally:
        if isinstance(source, Export):
            source.close()


def _files_of(reference: str) -> list[str]:
    """The files that a pattern of paths stands for. Any other reference stands for itself."""
    if is_id_pattern(reference) or not is_pattern(reference):
        return [reference]
    if not (files := sorted(glob.glob(reference))):  # noqa: PTH207 - The pattern may be absolute.
        raise UsageError(f"No file matches {reference!r}. Check the pattern.")
    return files


async def _named(known: Sources, reference: str, cards: Sequence[Scorecard]) -> list[ChosenRun]:
    if is_id_pattern(reference):
        if not (runs := [ChosenRun(card.run) for card in cards if fnmatchcase(card.run, reference)]):
            raise UsageError(f"No run's id matches {reference!r}. `longplay runs` lists the runs.")
        return runs
    source = await known.find(reference)
    if not isinstance(source, Export):
        return [ChosenRun(source.run)]
    source.close()
    return [ChosenRun(source.run, source.path if source.path == Path(reference) else None)]


async def _add(known: Sources, chosen: dict[str, ChosenRun], new: ChosenRun) -> None:
    """Adds a run. Of two copies of it, the longer counts."""
    if (old := chosen.setdefault(new.run, new)) == new:
        return
    async with opened(known, new) as ours, opened(known, old) as theirs:
        relation = await comparison.relation(ours, theirs)
    if relation == "different":
        raise UsageError(
            f"Two different logs are of a run called {new.run}. Leave out {new.file or old.file}."
        )
    if relation == "longer":
        chosen[new.run] = new


async def _filtered(
    known: Sources, runs: Sequence[ChosenRun], cards: Sequence[Scorecard], choice: RunChoice
) -> list[ChosenRun]:
    of_home = {ChosenRun(card.run): card for card in cards}
    found = {run: card for run in runs if (card := of_home.get(run) or await card_of(known, run))}
    RunSelection(None, dict(choice.filters)).check(list(found.values()))
    passing = [run for run, card in found.items() if choice.passes(card)]
    if found and not passing:
        raise UsageError("No run matches all of these filters. Leave one out.")
    return passing


async def card_of(known: Sources, chosen: ChosenRun) -> Scorecard | None:
    """The run's scorecard, read from its log. None if that has no start."""
    async with opened(known, chosen) as source:
        abandoned = await known.abandoned(source)
        return (await source.fold(ScorecardFold())).result(abandoned)
