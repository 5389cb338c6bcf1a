"""Progress for a Python program: one status line, and a notice of each trouble."""

import asyncio
import contextlib

from longplay.ops.display.progress import SeriesProgress, catching_up, trouble
from longplay.ops.display.status import PERIOD_SECONDS, StatusLine
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.role_follower import RoleFollower
from longplay.projections import schedule
from longplay.projections.formatting import cost, counted, number
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.envelope import Event


async def show_brief_progress(follower: RoleFollower[ScorecardFold]) -> None:
    """Shows how a run stands, until it has finished."""
    run, opening = follower.view, "starting the game"

    def in_words() -> str:
        card = run.result(interrupted=False)
        if not (card and run.standing):
            return opening
        parts = [counted(card.turns, "turn"), f"score {number(card.score)}"]
        if card.game_seconds is not None:
            parts.append(f"game time {number(card.game_seconds)} s")
        if card.is_model:
            parts.append(f"cost {cost(card)}")
        return ", ".join(parts)

    def note(event: Event) -> None:
        nonlocal opening
        opening = catching_up(event) or opening
        if line := trouble(event):
            status.notice(f"Run {run.name}: {line[0].strip()}")

    with StatusLine() as status:
        follower.listen = note
        try:
            while not run.finished:
                if run.run.model.provider != "person":  # The terminal is the player's.
                    status.show(f"Run {run.name}: {in_words()}")
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(follower.until(lambda: run.finished), PERIOD_SECONDS)
        finally:
            follower.listen = None
        ended = f"Run {run.name} has ended ({run.finished.ending})"
        status.keep(f"{ended}: {in_words()}" if run.standing else f"{ended}.")


class BriefSeriesProgress(SeriesProgress):
    """The runner's observer for a Python program. Of the runs that end, it names those that do not count."""

    def __init__(self, series_log: SeriesLog) -> None:
        super().__init__(series_log, quiet=True)
        self._name, self._status = series_log.name, StatusLine()
        self._is_live = True

    def say(self, text: str, style: str = "") -> None:
        self._status.notice(text)

    def launched(self, run: str, step: schedule.NextAction) -> None:
        pass

    def collected(self, run: str, detail: str) -> None:
        if not self._series.listing(run).counts:
            super().collected(run, detail)

    async def show_status(self) -> None:
        with self._status as status:
            try:
                while True:
                    status.show(" | ".join([f"Series {self._name}: {self._total()}", *self._standings()]))
                    await asyncio.sleep(PERIOD_SECONDS)
            finally:
                status.keep(f"Series {self._name}: {self._total()}")
