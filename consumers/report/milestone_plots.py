"""The page's step charts of milestones: the share of results that had reached each, by turn and by cost."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from longplay.consumers.report import milestones, plots
from longplay.consumers.report.markup import tag
from longplay.consumers.report.plots import Axis
from longplay.consumers.report.run_summary import Point
from longplay.consumers.report.schema import Group

CAPTION = (
    "The share of results that had reached each milestone, by turn and by cost. A line ends with the "
    "player's longest or dearest run. A grey line is not a model. An unknown cost is left out."
)
_WIDTH, _HEIGHT = 270, 164
_LEFT, _RIGHT, _TOP, _BOTTOM = 38, _WIDTH - 14, 10, _HEIGHT - 42
_APART = 2.2  # Pixels between the lines of players with the same share.
_MOST_APART = 9

_Curves = dict[str, list[Point]]  # By the player's label.


def figures(group: Group) -> Iterator[Element]:
    """A figure for each milestone that anybody reached. All have the same scales."""
    shown = milestones.by_milestone(group.rows)
    shown = {key: each for key, each in shown.items() if any(one.reached for _, one in each)}
    turns = {key: {row.label: one.turn.curve for row, one in each if one.turn} for key, each in shown.items()}
    costs = {
        key: {row.label: one.cost_usd.curve for row, one in each if one.cost_usd}
        for key, each in shown.items()
    }
    by_turn = plots.linear_axis([0, *_points(turns)], _LEFT, _RIGHT, whole=True)
    paid = [usd for usd in _points(costs) if usd > 0]
    by_cost = _thinned(plots.cost_axis(paid, _LEFT, _RIGHT)) if paid else None
    for key in shown:
        name, when = key
        charts = [_chart(group, f"{name}, by turn", turns[key], _thinned(by_turn), "turns")]
        if by_cost:
            scale = "cost" if by_cost.warp is float else "cost (log scale)"
            charts.append(_chart(group, f"{name}, by cost", costs[key], by_cost, scale))
        caption = tag("figcaption", tag("h3", name), tag("p.soft", when))
        yield tag("figure", caption, tag("div.pair", *charts))


def _points(curves: dict[milestones.Key, _Curves]) -> list[float]:
    return [point for each in curves.values() for curve in each.values() for point, _ in curve]


def _thinned(axis: Axis) -> Axis:
    """The axis with few enough ticks for a small chart."""
    ticks = axis.ticks[:: 1 + (len(axis.ticks) - 1) // 4]
    return Axis(axis.span, ticks, axis.start, axis.end, axis.label, axis.warp)


def _chart(group: Group, title: str, curves: _Curves, x: Axis, x_title: str) -> Element:
    y = Axis((0, 1), [0, 0.5, 1], _BOTTOM - 5, _TOP, "{:.0%}".format)
    marks = plots.upright_grid(x, _TOP, _BOTTOM, x_title)
    for tick in y.ticks:
        marks.append(tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick)))
        marks.append(tag("text.tick", y.label(tick), x=_LEFT - 5, y=y(tick) + 4, text_anchor="end"))
    style, rows = plots.styles(group), [row for row in group.rows if row.label in curves]
    apart = min(_APART, _MOST_APART / max(len(rows), 1))
    for place, row in reversed(list(enumerate(rows))):
        curve = curves[row.label]
        if x_title != "turns" and not row.is_model:
            curve = [*curve, (x.span[1], curve[-1][1])]
        elif x_title != "turns" and row.cost.total_usd is None and len(curve) == 1:
            continue  # No cost of its runs is known.
        shift = (place - (len(rows) - 1) / 2) * apart
        marks.append(tag(f"g.bold.{style[row.label]}", tag("title", row.label), *_steps(curve, x, y, shift)))
    return tag("svg", *marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)


def _steps(curve: Sequence[Point], x: Axis, y: Axis, shift: float) -> tuple[Element, Element]:
    """A step line, and a dot at its end. On a log scale, what cost nothing stands at the left edge."""
    pixels = [(round(x(max(point, x.span[0])), 1), round(y(share) + shift, 1)) for point, share in curve]
    (left, top), *rest = pixels
    path = f"M{left},{top}" + "".join(f"H{a}V{b}" for a, b in rest)
    return tag("path", d=path), tag("circle", cx=pixels[-1][0], cy=pixels[-1][1], r=2.5)
