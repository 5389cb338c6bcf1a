"""The aggregate's plots, as SVG."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from longplay.consumers.report import aggregate_tables, plots
from longplay.consumers.report.markup import tag
from longplay.consumers.report.plots import Band
from longplay.consumers.report.schema import Aggregate, Report
from longplay.schemas.text import one_line

_SCALE = "normalised score: the floor is 0, and the reference 1"
_MOST_DIFFERENCES = 15


def figures(report: Report, aggregate: Aggregate) -> Iterator[Element]:
    """The aggregate, its differences, and each scenario on the same scale."""
    style = plots.styles_of(aggregate.rows)
    whole = [Band(row.label, style[row.label], row.score) for row in aggregate.rows]
    gaps = [
        Band(f"{one_line(gap.first, 40)} less {one_line(gap.second, 40)}", "plain", gap.score)
        for gap in aggregate.differences[:_MOST_DIFFERENCES]
    ]
    parts = {
        aggregate_tables.task(group): _of_group(report, aggregate, at)
        for at, group in enumerate(report.groups)
    }
    every = [band for bands in (whole, *parts.values()) for band in bands]
    span = [0, 1, *(value for band in every for value in band.values)]
    yield from _figure("Aggregate", "With its 95% stratified bootstrap interval.", _SCALE, whole, span)
    caption = "Paired by seed. Each interval is for one comparison."
    yield from _figure("Differences", caption, "difference in the aggregate", gaps, [0])
    for task, bands in parts.items():
        yield from _figure(task, "With its 95% interval. A small dot is one result.", _SCALE, bands, span)


def _of_group(report: Report, aggregate: Aggregate, at: int) -> list[Band]:
    group, style = report.groups[at], plots.styles_of(aggregate.rows)
    means = {row.label: row.normalised for row in group.rows}
    runs = [run for row in group.seeds for run in row.runs]
    bands = []
    for row in aggregate.rows:
        if (label := row.labels.get(group.number)) and means[label].value is not None:
            dots = [
                (run.normalised, run.run)
                for run in runs
                if run.player == label and run.normalised is not None
            ]
            bands.append(Band(row.label, style[row.label], means[label], dots))
    return bands


def _figure(
    title: str, caption: str, x_title: str, bands: list[Band], span: list[float]
) -> Iterator[Element]:
    if (svg := plots.intervals(title, x_title, bands, span)) is not None:
        yield tag("figure", tag("figcaption", tag("h3", title), tag("p.soft", caption)), svg)
