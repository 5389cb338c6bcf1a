"""The API's `series`."""

import functools
import logging
import os
from collections.abc import Sequence
from typing import Unpack

from msgspec.structs import asdict

from longplay.ops.api.background import BackgroundLoop
from longplay.ops.api.keywords import PathName, Where, checked, home_from, texts
from longplay.ops.api.results import SeriesResult
from longplay.ops.display.brief import BriefSeriesProgress
from longplay.ops.display.progress import SeriesProgress
from longplay.ops.series import findings, starter
from longplay.ops.series.playing import lines_left, play_series


@checked
def series(
    path: PathName,
    *,
    model: str | Sequence[str] | None = None,
    base_url: str | Sequence[str] | None = None,
    price: str | Sequence[str] | None = None,
    dry_run: bool = False,
    name: str | None = None,
    max_cost: float | None = None,
    request_timeout: float | None = None,
    parallel: int | None = None,
    rollback: str | None = None,
    reason: str | None = None,
    quiet: bool = False,
    **where: Unpack[Where],
) -> SeriesResult:
    """Plays what is left of the series in a TOML file, or of "starter". See `longplay manual series`.

    A series that pauses, as at its cost cap, returns with `finished` false and a `reason`. An interrupt
    stops its runs in order, and is then raised again. To go on, make the same call again.
    """
    flags = {"name": name, "max_cost": max_cost, "parallel": parallel}
    players = {"models": texts(model) or None, "base_url": texts(base_url), "price": texts(price)}
    chosen = starter.series_from(os.fspath(path), flags | players)

    async def work(loop: BackgroundLoop) -> SeriesResult:
        home = home_from(where)
        state, why_unfinished = await play_series(
            home,
            chosen,
            loop.interruptions,
            functools.partial(SeriesProgress, quiet=True) if quiet else BriefSeriesProgress,
            dry_run=dry_run,
            rollback=rollback,
            reason=reason,
            request_timeout=request_timeout,
        )
        fields = asdict(state.summary(chosen.name))
        if why_unfinished:
            logging.getLogger("longplay").warning("%s To go on, make the same call again.", why_unfinished)
            fields["reason"] = why_unfinished  # The log has an error without its words.
        report = await findings.report_of(home, chosen.name, state, quiet)
        return SeriesResult(**fields, remaining=lines_left(state), verdict=report.verdict if report else None)

    with BackgroundLoop() as loop:
        return loop.wait(work(loop), stops_itself=False)
