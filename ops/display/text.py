"""Tables and reports as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from longplay.schemas.text import one_line

if TYPE_CHECKING:
    from longplay.consumers.report.schema import Report
    from longplay.consumers.report.tables import TextTable

_LONGEST_LINE = 2000
_MOST_SEEDS = 30


def table_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]], width: int = 400) -> Iterator[str]:
    """Plain columns, under any names. The terminal's width cuts none, so ids can be copied."""
    lines = [columns, *rows] if columns else rows
    cells = [[one_line(str(cell), width) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(size) for cell, size in zip(row, widths, strict=True)).rstrip()


def report_lines(report: "Report") -> Iterator[str]:
    from longplay.consumers.report import tables  # It is slow to import, and most commands print no report.

    series = f"Series {report.series}: " if report.series else ""
    yield from _cleaned(series + tables.summary(report), *report.notes)
    for group in report.groups:
        yield from _cleaned(
            "", f"== Group {group.number}: {tables.heading(group)} ==", *tables.remarks(group)
        )
        yield from _cleaned(*filter(None, [tables.anchors(group)]))
        yield from _titled(tables.of_group(group).values())
        if group.verdict and group.verdict != report.verdict:
            yield from _cleaned("", group.verdict.text)
    yield from _titled(tables.of_report(report))
    yield from conclusion_lines(report)


def conclusion_lines(report: "Report", most_tables: int | None = None) -> Iterator[str]:
    """The end of a report: its aggregate, and then its verdict."""
    from longplay.consumers.report import aggregate_tables

    if report.aggregate and report.aggregate.rows:
        yield from _cleaned("", f"== {aggregate_tables.heading(report)} ==", aggregate_tables.DEFINITION)
        yield from _cleaned(*report.aggregate.notes)
        yield from _titled(aggregate_tables.of(report)[:most_tables])
    if report.verdict:
        yield from _cleaned("", report.verdict.text)


def _titled(tables: Iterable["TextTable"]) -> Iterator[str]:
    from longplay.consumers.report.tables import BY_SEED, Name

    for table in tables:
        rows = table.rows[:_MOST_SEEDS] if table.title == BY_SEED else table.rows
        yield from _cleaned("", f"{table.title}:")
        yield from table_lines([one if isinstance(one, Name) else one.upper() for one in table.columns], rows)
        if len(rows) < len(table.rows):
            yield f"The other {len(table.rows) - len(rows):,} lines are in --html and --json."


def _cleaned(*lines: str) -> Iterator[str]:
    return (one_line(line, _LONGEST_LINE) for line in lines)
