"""A report as one HTML page. As a file it has no script, and asks for nothing from anywhere."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Sequence
from importlib import resources
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from longplay.consumers.report import aggregate_plots, aggregate_tables, milestone_plots, plots, tables
from longplay.consumers.report.markup import Child, tag
from longplay.consumers.report.schema import Aggregate, Group, Report
from longplay.consumers.report.tables import RunId, RunScore, TextTable
from longplay.consumers.usual_address import USUAL_DASHBOARD

_TEXT_COLUMNS = (
    *("Player", "Less", "What", "Why", "Scores", "Run", "Game", "Parent", "Result", "Median win"),
    *("How it came", "Confinement", "Other models", "Other tools", "Milestone"),
    *("Seed", "Better", "Floor is", "Reference is"),
)
_PLOTS = {  # Each with its title and its caption.
    plots.scores: ("Mean score", "With its 95% interval. A small dot is one result."),
    plots.against_cost: (
        "Score against cost",
        "An arrow: it cost at least this. A level line is not a model. An unknown cost is left out.",
    ),
    plots.over_time: (
        "Score over time",
        "A thin line is a run. In the mean, one that has ended keeps its score.",
    ),
    plots.differences: ("Differences", "An interval that crosses 0 does not tell the two apart."),
    plots.learning: ("Score by episode", "A thin line is one line of episodes. Only its last is a result."),
}
_METHOD = (
    "n counts valid results. A forfeit, where the model stopped making valid moves, counts with the score "
    "it had. A run lost to the infrastructure, or stopped, counts in cost alone.",
    "Repeats of one seed are averaged first. Intervals are 95%: Student's t over seeds for means and paired "
    "differences, Welch's t where a game has no seeds, and Wilson's for win rates. None is given for one "
    "observation, nor for a mean of equal values. They are not widened for the number of comparisons.",
    "A verdict allows for the number of pairs that it compares, by Holm's method, but not for the other "
    "verdicts. It needs 5 shared seeds in each scenario. The aggregate is a mean of normalised scores, which "
    "are not clipped. Its interval is a studentized bootstrap of each game's seeds, which needs as many and "
    "takes floors and references as exact. It speaks of these games, not of games in general.",
    "A win counts from the moment since which it held. A milestone's median is where half of all results had "
    "reached it, so it is not reached if fewer did.",
    "Growth is the score less the idle baseline's on the same task and seed. The median win is the one "
    "nearest the median winning time. A fingerprint covers the game's build, scenario, prompt, tools, rules "
    "and scoring, and Longplay's own wording.",
)
_SAVED_LINKS = USUAL_DASHBOARD + "/runs/{}"
_HOW_LINKS_WORK = "A run's link opens the dashboard. First run longplay serve, and open its link once."

Keys = dict[str, tuple[int, str]]  # Each player's rank and CSS classes, by its label.


@functools.cache
def _style() -> str:
    return resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")


def policy(served: bool, more_style: str = "") -> str:
    """The content security policy. A served page may load the script that hides the address' token."""
    digest = base64.b64encode(hashlib.sha256((_style() + more_style).encode()).digest()).decode()
    scripts = "'self'" if served else "'none'"
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'sha256-{digest}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def document(title: str, content: Sequence[Child], linked: bool = False, more_style: str = "") -> bytes:
    """A page in the report's look. One that is `linked` is served by the dashboard."""
    style = Element("style")
    style.text = _style() + more_style
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy(linked, more_style)),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} · Longplay"),
        tag("link", rel="icon", href="data:,"),
        style,
        tag("script", type="module", src="/static/token.js") if linked else None,
    )
    page = tag("html", head, tag("body", tag("main", *content)), lang="en")
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n".encode()


def render(report: Report, menu: Sequence[Element] = (), links: str = "") -> bytes:
    """The page. With a `menu` it is the dashboard's. `links` is a run's address, with {} for its id."""
    title = f"Series {report.series}" if report.series else "Report"
    links = "/runs/{}" if menu else links
    method = (*_METHOD, _HOW_LINKS_WORK) if links == _SAVED_LINKS else _METHOD
    content = (
        *menu,
        tag("header", tag("p.brand", "Longplay"), tag("h1", title), tag("p", tables.summary(report))),
        tag("p.verdict", report.verdict.text) if report.verdict else None,
        *(tag("p.note", note) for note in report.notes),
        tag("section", *_aggregate(report, report.aggregate))
        if report.aggregate and report.aggregate.rows
        else None,
        *(tag("section", *_group(group, report, links)) for group in report.groups),
        *(tag("section", *_table(table, {}, links, "h2")) for table in tables.of_report(report)),
        tag("footer", tag("h3", "Method"), *(tag("p", text) for text in method)),
    )
    return document(title, content, bool(menu))


