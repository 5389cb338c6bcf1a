"""A series' progress on the terminal: a line as each run begins and ends, and a live status below."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from rich.live import Live
from rich.text import Text

from longplay.broker.follower import UNHURRIED
from longplay.ops.cli.progress import progress_console
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.role_follower import RoleFollower
from longplay.projections import schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import money, number
from longplay.projections.series import Series, SeriesRun
from longplay.schemas.text import one_line

_VERBS = {True: "won", False: "lost", None: "ended"}


class SeriesProgress:
    """The runner's observer for the command line."""

    def __init__(self, series_log: SeriesLog, quiet: bool) -> None:
        self._log, self._series = series_log.log, series_log.series
        self._console = progress_console(quiet)
        self._is_live = self._console.is_terminal and not quiet
        self._playing: dict[str, AgentState] = {}

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text), style))

    def launched(self, run: str, step: schedule.NextAction) -> None:
        verb = "goes on" if step.resumes else "starts"
        share = f", with up to {money(step.allowance)}" if step.allowance else ""
        self.say(f"{run} {verb}: {title_of(self._series.listing(run))}{share}", "dim")

    def collected(self, run: str, detail: str) -> None:
        listed = self._series.listing(run)
        if listed.counts:
            result = f"{_VERBS[listed.won]}: {listed.ending}, score {number(listed.score)}"
            self.say(f"{run} {result}. [{self._total()}]")
        else:
            result = f"did not finish: {listed.ending or 'interrupted'}. {detail}".rstrip()
            self.say(f"{run} {result} [{self._total()}]", "yellow")

    @contextlib.asynccontextmanager
    async def watching(self, run: str) -> AsyncIterator[None]:
        if not self._is_live:
            yield
            return
        async with RoleFollower(self._log, run, AgentState, UNHURRIED).following() as story:
            self._playing[run] = story.view
            try:
                yield
            finally:
                del self._playing[run]

    async def show_status(self) -> None:
        """Keeps the status up to date, until it is cancelled."""
        if self._is_live:
            with Live(console=self._console, auto_refresh=False, transient=True) as live:
                while True:
                    lines = (f"  {run}: {_standing(view)}" for run, view in self._playing.items())
                    live.update(Text("\n".join([self._total(), *lines]), "bold"), refresh=True)
                    await asyncio.sleep(1)
        await asyncio.Future()

    def _total(self) -> str:
        series, cost = self._series, self._series.cost
        if cost is not None:
            for run, view in self._playing.items():  # The series has yet to record what these have spent.
                cost += max(0, view.spending.settled - series.attempts[run].result.spent_usd)
        done, most = schedule.extent(series)
        cap = f" of {money(series.limits.max_cost)}" if series.limits.max_cost else ""
        return f"{done} of {upper_bound(series, most)} runs, cost {money(cost)}{cap}"


def upper_bound(series: Series, runs: int) -> str:
    """A count of runs in words. A campaign may need fewer."""
    return f"at most {runs}" if series.definition.campaign else str(runs)


def title_of(run: SeriesRun) -> str:
    """What tells a run from the others of its series."""
    parts = [run.model]
    if run.prompt != "default":
        parts.append(f"prompt {run.prompt}")
    parts.append(run.scenario)
    if run.seed is not None:
        parts.append(f"seed {run.seed}")
    if run.episode > 1:
        parts.append(f"episode {run.episode}")
    if run.parent:
        parts.append(f"from turn {run.parent.turn} of {run.parent.run}")
    if run.attempt > 1:
        parts.append(f"attempt {run.attempt}")
    return ", ".join(parts)


def _standing(view: AgentState) -> str:
    if not (view.start and view.standing):
        return "starting the game"
    score = number(view.start.scenario.score.of(view.standing.stats))
    words = f"{one_line(view.start.model.name, 60)}, turn {view.turn.number}, score {score}"
    if view.real_time.in_outage:
        return f"{words}, waiting for the provider"
    return f"{words}, ending" if view.finished else words
