"""The fold that makes a run's scorecard."""

import msgspec
from msgspec import field
from msgspec.structs import replace

from longplay.projections import benchmark
from longplay.projections.agent_absences import AgentAbsences
from longplay.projections.baseline import BaselineCheck
from longplay.projections.capacity import Capacity
from longplay.projections.host_state import HostState
from longplay.projections.integrity import Integrity
from longplay.projections.interventions import interventions_in
from longplay.projections.lifecycle import Lifecycle, RealTime
from longplay.projections.milestones import ACHIEVING, Achievements
from longplay.projections.outside_agent import OutsideAgent
from longplay.projections.scorecard_schema import ScoreBasis, Scorecard, Status, Tokens
from longplay.projections.spending import Spending
from longplay.projections.totals import CallTotals, RequestTotals
from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.endings import counts, outcome_of
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing, normalised
from longplay.schemas.milestones import Moment

__all__ = ["Scorecard", "ScorecardFold", "Tokens"]
MODEL_FACING = False
_MOST_INTERVENTIONS = 100


class ScorecardFold(Lifecycle):
    """The fold that adds up a run. Its result is the scorecard."""

    version = 8

    name: str = ""
    benchmark: dict[str, str] = {}
    started_at: int = 0
    standing: Standing | None = None
    first_stats: Stats = {}
    last_stats: Stats = {}  # Each stat as it was last seen.
    score: float | None = None
    from_last_sample: bool = False
    is_unjudged: bool = False  # The newest standing lacks a stat of the score or the win.
    requests: RequestTotals = field(default_factory=RequestTotals)
    debrief: RequestTotals = field(default_factory=RequestTotals)  # What was asked after the end.
    calls: CallTotals = field(default_factory=CallTotals)
    real_time: RealTime = field(default_factory=RealTime)
    integrity: Integrity = field(default_factory=Integrity)
    spending: Spending = field(default_factory=Spending)
    baseline_check: BaselineCheck = field(default_factory=BaselineCheck)
    host_state: HostState | None = None  # Kept only for a game that cannot be restored.
    outside: OutsideAgent | None = None
    absences: AgentAbsences = field(default_factory=AgentAbsences)
    interventions: list[str] = []
    superseded_by: str | None = None
    kinds: dict[str, int] = {}  # How many events there were of each kind.
    restores: int = 0
    rollbacks: int = 0
    rolled_back_seconds: float = 0
    context_limit: int | None = None
    turn: int = 0
    achievements: Achievements = field(default_factory=Achievements)

    def apply(self, event: Event) -> None:
        was_finished = self.finished
        Lifecycle.apply(self, event)
        self.integrity.apply(event)
        self.spending.apply(event.data, event.id)
        if self.host_state:
            self.host_state.apply(event)
        if was_finished and event.role == "agent":  # It is no part of the result, and is billed apart.
            self.debrief.apply(event.data)
            return
        self.real_time.apply(event)
        if self.achievements.untimed and event.role == "agent":
            self.achievements.take_real_time(self.real_time.total_ms / 1000)
        self.requests.apply(event.data)
        if self.outside:
            self.outside = self.outside.after(event.data)
        if self.start and self.start.model.connects:
            self.absences.apply(event.data, bool(was_finished))
        self.kinds[event.kind] = self.kinds.get(event.kind, 0) + 1
        if self.start:
            self.baseline_check.apply(event.data, self.start, self.calls.open)
        match event.data:
            case events.RunStarted() as start if not self.name:
                self._begin(start, event)
            case events.ToolCalled() as call:
                self.calls.take_call(call)
            case events.TurnStarted(turn=turn):
                self.turn, self.calls.turn_is_aged = turn, False
            case events.RunSuperseded(by=by):
                self.superseded_by = by
            case events.ContextLimited(fallback=False, tokens=int(tokens)):
                self.context_limit = min(tokens, self.context_limit or tokens)
            case events.PersonIntervened() | events.RunResumed() | events.StopRequested() if self.start:
                self.interventions += interventions_in(event.data, self.start)
                del self.interventions[_MOST_INTERVENTIONS:]
            case _ if self.start and not was_finished:
                self._apply_game(event)

    def count(self, body: type[events.Body]) -> int:
        """How many events of this kind the run has had."""
        return self.kinds.get(body.kind, 0)

    def score_of(self, stats: Stats) -> float | None:
        """The score at a sample of the game, with the highest values that the story has shown."""
        return self.run.scenario.score.of(self.achievements.with_highest(stats))

    def _begin(self, start: events.RunStarted, event: Event) -> None:
        self.name, self.started_at = event.run, event.at
        self.benchmark = benchmark.parts(start, event.raw)
        self.outside = OutsideAgent.of(start)
        self.turn = start.parent.turn - 1 if start.parent else 0
        self.achievements.begin(start)
        # One snapshot holds the fold of every run, so the long texts are left out of it.
        game = replace(start.game, guide="", tools=(), scenarios=(), moves=(), files=())
        prompt = replace(start.prompt, text="")
        self.start = replace(start, game=game, prompt=prompt, memory_tools=(), text_only=None)
        if start.game.restores == "never":
            tools = tuple(replace(tool, description="", parameters={}) for tool in start.game.tools)
            self.host_state = HostState(start=replace(self.start, game=replace(game, tools=tools)))

    def _apply_game(self, event: Event) -> None:
        if isinstance(event.data, ACHIEVING):
            self.achievements.apply(event.data, self.run, lambda standing: self._moment(standing, event.at))
        match event.data:
            case events.ToolFinished() as result:
                self.calls.take_result(result)
                if result.standing:
                    self._take_standing(result.standing, final=True)
            case events.GameOpened() as opened:
                self._count_restore(opened)
                self._take_standing(opened.standing, final=True)
            case events.GameClosed(last=last) | events.WatchdogTripped(action="end", last=last):
                self._take_standing(last, final=False)

    def _moment(self, standing: Standing | None, at: int | None) -> Moment:
        usage = self.requests.usage
        return Moment(
            turn=self.turn,
            game_seconds=standing.clock if standing else None,
            real_seconds=self.real_time.total_ms / 1000,
            tokens=usage.prompt + usage.output if usage else None,
            cost_usd=self.requests.known_cost(ended=False),
            at=at,
            unpriced_requests=self.requests.unpriced(ended=False),
        )

    def _count_restore(self, opened: events.GameOpened) -> None:
        if opened.restored:
            self.restores += 1
        if opened.rolled_back:
            self.rollbacks += 1
        if opened.rolled_back and self.standing:
            lost = (self.standing.clock or 0) - (opened.standing.clock or 0)
            self.rolled_back_seconds += max(0, lost)

    def _take_standing(self, standing: Standing | None, final: bool) -> None:
        """Notes where the game stands. A sample without the score's stats leaves the score as it was."""
        self.from_last_sample = True
        if standing is None:
            return
        self.standing = standing
        self.is_unjudged = not self.run.scenario.is_judged_by(standing.stats)
        self.first_stats = standing.stats | self.first_stats
        self.last_stats = self.last_stats | standing.stats
        if (score := self.score_of(standing.stats)) is not None:
            self.score, self.from_last_sample = score, not final

    def _won(self, end: events.RunFinished | None) -> bool | None:
        """Whether it was won. A forfeited or abandoned run is a loss, whatever its stats say."""
        win = self.run.scenario.win
        if win is None or end is None or not counts(end.ending) or self.integrity.problem:
            return None
        if end.ending == "abandoned" or outcome_of(end.ending) == "model_failure":
            return False
        return win.of(self.achievements.with_highest(self.last_stats))

    def _won_at(self) -> Moment:
        """Since when the win has held. One that held from the opening is won by lasting to the end."""
        return self.achievements.now.winning_since or self._moment(self.standing, None)

    def _invalid_reasons(self, end: events.RunFinished | None) -> list[str]:
        reasons = []
        if self.superseded_by:
            reasons.append(f"It was imported again, as {self.superseded_by}.")
        if end is None:
            reasons.append("The run has not finished.")
        elif not counts(end.ending):
            reasons.append(f"{end.ending}: {end.detail}" if end.detail else end.ending)
        if not self.run.scenario.score.is_kept:
            reasons.append("The game has no score, so the run counts in no comparison.")
        elif end and self.score is None:
            reasons.append("The score is unknown: no valid sample had its stats.")
        elif end and self.is_unjudged and self.run.game.needs_last_score:
            reasons.append(
                "The score is unknown: its stats could not be read when the run ended, and may have changed "
                "since they last were. See why with `longplay game fields`."
            )
        if self.baseline_check.failed:
            reasons.append(
                "The baseline played on after a restore with its memory of play that was undone. "
                "Play the run again."
            )
        reasons += self.absences.invalid_reasons(self.run.rules.pace.real_time)
        if self.integrity.problem:
            reasons.append(self.integrity.problem)
        return reasons

    def _score_basis(self, end: events.RunFinished | None) -> ScoreBasis:
        if end is None:
            return "so_far"
        was_lost = end.ending in ("killed", "watchdog", "game_died")
        if was_lost or (self.from_last_sample and self.run.scenario.score.is_kept):
            return "last_valid_sample"
        return "final"

    def _context_limit(self) -> int | None:
        """The smallest budget to which the model's server held it, if that is less than the rules allow."""
        allowed = self.run.rules.context.context_tokens
        least = min(Capacity(self.run.model).room(self.run.rules).tokens, self.context_limit or allowed)
        return least if least < allowed else None

    @property
    def needs_its_game(self) -> bool:
        """Whether play could go on only in the very game that it began in."""
        return bool(self.host_state and self.host_state.opened and self.host_state.would_lose_play)

    def result(self, interrupted: bool = False) -> Scorecard | None:
        """The scorecard, once the run has started. It is `interrupted` if none of its processes is alive."""
        if (start := self.start) is None:
            return None
        end = self.finished
        status: Status = "finished" if end else "running"
        if interrupted and not end:
            status = "interrupted"
            end = events.RunFinished("killed", "Its processes ended before the run did.")
        requests, calls, usage = self.requests, self.calls, self.requests.usage
        decisions = sum(requests.decisions.values())
        invalid, won = self._invalid_reasons(end), self._won(end)
        kept_by_host = status == "interrupted" and bool(self.host) and self.game_open
        card = Scorecard(
            run=self.name,
            game=start.game.name,
            build=start.game.build,
            scenario=start.scenario.name,
            seed=start.seed,
            seeded=start.game.seeded,
            model=start.model.label,
            is_model=start.model.is_model,
            prompt=start.prompt.reference,
            fingerprint=benchmark.fingerprint(self.benchmark),
            benchmark=self.benchmark,
            series=start.series,
            parent=start.parent,
            imported=start.imported,
            superseded_by=self.superseded_by,
            started_at=self.started_at,
            status=status,
            ending=end.ending if end else None,
            outcome=outcome_of(end.ending) if end else None,
            detail=end.detail if end else "",
            valid=not invalid,
            invalid_reasons=invalid,
            damage=self.integrity.problem,
            score=self.score,
            score_basis=self._score_basis(end),
            won=won,
            stats=self.standing.stats if self.standing else {},
            first_stats=self.first_stats,
            game_seconds=self.standing.clock if self.standing else None,
            real_seconds=self.real_time.total_ms / 1000,
            # Another harness counts a turn whether or not a reply came.
            turns=self.count(events.TurnStarted) if start.imported else decisions,
            tool_calls=calls.made,
            tool_results=dict(calls.results),
            decisions=dict(requests.decisions),
            requests=requests.asked,
            failed_requests=requests.failed,
            unpriced_requests=requests.unpriced(ended=bool(end)),
            tokens=msgspec.convert(usage or {}, Tokens, from_attributes=True),
            cache_share=usage.cache_read / usage.prompt if usage and usage.prompt else None,
            cost_usd=requests.known_cost(ended=bool(end)),
            debrief_cost_usd=None if self.debrief.unpriced(ended=True) else round(self.debrief.cost, 10),
            spent_usd=round(self.spending.total, 10) if self.spending.known else None,
            max_cost=self.spending.cap,
            latency_ms=_mean(requests.decision_ms, decisions),
            observation_age_ms=_mean(calls.age_ms, calls.aged_turns),
            view=start.rules.assists.view,
            assists=list(start.assists),
            assisted_calls=dict(sorted(calls.assisted.items())),
            interventions=list(self.interventions),
            recovered_replies=requests.recovered,
            compactions=self.count(events.ContextCompacted) + self.count(events.ContextEvicted),
            context_limit=self._context_limit(),
            outage_seconds=self.real_time.outage_ms / 1000,
            watchdog_trips=self.count(events.WatchdogTripped),
            resumes=self.count(events.RunResumed),
            restores=self.restores,
            restorable=kept_by_host or not self.needs_its_game,
            rollbacks=self.rollbacks,
            rolled_back_seconds=self.rolled_back_seconds,
            agent=self.outside,
            floor=start.scenario.floor,
            reference=start.scenario.reference,
            normalised_score=None if invalid else normalised(self.score, *start.scenario.anchors),
            milestones=self.achievements.results(),
            won_at=self._won_at() if won else None,
        )
        return _without_the_unseen(card, start.model.is_free) if card.agent else card


def _without_the_unseen(card: Scorecard, is_free: bool) -> Scorecard:
    """An outside agent's scorecard, in which all that Longplay did not see is unknown."""
    card = replace(card, recovered_replies=None, compactions=None, context_limit=None)
    if card.requests:
        return card
    unseen = dict.fromkeys(("tokens", "cost_usd", "unpriced_requests"))
    return replace(
        card,
        requests=None,
        failed_requests=None,
        unpriced_requests=None,
        tokens=Tokens(),
        cost_usd=None,
        spent_usd=0.0 if is_free else None,
        outage_seconds=None,
        milestones=[replace(one, **unseen) for one in card.milestones],
        won_at=card.won_at and replace(card.won_at, **unseen),
    )


def _mean(total: int, count: int) -> float | None:
    return round(total / count, 1) if count else None