def as_file(report: Report) -> bytes:
    """The page as a user saves it, whose runs link to the dashboard at its usual address."""
    return render(report, links=_SAVED_LINKS)


def _aggregate(report: Report, aggregate: Aggregate) -> Iterator[Element]:
    yield tag("h2", aggregate_tables.heading(report))
    yield tag("p.soft", aggregate_tables.DEFINITION)
    if aggregate.notes:
        yield tag("ul.note", *(tag("li", note) for note in aggregate.notes))
    style = plots.styles_of(aggregate.rows)
    keys = {row.label: (rank, style[row.label]) for rank, row in enumerate(aggregate.rows, 1)}
    first, *rest = aggregate_tables.of(report)
    yield from _table(first, keys, "")
    yield tag("div.plots", *aggregate_plots.figures(report, aggregate))
    for table in rest:
        yield from _table(table, keys, "")


def _group(group: Group, report: Report, links: str) -> Iterator[Element]:
    definition, *notes = tables.remarks(group)
    heading = tables.heading(group)
    yield tag("h2", f"Group {group.number}: {heading}" if len(report.groups) > 1 else heading)
    yield tag("p.soft", definition)
    if anchors := tables.anchors(group):
        yield tag("p.soft", anchors)
    if group.verdict and group.verdict != report.verdict:
        yield tag("p.verdict", group.verdict.text)
    if notes:
        yield tag("ul.note", *(tag("li", note) for note in notes))
    style = plots.styles(group)
    keys = {row.label: (rank, style[row.label]) for rank, row in enumerate(group.rows, 1)}
    first, *rest = tables.of_group(group).values()
    yield from _table(first, keys, links)
    figures = []
    for plot, (title, caption) in _PLOTS.items():
        if (svg := plot(group)) is not None:
            legend = None if plot in (plots.scores, plots.differences) else _legend(keys)
            figcaption = tag("figcaption", tag("h3", title), tag("p.soft", caption))
            figures.append(tag("figure", figcaption, svg, legend))
    yield tag("div.plots", *figures)
    for table in rest:
        yield from _table(table, keys, links)
        if table.title == tables.MILESTONES and (charts := list(milestone_plots.figures(group))):
            yield tag("div.key", tag("p.soft", milestone_plots.CAPTION), _legend(keys))
            yield tag("div.plots", *charts)


def _badge(rank: int, style: str) -> Element:
    return tag(f"span.badge.{style}", str(rank))


def _legend(keys: Keys) -> Element:
    legend = tag("ul.legend")
    for label, (rank, style) in keys.items():
        line = tag(f"g.bold.{style}", tag("path", d="M0,5H26"))
        sample = tag("svg", line, viewBox="0 0 26 10", aria_hidden="true")
        legend.append(tag("li", _badge(rank, style), sample, label))
    return legend


def _table(table: TextTable, keys: Keys, links: str, level: str = "h3") -> Iterator[Element]:
    def cell(name: str, column: str, content: Child, **attributes: str) -> Element:
        return tag(name if column in _TEXT_COLUMNS else f"{name}.figure", content, **attributes)

    head = tag("tr", *(cell("th", column, column, scope="col") for column in table.columns))
    body = tag("tbody")
    for row in table.rows:
        pairs = zip(table.columns, row, strict=True)
        cells = (cell("td", column, _content(column, text, keys, links)) for column, text in pairs)
        body.append(tag("tr", *cells))
    yield tag(level, table.title)
    yield tag("div.scroll", tag("table", tag("thead", head), body))


def _run(run: str, links: str) -> Element:
    return tag("a.run", run, href=links.format(quote(run, safe=""))) if links else tag("span.run", run)


def _content(column: str, text: str, keys: Keys, links: str) -> Child:
    if isinstance(text, RunId):
        return _run(text, links)
    if isinstance(text, RunScore):
        return tag("span.scored", text.score, _run(text.run, links))
    if column == "Milestone":
        return tag("span.milestone", text)
    if column in ("Player", "Less") and text in keys:
        return tag("span.player", _badge(*keys[text]), text)
    return (
        tag("span.soft", text)
        if text.startswith(("none", "unknown", "not reached")) or text == tables.NONE
        else text
    )
