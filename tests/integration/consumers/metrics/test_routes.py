"""`/metrics` on a real log: what it counts across restarts and the archive, and when it says it is behind."""

import asyncio
import contextlib
import shutil
import time

import psutil
import pytest

from longplay.broker.log import Log
from longplay.consumers.followers import HomeFollower
from longplay.consumers.metrics import routes
from longplay.consumers.tables.tables import Tables
from longplay.projections.metrics import Metrics
from longplay.replay.archive import archived
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from longplay.schemas.model import ModelSettings
from support.consumers import replace_log
from support.metrics import MetricsPage
from support.written import (
    FINISHED,
    MODEL,
    called,
    eventually,
    move_to_archive,
    replied,
    sampled,
    started,
    with_own_log,
    write,
    write_run,
)

TURN = (sampled(), replied(), *called())


class Scraper:
    def __init__(self, route):
        self.route = route

    async def now(self):
        return MetricsPage((await self.route.endpoint(None)).body.decode())

    async def until(self, condition):
        async def look():
            return condition(page := await self.now()) and page

        return await eventually(look)

    async def __call__(self):
        return await self.until(
            lambda page: page("follower_up") and page("consumer_lag_events", consumer="metrics") == 0
        )


@pytest.fixture
def metrics(tmp_path):
    @contextlib.asynccontextmanager
    async def serving(log, **seconds):
        timings = routes.MetricsTimings(**{"round": 0.05, "retry": 0.05} | seconds)
        archive = archived(tmp_path / "archive")
        async with routes.routes(log, tmp_path / "derived", archive, timings) as (route,):
            yield Scraper(route)

    return serving


def test_a_run_is_counted_and_labelled(on_log, metrics):
    @on_log
    async def _(log):
        await write_run(
            log,
            "a",
            started(fallback=ModelSettings("chat:spare")),
            *TURN,
            events.ReaderSampled("torn"),
            events.ModelFailed("", 2, MODEL, "transient", "429", 0),
            replied(latency_ms=1000, model="chat:spare"),
            *called("click", "refused", gold=30),
            events.WatchdogTripped("stall", "alert", "Nothing moves."),
            events.FeedDropped(7),
            FINISHED,
        )
        async with metrics(log) as scrape:
            page = await scrape()
        assert page("runs", game="toy", model=MODEL, state="completed") == 1
        assert page("run_info", run="a", scenario="mine", ending="budget_used") == 1
        assert [page("samples_total", status=status) for status in ("ok", "torn", "stale")] == [1, 1, 0]
        assert page("model_requests_total", model=MODEL, status="transient") == 1
        assert page("tokens_total", model=MODEL, kind="cache_read") == 300
        assert page("cost_usd_total", model="chat:spare") == 0.25
        assert [page("model_latency_seconds_bucket", le=le) for le in ("0.5", "1.0", "+Inf")] == [0, 2, 2]
        assert page("model_latency_seconds_sum") == page("run_model_latency_seconds_sum") == 1.7
        assert page("tool_calls_total", tool="click", status="refused") == 1
        assert page("watchdog_trips_total", rule="stall", action="alert") == 1
        assert page("dropped_events_total") == 7
        assert (page("run_score"), page("run_game_seconds"), page("run_turns_total")) == (30, 15, 2)
        assert (page("run_cache_share"), page("run_cost_usd_total")) == (0.75, 0.5)
        assert page("run_watchdog_tripped") is page("run_sample_age_seconds") is None  # It is not live.
        assert 0 < page("store_used_bytes") < page("store_limit_bytes")
        assert page("log_events_total") == await log.last_seq()


def test_what_is_unknown_has_no_series(on_log, metrics):
    @on_log
    async def _(log):
        failed = events.ModelFailed("", 1, MODEL, "transient", "429", 0)
        await write_run(log, "a", started(), failed, replied(usage=None, cost=None))
        async with log.presence.announce("a", "agent"), metrics(log) as scrape:
            page = await scrape()
        assert page("run_info", state="running") == page("unpriced_requests_total") == 1
        for name in ("score", "cost_usd_total", "tokens_total", "cache_share", "game_speed", "game_seconds"):
            assert page(f"run_{name}") is None, name
        assert page("cost_usd_total") is page("tokens_total") is None
        assert page("consumer_lag_events", consumer="tables") is None


