"""The Grafana dashboards. After a change, run `python -m longplay.ops.monitoring.dashboards`."""

from pathlib import Path
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as parts
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Panel = stat.Panel | table.Panel | timeseries.Panel
P = TypeVar("P", stat.Panel, table.Panel, timeseries.Panel)

_SOURCE = parts.DataSourceRef(type_val="prometheus", uid="${source}")
_CHOSEN = 'game=~"$game", model=~"$model"'
_RUN = 'run="$run"'
_PROMPT = 'kind!="output"'


def _rate(counter: str, where: str, by: str) -> str:
    return f"sum by ({by}) (rate(longplay_{counter}{{{where}}}[$__rate_interval]))"


def _recent(counter: str, where: str, by: str) -> str:
    """A counter's growth in a minute, over a window long enough to hold a slow model's reply."""
    return f"60 * sum by ({by}) (rate(longplay_{counter}{{{where}}}[5m]))"


def _of_live_runs(metric: str) -> str:
    return f'{metric} and on (run) longplay_run_info{{{_CHOSEN}, state="running"}}'


def _panel(panel: P, title: str, span: int, height: int) -> P:
    return panel.title(title).datasource(_SOURCE).span(span).height(height)


def _graph(title: str, unit: str, *lines: tuple[str, str], span: int = 12) -> timeseries.Panel:
    panel = _panel(timeseries.Panel(), title, span, 8).unit(unit).fill_opacity(8).axis_soft_min(0)
    panel.legend(
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(kinds.LegendDisplayMode.LIST)
        .placement(kinds.LegendPlacement.BOTTOM)
    )
    for name, (legend, query) in zip("ABC", lines, strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend).range())
    return panel


def _number(title: str, unit: str, query: str, label: str | None = None) -> stat.Panel:
    """A panel with the value now, or with its `label`. An old value never stands in for an unknown one."""
    target = prometheus.Dataquery().ref_id("A").expr(query).instant()
    return (
        _panel(stat.Panel(), title, 4, 4)
        .unit(unit)
        .no_value("unknown")
        .color_mode(kinds.BigValueColorMode.NONE)
        .text_mode(kinds.BigValueTextMode.NAME if label else kinds.BigValueTextMode.VALUE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .with_target(target.legend_format(label) if label else target)
    )


def _table(title: str, query: str, value: str | None, span: int = 12) -> table.Panel:
    """A table with a row for each series. Its value gets a column only if `value` names one."""
    hidden = ["Time", "__name__", "instance", "job"]
    if value is None:
        hidden.append("Value")
    columns = {"excludeByName": dict.fromkeys(hidden, True), "renameByName": {"Value": value or ""}}
    link = {"title": "Open this run", "url": "/d/longplay-run?var-run=${__value.raw}&${source:queryparam}"}
    return (
        _panel(table.Panel(), title, span, 8)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant().format(PromQueryFormat.TABLE))
        .with_transformation(parts.DataTransformerConfig(id_val="organize", options=columns))
        .override_by_name("run", [parts.DynamicConfigValue(id_val="links", value=[link])])
    )


