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
from longplay.consumers.report.schema import Group, Row
from longplay.projections.formatting import number
from longplay.schemas.game import Seed
from longplay.schemas.text import one_line

_COLOURS, _DASHES = 8, 3
_MOST_FAINT = 20  # Curves of single runs, for each row.
_BAND = 40


def styles(group: Group) -> dict[str, str]:
    """Each row's classes. Models have colours; the others are grey, with dashes."""
    models = sorted(row.label for row in group.rows if row.is_model)
    others = sorted(row.label for row in group.rows if not row.is_model)
    coloured = {label: f"c{at % _COLOURS}.d{at // _COLOURS % _DASHES}" for at, label in enumerate(models)}
    return coloured | {label: f"other.d{1 + at % _DASHES}" for at, label in enumerate(others)}


@dataclass(frozen=True)
class _Band:
    label: str
    style: str
    estimate: Estimate
    dots: Sequence[tuple[float, str]] = ()


def scores(group: Group) -> Element | None:
    style = styles(group)
    bands = []
    for row in group.rows:
        dots = [(r.score, r.run) for r in row.results if r.score is not None and abs(r.score) < VAST]
        bands.append(_Band(row.label, style[row.label], row.score, dots))
    return _bands("Mean scores", "score", bands, [])


def differences(group: Group) -> Element | None:
    bands = [
        _Band(f"{one_line(gap.first, 40)} less {one_line(gap.second, 40)}", "plain", gap.score)
        for gap in tables.headline_differences(group)
    ]
    return _bands("Differences in score", "difference in score", bands, [0])


def _ends(estimate: Estimate) -> list[float]:
    return [value for value in (estimate.low, estimate.value, estimate.high) if value is not None]


