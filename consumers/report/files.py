"""A report as files: HTML, JSON and CSV."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from longplay.broker.source import Source
from longplay.consumers.report import page, run_summary
from longplay.consumers.report.report import build
from longplay.consumers.report.schema import Group, Report, ReportRow
from longplay.schemas.text import one_line

_GROUP_COLUMNS = ("game", "build", "scenario", "scoring")
_ONLY_IN_JSON = ("results", "lines", "milestones")


async def report_files(
    sources: Iterable[Source], series: str | None = None, links: str = ""
) -> dict[str, bytes]:
    """The report of some runs, by file name. The same runs give the same bytes. `links` is the page's."""
    report = build([await run_summary.read(source, abandoned=True) for source in sources], series)
    return {
        "report.html": page.render(report, links=links),
        "report.json": as_json(report),
        "report.csv": as_csv(report),
    }


def is_report(path: Path) -> bool:
    """Whether a file is empty, or begins as the page or the CSV of a report does."""
    with path.open("rb") as file:
        start = file.read(4096)
    is_page = start.startswith(b"<!doctype html>") and " · Longplay</title>".encode() in start
    return not start or is_page or start.startswith(",".join(("group", *_GROUP_COLUMNS)).encode())


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def as_csv(report: Report) -> bytes:
    """A line for each row of each group. Unknown is an empty cell."""
    paths = [path for path in _paths(inspect.type_info(ReportRow)) if path[0] not in _ONLY_IN_JSON]
    text = io.StringIO()
    writer = csv.writer(text)
    names = ("_".join(path).removesuffix("_value") for path in paths)
    writer.writerow(["group", *_GROUP_COLUMNS, *names, "floor", "reference"])
    for group in report.groups:
        writer.writerows(map(cell, _values(group, row, paths)) for row in group.rows)
    return text.getvalue().encode()


def cell(value: object) -> str:
    """A value as a CSV cell. Text that a spreadsheet could take for a formula gets an apostrophe."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value).lower()
    if isinstance(value, list | dict):
        value = msgspec.json.encode(value).decode() if value else ""
    # Some spreadsheets split a line at semicolons, whatever its quotes say, so each piece is guarded.
    return ";".join(map(_guarded, one_line(str(value), 32_000).split(";")))


def _guarded(text: str) -> str:
    bare = unicodedata.normalize("NFKC", text).lstrip(' "')
    return f"'{text}" if bare.startswith(("=", "+", "-", "@")) else text


def _paths(kind: inspect.Type) -> Iterator[tuple[str, ...]]:
    """The names that lead to each plain value, so that every report has the same columns."""
    kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
    if isinstance(kind, inspect.StructType):
        yield from ((field.name, *rest) for field in kind.fields for rest in _paths(field.type))
    else:
        yield ()


def _values(group: Group, row: ReportRow, paths: list[tuple[str, ...]]) -> Iterator[object]:
    yield from (getattr(group, name) for name in ("number", *_GROUP_COLUMNS))
    for path in paths:
        value: Any = row
        for name in path:
            value = None if value is None else getattr(value, name)
        yield value
    yield from (anchor and anchor.value for anchor in (group.floor, group.reference))