def _choice(label: str, metric: str, many: bool) -> dashboard.QueryVariable:
    """A menu of the values of a metric's label."""
    variable = (
        dashboard.QueryVariable(label)
        .datasource(_SOURCE)
        .query(f"label_values({metric}, {label})")
        .refresh(parts.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(parts.VariableSort.ALPHABETICAL_ASC)
    )
    everything = parts.VariableOption(selected=True, text="All", value="$__all")
    return variable.multi(True).include_all(True).all_value(".*").current(everything) if many else variable


def _all_runs() -> list[Panel]:
    def latency(share: float) -> str:
        buckets = _recent("model_latency_seconds_bucket", _CHOSEN, "model, le")
        return f"histogram_quantile({share}, {buckets})"

    def total(metric: str, where: str = "") -> str:
        return f"sum(longplay_{metric}{{{_CHOSEN}{where}}})"

    def runs(state: str) -> str:
        """The number of runs in a state. None is shown as 0 only while the metrics are current."""
        return total("runs", f', state=~"{state}"') + " or 0 * max(longplay_follower_up == 1)"

    cached = _recent("tokens_total", f'{_CHOSEN}, kind="cache_read"', "model")
    return [
        _number("Running", "none", runs("running")),
        _number("Valid", "none", runs("completed|model_failure")),
        _number("Failed or killed", "none", runs("infrastructure|interrupted")),
        _number("Tokens, all time", "short", total("tokens_total")),
        _number("Known cost, all time", "currencyUSD", total("cost_usd_total")),
        _number("Requests of unknown cost", "none", total("unpriced_requests_total")),
        _table("Live and recent runs", f"longplay_run_info{{{_CHOSEN}}}", None, span=24),
        _graph("Score of live runs", "short", ("{{run}}", _of_live_runs("longplay_run_score"))),
        _graph("Game speed", "suffix:x", ("{{run}}", _of_live_runs("longplay_run_game_speed"))),
        _graph("Model latency", "s", ("{{model}}, median", latency(0.5)), ("{{model}}, 95%", latency(0.95))),
        _graph(
            "Requests a minute",
            "short",
            ("{{model}}: {{status}}", _recent("model_requests_total", _CHOSEN, "model, status")),
        ),
        _graph("Tokens a minute", "short", ("{{kind}}", _recent("tokens_total", _CHOSEN, "kind")), span=8),
        _graph(
            "Cache share",
            "percentunit",
            ("{{model}}", f"{cached} / ({_recent('tokens_total', f'{_CHOSEN}, {_PROMPT}', 'model')} > 0)"),
            span=8,
        ),
        _graph(
            "Known cost an hour",
            "currencyUSD",
            ("{{model}}", f"60 * {_recent('cost_usd_total', _CHOSEN, 'model')}"),
            span=8,
        ),
        _table("Tool calls, all time", _totals_by("tool_calls_total", "game, tool, status"), "calls"),
        _table("Watchdog trips, all time", _totals_by("watchdog_trips_total", "game, rule, action"), "trips"),
    ]


def _totals_by(counter: str, labels: str) -> str:
    return f"sort_desc(sum by ({labels}) (longplay_{counter}{{{_CHOSEN}}}))"


def _one_run() -> list[Panel]:
    def of(metric: str) -> str:
        return f"longplay_run_{metric}{{{_RUN}}}"

    waited, replies = (_recent(f"run_model_latency_seconds_{part}", _RUN, "run") for part in ("sum", "count"))
    return [
        _number("State", "none", of("info"), label="{{state}} {{ending}}"),
        _number("Score", "short", of("score")),
        _number("Turns", "none", of("turns_total")),
        _number("Game time", "s", of("game_seconds")),
        _number("Known cost", "currencyUSD", of("cost_usd_total")),
        _number("Watchdog trips", "none", of("watchdog_trips_total")),
        _graph("Score", "short", ("score", of("score"))),
        _graph("Game speed", "suffix:x", ("game seconds a second", of("game_speed"))),
        _graph("Samples", "hertz", ("{{status}}", _rate("run_samples_total", _RUN, "status"))),
        _graph("Age of the newest valid sample", "s", ("age", of("sample_age_seconds"))),
        _graph("Model latency", "s", ("mean of 5 minutes", f"{waited} / ({replies} > 0)")),
        _graph("Tokens a minute", "short", ("{{kind}}", _recent("run_tokens_total", _RUN, "kind"))),
        _graph("Cache share so far", "percentunit", ("share", of("cache_share"))),
        _graph("Known cost so far", "currencyUSD", ("cost", of("cost_usd_total"))),
        _graph("Tool calls so far", "short", ("{{status}}", of("tool_calls_total"))),
        _graph(
            "Watchdogs and outages",
            "bool_yes_no",
            ("{{rule}}: {{action}}", of("watchdog_tripped")),
            ("provider outage", of("outage")),
        ),
    ]


def _log() -> list[Panel]:
    return [
        _number("Broker answers", "bool_yes_no", "longplay_broker_up"),
        _number("Metrics are current", "bool_yes_no", "longplay_follower_up"),
        _number("Follower failures", "none", "longplay_follower_failures_total"),
        _number("Store used", "percentunit", "longplay_store_used_bytes / longplay_store_limit_bytes"),
        _number("Dropped feed events", "short", "sum(longplay_dropped_events_total)"),
        _number("Archived runs not counted", "none", "longplay_missing_runs"),
        _graph("Events", "hertz", ("appended", "rate(longplay_log_events_total[$__rate_interval])")),
        _graph("Samples", "hertz", ("{{status}}", _rate("samples_total", "", "status"))),
        _graph("Consumer lag in events", "short", ("{{consumer}}", "longplay_consumer_lag_events")),
        _graph("Consumer lag in time", "s", ("{{consumer}}", "longplay_consumer_lag_seconds")),
        _graph("Store size", "bytes", ("used", "longplay_store_used_bytes")),
        _graph("Oldest sample of a live run", "s", ("age", "max(longplay_run_sample_age_seconds)")),
    ]


def _dashboard(name: str, title: str, panels: list[Panel], *choices: dashboard.QueryVariable) -> str:
    built = (
        dashboard.Dashboard(f"Longplay: {title}")
        .uid(f"longplay-{name}")
        .tags(["longplay"])
        .refresh("10s")
        .time("now-1h", "now")
        .tooltip(parts.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Longplay")
            .type(parts.DashboardLinkType.DASHBOARDS)
            .tags(["longplay"])
            .keep_time(True)
        )
        .with_variable(dashboard.DatasourceVariable("source").type("prometheus"))
    )
    for choice in choices:
        built.with_variable(choice)
    for number, panel in enumerate(panels, 1):
        built.with_panel(panel.id(number))
    return JSONEncoder(sort_keys=True, indent=2).encode(built.build()) + "\n"


def build() -> dict[str, str]:
    """Each file's name and text."""
    filters = (_choice(label, "longplay_runs", many=True) for label in ("game", "model"))
    return {
        "runs.json": _dashboard("runs", "all runs", _all_runs(), *filters),
        "run.json": _dashboard("run", "one run", _one_run(), _choice("run", "longplay_run_info", many=False)),
        "log.json": _dashboard("log", "the log's health", _log()),
    }


if __name__ == "__main__":
    for file, text in build().items():
        Path(__file__).with_name("grafana").joinpath("dashboards", file).write_text(text)
