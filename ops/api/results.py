"""Lists of runs, reports and series as the API returns them: with dataframes, and fit to print."""

import html
import math
from typing import TYPE_CHECKING, Self

from msgspec import Struct
from msgspec.structs import asdict

from longplay.consumers.report import page, schema
from longplay.ops.api.scorecard import Scorecard
from longplay.ops.display.text import report_lines
from longplay.projections import scorecard, series
from longplay.schemas.events import SeriesLine
from longplay.schemas.game import Seed
from longplay.schemas.milestones import MilestoneResult

if TYPE_CHECKING:
    import pandas

_RUN_COLUMNS = ["run", "game", "scenario", "seed", "model", "ending", "valid", "score", "turns", "cost_usd"]
_SERIES_COLUMNS = ["run", "model", "prompt", "game", "scenario", "seed", "counts", "ending", "score", "won"]
_GROUP_COLUMNS = ("game", "build", "scenario", "scoring")


class Scorecards(list[Scorecard]):
    """A list of scorecards."""

    def df(self) -> "pandas.DataFrame":
        """A row for each run, valid or not, with a column for each field."""
        from longplay.ops.api import frames  # pandas is slow to import.

        return frames.of_structs(scorecard.Scorecard, self)

    def _repr_html_(self) -> str:
        return _as_html(self.df()[_RUN_COLUMNS])


class _Player(Struct):
    group: int
    game: str
    scenario: str
    label: str
    model: str


class _Run(Struct):
    run: str
    seed: Seed | None


class Report(schema.Report, frozen=True, kw_only=True):
    """A comparison of players. `longplay manual formats` explains each field."""

    @classmethod
    def of(cls, report: schema.Report) -> Self:
        return cls(**asdict(report))

    def df(self) -> "pandas.DataFrame":
        """A row for each player of each group, with the columns of the report's CSV."""
        from longplay.ops.api import frames

        groups = [group for group in self.groups for _ in group.rows]
        frame = frames.of_structs(schema.ReportRow, [row for group in self.groups for row in group.rows])
        frame = frame.drop(columns=["results", "lines", "milestones"])
        frame.insert(0, "group", [group.number for group in groups])
        for place, name in enumerate(_GROUP_COLUMNS, 1):
            frame.insert(place, name, [getattr(group, name) for group in groups])
        for name in ("floor", "reference"):
            anchors = (getattr(group, name) for group in groups)
            frame[name] = [anchor.value if anchor else math.nan for anchor in anchors]
        return frame

    def milestones_df(self, by_run: bool = False) -> "pandas.DataFrame":
        """A row for each milestone and player, or `by_run`, for each milestone and result."""
        from longplay.ops.api import frames

        rows = [
            (_Player(group.number, group.game, group.scenario, row.label, row.model), row)
            for group in self.groups
            for row in group.rows
        ]
        if not by_run:
            shares = [(player, one) for player, row in rows for one in row.milestones]
            return frames.side_by_side((_Player, schema.MilestoneShare), shares)
        results = [
            (player, _Run(run.run, run.seed), one)
            for player, row in rows
            for run in row.results
            for one in run.milestones
        ]
        return frames.side_by_side((_Player, _Run, MilestoneResult), results)

    def html(self) -> str:
        """The report as a whole page, with its plots and links to its runs."""
        return page.as_file(self).decode()

    def __repr__(self) -> str:
        return "\n".join(report_lines(self))

    def _repr_html_(self) -> str:
        """The page in a frame, so that its style and the notebook's leave each other alone."""
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        text = html.escape(page.render(self).decode())  # Without links, which the sandbox would break.
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{text}"></iframe>'


class SeriesResult(series.Summary, frozen=True):
    """Where a series stands. `longplay manual formats` explains the fields of its summary."""

    remaining: list[SeriesLine]  # What is left to play, in order.
    verdict: schema.Verdict | None = None  # That of its report.

    def df(self) -> "pandas.DataFrame":
        """A row for each run. Those whose `counts` is false are no results."""
        from longplay.ops.api import frames

        return frames.of_structs(series.SeriesRun, self.runs)

    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        sizes = f"runs=<{len(self.runs)}>, remaining=<{len(self.remaining)}>"
        return f"SeriesResult(name={self.name!r}, status={self.status!r}{reason}, {sizes}, ...)"

    def _repr_html_(self) -> str:
        verdict = self.verdict.text if self.verdict else ""
        heading = html.escape(f"The series {self.name} is {self.status}. {self.reason} {verdict}")
        runs = self.df()[_SERIES_COLUMNS]
        return f'<p class="tex2jax_ignore mathjax_ignore">{heading}</p>{_as_html(runs)}'


def _as_html(frame: "pandas.DataFrame") -> str:
    return str(frame.to_html(index=False, max_rows=40, classes="tex2jax_ignore mathjax_ignore"))
