"""A group's plots, as SVG. Each is None if it has nothing to show."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from longplay.consumers.report import estimates, tables
from longplay.consumers.report.estimates import VAST, Estimate
from longplay.consumers.report.markup import Child, tag
from longplay.consumers.report.run_summary import Point
from longplay.consumers.report.schema import AggregateRow, Group, ReportRow
from longplay.projections.formatting import number
from longplay.schemas.game import Seed
from longplay.schemas.model import is_rerun
from longplay.schemas.text import one_line

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 62, WIDTH - 24, 26, HEIGHT - 42
_COLOURS, _DASHES = 8, 3
_MOST_FAINT = 20  # Curves of single runs, for each row.
_BAND = 40  # The height of one estimate in a plot of intervals.

Curves = list[tuple[Seed | None, list[Point]]]  # Each with its seed.


@dataclass(frozen=True)
class Axis:
    """A scale, which turns a value into a pixel when it is called. `span` runs from `start` to `end`."""

    span: tuple[float, float]
    ticks: list[float]
    start: float
    end: float
    label: Callable[[float], str]
    warp: Callable[[float], float] = float

    def __call__(self, value: float) -> float:
        low, high = map(self.warp, self.span)
        return self.start + (self.warp(value) - low) / (high - low) * (self.end - self.start)


def linear_axis(values: list[float], start: float, end: float, whole: bool = False, unit: str = "") -> Axis:
    """An even scale over the values, with round ticks. With `whole`, those are whole numbers."""
    low, high = min(values), max(values)
    if low == high == 0:
        high = 1
    elif high - low <= 1e-9 * max(abs(high), 1e-9):  # They are all alike, so the scale runs from 0.
        low, high = min(low, 0), max(high, 0)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10) if (high - low) / (power * m) <= 6)
    if whole:
        step = max(step, 1)
    margin = (high - low) / 25
    low, high = low - margin, high + margin
    ticks = [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis((low, high), ticks, start, end, lambda value: unit + _short(value, step))


def cost_axis(values: list[float], start: float, end: float) -> Axis:
    """A scale of costs. It is logarithmic where that keeps cheap players apart."""
    if not 0 < 30 * min(values) < max(values):
        return linear_axis([0, *values], start, end, unit="$")
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    ticks = [10.0**power for power in powers]
    return Axis((ticks[0] / 1.3, ticks[-1] * 1.3), ticks, start, end, lambda usd: f"${usd:g}", math.log10)


def _short(value: float, step: float) -> str:
    """A tick's label, in thousands, millions or billions if the ticks are that far apart."""
    if abs(value) >= 1e13:
        return f"{value:.6g}"
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value and step >= max(size / 2, 5e3):
            return f"{value / size:,.10g}{letter}"
    return f"{value:,.10g}"


def _grid_line(tick: float) -> str:
    return "line.grid.zero" if tick == 0 else "line.grid"


def upright_grid(x: Axis, top: float, bottom: float, title: str) -> list[Element]:
    """The lines, labels and title of a horizontal axis."""
    marks = [tag("text.title", title, x=(x.start + x.end) / 2, y=bottom + 36, text_anchor="middle")]
    for tick in x.ticks:
        marks.append(tag(_grid_line(tick), x1=x(tick), x2=x(tick), y1=top, y2=bottom))
        marks.append(tag("text.tick", x.label(tick), x=x(tick), y=bottom + 17, text_anchor="middle"))
    return marks


def frame(x: Axis, y: Axis, x_title: str) -> list[Element]:
    """The grid and labels of a plot of scores."""
    marks = upright_grid(x, TOP, BOTTOM, x_title)
    marks.append(tag("text.title", "score", x=LEFT - 8, y=12, text_anchor="end"))
    for tick in y.ticks:
        marks.append(tag(_grid_line(tick), x1=LEFT, x2=RIGHT, y1=y(tick), y2=y(tick)))
        marks.append(tag("text.tick", y.label(tick), x=LEFT - 8, y=y(tick) + 4, text_anchor="end"))
    return marks


def picture(title: str, marks: Iterable[Child], height: float = HEIGHT) -> Element:
    """The SVG element around a plot."""
    return tag("svg", *marks, viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=title)


def styles(group: Group) -> dict[str, str]:
    return styles_of(group.rows)