def _bands(title: str, x_title: str, bands: list[_Band], include: list[float]) -> Element | None:
    if not (bands := [band for band in bands if band.estimate.value is not None]):
        return None
    values = [value for band in bands for value in (*_ends(band.estimate), *(dot for dot, _ in band.dots))]
    x, bottom = axes.linear(values + include, 24, RIGHT), len(bands) * _BAND + 6
    marks = axes.upright_grid(x, 0, bottom, x_title)
    for at, band in enumerate(bands):
        y, ends = at * _BAND + 29, _ends(band.estimate)
        said = f"{tables.figure(band.estimate.value)} ({tables.interval(band.estimate)})"
        group = tag(
            f"g.{band.style}",
            tag("text.label", one_line(band.label, 82), x=x.start + 4, y=y - 13),
            *(
                tag("circle.one", tag("title", f"{run}: {number(dot)}"), cx=x(dot), cy=y, r=3)
                for dot, run in band.dots
            ),
            tag("path.reach", d=f"M{x(ends[0]):.1f},{y - 5}v10v-5H{x(ends[-1]):.1f}v-5v10")
            if ends[1:]
            else None,
            tag("circle.mean", tag("title", said), cx=x(ends[len(ends) // 2]), cy=y, r=5.5),
        )
        marks.append(group)
    return axes.picture(title, marks, bottom + 42)


def mean_curve(curves: Sequence[tuple[object, list[Point]]]) -> list[Point]:
    """Each cluster weighs the same. It starts once every score is known, and a run that has ended stays."""
    if not curves or not all(curve for _, curve in curves):
        return []
    start = max(curve[0][0] for _, curve in curves)
    moments = sorted({moment for _, curve in curves for moment, _ in curve if moment >= start})
    points = []
    for moment in [*moments[: -1 : 1 + len(moments) // 150], moments[-1]]:
        now = ((key, curve[bisect_right(curve, moment, key=lambda p: p[0]) - 1][1]) for key, curve in curves)
        seeds = [sum(values) / len(values) for values in estimates.clustered(now).values()]
        points.append((moment, sum(seeds) / len(seeds)))
    return points


def _cluster(group: Group, seed: Seed | None, at: int) -> object:
    return str(seed) if group.seeded else at


def over_time(group: Group) -> Element | None:
    """The time axis is in minutes for a game of more than five."""
    longest = max((r.curve[-1][0] for row in group.rows for r in row.results if r.curve), default=0)
    minutes = group.time_unit == "game seconds" and longest > 300
    curves = {
        row.label: [
            (
                _cluster(group, r.seed, at),
                [(moment / (60 if minutes else 1), score) for moment, score in r.curve],
            )
            for at, r in enumerate(row.results)
        ]
        for row in group.rows
    }
    return _curves(
        group, "Score over time", "game minutes" if minutes else group.time_unit, curves, steps=True
    )


def learning(group: Group) -> Element | None:
    curves = {
        row.label: [
            (
                _cluster(group, line.seed, at),
                [(float(e.episode), e.score) for e in line.episodes if e.score is not None],
            )
            for at, line in enumerate(row.lines)
            if line.episodes
        ]
        for row in group.rows
    }
    return _curves(group, "Score by episode", "episode or try", curves, steps=False)


def _curves(
    group: Group, title: str, x_title: str, curves: dict[str, list[tuple[object, list[Point]]]], steps: bool
) -> Element | None:
    points = [point for each in curves.values() for _, curve in each for point in curve]
    if not points or not all(abs(value) < VAST for point in points for value in point):
        return None
    moments = [moment for moment, _ in points]
    x = axes.linear([0 if steps else 1, *moments], LEFT, RIGHT, whole=not x_title.startswith("game"))
    y = axes.linear((score for _, score in points), BOTTOM, TOP)
    style, faint, bold = styles(group), list[Element](), list[Element]()
    for label, each in curves.items():
        if len(each) > 1:
            faint += [
                _line(f"faint.{style[label]}", c, x, y, steps, label) for _, c in each[:_MOST_FAINT] if c
            ]
        if middle := mean_curve(each):
            held = [(max(moments), middle[-1][1])] * steps
            bold.append(_line(f"bold.{style[label]}", middle + held, x, y, steps, label))
    return axes.picture(title, [*axes.frame(x, y, x_title), *faint, *reversed(bold)])


def _line(style: str, curve: Iterable[Point], x: Axis, y: Axis, steps: bool, label: str) -> Element:
    (left, top), *rest = pixels = [(round(x(moment), 1), round(y(score), 1)) for moment, score in curve]
    path = f"M{left},{top}" + "".join(f"H{a}V{b}" if steps else f"L{a},{b}" for a, b in rest)
    dots = (tag("circle", cx=a, cy=b, r=2.5) for a, b in (pixels[-1:] if steps else pixels))
    return tag(f"g.{style}", tag("title", label), tag("path", d=path), *dots)


def against_cost(group: Group) -> Element | None:
    """A cost that is known in part is a lower bound, with an arrow. What is not a model is a level line."""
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
    marks = axes.frame(x, y, "cost of a result, with failures" + " (log scale)" * (x.warp is not float))
    for row, score in levels:
        level = tag("path", d=f"M{LEFT},{y(score):.1f}H{RIGHT}")
        marks.append(tag(f"g.bold.{style[row.label]}", tag("title", row.label), level))
    marks += [_priced(row, group.rows.index(row) + 1, style[row.label], x(usd), y) for row, usd, _ in priced]
    return axes.picture("Score against cost", marks)


def _priced(row: Row, rank: int, style: str, left: float, y: Axis) -> Element:
    ends = [y(end) for end in _ends(row.score)]
    top, cost = ends[len(ends) // 2], tables.share(row.cost, row.n)
    return tag(
        f"g.{style}",
        tag("title", f"{row.label}: {tables.figure(row.score.value)} for {cost}"),
        tag("path.reach", d=f"M{left:.1f},{top:.1f}h20m-4,-4l4,4l-4,4")
        if row.cost.total_usd is None
        else None,
        tag("path.reach", d=f"M{left - 5:.1f},{ends[0]:.1f}h10h-5V{ends[-1]:.1f}h-5h10")
        if ends[1:]
        else None,
        tag("circle.mean", cx=left, cy=top, r=9),
        tag("text.rank", str(rank), x=left, y=top + 3.8, text_anchor="middle"),
    )
