"""The fold behind the metrics: figures for each run, and totals for each game and model."""

from bisect import bisect_left
from typing import NamedTuple, get_args

from msgspec import Struct, field

from longplay.projections.fold import ByRun, Projection
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import SampleStatus

LATENCY_MS = (100, 250, 500, 1000, 2500, 5000, 10_000, 20_000, 40_000, 80_000, 160_000, 320_000)
NANO = 10**9
TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")
_OTHER = "other"  # The label of the tools and rules past these limits.
_MOST_TOOLS, _MOST_RULES = 64, 32
_SPEED_MS = 5000
_MOST = NANO * NANO  # Of anything, in one event. Sums must fit a float.


def _clamped(amount: int) -> int:
    return max(0, min(amount, _MOST))


def _add(counts: dict[str, int], label: str, amount: int = 1) -> None:
    counts[label] = counts.get(label, 0) + amount


def _no_samples() -> dict[str, int]:
    """A zero for each status, since a counter's first step shows in a rate only after one."""
    return dict.fromkeys(get_args(SampleStatus), 0)


class _Clocks(NamedTuple):
    host_ms: int
    game_seconds: float


class RunMetrics(Projection):
    """What the metrics show of one run."""

    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    active_at: int = 0
    tools: set[str] = set()  # Those that get a label of their own.
    rules: set[str] = set()
    calls: dict[str, str] = {}  # The label of each open call's tool.
    samples: dict[str, int] = field(default_factory=_no_samples)
    clocks: tuple[_Clocks, _Clocks, _Clocks] | None = None  # At two older samples, and at the newest.
    latency_ms: int = 0

    def apply(self, event: Event) -> None:
        if event.lane == "story":
            if isinstance(event.data, events.RunStarted) and self.scorecard.start is None:
                self.tools = {tool.name for tool in event.data.tools[:_MOST_TOOLS]}
            self.scorecard.apply(event)
            self.active_at = max(self.active_at, event.at)
        if self.scorecard.start is None:
            return
        match event.data:
            case events.ReaderSampled(status=status, clock=clock):
                self.samples[status] += 1
                if clock is not None:
                    self._take_clocks(_Clocks(event.at, clock))
            case events.ModelReplied(latency_ms=latency_ms):
                self.latency_ms += _clamped(latency_ms)
            case events.ToolCalled(by="model", call_id=call_id, name=name):
                self.calls[call_id] = name if name in self.tools else _OTHER
            case events.WatchdogTripped(rule=rule) if len(self.rules) < _MOST_RULES:
                self.rules.add(rule)

    def _take_clocks(self, now: _Clocks) -> None:
        older, old, last = self.clocks or (now, now, now)
        after_gap = not 0 <= now.host_ms - last.host_ms <= _SPEED_MS
        if after_gap or now.game_seconds < last.game_seconds:  # The second is a rollback.
            self.clocks = now, now, now
        elif now.host_ms - old.host_ms >= _SPEED_MS:
            self.clocks = old, now, now
        else:
            self.clocks = older, old, now

    @property
    def speed(self) -> float | None:
        """Game seconds a real second, over the last 5 to 10 s of valid samples."""
        if not self.clocks:
            return None
        first, _, last = self.clocks
        real_ms = last.host_ms - first.host_ms
        return (last.game_seconds - first.game_seconds) * 1000 / real_ms if real_ms > 0 else None

    @property
    def trips(self) -> dict[str, events.Action]:
        """The action of each active trip, by its rule's label."""
        return {self.rule_label(rule): trip.action for rule, trip in self.scorecard.trips.by_rule.items()}

    def rule_label(self, rule: str) -> str:
        return rule if rule in self.rules else _OTHER


class ModelTotals(Struct):
    """The counts of one model in one game. What is None has not been seen, and gets no series.

    All are whole numbers. A sum of floats depends on its order, and Prometheus takes the smallest step back
    for a reset.
    """

    active_at: int = 0
    samples: dict[str, int] = {}  # By status.
    dropped: int | None = None
    requests: dict[str, int] = {}  # By the reply's status, or the error.
    unpriced: int | None = None
    nano_usd: int | None = None
    tokens: dict[str, int] = {}  # By kind.
    latencies: dict[int, int] = {}  # By their bucket's place in `LATENCY_MS`.
    latency_ms: int = 0
    tool_calls: dict[str, dict[str, int]] = {}  # By tool, then by status.
    trips: dict[str, dict[str, int]] = {}  # By rule, then by action.

    def add_answer(self, answer: events.ModelReplied | events.ModelFailed) -> None:
        if isinstance(answer, events.ModelReplied):
            usage, cost = answer.reply.usage, answer.cost_usd
            _add(self.requests, answer.reply.status)
            bucket = bisect_left(LATENCY_MS, answer.latency_ms)
            self.latencies[bucket] = self.latencies.get(bucket, 0) + 1
            self.latency_ms += _clamped(answer.latency_ms)
        else:
            usage, cost = answer.usage, answer.cost_usd or None  # A free failure says nothing of the price.
            _add(self.requests, answer.error)
        if usage:
            for kind in TOKEN_KINDS:
                _add(self.tokens, kind, _clamped(getattr(usage, kind)))
        self.unpriced = self.unpriced or 0
        if answer.cost_usd is None:
            self.unpriced += 1
        if cost is not None:
            self.nano_usd = (self.nano_usd or 0) + round(max(0, min(cost, NANO)) * NANO)


class Metrics(ByRun[RunMetrics]):
    """Every run's figures. The totals are kept up event by event, so reading them never gets slower."""

    projection = RunMetrics

    totals: dict[str, dict[str, ModelTotals]] = {}  # By game, then by model.
    archived: set[str] = set()  # The runs of which the log says so.

    def apply(self, event: Event) -> None:
        if isinstance(event.data, events.RunArchived):
            self.archived.add(event.data.run)
        ByRun.apply(self, event)

    def apply_to(self, view: RunMetrics, event: Event) -> None:
        view.apply(event)
        if (start := view.scorecard.start) is None:
            return
        match event.data:
            case events.ReaderSampled(status=status):
                _add(self._totals(start, event).samples, status)
            case events.RunStarted():
                totals = self._totals(start, event)
                totals.samples, totals.dropped = _no_samples() | totals.samples, totals.dropped or 0
            case events.FeedDropped(count=count):
                totals = self._totals(start, event)
                totals.dropped = (totals.dropped or 0) + _clamped(count)
            case events.ModelReplied() | events.ModelFailed() as answer:
                self._totals(start, event, answer.model).add_answer(answer)
            case events.ToolFinished(call_id=call_id, status=result) if call_id in view.calls:
                _add(self._totals(start, event).tool_calls.setdefault(view.calls.pop(call_id), {}), result)
            case events.WatchdogTripped(rule=rule, action=action):
                _add(self._totals(start, event).trips.setdefault(view.rule_label(rule), {}), action)

    def _totals(self, start: events.RunStarted, event: Event, answered_by: str | None = None) -> ModelTotals:
        """The totals that an event of a run adds to: its model's, or the fallback's if that has answered."""
        model = start.model
        if start.fallback and start.fallback.name == answered_by:
            model = start.fallback
        models = self.totals.setdefault(start.game.name, {})
        if (totals := models.get(model.label)) is None:
            totals = models[model.label] = ModelTotals()
        totals.active_at = max(totals.active_at, event.at)
        return totals
