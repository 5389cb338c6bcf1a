"""What a series has found: its report, once its runs are played."""

from longplay.consumers.catalog import scorecards
from longplay.consumers.report.schema import Report
from longplay.consumers.report.selection import RunSelection, from_home, series_names
from longplay.ops.config.home import Home


async def report_of(home: Home, name: str) -> Report | None:
    """The report of a series, or None if none of its runs has begun."""
    selection = RunSelection(name, {})
    async with home.connect() as log:
        cards = await scorecards(log, home.derived, home.archived())
        if name not in series_names(cards):
            return None
        return selection.report(
            await from_home(log, home.derived, home.archived(), selection.in_series(cards), None)
        )
