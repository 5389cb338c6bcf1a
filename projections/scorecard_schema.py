"""The scorecard, which is a run's result."""

from typing import Literal

from msgspec import Struct

from longplay.projections.outside_agent import OutsideAgent
from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.endings import Ending, Outcome
from longplay.schemas.game import Anchor, Seed, View
from longplay.schemas.milestones import MilestoneResult, Moment

MODEL_FACING = False
Status = Literal["running", "interrupted", "finished"]
ScoreBasis = Literal["final", "so_far", "last_valid_sample"]


class Tokens(Struct, frozen=True):
    """The tokens that a run used. All are null if a reply did not say what it used."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None


class Scorecard(Struct, frozen=True):
    """A run's result. docs/reference/results.md explains each field."""

    run: str
    game: str
    build: str
    scenario: str
    seed: Seed | None
    seeded: bool
    model: str
    is_model: bool
    prompt: str
    fingerprint: str
    benchmark: dict[str, str]
    series: events.Membership | None
    parent: events.Parent | None
    imported: str | None
    superseded_by: str | None
    started_at: int
    status: Status
    ending: Ending | None
    outcome: Outcome | None
    detail: str
    valid: bool
    invalid_reasons: list[str]
    damage: str | None
    score: float | None
    score_basis: ScoreBasis
    won: bool | None
    stats: Stats
    first_stats: Stats
    game_seconds: float | None
    real_seconds: float
    turns: int
    tool_calls: int
    tool_results: dict[str, int]
    decisions: dict[str, int]
    requests: int | None
    failed_requests: int | None
    unpriced_requests: int | None
    tokens: Tokens
    cache_share: float | None
    cost_usd: float | None
    debrief_cost_usd: float | None
    spent_usd: float | None
    max_cost: float | None
    latency_ms: float | None
    observation_age_ms: float | None
    view: View
    assists: list[str]
    assisted_calls: dict[str, int]
    interventions: list[str]
    recovered_replies: int | None
    compactions: int | None
    context_limit: int | None
    outage_seconds: float | None
    watchdog_trips: int
    resumes: int
    restores: int
    restorable: bool
    rollbacks: int
    rolled_back_seconds: float
    replaced_by: str | None = None  # Known only from the other runs of its series: see `as_placed`.
    agent: OutsideAgent | None = None
    milestones: list[MilestoneResult] = []
    won_at: Moment | None = None
    floor: Anchor | None = None
    reference: Anchor | None = None
    normalised_score: float | None = None
