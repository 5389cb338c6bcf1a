"""Folding many runs through a projection, one after another or, to follow live ones, side by side."""

import asyncio
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longplay.ops.display.console import progress_bar
from longplay.ops.run import projecting
from longplay.ops.run.arrivals import Arrivals
from longplay.ops.run.choosing import ChosenRun, RunChoice, choose_runs, opened
from longplay.ops.run.sources import Sources
from longplay.projections.fold import Projection
from longplay.schemas.errors import UsageError

_LOOK_SECONDS = 0.5


def choice_from(
    runs: Sequence[str], every: bool, series: str | None, filters: Mapping[str, Sequence[str]]
) -> RunChoice | None:
    """The runs that these flags ask for, or None if they say nothing of that."""
    if every and (runs or series is not None):
        raise UsageError("--all takes every run. Leave it out, or else the runs and the series.")
    given = {name: tuple(patterns) for name, patterns in filters.items() if patterns}
    return RunChoice(tuple(runs), series, given) if runs or every or series is not None or given else None


@dataclass
class Replay:
    """One projection of the chosen runs.

    `take(run, result)` gets each run's result, and while following, each one on the way.
    `explain(run, error)` gives the error to raise for one of the projection's own.
    """

    known: Sources
    new_view: Callable[[], Projection]
    say: Callable[[str], None]
    take: Callable[[str, Any], None] | None = None
    explain: Callable[[str, Exception], Exception] = lambda _, error: error
    results: dict[str, Any] = field(default_factory=dict)  # By run, unless `take` gets them.

    async def perform(self, choice: RunChoice | None, follow: bool) -> None:
        if choice is None:
            raise UsageError("Name a run, an export file or a pattern, or give --all or --series NAME.")
        if follow:
            await self._follow(choice)
        elif self.take:
            for chosen in await self._each_named(choice):
                # The bar is gone before a result is printed.
                with progress_bar(f"Replaying {chosen.run}") as show:
                    result = await self._fold(chosen, False, functools.partial(_show_share, show, 0, 1))
                self.take(chosen.run, result)
        else:
            runs = await choose_runs(self.known, choice)
            with progress_bar("Replaying") as show:
                for done, chosen in enumerate(runs):
                    show_share = functools.partial(_show_share, show, done, len(runs))
                    self.results[chosen.run] = await self._fold(chosen, False, show_share)

    async def _each_named(self, choice: RunChoice) -> list[ChosenRun]:
        """The runs. Results that are not kept by id may be of two files whose runs have one name."""
        is_a_list = not (choice.can_grow or choice.is_filtered)
        choices = [RunChoice((run,)) for run in choice.runs] if is_a_list else [choice]
        return [chosen for one in choices for chosen in await choose_runs(self.known, one)]

    async def _follow(self, choice: RunChoice) -> None:
        of_files, of_home = choice.split()
        files = await choose_runs(self.known, of_files) if of_files else []
        for chosen in files:
            await self._follow_one(chosen)
        if of_home:
            live: list[asyncio.Task[None]] = []
            try:
                await self._follow_home(Arrivals(self.known, of_home, self.say), live)
                await asyncio.gather(*live)
            finally:
                for task in live:
                    task.cancel()
                await asyncio.gather(*live, return_exceptions=True)

    async def _follow_home(self, arrivals: Arrivals, live: list[asyncio.Task[None]]) -> None:
        """Folds each run as it comes. One that is being played gets a task in `live`."""
        taken = 0
        while True:
            is_last = await arrivals.have_ended()
            for chosen in map(ChosenRun, arrivals.runs[taken:]):
                async with opened(self.known, chosen) as source:
                    is_over = await self.known.abandoned(source)
                if is_over:
                    await self._follow_one(chosen)
                else:
                    live.append(asyncio.create_task(self._follow_one(chosen)))
            taken = len(arrivals.runs)
            for task in filter(asyncio.Task.done, live):
                task.result()
            if is_last:
                return
            await asyncio.sleep(_LOOK_SECONDS)

    async def _follow_one(self, chosen: ChosenRun) -> None:
        result = await self._fold(chosen, True)
        if self.take:
            self.take(chosen.run, result)
        else:
            self.results[chosen.run] = result

    async def _fold(
        self, chosen: ChosenRun, follow: bool, show: Callable[[float], None] | None = None
    ) -> Any:
        take = self.take
        so_far = (lambda result: take(chosen.run, result)) if take else None
        async with opened(self.known, chosen) as source:
            try:
                return await projecting.fold(self.known, source, self.new_view(), follow, so_far, show)
            except Exception as error:  # noqa: BLE001 - The user's own code.
                raise self.explain(chosen.run, error) from error.__cause__


def _show_share(show: Callable[[float, float], None], done: int, total: int, share: float) -> None:
    show(done + share, total)
