"""Scales, ticks and the frame of a plot."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from longplay.consumers.report.markup import Child, tag

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 62, WIDTH - 24, 26, HEIGHT - 42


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


def linear(values: list[float], start: float, end: float, whole: bool = False, unit: str = "") -> Axis:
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


def dollars(values: list[float], start: float, end: float) -> Axis:
    """A scale of costs. It is logarithmic where that keeps cheap players apart."""
    if not 0 < 30 * min(values) < max(values):
        return linear([0, *values], start, end, unit="$")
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
