"""What a series has found: its report, once all its runs are played.

A paused series gives no verdict, since to stop as soon as one pleases would make false ones likelier.
"""

from longplay.consumers.catalog import scorecards
from longplay.consumers.report.schema import Report
from longplay.consumers.report.selection import RunSelection, from_home, series_names
from longplay.ops.config.home import Home
from longplay.ops.display.console import progress_bar
from longplay.projections.series import Series


async def report_of(home: Home, name: str, series: Series, quiet: bool) -> Report | None:
    """The report of a finished series. None for any other, or if the home has none of its runs."""
    if not series.finished:
        return None
    selection, archived, runs = RunSelection(name, {}), home.archived(), []
    async with home.connect() as log:
        cards = await scorecards(log, home.derived, archived)
        if name not in series_names(cards):
            return None
        cards = selection.in_series(cards)
        with progress_bar("Reading the runs", quiet) as show:
            for card in cards:
                runs += await from_home(log, home.derived, archived, [card], None)
                show(len(runs), len(cards))
    return selection.report(runs)
