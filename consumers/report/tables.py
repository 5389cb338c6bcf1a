"""A report's tables in words, as both the terminal and the page show them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from longplay.consumers.report.estimates import Estimate
from longplay.consumers.report.rows import IDLE
from longplay.consumers.report.schema import Cost, Delay, Difference, Group, Line, Report, Row
from longplay.projections.formatting import UNKNOWN, clock, money, number

NONE = "-"  # The figure does not apply, which is not the same as unknown.
_WHY_NOT = {"no_data": NONE, "one_observation": "none: n=1", "no_spread": "none: all equal"}

Format = Callable[[float | None], str]


class RunId(str):
    """A cell that the dashboard links to its run."""


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def figure(value: float | None) -> str:
    """A mean of thousands needs no decimals, and a small one must not read as 0."""
    if value is None or not value:
        return number(value and 0)
    return number(round(value)) if abs(value) >= 100 else f"{value:.3g}"


def signed(value: float | None) -> str:
    return "+" * (value is not None and value > 0) + figure(value)


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def interval(estimate: Estimate, form: Format = figure) -> str:
    if estimate.no_interval:
        return _WHY_NOT[estimate.no_interval]
    low, high = form(estimate.low), form(estimate.high)
    return f"{low} to {high}" if low != high else f"{estimate.low!r} to {estimate.high!r}"


def total(cost: Cost) -> str:
    if cost.total_usd is None and cost.at_least_usd:
        return f"{UNKNOWN}, at least {money(cost.at_least_usd)}"
    return money(cost.total_usd)


def share(cost: Cost, count: int) -> str:
    if cost.total_usd is None:
        return f"at least {money(cost.at_least_usd / count)}" if cost.at_least_usd else UNKNOWN
    return money(cost.total_usd / count)


def summary(report: Report) -> str:
    cost = report.cost
    text = f"{report.runs} run{'s' * (report.runs != 1)}, {len(report.invalid)} invalid. Cost: {total(cost)}."
    text += f" Debriefs, apart: {money(cost.debrief_usd)}." * (cost.debrief_usd != 0)
    text += " Scored again, under a formula that the players were not given." * report.scored_again
    return text + f" The {len(report.groups)} groups are not comparable." * (len(report.groups) > 1)


def heading(group: Group) -> str:
    return f"{group.game}, scenario {group.scenario}"


def remarks(group: Group) -> list[str]:
    """What defines the group, and what to know before reading its figures."""
    prints = "fingerprint" + "s" * (len(group.fingerprints) > 1)
    apart = [f"from group {other} in {', '.join(parts)}" for other, parts in group.differs_from.items()]
    return [
        f"{group.build}; {prints} {', '.join(group.fingerprints)}; score: {group.scoring}",
        *[f"Differs {'; '.join(apart)}."] * bool(apart),
        *group.notes,
    ]


def headline_differences(group: Group) -> list[Difference]:
    """Each row against the leading model and the row above it. Growth already compares with idling."""
    rows = [row for row in group.rows if row.model != IDLE]
    leader = next((row.label for row in rows if row.is_model), None)
    labels = [row.label for row in rows]
    return [
        gap
        for gap in group.differences
        if {gap.first, gap.second} <= set(labels)
        and (leader in (gap.first, gap.second) or (gap.first, gap.second) in pairwise(labels))
    ]


def of_group(group: Group) -> dict[str, TextTable]:
    """Those that have rows, by title."""
    sheets = (make(group) for make in (_scores, _differences, _wins, _costs, _lines, _assists))
    return {sheet.title: sheet for sheet in sheets if sheet.rows}


def of_report(report: Report) -> list[TextTable]:
    forks = [
        (
            RunId(f.run),
            f.model,
            RunId(f.parent),
            str(f.turn),
            *map(number, (f.score, f.parent_score)),
            money(f.cost_usd),
        )
        for f in report.forks
    ]
    invalid = [
        (RunId(r.run), r.game, r.model, money(r.cost_usd), " ".join(r.reasons)) for r in report.invalid
    ]
    sheets = (
        TextTable(
            "Forks, which are in no mean",
            ("Run", "Player", "Parent", "Turn", "Score", "Parent's", "Cost"),
            forks,
        ),
        TextTable(
            "Invalid runs, which count in cost alone", ("Run", "Game", "Player", "Cost", "Why"), invalid
        ),
    )
    return [sheet for sheet in sheets if sheet.rows]


def _with_interval(estimate: Estimate, form: Format) -> str:
    return form(estimate.value) + ("" if estimate.no_interval else f" ({interval(estimate, form)})")


def _scores(group: Group) -> TextTable:
    def cells(row: Row) -> Iterator[str]:
        yield from (row.label, str(row.n), str(row.score.n) if group.seeded else NONE)
        yield from (figure(row.score.value), interval(row.score), number(row.best))
        some = f" on {row.growth.n} of {row.score.n} seeds" * (
            group.seeded and 0 < row.growth.n < row.score.n
        )
        yield NONE if row.model == IDLE else _with_interval(row.growth, signed) + some
        yield from (str(row.model_failures), str(row.invalid))

    columns = ("Player", "n", "Seeds", "Mean", "95% interval", "Best", "Growth", "Forfeits", "Invalid")
    return TextTable("Scores", columns, [list(cells(row)) for row in group.rows])


def _differences(group: Group) -> TextTable:
    def cells(gap: Difference) -> list[str]:
        counts = [str(gap.score.n), str(gap.ahead), str(gap.behind)] * gap.paired
        return [gap.first, gap.second, signed(gap.score.value), interval(gap.score, signed), *counts]

    columns = (
        "Player",
        "Less",
        "Difference",
        "95% interval",
        *("Shared seeds", "Ahead", "Behind") * group.seeded,
    )
    return TextTable("Differences", columns, [cells(gap) for gap in headline_differences(group)])


def _wins(group: Group) -> TextTable:
    rows, clocked = [], group.time_unit == "game seconds"
    for row in group.rows:
        if wins := row.wins:
            times = [
                (wins.game_seconds, clock) if clocked else (wins.turns, figure),
                (wins.real_seconds, clock),
            ]
            rate = (
                f"{wins.count} of {row.n - wins.unknown}",
                percent(wins.rate.value),
                interval(wins.rate, percent),
            )
            over_wins = [_with_interval(*time) if wins.count else NONE for time in times]
            rows.append((row.label, *rate, *over_wins, RunId(wins.median_run) if wins.median_run else NONE))
    time = "Game time to win" if clocked else "Turns to win"
    return TextTable(
        "Wins", ("Player", "Wins", "Rate", "95% interval", time, "Real time to win", "Median win"), rows
    )


def _delay(delay: Delay) -> str:
    if delay.median_ms is None:
        return NONE
    return f"{figure(delay.median_ms)} / {figure(delay.p95_ms)} ms"


def _costs(group: Group) -> TextTable:
    def cells(row: Row) -> Iterator[str]:
        cost = row.cost
        yield from (row.label, total(cost), money(cost.invalid_usd) if row.invalid else NONE)
        yield share(cost, row.n) if row.n else NONE
        yield share(cost, row.wins.count) if row.wins and row.wins.count else NONE
        yield NONE if cost.debrief_usd == 0 else money(cost.debrief_usd)
        yield from (percent(row.cache_share), _delay(row.latency), _delay(row.observation_age))

    columns = ("Player", "Cost", "Of it, invalid", "A result", "A win", "Debrief", "Cache")
    rows = [list(cells(row)) for row in group.rows if row.is_model]
    return TextTable("Cost and speed", (*columns, "Latency p50 / p95", "Obs. age p50 / p95"), rows)


def _lines(group: Group) -> TextTable:
    def cells(row: Row, line: Line) -> list[str]:
        scores = ", ".join(number(step.score) + " (won)" * bool(step.won) for step in line.episodes)
        seed = NONE if line.seed is None else str(line.seed)
        return [
            row.label,
            seed,
            str(len(line.episodes)),
            scores,
            RunId(line.result) if line.result else "none yet",
        ]

    rows = [cells(row, line) for row in group.rows for line in row.lines]
    return TextTable("Episodes and tries", ("Player", "Seed", "Played", "Scores", "Result"), rows)


def _assists(group: Group) -> TextTable:
    """What every player had is said once."""
    shared = [assist for assist in group.rows[0].assists if all(assist in row.assists for row in group.rows)]
    rows = [("all", assist) for assist in shared]
    for row in group.rows:
        counts = {f"calls decided by the {by}": count for by, count in row.assisted_calls.items()}
        counts |= {"turns played by the fallback": row.fallback_turns, "rollbacks": row.rollbacks}
        rows += [(row.label, assist) for assist in row.assists if assist not in shared]
        rows += [(row.label, f"{what}: {count}") for what, count in counts.items() if count]
        rows += [
            (row.label, f"intervention in {run}: {what}")
            for run, made in row.interventions.items()
            for what in made
        ]
    return TextTable("Assists and interventions", ("Player", "What"), rows)
