"""Every metric's name, labels and value, as docs/reference/metrics.md lists them. Unknown is left out."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from prometheus_client import Metric

from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.metrics import LATENCY_MS, NANO, TOKEN_KINDS, Metrics, ModelTotals, RunMetrics
from longplay.schemas.endings import outcome_of

RECENT_RUNS = 50
RECENT_MODELS = 100


class Family(NamedTuple):
    """A metric. `labels` has their names, with spaces between."""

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
    "run_milestones": Family("gauge", "run", "Milestones that stand, if the scenario has any."),
    "run_game_seconds": Family("gauge", "run", "The game's clock."),
    "run_turns": Family("counter", "run", "Turns played."),
    "run_samples": Family("counter", "run status", "Samples of the game."),
    "run_model_latency_seconds": Family("summary", "run", "Time from a request to its reply."),
    "run_tokens": Family("counter", "run kind", "Tokens, if every reply reported them."),
    "run_cache_share": Family("gauge", "run", "The share of prompt tokens that was read from a cache."),
    "run_cost_usd": Family("counter", "run", "Cost, if every reply was priced."),
    "run_unpriced_requests": Family("gauge", "run", "Requests that its cost leaves out."),
    "run_agent_joins": Family("counter", "run", "Times that an outside agent connected or was started."),
    "run_tool_calls": Family("counter", "run status", "The model's tool calls, by result."),
    "run_watchdog_trips": Family("counter", "run", "Trips of a watchdog."),
    "run_sample_age_seconds": Family("gauge", "run", "Time since the newest valid sample arrived."),
    "run_game_speed": Family("gauge", "run", "Game seconds a real second, over the last 5 to 10 s."),
    "run_outage": Family("gauge", "run", "1 while the run waits for its model's provider."),
    "run_watchdog_tripped": Family("gauge", "run rule action", "1 for each trip that has not cleared."),
}
_EXPIRY_SECONDS = 3  # A sample's own 1.5 s, and as much for its way here.


class MetricPoint(NamedTuple):
    """One sample of a family. With a value of None, it is left out."""

    family: str
    value: float | None
    labels: tuple[str, ...] = ()
    suffix: str = ""


class Scrape:
    """The points of one scrape, in the form that prometheus-client writes out."""

    def __init__(self, points: Iterable[MetricPoint]) -> None:
        self._metrics: dict[str, Metric] = {}
        for name, value, labels, suffix in points:
            if value is None:
                continue
            family = FAMILIES[name]
            if (metric := self._metrics.get(name)) is None:
                metric = self._metrics[name] = Metric(f"longplay_{name}", family.meaning, family.kind)
            names = family.labels.split()
            if suffix == "_bucket":
                names.append("le")
            if family.kind == "counter":
                suffix = "_total"
            metric.add_sample(metric.name + suffix, dict(zip(names, labels, strict=True)), value)

    def collect(self) -> Iterable[Metric]:
        return self._metrics.values()


def of_play(
    metrics: Metrics, gone: set[str], ages: Mapping[str, float], skipped: SkippedRuns
) -> Iterator[MetricPoint]:
    """The points of the recent models and runs. `ages` has those of the runs' newest samples.

    `gone` names the unfinished runs that nothing plays. Older models and runs leave the page whole.
    Merging them into one series would move counts between series, which a rate would count again.
    """
    for run, why in metrics.failed.items():
        skipped.note(run, why)
    views = {
        run: view for run, view in metrics.views.items() if view.scorecard.start and run not in metrics.failed
    }
    states = {run: _state(view, run in gone) for run, view in views.items()}
    totals = {(game, model): one for game, models in metrics.totals.items() for model, one in models.items()}
    shown = heapq.nlargest(RECENT_MODELS, totals, key=lambda pair: (totals[pair].active_at, pair))
    for pair in shown:
        yield from _of_model(pair, totals[pair])
    starts = {run: view.scorecard.run for run, view in views.items()}
    counted = Counter((start.game.name, start.model.label, states[run]) for run, start in starts.items())
    yield from (
        MetricPoint("runs", count, labels) for labels, count in counted.items() if labels[:2] in shown
    )
    live = [run for run in views if states[run] == "running"]
    recent = heapq.nlargest(RECENT_RUNS, views.keys() - live, key=lambda run: (views[run].active_at, run))
    for run in live + recent:
        with skipped.skipping(run):
            points = list(_of_run(views[run], states[run]))
            if states[run] == "running":
                points += _of_live_run(views[run], ages.get(run))
            # A number too large for a float must fail here, and not when the whole page is written.
            yield from [one._replace(value=float(one.value)) for one in points if one.value is not None]


def _state(view: RunMetrics, gone: bool) -> str:
    if finished := view.scorecard.finished:
        return outcome_of(finished.ending)
    return "interrupted" if gone else "running"


def _by_label(
    family: str, labels: tuple[str, ...], counts: Mapping[str, int | None]
) -> Iterator[MetricPoint]:
    """A point for each count, with its key as the last label."""
    return (MetricPoint(family, count, (*labels, label)) for label, count in counts.items())


def _of_model(pair: tuple[str, str], totals: ModelTotals) -> Iterator[MetricPoint]:
    yield from _by_label("samples", pair, totals.samples)
    yield MetricPoint("dropped_events", totals.dropped, pair)
    yield from _by_label("model_requests", pair, totals.requests)
    yield from _by_label("tokens", pair, totals.tokens)
    yield MetricPoint("unpriced_requests", totals.unpriced, pair)
    for tool, results in totals.tool_calls.items():
        yield from _by_label("tool_calls", (*pair, tool), results)
    for rule, actions in totals.trips.items():
        yield from _by_label("watchdog_trips", (*pair, rule), actions)
    if totals.nano_usd is not None:
        yield MetricPoint("cost_usd", totals.nano_usd / NANO, pair)
    if totals.latencies:
        replies = 0
        for bucket, bound in enumerate([*(str(ms / 1000) for ms in LATENCY_MS), "+Inf"]):
            replies += totals.latencies.get(bucket, 0)
            yield MetricPoint("model_latency_seconds", replies, (*pair, bound), "_bucket")
        yield MetricPoint("model_latency_seconds", replies, pair, "_count")
        yield MetricPoint("model_latency_seconds", totals.latency_ms / 1000, pair, "_sum")


def _of_run(view: RunMetrics, state: str) -> Iterator[MetricPoint]:
    card = view.scorecard.result(interrupted=state == "interrupted")
    assert card, "The run has not started."
    run = (card.run,)
    yield MetricPoint("run_info", 1, (*run, card.game, card.model, card.scenario, state, card.ending or ""))
    yield MetricPoint("run_score", card.score, run)
    yield MetricPoint("run_game_seconds", card.game_seconds, run)
    yield MetricPoint("run_turns", card.turns, run)
    yield from _by_label("run_samples", run, view.samples)
    if card.requests is not None:
        yield MetricPoint("run_model_latency_seconds", view.scorecard.requests.replied, run, "_count")
        yield MetricPoint("run_model_latency_seconds", view.latency_ms / 1000, run, "_sum")
    yield from _by_label("run_tokens", run, {kind: getattr(card.tokens, kind) for kind in TOKEN_KINDS})
    reached = sum(bool(one.reached) for one in card.milestones)
    yield MetricPoint("run_milestones", reached if card.milestones else None, run)
    yield MetricPoint("run_cache_share", card.cache_share, run)
    yield MetricPoint("run_cost_usd", card.cost_usd, run)
    yield MetricPoint("run_unpriced_requests", card.unpriced_requests, run)
    yield MetricPoint("run_agent_joins", card.agent.joins if card.agent else None, run)
    yield from _by_label("run_tool_calls", run, card.tool_results)
    yield MetricPoint("run_watchdog_trips", card.watchdog_trips, run)


def _of_live_run(view: RunMetrics, age: float | None) -> Iterator[MetricPoint]:
    run = (view.scorecard.name,)
    yield MetricPoint("run_sample_age_seconds", age, run)
    if age is not None and age < _EXPIRY_SECONDS:
        yield MetricPoint("run_game_speed", view.speed, run)
    if view.scorecard.requests.asked or not view.scorecard.is_outside:  # Or its provider is out of sight.
        yield MetricPoint("run_outage", view.scorecard.real_time.in_outage, run)
    for rule, action in view.trips.items():
        yield MetricPoint("run_watchdog_tripped", 1, (*run, rule, action))
