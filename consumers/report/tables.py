"""A report's tables in words, as both the terminal and the page show them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, zip_longest
from typing import Self

from longplay.consumers.report import milestones, schema
from longplay.consumers.report.estimates import Estimate
from longplay.consumers.report.schema import Cost, Difference, Group, Report, ReportRow
from longplay.projections.agent_formatting import arrival, confined, names
from longplay.projections.formatting import UNKNOWN, at_least, clock, counted, money, number
from longplay.schemas.model import IDLE

NONE = "-"  # The figure does not apply, which is not the same as unknown.
MILESTONES, BY_SEED = "Milestones", "By seed"
_WHY_NOT = {
    "no_data": NONE,
    "one_observation": "none: n=1",
    "too_few": "none: too few seeds",
    "no_spread": "none: all equal",
}

Format = Callable[[float | None], str]
Cells = dict[str, str]  # A row of a table, by column.


class RunId(str):
    """A cell that the dashboard links to its run."""


class Name(str):
    """A column's title that is the name of a player or a game, and so keeps its case."""


class RunScore(str):
    """A cell with a score, or a word in its place, and the run that it is from."""

    score: str
    run: str

    def __new__(cls, score: str, run: str) -> Self:
        cell = super().__new__(cls, f"{score} ({run})")
        cell.score, cell.run = score, run
        return cell


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are ready to print."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def titled(rows_by_title: dict[str, Iterable[Cells]]) -> list[TextTable]:
    """A table for each title that has rows. The first row names the columns."""
    tables = []
    for title, given in rows_by_title.items():
        if rows := list(given):
            tables.append(TextTable(title, list(rows[0]), [list(row.values()) for row in rows]))
    return tables


def figure(value: float | None) -> str:
    """A mean in words. One of thousands needs no decimals, and a small one must not read as 0."""
    if value is None:
        return UNKNOWN
    if value == 0:  # Of either sign.
        return "0"
    return number(round(value)) if abs(value) >= 100 else f"{value:.3g}"


def signed(value: float | None) -> str:
    return f"+{figure(value)}" if value is not None and value > 0 else figure(value)


def place(normalised: float | None) -> str:
    """A normalised score in words."""
    return f"{normalised:z.2f}" if normalised is not None and abs(normalised) < 100 else figure(normalised)


def percent(share: float | None) -> str:
    """A share in words. It is 0% or 100% only if it is exactly that."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def interval(estimate: Estimate, form: Format = figure) -> str:
    if estimate.no_interval:
        return _WHY_NOT[estimate.no_interval]
    low, high = form(estimate.low), form(estimate.high)
    if low == high:  # Show them with just enough decimals to tell them apart.
        assert estimate.low is not None and estimate.high is not None
        decimals = 1 - math.ceil(math.log10(estimate.high - estimate.low))
        low, high = (f"{round(end, decimals):z,.15g}" for end in (estimate.low, estimate.high))
    return f"{low} to {high}"


def total(cost: Cost) -> str:
    """A whole cost, or as much of it as is known."""
    if cost.total_usd is None and cost.at_least_usd:
        return f"{UNKNOWN}, at least {money(cost.at_least_usd)}"
    return money(cost.total_usd)


def share(cost: Cost, count: int) -> str:
    """The cost of one of `count` results or wins."""
    if cost.total_usd is None:
        return f"at least {money(cost.at_least_usd / count)}" if cost.at_least_usd else UNKNOWN
    return money(cost.total_usd / count)


def summary(report: Report) -> str:
    text = f"{counted(report.runs, 'run')}, {len(report.invalid)} invalid. Cost: {total(report.cost)}."
    if report.cost.debrief_usd != 0:
        text += f" Debriefs, apart: {money(report.cost.debrief_usd)}."
    if report.scored_again:
        text += " Scored again, under a formula that the players were not given."
    if len(report.groups) > 1 and not (report.aggregate and report.aggregate.rows):
        text += f" The {len(report.groups)} groups are not comparable."
    return text


def heading(group: Group) -> str:
    return f"{group.game}, scenario {group.scenario}"


def remarks(group: Group) -> list[str]:
    """What defines the group, and what to know before reading its figures."""
    noun = "fingerprints" if len(group.fingerprints) > 1 else "fingerprint"
    lines = [f"{group.build}; {noun} {', '.join(group.fingerprints)}; score: {group.scoring}"]
    if apart := [f"from group {other} in {', '.join(parts)}" for other, parts in group.differs_from.items()]:
        lines.append(f"Differs {'; '.join(apart)}.")
    return lines + group.notes


def anchors(group: Group) -> str:
    """The floor and the reference in words, as far as they are known."""
    known = {"Floor": group.floor, "Reference": group.reference}
    return " ".join(f"{name}: {number(one.value)} ({one.source})." for name, one in known.items() if one)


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
    """A group's tables that have rows, by title."""
    rows: dict[str, Iterable[Cells]] = {
        "Scores": (_score(row, group) for row in group.rows),
        "Differences": map(_difference, headline_differences(group)),
        BY_SEED: _by_seed(group),
        "Wins": (_wins(row, row.wins, group.time_unit) for row in group.rows if row.wins),
        MILESTONES: _milestones(group),
        "Cost and speed": (_cost_and_speed(row) for row in group.rows if row.is_model),
        "Outside agents": (_agent(row, row.agent) for row in group.rows if row.agent),
        "Episodes and tries": (_episodes(row, line) for row in group.rows for line in row.lines),
        "Assists and interventions": ({"Player": who, "What": what} for who, what in _assists(group)),
    }
    return {table.title: table for table in titled(rows)}


