"""A group's plots, as SVG. Each is None if it has nothing to show."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from longplay.consumers.report import axes, estimates, tables
from longplay.consumers.report.axes import BOTTOM, LEFT, RIGHT, TOP, Axis
from longplay.consumers.report.estimates import VAST, Estimate
from longplay.consumers.report.markup import tag
from longplay.consumers.report.run_summary import Point
from longplay.consumers.report.schema import Group, ReportRow
from longplay.projections.formatting import number
from longplay.schemas.game import Seed
from longplay.schemas.text import one_line

_COLOURS, _DASHES = 8, 3
_MOST_FAINT = 20  # Curves of single runs, for each row.
_BAND = 40  # The height of one estimate in a plot of intervals.

Curves = list[tuple[object, list[Point]]]  # Each with its cluster.


def styles(group: Group) -> dict[str, str]:
    """Each row's CSS classes, by its label. Models have colours; the others are grey, with dashes."""
    models = sorted(row.label for row in group.rows if row.is_model)
    others = sorted(row.label for row in group.rows if not row.is_model)
    coloured = {label: f"c{at % _COLOURS}.d{at // _COLOURS % _DASHES}" for at, label in enumerate(models)}
    return coloured | {label: f"other.d{1 + at % _DASHES}" for at, label in enumerate(others)}


@dataclass(frozen=True)
class _Band:
    """An estimate, and the single results behind it with their runs."""

    label: str
    style: str
    estimate: Estimate
    dots: Sequence[tuple[float, str]] = ()


def scores(group: Group) -> Element | None:
    """Each row's mean score and its results."""
    style = styles(group)
    bands = []
    for row in group.rows:
        dots = [(r.score, r.run) for r in row.results if r.score is not None and abs(r.score) < VAST]
        bands.append(_Band(row.label, style[row.label], row.score, dots))
    return _bands("Mean scores", "score", bands, [])


def differences(group: Group) -> Element | None:
    """The differences that the tables show."""
    bands = [
        _Band(f"{one_line(gap.first, 40)} less {one_line(gap.second, 40)}", "plain", gap.score)
        for gap in tables.headline_differences(group)
    ]
    return _bands("Differences in score", "difference in score", bands, [0])


def _ends(estimate: Estimate) -> list[float]:
    """The low end, the value and the high end, or the value alone."""
    return [value for value in (estimate.low, estimate.value, estimate.high) if value is not None]


def _bands(title: str, x_title: str, bands: list[_Band], include: list[float]) -> Element | None:
    """Estimates with their intervals, one below the other. The scale also covers `include`."""
    bands = [band for band in bands if band.estimate.value is not None]
    if not bands:
        return None
    values = [value for band in bands for value in (*_ends(band.estimate), *(dot for dot, _ in band.dots))]
    x, bottom = axes.linear(values + include, 24, RIGHT), len(bands) * _BAND + 6
    marks = axes.upright_grid(x, 0, bottom, x_title)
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
    return axes.picture(title, marks, bottom + 42)


def mean_curve(curves: Curves) -> list[Point]:
    """The mean of curves, in which each cluster weighs the same.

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


def _cluster(group: Group, seed: Seed | None, at: int) -> object:
    return str(seed) if group.seeded else at


def over_time(group: Group) -> Element | None:
    """Each run's score during play. The axis is in minutes for a game of more than five."""
    longest = max((r.curve[-1][0] for row in group.rows for r in row.results if r.curve), default=0)
    unit, scale = str(group.time_unit), 1
    if unit == "game seconds" and longest > 300:
        unit, scale = "game minutes", 60
    curves: dict[str, Curves] = {row.label: [] for row in group.rows}
    for row in group.rows:
        for at, result in enumerate(row.results):
            curve = [(moment / scale, score) for moment, score in result.curve]
            curves[row.label].append((_cluster(group, result.seed, at), curve))
    return _curves(group, "Score over time", unit, curves, steps=True)


def learning(group: Group) -> Element | None:
    """The scores of each line of episodes."""
    curves: dict[str, Curves] = {row.label: [] for row in group.rows}
    for row in group.rows:
        for at, line in enumerate(row.lines):
            if line.episodes:
                curve = [(float(one.episode), one.score) for one in line.episodes if one.score is not None]
                curves[row.label].append((_cluster(group, line.seed, at), curve))
    return _curves(group, "Score by episode", "episode or try", curves, steps=False)


def _curves(group: Group, title: str, x_title: str, curves: dict[str, Curves], steps: bool) -> Element | None:
    """Each row's curves faintly, and their mean in bold. With `steps`, a score holds until the next."""
    points = [point for each in curves.values() for _, curve in each for point in curve]
    if not points or not all(abs(value) < VAST for point in points for value in point):
        return None
    moments = [moment for moment, _ in points]
    x = axes.linear([0 if steps else 1, *moments], LEFT, RIGHT, whole=not x_title.startswith("game"))
    y = axes.linear([score for _, score in points], BOTTOM, TOP)
    style, faint, bold = styles(group), list[Element](), list[Element]()
    for label, each in curves.items():
        for _, curve in each[:_MOST_FAINT]:
            if curve and len(each) > 1:
                faint.append(_line(f"faint.{style[label]}", curve, x, y, steps, label))
        if mean := mean_curve(each):
            if steps:
                mean.append((max(moments), mean[-1][1]))
            bold.append(_line(f"bold.{style[label]}", mean, x, y, steps, label))
    return axes.picture(title, [*axes.frame(x, y, x_title), *faint, *reversed(bold)])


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
    levels = [(row, score) for row, score in scored if not row.is_model]
    x = axes.dollars([usd for _, usd, _ in priced], LEFT, RIGHT)
    heights = [end for row, _, _ in priced for end in _ends(row.score)] + [score for _, score in levels]
    y, style = axes.linear(heights, BOTTOM, TOP), styles(group)
    scale = "" if x.warp is float else " (log scale)"
    marks = axes.frame(x, y, f"cost of a result, with failures{scale}")
    for row, score in levels:
        level = tag("path", d=f"M{LEFT},{y(score):.1f}H{RIGHT}")
        marks.append(tag(f"g.bold.{style[row.label]}", tag("title", row.label), level))
    marks += [_priced(row, group.rows.index(row) + 1, style[row.label], x(usd), y) for row, usd, _ in priced]
    return axes.picture("Score against cost", marks)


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
