"""The metrics of play, from a fold with no broker."""

from prometheus_client.exposition import generate_latest

from longplay.consumers.metrics import families
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.metrics import Metrics, RunMetrics
from longplay.schemas import events
from longplay.schemas.model import Usage
from support.cli import ROOT
from support.consumers import fold, story
from support.metrics import MetricsPage
from support.written import FINISHED, called, replied, sampled, started


def page_of(metrics, gone=(), skipped=None):
    points = families.of_play(metrics, set(gone), {}, skipped or SkippedRuns("the metrics by run"))
    return MetricsPage(generate_latest(families.Scrape(points)).decode())


def test_only_live_and_recent_runs_and_recent_models_are_shown():
    count = families.RECENT_MODELS + 1
    ended = (story(f"r{n}", started(f"chat:m{n}"), FINISHED, at=10 + n) for n in range(count))
    page = page_of(fold(Metrics(), story("live", started(), at=1), *ended))
    assert page.values("run_info", "run") == {
        "live",
        *(f"r{n}" for n in range(count)[-families.RECENT_RUNS :]),
    }
    assert page.values("runs", "model") == {f"chat:m{n}" for n in range(1, count)}


def test_labels_that_a_run_invents_are_bounded():
    invented = [body for number in range(50) for body in called(f'x{number}"\n', "invalid")]
    trips = [events.WatchdogTripped(f"rule {number}", "alert", "") for number in range(50)]
    wild = story("wild", started('chat:"\\\n'), *invented, *called(), *trips, replied(model="any"))
    page = page_of(fold(Metrics(), wild), gone={"wild"})
    assert page.values("runs", "model") == page.values("model_requests_total", "model") == {'chat:"\\\n'}
    assert page.values("tool_calls_total", "tool") == {"dig", "other"}
    assert page("tool_calls_total", tool="other") == page("watchdog_trips_total") == 50
    assert len(page.values("watchdog_trips_total", "rule")) == 33


def test_an_odd_run_takes_no_other_off_the_page(monkeypatch, caplog):
    monkeypatch.setattr(RunMetrics, "_take_clocks", lambda *_: 1 / 0)
    metrics = fold(
        Metrics(),
        story("refund", started(), replied(cost=-1e300), FINISHED),
        story("vast", started(), replied(usage=Usage(10**400, 0, 0, 1)), FINISHED),
        story("odd", started(), sampled(), FINISHED),
    )
    skipped = SkippedRuns("the metrics by run")
    for _ in range(2):
        page = page_of(metrics, skipped=skipped)
        assert (page.values("run_info", "run"), page("cost_usd_total")) == ({"refund"}, 0.25)
    assert sorted(message.split()[1] for message in caplog.messages) == ["odd", "vast"]


def test_the_docs_list_every_metric():
    docs = (ROOT / "docs/reference/metrics.md").read_text()
    for name, family in families.FAMILIES.items():
        suffix = "_total" if family.kind == "counter" else ""
        assert f"| `{name}{suffix}` |" in docs
