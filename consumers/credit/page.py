"""A run's credit as one HTML page, which has no script and asks for nothing from anywhere."""

from collections.abc import Callable
from importlib import resources
from xml.etree.ElementTree import Element

from longplay.consumers.credit import plots, words
from longplay.consumers.credit.schema import Credit, Stretch
from longplay.consumers.report.estimates import VAST
from longplay.consumers.report.markup import tag
from longplay.consumers.report.page import document
from longplay.projections.formatting import counted, number


def render(credit: Credit) -> bytes:
    title = f"Credit of {credit.run}"
    content = (
        tag("header", tag("p.brand", "Longplay"), tag("h1", title), tag("p", words.heading(credit))),
        *(tag("p.note", note) for note in credit.notes),
        tag("section", tag("p.finding", credit.summary), _figures(credit)),
        tag("section", tag("h2", "Stretches"), tag("div.scroll", _table(credit))),
        tag("footer", tag("h3", "Method"), *(tag("p", text) for text in _method(credit))),
    )
    style = resources.files(__package__).joinpath("credit.css").read_text(encoding="utf-8")
    return document(title, content, more_style=style)


def _figures(credit: Credit) -> Element | None:
    scores = [fork.score or 0 for point in credit.points for fork in point.forks]
    if any(abs(score) >= VAST for score in (*scores, *(score for _, score in credit.curve))):
        return None
    dots = " A small dot is one fork." if any(one.low is not None for one in credit.stretches) else ""
    unclear = " A pale bar may be noise." if any(one.verdict == "unclear" for one in credit.stretches) else ""
    on_values = f"The final score if {credit.baseline} plays on from there. Dotted: the run's score so far."
    return tag(
        "div.plots",
        _figure("Value through the run", on_values + dots, plots.values(credit)),
        _figure(
            "Credit of each stretch",
            f"The change in value. A bar opens its turns.{unclear}",
            plots.bars(credit),
        ),
    )


def _figure(title: str, caption: str, picture: Element) -> Element:
    return tag("figure", tag("figcaption", tag("h3", title), tag("p.soft", caption)), picture)


def _table(credit: Credit) -> Element:
    values = {point.turn: point.value for point in credit.points}
    figures: dict[str, Callable[[Stretch], str]] = {
        "Game time": lambda one: words.time_range(credit, one),
        "Credit": words.amount,
        "95% interval": words.interval,
        "Value after": lambda one: number(values[one.last_turn + 1]),
        "Score meanwhile": lambda one: words.signed(one.score_change),
    }
    figures = {name: cell for name, cell in figures.items() if any(map(cell, credit.stretches))}
    names = (tag("th.figure", name, scope="col") for name in figures)
    head = tag("tr", tag("th", "Turns", scope="col"), *names, tag("th", "What the player did", scope="col"))
    body = tag("tbody")
    for one in credit.stretches:
        cells = (
            tag("td.figure.credit" if name == "Credit" else "td.figure", cell(one))
            for name, cell in figures.items()
        )
        play = tag("td", one.did, tag("q", one.said) if one.said else None)
        body.append(tag(f"tr.{one.verdict}", tag("td", plots.link(one, words.turn_range(one))), *cells, play))
    return tag("table.stretches", tag("thead", head), body)


def _method(credit: Credit) -> list[str]:
    method = [
        f"The run was forked at the start of each stretch, and {credit.baseline} played each fork to the "
        "run's end. A stretch's credit is the value at its end less that at its start, so the credits add up "
        "to the run's score less the baseline's. Play that pays only if more follows is credited to the "
        "stretch that completes it, unless the baseline can do that.",
        "The links open the dashboard. Run longplay serve in a home that has the run, and open its link "
        "once.",
    ]
    if credit.noisy and credit.repeats > 1:
        method.insert(
            1,
            f"Each value is the mean of {counted(credit.repeats, 'fork')}. Intervals are Student's t over "
            "the paired differences, widened so that all hold together at 95%. Equal differences get none.",
        )
    return method