def styles_of(rows: Sequence[ReportRow | AggregateRow]) -> dict[str, str]:
    """Each row's CSS classes, by its label. Models have colours; the others are grey, with dashes."""
    models = sorted(row.label for row in rows if row.is_model)
    others = sorted(row.label for row in rows if not row.is_model)
    coloured = {label: f"c{at % _COLOURS}.d{at // _COLOURS % _DASHES}" for at, label in enumerate(models)}
    return coloured | {label: f"other.d{1 + at % _DASHES}" for at, label in enumerate(others)}


@dataclass(frozen=True)
class Band:
    """An estimate, and the single results behind it with their runs."""

    label: str
    style: str
    estimate: Estimate
    dots: Sequence[tuple[float, str]] = ()

    @property
    def values(self) -> list[float]:
        """All that its scale must cover."""
        return [*_ends(self.estimate), *(dot for dot, _ in self.dots)]


def scores(group: Group) -> Element | None:
    """Each row's mean score and its results."""
    style = styles(group)
    bands = []
    for row in group.rows:
        dots = [(r.score, r.run) for r in row.results if r.score is not None and abs(r.score) < VAST]
        bands.append(Band(row.label, style[row.label], row.score, dots))
    return intervals("Mean scores", "score", bands, [])


def differences(group: Group) -> Element | None:
    """The differences that the tables show."""
    bands = [
        Band(f"{one_line(gap.first, 40)} less {one_line(gap.second, 40)}", "plain", gap.score)
        for gap in tables.headline_differences(group)
    ]
    return intervals("Differences in score", "difference in score", bands, [0])


def _ends(estimate: Estimate) -> list[float]:
    """The low end, the value and the high end, or the value alone."""
    return [value for value in (estimate.low, estimate.value, estimate.high) if value is not None]