def of_report(report: Report) -> list[TextTable]:
    """The tables of the runs that are in no group's mean."""
    forks, invalid = map(_fork, report.forks), map(_invalid, report.invalid)
    return titled({"Forks, which are in no mean": forks, "Invalid runs, which count in cost alone": invalid})


def _fork(fork: schema.Fork) -> Cells:
    return {
        "Run": RunId(fork.run),
        "Player": f"{fork.model} ({confined(fork.confinement)})" if fork.confinement else fork.model,
        "Parent": RunId(fork.parent),
        "Turn": f"middle of {fork.turn}" if fork.mid_turn else str(fork.turn),
        "Score": number(fork.score),
        "Parent's": number(fork.parent_score),
        "Cost": at_least(fork.cost_usd, fork.unpriced_requests),
    }


def _invalid(run: schema.Invalid) -> Cells:
    cost, why = at_least(run.cost_usd, run.unpriced_requests), " ".join(run.reasons)
    return {"Run": RunId(run.run), "Game": run.game, "Player": run.model, "Cost": cost, "Why": why}


def _with_interval(estimate: Estimate, form: Format) -> str:
    value = form(estimate.value)
    return value if estimate.no_interval else f"{value} ({interval(estimate, form)})"


def _score(row: ReportRow, group: Group) -> Cells:
    is_normalised = any(one.normalised.value is not None for one in group.rows)
    seeded, growth = group.seeded, _with_interval(row.growth, signed)
    if seeded and 0 < row.growth.n < row.score.n:
        growth += f" on {row.growth.n} of {row.score.n} seeds"
    return {
        "Player": row.label,
        "n": str(row.n),
        "Seeds": str(row.score.n) if seeded else NONE,
        "Mean": figure(row.score.value),
        "95% interval": interval(row.score),
        **({"Normalised": _with_interval(row.normalised, place)} if is_normalised else {}),
        "Best": number(row.best),
        "Growth": NONE if row.model == IDLE else growth,
        "Forfeits": str(row.model_failures),
        "Invalid": str(row.invalid),
    }


def _difference(gap: Difference) -> Cells:
    cells = {"Player": gap.first, "Less": gap.second}
    cells |= {"Difference": signed(gap.score.value), "95% interval": interval(gap.score, signed)}
    if gap.paired:
        cells |= {"Shared seeds": str(gap.score.n), "Ahead": str(gap.ahead), "Behind": str(gap.behind)}
    return cells


def _by_seed(group: Group) -> Iterator[Cells]:
    """A line for each seed, and more for its repeats, with a column for each player."""

    def cell(run: schema.SeedRun | None) -> str:
        return RunScore(number(run.score) if run.valid else "invalid", run.run) if run else NONE

    labels = [Name(row.label) for row in group.rows]
    for row in group.seeds:
        for runs in zip_longest(*([run for run in row.runs if run.player == label] for label in labels)):
            seed = NONE if row.seed is None else str(row.seed)
            yield {"Seed": seed, **dict(zip(labels, map(cell, runs), strict=True))}