def test_nothing_is_counted_twice_or_lost(on_log, metrics, tmp_path):
    async def restarted(log):
        async with metrics(log) as scrape:
            return await scrape()

    @on_log
    async def _(log):
        writer = await write_run(log, "a", started(), *TURN)
        assert (await restarted(log))("cost_usd_total") == 0.25
        await write(writer, *TURN, FINISHED)
        file = await move_to_archive(log, "a", tmp_path / "archive")  # The snapshot has only half of it.
        await write_run(log, "b", started(), *[replied(cost=0.1)] * 7, FINISHED)
        whole = await restarted(log)
        assert (whole("cost_usd_total"), whole("samples_total"), whole("missing_runs")) == (1.2, 2, 0)
        assert (await restarted(log)).play == whole.play
        shutil.rmtree(tmp_path / "derived")  # Now the runs are read in another order.
        async with metrics(log) as scrape:
            assert (await scrape()).play == whole.play
            await move_to_archive(log, "b", tmp_path / "archive")
            await import_run(log, Export(file))
            assert (await scrape()).play == whole.play
        for snapshot in (tmp_path / "derived").iterdir():
            snapshot.write_text("{damaged")
        assert (await restarted(log)).play == whole.play


def test_a_restart_reads_only_what_is_new(on_log, metrics, monkeypatch):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", started(), *TURN)
        async with metrics(log) as scrape:
            await scrape()
        await write(writer, FINISHED)
        fed, apply = [], Metrics.apply

        def noting(self, event):
            fed.append(event.kind)
            apply(self, event)

        monkeypatch.setattr(Metrics, "apply", noting)
        async with metrics(log) as scrape:
            assert (await scrape())("cost_usd_total") == 0.25
        assert fed == ["run.finished"]


def test_a_fenced_writer_is_not_counted(on_log, metrics):
    @on_log
    async def _(log):
        old = await write_run(log, "a", started(), replied())
        old_host = await log.claim("a", "host")
        await write_run(log, "a", replied())
        await log.claim("a", "host")
        await write(old, replied())
        await write(old_host, sampled())
        async with metrics(log) as scrape:
            page = await scrape()
        assert (page("model_requests_total"), page("samples_total")) == (2, 0)


def test_exports_that_cannot_be_read_are_reported(on_log, metrics, tmp_path, caplog):
    @on_log
    async def _(log):
        for run in ("gone", "damaged", "good"):
            await write_run(log, run, started(), replied(), FINISHED)
            await move_to_archive(log, run, tmp_path / "archive")
        (tmp_path / "archive/gone.longplay").unlink()
        (tmp_path / "archive/damaged.longplay").write_text("no zip")
        async with metrics(log) as scrape:
            page = await scrape()
        assert (page("missing_runs"), page("model_requests_total")) == (2, 1)
        assert "Run damaged is left out of the metrics" in caplog.text


def test_age_and_speed_need_no_agreement_between_clocks(on_log, metrics):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", started(), sampled(0), at=1000)  # The host's clock is in 1970.
        async with log.presence.announce("a", "agent"), metrics(log) as scrape:
            assert (await scrape())("run_sample_age_seconds") is None  # It came before anyone looked.
            for second in range(2, 10**4):  # Until one arrives while the follower is current.
                before = time.monotonic()
                await write(writer, sampled((second - 1) * 3), at=second * 1000)
                if (page := await scrape())("run_game_speed") is not None:
                    break
            assert 0 <= page("run_sample_age_seconds") <= time.monotonic() - before
            assert page("run_game_speed") == 3
            await write(writer, events.ReaderSampled("torn"))
            assert (await scrape())("run_sample_age_seconds") > page("run_sample_age_seconds")


def test_a_killed_run_stops_being_live(on_log, metrics):
    @on_log
    async def _(log):
        trip = events.WatchdogTripped("bad_frame", "hold", "Black.")
        await write_run(log, "a", started(), trip, events.OutageBegan("429"))
        async with contextlib.AsyncExitStack() as alive:
            await alive.enter_async_context(log.presence.announce("a", "agent"))
            async with metrics(log, grace=0.1) as scrape:
                page = await scrape()
                assert page("run_watchdog_tripped", rule="bad_frame") == page("run_outage") == 1
                await alive.aclose()
                page = await scrape.until(lambda page: page("runs", state="interrupted"))
        assert page("run_info", ending="killed") == 1
        assert page("run_watchdog_tripped") is page("run_outage") is None


def test_the_lag_of_the_tables_shows(on_log, metrics, tmp_path):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", started())
        await Tables(log, tmp_path / "derived", {}).catch_up()
        await write(writer, *[sampled()] * 5)
        async with metrics(log) as scrape:
            assert (await scrape())("consumer_lag_events", consumer="tables") == 5


