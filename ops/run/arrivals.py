"""Watching for the chosen runs of a home to begin, and for all of them to end."""

from collections.abc import Callable

from longplay.consumers.catalog import Catalog, running
from longplay.consumers.run_location import locate
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.ops.run.choosing import ChosenRun, RunChoice, card_of, is_id_pattern
from longplay.ops.run.sources import Sources
from longplay.ops.series.series_log import SeriesLog


class Arrivals:
    """The runs of a choice that names no file, as they come. It says once what it waits for."""

    def __init__(self, known: Sources, choice: RunChoice, say: Callable[[str], None]) -> None:
        self._known, self._choice, self._say = known, choice, say
        self._awaited = [run for run in dict.fromkeys(choice.runs) if not is_id_pattern(run)]
        self._catalog: Catalog | None = None
        self._has_said = False
        self.runs: list[str] = []  # Those that have begun.

    async def have_ended(self) -> bool:
        """Looks for new `runs`, and returns whether they have all ended, with none still to come.

        One is to come if it is named, if its series is being played, or if no run has matched yet.
        """
        log, series = await self._known.log(), self._choice.series
        goes_on = series is not None and await SeriesLog(log, series).is_owned()
        await self._find_named()
        unfinished = await self._find_others() if self._choice.can_grow else self.runs
        is_waiting = bool(self._awaited) or (self._choice.can_grow and not self.runs)
        if is_waiting and not self._has_said:
            self._has_said = True
            what = f"run {', '.join(self._awaited)}" if self._awaited else f"a run ({self._choice.label})"
            self._say(f"Waiting for {what} to begin. Ctrl-C stops.")
        return not (is_waiting or goes_on or await running(log, unfinished))

    async def _find_named(self) -> None:
        known, choice = self._known, self._choice
        for run in list(self._awaited):
            if await locate(await known.log(), known.home.archived(), run):
                self._awaited.remove(run)
                card = await card_of(known, ChosenRun(run)) if choice.is_filtered else None
                if run not in self.runs and (card is None or choice.passes(card)):
                    self.runs.append(run)

    async def _find_others(self) -> list[str]:
        """Returns those of all the runs that are running."""
        home, log = self._known.home, await self._known.log()
        self._catalog = self._catalog or Catalog(log, home.derived, home.archived(), SkippedRuns("the list"))
        cards = list(filter(self._choice.takes, await self._catalog.scorecards()))
        self.runs = list(dict.fromkeys([*self.runs, *(card.run for card in cards)]))
        return [card.run for card in cards if card.status == "running"]
