"""A run's result."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from longplay.projections import benchmark
from longplay.projections.agent_state import Lifecycle
from longplay.projections.baseline import Survival
from longplay.projections.capacity import Capacity
from longplay.projections.host_state import HostState
from longplay.projections.integrity import Integrity
from longplay.projections.interventions import interventions_in
from longplay.projections.spending import COUNTED, Spending
from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.endings import Ending, Outcome, counts, outcome_of
from longplay.schemas.envelope import Event
from longplay.schemas.game import Seed, Standing
from longplay.schemas.model import Usage

MODEL_FACING = False
_MOST_INTERVENTIONS = 100


class Tokens(Struct, frozen=True):
    """All null if a reply did not say what it used."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None


class Scorecard(Struct, frozen=True):
    """docs/results.md explains each field."""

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
    status: Literal["running", "interrupted", "finished"]
    ending: Ending | None
    outcome: Outcome | None
    detail: str
    valid: bool
    invalid_reasons: list[str]
    damage: str | None
    score: float | None
    score_basis: Literal["final", "so_far", "last_valid_sample"]
    won: bool | None
    stats: Stats
    first_stats: Stats
    game_seconds: float | None
    real_seconds: float
    turns: int
    tool_calls: int
    tool_results: dict[str, int]
    decisions: dict[str, int]
    requests: int
    failed_requests: int
    unpriced_requests: int
    tokens: Tokens
    cache_share: float | None
    cost_usd: float | None
    debrief_cost_usd: float | None
    spent_usd: float | None
    max_cost: float | None
    latency_ms: float | None
    observation_age_ms: float | None
    assists: list[str]
    assisted_calls: dict[str, int]
    interventions: list[str]
    recovered_replies: int
    compactions: int
    context_limit: int | None
    outage_seconds: float
    watchdog_trips: int
    resumes: int
    restores: int
    restorable: bool
    rollbacks: int
    rolled_back_seconds: float
    replaced_by: str | None = None  # Known only from the other runs of its series: see `as_placed`.


