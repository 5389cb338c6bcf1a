"""The aggregate in words, as both the terminal and the page show it."""

from collections.abc import Iterator

from longplay.consumers.report import tables
from longplay.consumers.report.schema import Aggregate, AggregateRow, Group, Report
from longplay.consumers.report.tables import NONE, Cells, Name, TextTable, interval, place
from longplay.projections.formatting import counted, number

DEFINITION = "Each score is placed between its scenario's floor (0) and reference (1). Games weigh the same."


def heading(report: Report) -> str:
    games = len({group.game for group in report.groups})
    return f"Across {counted(games, 'game') if games > 1 else counted(len(report.groups), 'scenario')}"


def of(report: Report) -> list[TextTable]:
    """The aggregate's tables, the first of which has the scores. None if there is no aggregate."""
    if not (report.aggregate and report.aggregate.rows):
        return []
    aggregate = report.aggregate
    return tables.titled(
        {
            "Normalised scores": (_scores(row, report.groups) for row in aggregate.rows),
            "Differences": _differences(aggregate),
            "Floors and references": (
                _scale(group, aggregate.weights[group.number]) for group in report.groups
            ),
        }
    )


def task(group: Group) -> str:
    return f"{group.game}/{group.scenario}"


def _scores(row: AggregateRow, groups: list[Group]) -> Cells:
    cells = {"Player": row.label, "Aggregate": "none" if row.problem else place(row.score.value)}
    cells["95% interval"] = interval(row.score, place)
    for group in groups:
        own = (one.normalised.value for one in group.rows if one.label == row.labels.get(group.number))
        value = next(own, None)
        cells[Name(task(group))] = NONE if value is None else place(value)
    return cells


def _differences(aggregate: Aggregate) -> Iterator[Cells]:
    winners = {frozenset(pair): pair[0] for pair in aggregate.verdict.better}
    for gap in aggregate.differences:
        yield {
            "Player": gap.first,
            "Less": gap.second,
            "Difference": tables.signed(gap.score.value),
            "95% interval": interval(gap.score, tables.signed),
            "Better": winners.get(frozenset((gap.first, gap.second)), "cannot tell"),
        }


def _scale(group: Group, weight: float) -> Cells:
    assert group.floor and group.reference
    return {
        "Game": task(group),
        "Weight": tables.percent(weight),
        "Floor": number(group.floor.value),
        "Floor is": group.floor.source,
        "Reference": number(group.reference.value),
        "Reference is": group.reference.source,
    }
