"""Every metric's name, labels and value. docs/monitoring.md lists them. What is unknown has no sample."""

import heapq
import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from prometheus_client import Metric

from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.metrics import LATENCY_MS, NANO, TOKEN_KINDS, Counts, Metrics, RunMetrics
from longplay.projections.scorecard import Scorecard
from longplay.schemas.endings import outcome_of

RECENT_RUNS = 50
RECENT_MODELS = 100


class Family(NamedTuple):
    kind: Literal["counter", "gauge", "histogram", "summary"]
    labels: str
    meaning: str


_ALL = "game model"
FAMILIES = {
    "follower_up": Family("gauge", "", "1 if the metrics are current. At 0, those of play are left out."),
    "follower_failures": Family("counter", "", "Times that the follower failed and started again."),
    "broker_up": Family("gauge", "", "1 if the broker answered during this scrape."),
    "consumer_lag_events": Family("gauge", "consumer", "Events in the log past the consumer's cursor."),
    "consumer_lag_seconds": Family("gauge", "consumer", "It has read all that the log held this long ago."),
    "log_events": Family("counter", "", "Events ever appended to the log."),
    "store_used_bytes": Family("gauge", "", "Size of the store, or of the stream nearest its limit."),
    "store_limit_bytes": Family("gauge", "", "That limit, if the broker has one."),
    "missing_runs": Family("gauge", "", "Archived runs that the counts lack, as no export can be read."),
    "runs": Family("gauge", f"{_ALL} state", "Runs that are running, interrupted, or at an outcome."),
    "samples": Family("counter", f"{_ALL} status", "Samples of the game."),
    "dropped_events": Family("counter", _ALL, "Feed events that a host dropped during an outage."),
    "model_requests": Family("counter", f"{_ALL} status", "Requests, by the reply's status or the error."),
    "model_latency_seconds": Family("histogram", _ALL, "Time from a request to its reply."),
    "tokens": Family("counter", f"{_ALL} kind", "Tokens that providers reported."),
    "cost_usd": Family("counter", _ALL, "Cost of the requests whose cost is known."),
    "unpriced_requests": Family("counter", _ALL, "Requests whose cost is unknown."),
    "tool_calls": Family("counter", f"{_ALL} tool status", "The model's tool calls, by result."),
    "watchdog_trips": Family("counter", f"{_ALL} rule action", "Trips of a watchdog."),
    "run_info": Family("gauge", f"run {_ALL} scenario state ending", "1, with what the run is."),
    "run_score": Family("gauge", "run", "The scorecard's score."),
    "run_game_seconds": Family("gauge", "run", "The game's clock."),
    "run_turns": Family("counter", "run", "Turns played."),
    "run_samples": Family("counter", "run status", "Samples of the game."),
    "run_model_latency_seconds": Family("summary", "run", "Time from a request to its reply."),
    "run_tokens": Family("counter", "run kind", "Tokens, if every reply reported them."),
    "run_cache_share": Family("gauge", "run", "The share of prompt tokens that was read from a cache."),
    "run_cost_usd": Family("counter", "run", "Cost, if every reply was priced."),
    "run_tool_calls": Family("counter", "run status", "The model's tool calls, by result."),
    "run_watchdog_trips": Family("counter", "run", "Trips of a watchdog."),
    "run_sample_age_seconds": Family("gauge", "run", "Time since the newest valid sample arrived."),
    "run_game_speed": Family("gauge", "run", "Game seconds a real second, over the last 5 to 10 s."),
    "run_outage": Family("gauge", "run", "1 while the run waits for its model's provider."),
    "run_watchdog_tripped": Family("gauge", "run rule action", "1 for each trip that has not cleared."),
}
_PLAIN = {
    "samples": "samples",
    "dropped": "dropped_events",
    "requests": "model_requests",
    "tokens": "tokens",
    "unpriced": "unpriced_requests",
    "tools": "tool_calls",
    "trips": "watchdog_trips",
}
_EXPIRY_SECONDS = 3  # A sample's own 1.5 s, and as much for its way here.


class Point(NamedTuple):
    family: str
    value: float | None
    labels: tuple[str, ...] = ()
    suffix: str = ""


class Page:
    """One scrape, in the form that prometheus-client writes out."""

    def __init__(self, points: Iterable[Point]) -> None:
        self._metrics: dict[str, Metric] = {}
        for name, value, labels, suffix in points:
            if value is None:
                continue
            family = FAMILIES[name]
            if (metric := self._metrics.get(name)) is None:
                metric = self._metrics[name] = Metric(f"longplay_{name}", family.meaning, family.kind)
            names = family.labels.split() + ["le"] * (suffix == "_bucket")
            suffix = "_total" if family.kind == "counter" else suffix
            metric.add_sample(metric.name + suffix, dict(zip(names, labels, strict=True)), value)

    def collect(self) -> Iterable[Metric]:
        return self._metrics.values()