def _wins(row: ReportRow, wins: schema.Wins, time_unit: str) -> Cells:
    if time_unit == "turns":
        column, length = "Turns to win", _with_interval(wins.turns, figure)
    else:
        column, length = "Game time to win", _with_interval(wins.game_seconds, clock)
    cost = _with_interval(wins.cost_usd, money)
    if wins.unpriced_runs:
        cost = at_least(wins.cost_usd.value, True)
    return {
        "Player": row.label,
        "Wins": f"{wins.count} of {row.n - wins.unknown}",
        "Rate": percent(wins.rate.value),
        "95% interval": interval(wins.rate, percent),
        column: length if wins.count else NONE,
        "Real time to win": _with_interval(wins.real_seconds, clock) if wins.count else NONE,
        "Cost to win": cost if wins.count and row.is_model else NONE,
        "Median win": RunId(wins.median_run) if wins.median_run else NONE,
    }


def _milestones(group: Group) -> Iterator[Cells]:
    def median(one: schema.MilestoneShare, reach: schema.Reach | None, form: Format) -> str:
        if reach and reach.median is not None:
            return form(reach.median)
        return "not reached" if reach or (one.rate.value or 0) < 0.5 else UNKNOWN

    shown = milestones.by_milestone(group.rows)
    namesakes = Counter(name for name, _ in shown)
    for (name, when), each in shown.items():
        title = name if namesakes[name] == 1 else f"{name}: {when}"
        for row, one in each:
            cells = {"Milestone": title, "Player": row.label, "Reached": f"{one.reached} of {one.n}"}
            cells |= {"Share": percent(one.rate.value), "95% interval": interval(one.rate, percent)}
            cells["Median turn"] = median(one, one.turn, number)
            if group.time_unit != "turns":
                cells["Median game time"] = median(one, one.game_seconds, clock)
            cost = median(one, one.cost_usd, partial(at_least, is_partial=one.unpriced_runs))
            yield cells | {"Median cost": cost if row.is_model else NONE}


def _delay(delay: schema.Delay) -> str:
    return NONE if delay.median_ms is None else f"{figure(delay.median_ms)} / {figure(delay.p95_ms)} ms"


def _cost_and_speed(row: ReportRow) -> Cells:
    return {
        "Player": row.label,
        "Cost": total(row.cost),
        "Of it, invalid": money(row.cost.invalid_usd) if row.invalid else NONE,
        "A result": share(row.cost, row.n) if row.n else NONE,
        "A win": share(row.cost, row.wins.count) if row.wins and row.wins.count else NONE,
        "Debrief": NONE if row.cost.debrief_usd == 0 else money(row.cost.debrief_usd),
        "Cache": percent(row.cache_share),
        "Latency p50 / p95": _delay(row.latency),
        "Obs. age p50 / p95": _delay(row.observation_age),
    }


def _agent(row: ReportRow, agent: schema.AgentRow) -> Cells:
    return {
        "Player": row.label,
        "How it came": arrival(agent.command is not None, agent.via),
        "Confinement": confined(agent.confinement),
        "Restarts": str(agent.restarts),
        "Metered runs": f"{agent.metered_runs} of {row.runs}",
        "Other models": names(agent.other_models),
        "Other tools": names(agent.other_tools),
    }


def _episodes(row: ReportRow, line: schema.Line) -> Cells:
    scores = (f"{number(one.score)} (won)" if one.won else number(one.score) for one in line.episodes)
    return {
        "Player": row.label,
        "Seed": NONE if line.seed is None else str(line.seed),
        "Played": str(len(line.episodes)),
        "Scores": ", ".join(scores),
        "Result": RunId(line.result) if line.result else "none yet",
    }


def _assists(group: Group) -> Iterator[tuple[str, str]]:
    """Who had what help. What every player had is said once."""
    shared = [assist for assist in group.rows[0].assists if all(assist in row.assists for row in group.rows)]
    yield from (("all", assist) for assist in shared)
    for row in group.rows:
        counts = {f"calls decided by the {by}": count for by, count in row.assisted_calls.items()}
        counts |= {"turns played by the fallback": row.fallback_turns, "rollbacks": row.rollbacks}
        yield from ((row.label, assist) for assist in row.assists if assist not in shared)
        yield from ((row.label, f"{what}: {count}") for what, count in counts.items() if count)
        for run, interventions in row.interventions.items():
            yield from ((row.label, f"intervention in {run}: {what}") for what in interventions)