def test_a_follower_that_is_behind_or_dead_says_so_and_shows_no_play(on_log, metrics, monkeypatch, caplog):
    batches, flowing, broken = Log.raw_batches, asyncio.Event(), []

    async def held(*arguments, **options):
        async with contextlib.aclosing(batches(*arguments, **options)) as source:
            async for batch in source:
                await flowing.wait()
                if broken:
                    raise ZeroDivisionError("a bug")
                yield batch

    @on_log
    async def _(log):
        writer = await write_run(log, "a", started(), replied())
        monkeypatch.setattr(Log, "raw_batches", held)
        async with metrics(log, catch_up=0.05, stale=0.2, lag=0.02) as scrape:
            page = await scrape.until(lambda page: page("broker_up"))
            assert (page("follower_up"), page("consumer_lag_events"), page.play) == (0, 3, [])
            flowing.set()
            assert (await scrape())("model_requests_total") == 1

            flowing.clear()
            await write(writer, replied())
            page = await scrape.until(lambda page: page("broker_up") and not page("follower_up"))
            assert (page("consumer_lag_events"), page.play) == (1, [])
            assert page("consumer_lag_seconds") >= 0.2

            broken.append(True)
            flowing.set()
            page = await scrape.until(lambda page: page("follower_failures_total"))
            assert (page("follower_up"), page.play) == (0, [])
            assert "ZeroDivisionError: a bug" in caplog.text
            broken.clear()
            assert (await scrape())("model_requests_total") == 2


def test_a_follower_that_never_finds_the_log_empty_is_still_current(on_log, metrics, monkeypatch):
    batches = Log.raw_batches

    async def never_empty(*arguments, **options):
        async with contextlib.aclosing(batches(*arguments, **options)) as source:
            async for batch in source:
                if batch:
                    yield batch

    @on_log
    async def _(log):
        await write_run(log, "a", started(), replied())
        monkeypatch.setattr(Log, "raw_batches", never_empty)
        async with metrics(log, lag=0.02, stale=0.2) as scrape:
            await scrape()
            first_up = time.monotonic()
            page = await scrape.until(lambda page: time.monotonic() > first_up + 0.4 and page("follower_up"))
            assert page("model_requests_total") == 1


def test_a_broker_that_does_not_answer_shows(metrics, tmp_path):
    async def test(log):
        await write_run(log, "a", started(), replied(), FINISHED)
        (server,) = [
            child
            for child in psutil.Process().children(recursive=True)
            if child.name() == "nats-server" and str(tmp_path) in " ".join(child.cmdline())
        ]
        async with metrics(log, broker=0.2) as scrape:
            before = await scrape()
            server.suspend()
            try:
                page = await scrape.until(lambda page: page("broker_up") == 0)
            finally:
                server.resume()
            assert (page("follower_up"), page("store_used_bytes"), page.play) == (0, None, [])
            assert (await scrape()).play == before.play

    with_own_log(tmp_path, test)


def test_a_snapshot_of_another_log_is_not_used(on_log, metrics):
    @on_log
    async def _(log):
        for run in ("first", "second"):
            await write_run(log, run, started(), replied(), FINISHED)
            async with metrics(log) as scrape:
                assert (await scrape()).values("run_info", "run") == {run}
            await replace_log(log)


def test_a_log_that_is_lost_while_it_is_followed_is_noticed(on_log, metrics, caplog):
    @on_log
    async def _(log):
        await write_run(log, "lost", started(), *TURN, FINISHED)
        async with metrics(log) as scrape:
            await scrape()
            await replace_log(log)
            await write_run(log, "new", started(), FINISHED)
            page = await scrape.until(lambda page: page.values("run_info", "run") == {"new"})
        assert page("follower_failures_total") >= 1
        assert "The metrics stopped, and will start again" in caplog.text


def test_a_follower_that_starts_again_gives_a_silent_run_its_grace(on_log, metrics, monkeypatch):
    read_archive, failed = HomeFollower.read_archive, []

    @on_log
    async def _(log):
        async def failing_once(self):
            if not failed:
                failed.append(await write_run(log, "a", started()))
                raise ZeroDivisionError
            await read_archive(self)

        monkeypatch.setattr(HomeFollower, "read_archive", failing_once)
        async with metrics(log, grace=3600, round=3600) as scrape:
            assert (await scrape()).values("runs", "state") == {"running"}