def of_play(
    meters: Metrics, gone: set[str], ages: Mapping[str, float], odd: Container[str], omissions: SkippedRuns
) -> Iterator[Point]:
    """`gone` names the unfinished runs that nothing plays, and `ages` has those of the newest samples.

    Older models and runs leave the page whole. Merging them into one series would move counts between
    series, which a rate would count again.
    """
    views = {
        run: meter for run, meter in meters.fold.views.items() if meter.scorecard.start and run not in odd
    }
    states = {run: _state(meter, run in gone) for run, meter in views.items()}
    totals = {(game, model): one for game, models in meters.totals.items() for model, one in models.items()}
    shown = heapq.nlargest(RECENT_MODELS, totals, key=lambda pair: (totals[pair].active_at, pair))
    for pair in shown:
        yield from _of_model(pair, totals[pair].counts)
    counted = Counter(
        (one.scorecard.run.game.name, one.scorecard.run.model.name, states[run]) for run, one in views.items()
    )
    yield from (Point("runs", count, labels) for labels, count in counted.items() if labels[:2] in shown)
    live = [run for run in views if states[run] == "running"]
    recent = heapq.nlargest(RECENT_RUNS, views.keys() - live, key=lambda run: (views[run].active_at, run))
    for run in live + recent:
        with omissions.skipping(run):
            card = views[run].scorecard.result(interrupted=run in gone)
            assert card
            points = list(_of_run(views[run], card, states[run]))
            points += _of_live_run(views[run], ages.get(run)) if states[run] == "running" else ()
            # A number too large for a float must fail here, and not when the whole page is written.
            yield from [one._replace(value=float(one.value)) for one in points if one.value is not None]


def _state(meter: RunMetrics, gone: bool) -> str:
    return (
        outcome_of(meter.scorecard.finished.ending)
        if meter.scorecard.finished
        else "interrupted"
        if gone
        else "running"
    )


def _of_model(pair: tuple[str, str], counts: Counts) -> Iterator[Point]:
    for counter, family in _PLAIN.items():
        own = len(FAMILIES[family].labels.split()) - len(pair)
        for labels, count in counts.get(counter, {}).items():
            yield Point(family, count, (*pair, *labels.rsplit(" ", 1)[:own]))
    if "nano_usd" in counts:
        yield Point("cost_usd", counts["nano_usd"][""] / NANO, pair)
    if buckets := counts.get("latency"):
        bounds = [str(bound / 1000) for bound in LATENCY_MS] + ["+Inf"]
        below = itertools.accumulate(buckets.get(str(index), 0) for index in range(len(bounds)))
        for bound, count in zip(bounds, below, strict=True):
            yield Point("model_latency_seconds", count, (*pair, bound), "_bucket")
        yield Point("model_latency_seconds", sum(buckets.values()), pair, "_count")
        yield Point("model_latency_seconds", counts["latency_ms"][""] / 1000, pair, "_sum")


def _of_run(meter: RunMetrics, card: Scorecard, state: str) -> Iterator[Point]:
    run = (card.run,)
    yield Point("run_info", 1, (*run, card.game, card.model, card.scenario, state, card.ending or ""))
    yield Point("run_score", card.score, run)
    yield Point("run_game_seconds", card.game_seconds, run)
    yield Point("run_turns", card.turns, run)
    yield from (Point("run_samples", count, (*run, status)) for status, count in meter.samples.items())
    yield Point("run_model_latency_seconds", meter.scorecard.requests.replied, run, "_count")
    yield Point("run_model_latency_seconds", meter.latency_ms / 1000, run, "_sum")
    yield from (Point("run_tokens", getattr(card.tokens, kind), (*run, kind)) for kind in TOKEN_KINDS)
    yield Point("run_cache_share", card.cache_share, run)
    yield Point("run_cost_usd", card.cost_usd, run)
    yield from (Point("run_tool_calls", count, (*run, status)) for status, count in card.tool_results.items())
    yield Point("run_watchdog_trips", card.watchdog_trips, run)


def _of_live_run(meter: RunMetrics, age: float | None) -> Iterator[Point]:
    run = (meter.scorecard.name,)
    yield Point("run_sample_age_seconds", age, run)
    yield Point("run_game_speed", meter.speed if age is not None and age < _EXPIRY_SECONDS else None, run)
    yield Point("run_outage", meter.scorecard.real_time.in_outage, run)
    yield from (Point("run_watchdog_tripped", 1, (*run, *trip)) for trip in meter.trips.items())
