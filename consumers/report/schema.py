"""A report as data, which is also its JSON. docs/reference/formats.md lists each field."""

from typing import Literal

from msgspec import Struct

from longplay.consumers.report.estimates import CONFIDENCE, Estimate
from longplay.consumers.report.run_summary import Point
from longplay.schemas.events import Confinement, Transport
from longplay.schemas.game import Anchor, Seed
from longplay.schemas.milestones import MilestoneResult


class Cost(Struct, frozen=True):
    """The cost of every run, valid or not. A sum with an unknown part is null; `at_least_usd` is the rest."""

    total_usd: float | None
    at_least_usd: float
    unpriced_runs: int
    invalid_usd: float | None
    debrief_usd: float | None
    per_result_usd: float | None
    per_win_usd: float | None


class Delay(Struct, frozen=True):
    median_ms: float | None
    p95_ms: float | None


class Episode(Struct, frozen=True):
    episode: int
    run: str
    score: float | None
    won: bool | None


class RunResult(Struct, frozen=True):
    """A run that counts."""

    run: str
    seed: Seed | None
    score: float | None
    score_basis: str
    won: bool | None
    ending: str | None
    curve: list[Point]
    milestones: list[MilestoneResult]


class Line(Struct, frozen=True):
    """Runs that build on each other: a learning series' episodes, or the tries at a campaign's level."""

    seed: Seed | None
    episodes: list[Episode]  # The valid ones.
    result: str | None  # Null while its last episode has no valid run.


class Wins(Struct, frozen=True):
    """How often a player won, and what it had taken by the time that each win came to stay."""

    count: int
    unknown: int
    rate: Estimate
    game_seconds: Estimate
    real_seconds: Estimate
    turns: Estimate
    cost_usd: Estimate
    unpriced_runs: int  # The wins whose cost leaves out a request.
    median_run: str | None


class Reach(Struct, frozen=True):
    """The share of results that had reached a milestone, against turns, time or cost."""

    median: float | None  # Where the share comes to a half. Null if it never does.
    curve: list[Point]


class MilestoneShare(Struct, frozen=True):
    """How many of a row's results reached a milestone, and how soon."""

    name: str
    when: str
    n: int
    reached: int
    unknown: int  # Those that never showed its stats. They count as not reaching it.
    rate: Estimate
    turn: Reach | None  # Each is null if it is unknown for a result that got there.
    game_seconds: Reach | None
    cost_usd: Reach | None
    unpriced_runs: int  # Those whose cost of getting there leaves out a request.


class AgentRow(Struct, frozen=True):
    """A row's outside agent, over all of its runs."""

    name: str
    model: str | None
    command: str | None  # A hash. Null if it connected by itself.
    via: list[Transport]
    confinement: Confinement | None
    restarts: int
    metered_runs: int
    other_models: list[str] | None  # These two are of the metered runs, and null without any.
    other_tools: list[str] | None


class ReportRow(Struct, frozen=True):
    """One player under one fingerprint."""

    label: str
    model: str
    is_model: bool
    settings: dict[str, str]
    prompt: str
    level: int | None  # In a campaign.
    fingerprint: str
    differs_in: list[str]  # The parts in which its fingerprint is not that of all the group's models.
    runs: int
    invalid: int
    n: int
    model_failures: int
    score: Estimate
    best: float | None
    best_run: str | None
    growth: Estimate
    wins: Wins | None
    cost: Cost
    latency: Delay
    observation_age: Delay
    cache_share: float | None
    assists: list[str]
    assisted_calls: dict[str, int]
    fallback_turns: int
    rollbacks: int
    interventions: dict[str, list[str]]
    results: list[RunResult]
    lines: list[Line]
    agent: AgentRow | None
    milestones: list[MilestoneShare]
    normalised: Estimate = Estimate()  # Its score, with the group's floor as 0 and its reference as 1.
    aggregate: Estimate = Estimate()  # Its player's, over all the groups.


class Difference(Struct, frozen=True):
    """The first row's score less the second's. The counts are of shared seeds."""

    first: str
    second: str
    paired: bool
    score: Estimate
    ahead: int
    behind: int


class Verdict(Struct, frozen=True):
    """Who is better, in words and as pairs with the better one first, out of so many that were tested."""

    text: str
    better: list[tuple[str, str]]
    comparisons: int


class SeedRun(Struct, frozen=True):
    player: str  # The label of its row.
    run: str
    valid: bool
    score: float | None  # These two are null unless it is valid.
    normalised: float | None


class SeedRow(Struct, frozen=True):
    seed: Seed | None
    runs: list[SeedRun]


class Group(Struct, frozen=True):
    """Rows that can be compared."""

    number: int
    game: str
    build: str
    scenario: str
    scoring: str
    seeded: bool
    time_unit: Literal["game seconds", "turns"]
    fingerprints: dict[str, dict[str, str]]  # With the hash of each part.
    differs_from: dict[int, list[str]]  # The parts, for each other group of the same game.
    notes: list[str]
    rows: list[ReportRow]
    differences: list[Difference]
    floor: Anchor | None = None
    reference: Anchor | None = None
    verdict: Verdict | None = None  # Null unless two players have results.
    seeds: list[SeedRow] = []


class AggregateRow(Struct, frozen=True):
    """One player over all the groups."""

    label: str
    model: str
    is_model: bool
    score: Estimate
    problem: str | None  # Why it has no score.
    labels: dict[int, str]  # That of its row in each group, by the group's number.


class AggregateDifference(Struct, frozen=True):
    """The first player's aggregate less the second's."""

    first: str
    second: str
    score: Estimate
    p_value: float | None  # For this comparison alone. Null if the seeds are too few.


class Aggregate(Struct, frozen=True):
    """The mean normalised scores over several scenarios. With `problems`, it has no rows."""

    weights: dict[int, float]  # By the group's number.
    problems: list[str]
    notes: list[str]
    rows: list[AggregateRow]
    differences: list[AggregateDifference]
    verdict: Verdict


class Fork(Struct, frozen=True):
    """A run that went on from a turn of another, and so is in no mean."""

    run: str
    model: str
    parent: str
    turn: int
    score: float | None
    won: bool | None
    parent_score: float | None  # Null unless the parent is in the report, valid, and scored alike.
    cost_usd: float | None
    unpriced_requests: int | None
    confinement: Confinement | None
    mid_turn: bool | None = None  # It began within `turn`, and not at its start.


class Invalid(Struct, frozen=True):
    """A run that counts in cost alone."""

    run: str
    game: str
    model: str
    reasons: list[str]
    cost_usd: float | None
    unpriced_requests: int | None


class Report(Struct, frozen=True, kw_only=True):
    """All that `longplay report` says of some runs."""

    format: int = 1
    confidence: float = CONFIDENCE
    series: str | None
    scored_again: bool
    runs: int
    cost: Cost
    notes: list[str]
    groups: list[Group]
    forks: list[Fork]
    invalid: list[Invalid]
    aggregate: Aggregate | None = None  # Null unless there are several scenarios.
    verdict: Verdict | None = None  # That of the aggregate, or of the only group.
