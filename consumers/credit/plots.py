"""The two plots of a run's credit, as SVG. In both, a stretch is a link to its turns."""

from xml.etree.ElementTree import Element

from longplay.consumers.credit import words
from longplay.consumers.credit.schema import Credit, Point, Stretch
from longplay.consumers.credit.stretches import has_spread, scores_of
from longplay.consumers.report import plots
from longplay.consumers.report.markup import Child, tag
from longplay.consumers.report.plots import BOTTOM, LEFT, RIGHT, TOP, WIDTH, Axis
from longplay.projections.formatting import number

_ROW = 24  # The height of one bar's row.
_LABEL_WIDTH, _AMOUNT_WIDTH = 84, 84


def link(stretch: Stretch, *children: Child) -> Element:
    """A link to the stretch's first turn in the dashboard."""
    return tag(f"a.{stretch.verdict}", *children, href=stretch.url, target="_blank", rel="noreferrer")


def _tooltip(stretch: Stretch) -> Element:
    turns = words.turns(stretch.first_turn, stretch.last_turn).capitalize()
    return tag("title", f"{turns}: {words.amount(stretch)}. {stretch.did}")


def _moment(point: Point) -> float:
    return point.turn - 1 if point.game_seconds is None else point.game_seconds


def values(credit: Credit) -> Element:
    """The value at each point, beside the score that the run had by then."""
    moments = [_moment(point) for point in credit.points]
    unit, scale = ("game seconds" if credit.has_clock else "turns played"), 1
    if credit.has_clock and max(moments) > words.LONGEST_IN_SECONDS:
        unit, scale = "game minutes", 60
    heights = [credit.score, *(score for _, score in credit.curve)]
    heights += [score for point in credit.points for score in scores_of(point)]
    x = plots.linear_axis([moment / scale for moment in moments], LEFT, RIGHT, whole=not credit.has_clock)
    y = plots.linear_axis(heights, BOTTOM, TOP)
    left = {point.turn: x(moment / scale) for point, moment in zip(credit.points, moments, strict=True)}
    top = {point.turn: y(point.value) for point in credit.points if point.value is not None}
    so_far = "L".join(f"{x(moment / scale):.1f},{y(score):.1f}" for moment, score in credit.curve)
    marks = [*plots.frame(x, y, unit), tag("g.bold.other.d1", tag("path", d=f"M{so_far}"))]
    for stretch in credit.stretches:
        start, end = stretch.first_turn, stretch.last_turn + 1
        width = max(left[end] - left[start], 1)
        target = tag("rect.target", x=left[start], y=TOP, width=width, height=BOTTOM - TOP)
        mark = link(stretch, _tooltip(stretch), target)
        if start in top:
            line = f"M{left[start]:.1f},{top[start]:.1f}L{left[end]:.1f},{top[end]:.1f}"
            mark.append(tag("g.bold", tag("path", d=line)))
        marks.append(mark)
    marks += [_point(point, left[point.turn], y) for point in credit.points]
    return _with_links(plots.picture("Value through the run", marks))


def _point(point: Point, left: float, y: Axis) -> Element:
    name = f"Turn {point.turn}" if point.forks else "The end"
    mark = tag("g.plain", tag("title", f"{name}: {number(point.value)}"))
    if point.value is None:
        mark.append(tag("text.label", "?", x=left, y=TOP + 12, text_anchor="middle"))
        return mark
    if has_spread(point):
        mark.extend([tag("circle.one", cx=left, cy=y(score), r=2) for score in scores_of(point)])
    mark.append(tag("circle.mean", cx=left, cy=y(point.value), r=4))
    return mark


def bars(credit: Credit) -> Element:
    """A bar for each stretch, one below the other, with its interval."""
    ends = [end for one in credit.stretches for end in (one.low, one.credit, one.high) if end is not None]
    x = plots.linear_axis([0, *ends], _LABEL_WIDTH + 10, WIDTH - _AMOUNT_WIDTH)
    bottom = 20 + _ROW * len(credit.stretches)
    marks = plots.upright_grid(x, 20, bottom, "credit")
    marks.append(tag("text.title", "turns", x=_LABEL_WIDTH, y=12, text_anchor="end"))
    marks += [_bar(stretch, x, 20 + _ROW * at) for at, stretch in enumerate(credit.stretches)]
    return _with_links(plots.picture("Credit of each stretch", marks, bottom + 42))


def _bar(stretch: Stretch, x: Axis, top: float) -> Element:
    middle, (start, end) = top + _ROW / 2, sorted((x(0), x(stretch.credit or 0)))
    mark = link(
        stretch,
        _tooltip(stretch),
        tag("rect.target", x=0, y=top, width=WIDTH, height=_ROW),
        tag("text.turns", words.turn_range(stretch), x=_LABEL_WIDTH, y=middle + 4, text_anchor="end"),
        tag("text.amount", words.amount(stretch), x=WIDTH - 4, y=middle + 4, text_anchor="end"),
    )
    if stretch.credit:
        mark.append(tag("rect.bar", x=start, y=top + 5, width=max(end - start, 1), height=_ROW - 10, rx=2))
    if stretch.low is not None and stretch.high is not None:
        path = f"M{x(stretch.low):.1f},{middle - 3}v6v-3H{x(stretch.high):.1f}v-3v6"
        mark.append(tag("path.reach", d=path))
    return mark


def _with_links(picture: Element) -> Element:
    """A screen reader takes an image for one thing, and would miss the links in it."""
    picture.set("role", "group")
    return picture
