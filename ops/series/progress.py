"""A series' progress on the terminal: a line as each run begins and ends, and a live status below."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from rich.live import Live
from rich.text import Text

from longplay.broker.follower import UNHURRIED
from longplay.ops.cli.progress import progress_console
from longplay.ops.series.series_log import SeriesLog
from longplay.ops.series.summary import result_of, title_of
from longplay.producers.role_follower import RoleFollower
from longplay.projections import schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import money, number
from longplay.schemas.text import one_line


class SeriesProgress:
    def __init__(self, journal: SeriesLog, quiet: bool) -> None:
        self._log, self._series = journal.log, journal.series
        self._console = progress_console(quiet)
        self._live = self._console.is_terminal and not quiet
        self._views: dict[str, AgentState] = {}

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text), style))

    def launched(self, run: str, step: schedule.NextAction) -> None:
        verb = "goes on" if step.resumes else "starts"
        share = f", with up to {money(step.allowance)}" if step.allowance else ""
        self.say(f"{run} {verb}: {title_of(self._series.outing(run))}{share}", "dim")

    def collected(self, run: str, detail: str) -> None:
        outing = self._series.outing(run)
        why = "" if outing.counts or not detail else f" {detail}"
        self.say(f"{run} {result_of(outing)}.{why} [{self._total()}]", "" if outing.counts else "yellow")

    def _total(self) -> str:
        series, (done, most) = self._series, schedule.extent(self._series)
        unsettled = (
            view.spending.settled - series.tries[run].result.spent_usd for run, view in self._views.items()
        )
        cost = money(None if series.cost is None else series.cost + sum(max(0, sum_) for sum_ in unsettled))
        cap = f" of {money(series.limits.max_cost)}" if series.limits.max_cost else ""
        return f"{done} of {'at most ' * bool(series.definition.campaign)}{most} runs, cost {cost}{cap}"

    @contextlib.asynccontextmanager
    async def watching(self, run: str) -> AsyncIterator[None]:
        if not self._live:
            yield
            return
        async with RoleFollower(self._log, run, AgentState, UNHURRIED).following() as story:
            self._views[run] = story.view
            try:
                yield
            finally:
                del self._views[run]

    async def show_status(self) -> None:
        """Until cancelled."""
        if self._live:
            with Live(console=self._console, auto_refresh=False, transient=True) as live:
                while True:
                    lines = (f"  {run}: {_standing(view)}" for run, view in self._views.items())
                    live.update(Text("\n".join([self._total(), *lines]), "bold"), refresh=True)
                    await asyncio.sleep(1)
        await asyncio.Future()


def _standing(view: AgentState) -> str:
    if not (view.start and view.standing):
        return "starting the game"
    score = number(view.start.scenario.score.of(view.standing.stats))
    note = ", waiting for the provider" if view.real_time.in_outage else ", ending" if view.finished else ""
    return f"{one_line(view.start.model.name, 60)}, turn {view.turn.number}, score {score}{note}"