def intervals(title: str, x_title: str, bands: list[Band], include: list[float]) -> Element | None:
    """Estimates with their intervals, one below the other. The scale also covers `include`."""
    bands = [band for band in bands if band.estimate.value is not None]
    if not bands:
        return None
    values = [value for band in bands for value in band.values]
    x, bottom = linear_axis(values + include, 24, RIGHT), len(bands) * _BAND + 6
    marks = upright_grid(x, 0, bottom, x_title)
    for at, band in enumerate(bands):
        y, ends = at * _BAND + 29, _ends(band.estimate)
        mark = tag(f"g.{band.style}", tag("text.label", one_line(band.label, 82), x=x.start + 4, y=y - 13))
        for dot, run in band.dots:
            mark.append(tag("circle.one", tag("title", f"{run}: {number(dot)}"), cx=x(dot), cy=y, r=3))
        if len(ends) > 1:
            mark.append(tag("path.reach", d=f"M{x(ends[0]):.1f},{y - 5}v10v-5H{x(ends[-1]):.1f}v-5v10"))
        tooltip = tag("title", f"{tables.figure(band.estimate.value)} ({tables.interval(band.estimate)})")
        mark.append(tag("circle.mean", tooltip, cx=x(ends[len(ends) // 2]), cy=y, r=5.5))
        marks.append(mark)
    return picture(title, marks, bottom + 42)


def mean_curve(curves: Sequence[tuple[Hashable, list[Point]]]) -> list[Point]:
    """The mean of curves, each given with its cluster. Every cluster weighs the same.

    It starts once every score is known, and a run that has ended keeps its score.
    """
    if not curves or not all(curve for _, curve in curves):
        return []
    start = max(curve[0][0] for _, curve in curves)
    moments = sorted({moment for _, curve in curves for moment, _ in curve if moment >= start})
    points = []
    stride = 1 + len(moments) // 150
    for moment in [*moments[:-1:stride], moments[-1]]:
        now = ((key, curve[bisect_right(curve, moment, key=lambda p: p[0]) - 1][1]) for key, curve in curves)
        seeds = [sum(values) / len(values) for values in estimates.clustered(now).values()]
        points.append((moment, sum(seeds) / len(seeds)))
    return points


def over_time(group: Group) -> Element | None:
    """Each run's score during play. The axis is in minutes for a game of more than five."""
    longest = max((r.curve[-1][0] for row in group.rows for r in row.results if r.curve), default=0)
    unit, scale = str(group.time_unit), 1
    if unit == "game seconds" and longest > 300:
        unit, scale = "game minutes", 60
    curves: dict[str, Curves] = {row.label: [] for row in group.rows}
    for row in group.rows:
        for result in row.results:
            curve = [(moment / scale, score) for moment, score in result.curve]
            curves[row.label].append((result.seed, curve))
    return _curves(group, "Score over time", unit, curves, steps=True)


def learning(group: Group) -> Element | None:
    """The scores of each line of episodes."""
    curves: dict[str, Curves] = {row.label: [] for row in group.rows}
    for row in group.rows:
        for line in row.lines:
            if line.episodes:
                curve = [(float(one.episode), one.score) for one in line.episodes if one.score is not None]
                curves[row.label].append((line.seed, curve))
    return _curves(group, "Score by episode", "episode or try", curves, steps=False)


def _curves(group: Group, title: str, x_title: str, curves: dict[str, Curves], steps: bool) -> Element | None:
    """Each row's curves faintly, and their mean in bold. With `steps`, a score holds until the next."""
    points = [point for each in curves.values() for _, curve in each for point in curve]
    if not points or not all(abs(value) < VAST for point in points for value in point):
        return None
    moments = [moment for moment, _ in points]
    x = linear_axis([0 if steps else 1, *moments], LEFT, RIGHT, whole=not x_title.startswith("game"))
    y = linear_axis([score for _, score in points], BOTTOM, TOP)
    style, faint, bold = styles(group), list[Element](), list[Element]()
    for label, each in curves.items():
        for _, curve in each[:_MOST_FAINT]:
            if curve and len(each) > 1:
                faint.append(_line(f"faint.{style[label]}", curve, x, y, steps, label))
        clustered = [(str(seed) if group.seeded else at, curve) for at, (seed, curve) in enumerate(each)]
        if mean := mean_curve(clustered):
            if steps:
                mean.append((max(moments), mean[-1][1]))
            bold.append(_line(f"bold.{style[label]}", mean, x, y, steps, label))
    return picture(title, [*frame(x, y, x_title), *faint, *reversed(bold)])


def _line(style: str, curve: Iterable[Point], x: Axis, y: Axis, steps: bool, label: str) -> Element:
    pixels = [(round(x(moment), 1), round(y(score), 1)) for moment, score in curve]
    (left, top), *rest = pixels
    path = f"M{left},{top}" + "".join(f"H{a}V{b}" if steps else f"L{a},{b}" for a, b in rest)
    dots = (tag("circle", cx=a, cy=b, r=2.5) for a, b in (pixels[-1:] if steps else pixels))
    return tag(f"g.{style}", tag("title", label), tag("path", d=path), *dots)


def against_cost(group: Group) -> Element | None:
    """Scores by cost. A cost that is known in part is a lower bound, and a non-model is a level line."""
    scored = [(row, row.score.value) for row in group.rows if row.score.value is not None]
    priced = [
        (row, row.cost.at_least_usd / row.n, score)
        for row, score in scored
        if row.is_model and (row.cost.total_usd is not None or row.cost.at_least_usd)
    ]
    if not priced:
        return None
    levels = [(row, score) for row, score in scored if not (row.is_model or is_rerun(row.model))]
    x = cost_axis([usd for _, usd, _ in priced], LEFT, RIGHT)
    heights = [end for row, _, _ in priced for end in _ends(row.score)] + [score for _, score in levels]
    y, style = linear_axis(heights, BOTTOM, TOP), styles(group)
    scale = "" if x.warp is float else " (log scale)"
    marks = frame(x, y, f"cost of a result, with failures{scale}")
    for row, score in levels:
        level = tag("path", d=f"M{LEFT},{y(score):.1f}H{RIGHT}")
        marks.append(tag(f"g.bold.{style[row.label]}", tag("title", row.label), level))
    marks += [_priced(row, group.rows.index(row) + 1, style[row.label], x(usd), y) for row, usd, _ in priced]
    return picture("Score against cost", marks)


def _priced(row: ReportRow, rank: int, style: str, left: float, y: Axis) -> Element:
    """A model's mark, with its interval, and an arrow if it cost more than is known."""
    ends = [y(end) for end in _ends(row.score)]
    top, cost = ends[len(ends) // 2], tables.share(row.cost, row.n)
    mark = tag(f"g.{style}", tag("title", f"{row.label}: {tables.figure(row.score.value)} for {cost}"))
    if row.cost.total_usd is None:
        mark.append(tag("path.reach", d=f"M{left:.1f},{top:.1f}h20m-4,-4l4,4l-4,4"))
    if len(ends) > 1:
        mark.append(tag("path.reach", d=f"M{left - 5:.1f},{ends[0]:.1f}h10h-5V{ends[-1]:.1f}h-5h10"))
    mark.append(tag("circle.mean", cx=left, cy=top, r=9))
    mark.append(tag("text.rank", str(rank), x=left, y=top + 3.8, text_anchor="middle"))
    return mark
