"""What the metrics count: a meter for each run, and totals for each game and model."""

from bisect import bisect_left
from typing import get_args

from msgspec import Struct, field

from longplay.projections.fold import Fold, Projection
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import SampleStatus

LATENCY_MS = (100, 250, 500, 1000, 2500, 5000, 10_000, 20_000, 40_000, 80_000, 160_000, 320_000)
NANO = 10**9
TOKEN_KINDS = ("input", "cache_read", "cache_write", "output")
_OTHER = "other"
_MOST_TOOLS, _MOST_RULES = 64, 32
_SPEED_MS = 5000
_MOST = NANO * NANO  # Of anything, in one event. Sums must fit a float.

# Whole numbers, by counter and then by its labels with spaces between. A sum of floats depends on its
# order, and Prometheus takes the smallest step back for a reset.
Counts = dict[str, dict[str, int]]


def _clamped(amount: int) -> int:
    return max(0, min(amount, _MOST))


class RunMetrics(Projection):
    """What the metrics show of one run, and what its last event added to the totals."""

    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    active_at: int = 0
    tools: set[str] = set()
    rules: set[str] = set()
    calls: dict[str, str] = {}  # The tool of each open call.
    samples: dict[str, int] = field(default_factory=lambda: dict.fromkeys(get_args(SampleStatus), 0))
    clocks: list[tuple[int, float]] = []  # The host's and the game's, at two older samples and the newest.
    latency_ms: int = 0
    added: list[tuple[str, str, str, int]] = []  # By the last event: model, counter, labels, amount.

    def apply(self, event: Event) -> None:
        self.added = []
        if event.lane == "story":
            if isinstance(event.data, events.RunStarted) and self.scorecard.start is None:
                self.tools = {tool.name for tool in event.data.tools[:_MOST_TOOLS]}
            self.scorecard.apply(event)
            self.active_at = max(self.active_at, event.at)
        if self.scorecard.start is None:
            return
        match event.data:
            case events.ReaderSampled() as sample:
                self._take_sample(sample, event.at)
            case events.FeedDropped(count=count):
                self._add("dropped", by=count)
            case events.ModelReplied() | events.ModelFailed() as answer:
                self._take_answer(answer)
            case _ if event.lane == "story":
                self._take_story(event)

    @property
    def speed(self) -> float | None:
        """Game seconds a real second, over the last 5 to 10 s of valid samples."""
        if not self.clocks:
            return None
        (began, was), (at, clock) = self.clocks[0], self.clocks[-1]
        return (clock - was) * 1000 / (at - began) if at > began else None

    def _add(self, counter: str, labels: str = "", by: int = 1, model: str | None = None) -> None:
        start = self.scorecard.run
        fallback = start.fallback
        name = fallback.name if fallback and fallback.name == model else start.model.name
        self.added.append((name, counter, labels, _clamped(by)))

    def _take_sample(self, sample: events.ReaderSampled, at: int) -> None:
        self.samples[sample.status] += 1
        self._add("samples", sample.status)
        if sample.clock is None:
            return
        now = (at, sample.clock)
        older, old, last = self.clocks or (now, now, now)
        if not 0 <= at - last[0] <= _SPEED_MS or sample.clock < last[1]:  # A gap, or a rollback.
            older = old = now
        self.clocks = [old, now, now] if at - old[0] >= _SPEED_MS else [older, old, now]

    def _take_answer(self, answer: events.ModelReplied | events.ModelFailed) -> None:
        model = answer.model
        if isinstance(answer, events.ModelReplied):
            used = answer.reply.usage
            self.latency_ms += _clamped(answer.latency_ms)
            self._add("requests", answer.reply.status, model=model)
            self._add("latency", str(bisect_left(LATENCY_MS, answer.latency_ms)), model=model)
            self._add("latency_ms", by=answer.latency_ms, model=model)
        else:
            used = answer.usage
            self._add("requests", answer.error, model=model)
        for kind in TOKEN_KINDS if used else ():
            self._add("tokens", kind, getattr(used, kind), model)
        self._add("unpriced", by=answer.cost_usd is None, model=model)
        # A free failure says nothing of what the model's replies cost.
        if answer.cost_usd or (answer.cost_usd == 0 and isinstance(answer, events.ModelReplied)):
            self._add("nano_usd", by=round(max(0, min(answer.cost_usd, NANO)) * NANO), model=model)

    def _take_story(self, event: Event) -> None:
        match event.data:
            case events.RunStarted():
                self._add("dropped", by=0)
                for status in self.samples:  # A counter's first step shows in a rate only after a 0.
                    self._add("samples", status, 0)
            case events.ToolCalled(by="model", call_id=call_id, name=name):
                self.calls[call_id] = name if name in self.tools else _OTHER
            case events.ToolFinished(call_id=call_id, status=status) if call_id in self.calls:
                self._add("tools", f"{self.calls.pop(call_id)} {status}")
            case events.WatchdogTripped(rule=rule, action=action):
                if len(self.rules) < _MOST_RULES:
                    self.rules.add(rule)
                self._add("trips", f"{self._label_of(rule)} {action}")

    @property
    def trips(self) -> dict[str, events.Action]:
        """The action of each active trip, by its rule's label."""
        return {self._label_of(rule): trip.action for rule, trip in self.scorecard.trips.by_rule.items()}

    def _label_of(self, rule: str) -> str:
        return rule if rule in self.rules else _OTHER


class Total(Struct):
    """One model in one game."""

    active_at: int = 0
    counts: Counts = {}


class Metrics(Struct):
    """The totals are kept up event by event, so that reading them costs the same after any number of runs."""

    fold: Fold[RunMetrics] = field(default_factory=Fold)
    totals: dict[str, dict[str, Total]] = {}  # By game, then by model.

    def feed(self, event: Event) -> RunMetrics | None:
        meter = self.fold.feed(event, RunMetrics)
        for model, counter, labels, amount in meter.added if meter else ():
            assert meter
            models = self.totals.setdefault(meter.scorecard.run.game.name, {})
            total = models.get(model) or models.setdefault(model, Total())
            total.active_at = max(total.active_at, event.at)
            counts = total.counts.setdefault(counter, {})
            counts[labels] = counts.get(labels, 0) + amount
        return meter