class ScorecardFold(Lifecycle):
    """Adds up a run. Its result is the scorecard."""

    version = 4

    name: str = ""
    benchmark: dict[str, str] = {}
    started_at: int = 0
    standing: Standing | None = None
    first_stats: Stats = {}
    last_stats: Stats = {}  # Each stat as it was last seen.
    score: float | None = None
    from_last_sample: bool = False
    usage: Usage | None = Usage()
    cost: float = 0
    debrief_cost: float = 0
    integrity: Integrity = field(default_factory=Integrity)
    spending: Spending = field(default_factory=Spending)
    ledger: HostState | None = None  # Only of a game that cannot be restored.
    aged: bool = False  # This turn's first action has been counted.
    interventions: list[str] = []
    superseded_by: str | None = None
    counted: dict[str, int] = {}
    decisions: dict[str, int] = {}
    tool_results: dict[str, int] = {}
    open_calls: set[str] = set()
    rolled_back_seconds: float = 0
    survival: Survival = field(default_factory=Survival)
    context_limit: int | None = None
    outage: bool = False
    outage_ms: int = 0
    real_ms: int = 0
    agent_at: int = 0

    def apply(self, event: Event) -> None:
        was_finished = self.finished
        Lifecycle.apply(self, event)
        self.integrity.apply(event)
        if event.kind in COUNTED:
            self.spending.apply(event.data)
        if self.ledger:
            self.ledger.apply(event)
        if was_finished and event.role == "agent":
            return self._debrief(event)
        if event.role == "agent":
            passed = 0 if isinstance(event.data, events.EpochClaimed) else max(0, event.at - self.agent_at)
            self.real_ms += passed
            self.outage_ms += passed * self.outage
            self.agent_at = event.at
        self._count(event.kind)
        if self.start:
            self.survival.apply(event.data, self.start, self.open_calls)
        match event.data:
            case events.RunStarted() as start if not self.name:
                # One snapshot holds every run's tally, so the long texts are left out of it.
                game = replace(start.game, guide="", tools=(), scenarios=())
                prompt = replace(start.prompt, text="")
                self.start = replace(start, game=game, prompt=prompt, memory_tools=(), text_only=None)
                self.name, self.started_at = event.run, event.at
                self.benchmark = benchmark.parts(start, event.raw)
                if start.game.restores == "never":
                    tools = tuple(replace(tool, description="", parameters={}) for tool in start.game.tools)
                    self.ledger = HostState(start=replace(self.start, game=replace(game, tools=tools)))
            case events.ModelReplied() | events.ModelFailed() as answer:
                self._bill(answer)
            case events.OutageBegan() | events.OutageEnded():
                self.outage = isinstance(event.data, events.OutageBegan)
            case events.ToolCalled(by="model", call_id=call_id):
                self._count("calls")
                self.open_calls.add(call_id)
            case events.ToolCalled() as call if call.is_hosts:
                self._count(call.by)
            case events.RunSuperseded(by=by):
                self.superseded_by = by
            case events.ContextLimited(fallback=False, tokens=int(tokens)):
                self.context_limit = min(tokens, self.context_limit or tokens)
            case events.TurnStarted():
                self.aged = False
            case events.PersonIntervened() | events.RunResumed() | events.StopRequested() if self.start:
                self.interventions = [*self.interventions, *interventions_in(event.data, self.start)][
                    :_MOST_INTERVENTIONS
                ]
            case _ if self.start and not was_finished:
                self._apply_game(event)
        return None

    def _debrief(self, event: Event) -> None:
        """What is asked after the end is no part of the result, and is billed apart."""
        if isinstance(event.data, events.ModelRequested):
            self._count("unpriced debriefs")
        elif isinstance(event.data, events.ModelReplied | events.ModelFailed):
            self._count("unpriced debriefs", -(event.data.cost_usd is not None))
            self.debrief_cost += event.data.cost_usd or 0

    def _apply_game(self, event: Event) -> None:
        match event.data:
            case events.ToolFinished() as result:
                if result.call_id in self.open_calls:
                    self.open_calls.remove(result.call_id)
                    self.tool_results[result.status] = self.tool_results.get(result.status, 0) + 1
                if result.age_ms is not None and not self.aged:
                    self.aged = True
                    self._count("aged")
                    self._count("age", result.age_ms)
                if result.standing:
                    self._stand(result.standing, final=True)
            case events.GameOpened() as opened:
                self._count("restores", opened.restored)
                self._count("rollbacks", opened.rolled_back)
                if opened.rolled_back and self.standing:
                    self.rolled_back_seconds += max(
                        0, (self.standing.clock or 0) - (opened.standing.clock or 0)
                    )
                self._stand(opened.standing, final=True)
            case events.GameClosed(last=last) | events.WatchdogTripped(action="end", last=last):
                self._stand(last, final=False)

    def _stand(self, standing: Standing | None, final: bool) -> None:
        """A sample that lacks the score's stats, such as a screen in mid-question, does not replace it."""
        score = self.run.scenario.score.of(standing.stats) if standing else None
        self.standing = standing or self.standing
        self.first_stats = (standing.stats if standing else {}) | self.first_stats
        self.last_stats = self.last_stats | (standing.stats if standing else {})
        self.score = self.score if score is None else score
        self.from_last_sample = score is None or not final

    def _count(self, what: str, by: int = 1) -> None:
        self.counted[what] = self.counted.get(what, 0) + by

    def _bill(self, answer: events.ModelReplied | events.ModelFailed) -> None:
        self.cost += answer.cost_usd or 0
        self._count("priced", answer.cost_usd is not None)
        if isinstance(answer, events.ModelFailed):
            used: Usage | None = answer.usage or Usage()
        else:
            used = answer.reply.usage
            self._count("unpriced replies", answer.cost_usd is None)
            self._count("recovered", answer.recovered_from is not None)
            if answer.kept and answer.purpose == "play":
                self.decisions[answer.model] = self.decisions.get(answer.model, 0) + 1
                self._count("latency", answer.latency_ms)
        total = self.usage
        self.usage = (total and used) and Usage(
            total.input + used.input,
            total.cache_read + used.cache_read,
            total.cache_write + used.cache_write,
            total.output + used.output,
        )

    def _mean(self, what: str, number: int) -> float | None:
        return round(self.counted[what] / number, 1) if number else None

    def _won(self, end: events.RunFinished | None) -> bool | None:
        """A run that the model forfeited, or a rule abandoned, is a loss whatever its stats say."""
        if not ((win := self.run.scenario.win) and end and counts(end.ending)) or self.integrity.problem:
            return None
        if end.ending == "abandoned" or outcome_of(end.ending) == "model_failure":
            return False
        return win.of(self.last_stats)

    def _context_limit(self) -> int | None:
        """The smallest budget to which the model's server held it, if that is less than the rules allow."""
        allowed = self.run.rules.context.context_tokens
        least = min(Capacity(self.run.model).room(self.run.rules).tokens, self.context_limit or allowed)
        return least if least < allowed else None

    @property
    def needs_its_game(self) -> bool:
        """Whether play could go on only in the very game that it began in."""
        return bool(self.ledger and self.ledger.opened and self.ledger.would_lose_play)

    def result(self, interrupted: bool = False) -> Scorecard | None:
        """None before `run.started`. Pass `interrupted` if no process of an unfinished run is alive."""
        if (start := self.start) is None:
            return None
        end = self.finished
        if interrupted and not end:
            end = events.RunFinished("killed", "Its processes ended before the run did.")
        count = self.counted.get
        requests, replies, failures = (
            count(f"model.{verb}", 0) for verb in ("requested", "replied", "failed")
        )
        unpriced = (requests if end else replies + failures) - count("priced", 0)
        invalid = _invalid_reasons(end, self.score)
        if self.superseded_by:
            invalid = [f"It was imported again, as {self.superseded_by}.", *invalid]
        if self.survival.failed:
            invalid.append(
                "The baseline played on after a restore with its memory of play that was undone. "
                "Play the run again."
            )
        if damage := self.integrity.problem:
            invalid.append(damage)
        usage = self.usage
        unsettled = self.from_last_sample or bool(end and end.ending in ("killed", "watchdog", "game_died"))
        kept_by_host = bool(interrupted and self.host and self.game_open and not self.finished)
        return Scorecard(
            run=self.name,
            game=start.game.name,
            build=start.game.build,
            scenario=start.scenario.name,
            seed=start.seed,
            seeded=start.game.seeded,
            model=start.model.name,
            is_model=start.model.is_model,
            prompt=start.prompt.name + (f"@{start.prompt.version}" if start.prompt.version else ""),
            fingerprint=benchmark.fingerprint(self.benchmark),
            benchmark=self.benchmark,
            series=start.series,
            parent=start.parent,
            imported=start.imported,
            superseded_by=self.superseded_by,
            started_at=self.started_at,
            status="finished" if self.finished else "interrupted" if end else "running",
            ending=end.ending if end else None,
            outcome=outcome_of(end.ending) if end else None,
            detail=end.detail if end else "",
            valid=not invalid,
            invalid_reasons=invalid,
            damage=damage,
            score=self.score,
            score_basis="so_far" if not end else "last_valid_sample" if unsettled else "final",
            won=self._won(end),
            stats=self.standing.stats if self.standing else {},
            first_stats=self.first_stats,
            game_seconds=self.standing.clock if self.standing else None,
            real_seconds=self.real_ms / 1000,
            # Another harness counts a turn whether or not a reply came.
            turns=count("turn.started", 0) if start.imported else sum(self.decisions.values()),
            tool_calls=count("calls", 0),
            tool_results=dict(self.tool_results),
            decisions=dict(self.decisions),
            requests=requests,
            failed_requests=failures,
            unpriced_requests=unpriced,
            tokens=Tokens(usage.input, usage.cache_read, usage.cache_write, usage.output)
            if usage
            else Tokens(),
            cache_share=usage.cache_read / usage.prompt if usage and usage.prompt else None,
            cost_usd=None
            if count("unpriced replies") or (unpriced and not replies)
            else round(self.cost, 10),
            debrief_cost_usd=None if count("unpriced debriefs") else round(self.debrief_cost, 10),
            spent_usd=round(self.spending.total, 10) if self.spending.known else None,
            max_cost=self.spending.cap,
            latency_ms=self._mean("latency", sum(self.decisions.values())),
            observation_age_ms=self._mean("age", count("aged", 0)),
            assists=list(start.assists),
            assisted_calls={by: n for by in ("executor", "reflex") if (n := count(by))},
            interventions=list(self.interventions),
            recovered_replies=count("recovered", 0),
            compactions=count("context.compacted", 0) + count("context.evicted", 0),
            context_limit=self._context_limit(),
            outage_seconds=self.outage_ms / 1000,
            watchdog_trips=count("watchdog.tripped", 0),
            resumes=count("run.resumed", 0),
            restores=count("restores", 0),
            restorable=kept_by_host or not self.needs_its_game,
            rollbacks=count("rollbacks", 0),
            rolled_back_seconds=self.rolled_back_seconds,
        )


def _invalid_reasons(end: events.RunFinished | None, score: float | None) -> list[str]:
    if end is None:
        return ["The run has not finished."]
    reasons = [] if counts(end.ending) else [f"{end.ending}: {end.detail}" if end.detail else end.ending]
    return reasons + ["The score is unknown: no valid sample had its stats."] * (score is None)
