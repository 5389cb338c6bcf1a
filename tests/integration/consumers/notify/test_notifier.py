"""What a channel is told, in what order, and only once, through restarts, outages and the archive."""

import asyncio
import contextlib
import errno
import io
import json
import shutil
import threading

import pytest
from PIL import Image

from longplay.broker import snapshots
from longplay.broker.log import connect
from longplay.consumers.notify import notifier
from longplay.consumers.notify.channel import Channel
from longplay.replay.archive import archived
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from longplay.schemas.base import Blob, Picture
from longplay.schemas.errors import UsageError
from longplay.schemas.odds import Odds
from stand_ins.webhook import SECRET, Webhook, attached
from support import odds
from support.milestones import rolled_back, saved, turns
from support.servers import Server
from support.written import (
    FINISHED,
    MODEL,
    called,
    eventually,
    meanwhile,
    move_to_archive,
    replied,
    started,
    with_milestones,
    write,
    write_run,
)

ASKED = events.ModelRequested(1, "play", MODEL, "", 0)
STALL = events.WatchdogTripped("stall", "alert", "Nothing moves.")
STORED_FIELDS = ("seq", "id", "current_at", "status_at", "playing", "places")  # Those of the first release.


@pytest.fixture
def notifying(tmp_path, hook, monkeypatch):
    monkeypatch.setattr("apprise.NotifyBase.throttle", lambda *_, **__: None)

    @contextlib.asynccontextmanager
    async def running(
        log, *hooks, status_seconds=0, clips=False, grace_seconds=3600, retry_seconds=(0, 0), milestones=0
    ):
        settings = notifier.NotifierSettings(
            tmp_path / "notified",
            tmp_path / "derived",
            status_seconds,
            clips,
            0.02,
            grace_seconds,
            milestones,
        )
        channels = [Channel(one.url, number, retry_seconds) for number, one in enumerate(hooks or [hook], 1)]
        opening = notifier.opened(log, archived(tmp_path / "archive"), channels, settings)
        async with opening as run, meanwhile(run()):
            yield

    return running


async def told(log, hook):
    """The titles up to now, less their scores: messages keep the log's order, so a marker's comes last."""
    marker = f"marker{await log.last_seq()}"
    await write_run(log, marker, started(), FINISHED)
    await eventually(lambda: hook.find(f"{marker} "))
    return [title.partition(",")[0] for title in hook.titles if not title.startswith("marker")]


def test_a_recap_has_the_facts_of_its_run(on_log, notifying, hook):
    @on_log
    async def _(log):
        memory = events.Memory("Get rich", "", (events.Step("Dig", True), events.Step("Sell")))
        async with notifying(log):
            await write_run(
                log,
                "a",
                started(),
                ASKED,
                replied("Deeper."),
                *called(gold=10),
                *called(status="failed", gold=4),
                *called(gold=130, memory=memory),
                *map(events.OddsEstimated, (0.5, 0.2, 0.9)),
                events.RunFinished("cost_cap", "The money is spent."),
            )
            recap = await eventually(lambda: hook.find("a finished"))
        assert (recap["title"], recap["type"]) == ("a finished: cost_cap, score 130", "warning")
        for line in (
            "chat:stand-in in toy, scenario mine, seed 1",
            "Ending: cost_cap (stopped). The money is spent.",
            "To go on: longplay resume a --max-cost USD",
            "Score: 130 (first 10, lowest 4, highest 130)",
            "real, 1 min 5 s in the game, of 1 min 40 s",
            "Turns: 1, with 3 tool calls (2 ok, 1 failed)",
            "Cost: $0.2500, cache share 75%",
            "Win probability: first 50%, lowest 20%, last 90%",
            "Goal: Get rich\nPlan: Sell\nLast said: Deeper.",
        ):
            assert line in recap["message"]


@pytest.mark.parametrize(("ending", "result"), [("budget_used", "won"), ("abandoned", "lost")])
def test_a_recap_has_the_result_and_the_odds_even_from_the_archive(
    on_log, notifying, hook, tmp_path, ending, result
):
    @on_log
    async def _(log):
        async with notifying(log):
            pass
        begun = odds.start(odds=Odds(1, "toy", ("mine",), odds.RICH, 0, 0, {}))
        estimates = map(events.OddsEstimated, (0.6, 0.04, 0.05))
        await write_run(log, "a", begun, *called(gold=130), *estimates, events.RunFinished(ending))
        await move_to_archive(log, "a", tmp_path / "archive")
        async with notifying(log):
            recap = await eventually(lambda: hook.find("a finished"))
        assert recap["title"] == f"a finished: {ending}, {result}, score 130"
        assert "Win probability: first 60%, lowest 4%, last 5%" in recap["message"]


def test_a_milestone_is_told_once_across_restarts_and_so_is_its_loss(on_log, notifying, hook):
    @on_log
    async def _(log):
        start = with_milestones(started(), "@everyone: gold >= 10", "Rich: gold >= 100")
        async with notifying(log, milestones=0.01):
            run = await write_run(log, "a", start, *turns(10), saved(10, 10))
            first = await eventually(lambda: hook.find("a reached"))
        await write(run, *turns(100, first=2))
        async with notifying(log, milestones=0.01):
            await eventually(lambda: hook.find("a reached a milestone: Rich"))
            await write(run, rolled_back(10, 10))
            await eventually(lambda: hook.find("a: a rollback"))
            await write(run, FINISHED)
            assert await told(log, hook) == [
                "a reached a milestone: (at)everyone",
                "a reached a milestone: Rich",
                "a: a rollback undid a milestone: Rich",
                "a finished: budget_used",
            ]
        assert first["message"].startswith("Reached: (at)everyone (turn 1).\nMilestones: 1 of 2.")
        assert "Reached" not in hook.find("a finished")["message"]


def test_milestones_that_come_too_soon_after_a_message_go_with_the_recap(on_log, notifying, hook):
    @on_log
    async def _(log):
        start = with_milestones(started(), *(f"M{n}: gold >= {n}" for n in range(1, 23)))
        async with notifying(log, milestones=3600):
            run = await write_run(log, "a", start, *turns(1))
            await eventually(lambda: hook.find("a reached"))
            await write(run, *turns(*range(2, 23), first=2))
            assert len(await told(log, hook)) == 1
            await write(run, FINISHED)
            recap = await eventually(lambda: hook.find("a finished"))
        listed = "; ".join(f"M{n} (turn {n})" for n in range(2, 23))
        assert f"Reached: {listed}.\nMilestones: 22 of 22." in recap["message"]


def test_trouble_and_its_end_are_told_but_not_from_a_fenced_writer(on_log, notifying, hook):
    @on_log
    async def _(log):
        async with notifying(log):
            old = await write_run(log, "a", started(), STALL, events.WatchdogCleared("stall"))
            await write_run(log, "a", events.OutageBegan("Status 429."), events.OutageEnded())
            await write(old, STALL, FINISHED)
            assert await told(log, hook) == [
                "a: the watchdog stall tripped",
                "a: the watchdog stall cleared",
                "a: an outage of the model's provider",
                "a: the outage is over",
            ]
        assert hook.messages[0]["message"].startswith("Nothing moves. Play goes on.")


def test_a_flapping_watchdog_is_muted_for_a_while_unless_it_gets_worse(on_log, notifying, hook):
    @on_log
    async def _(log):
        flap = (STALL, events.WatchdogCleared("stall"))
        async with notifying(log):
            writer = await write_run(log, "a", started())
            await write(writer, *flap * 20, events.WatchdogTripped("stall", "restart", "Still."), at=0)
            await write(writer, STALL, at=601_000)
            verbs = [title.split()[-1] for title in await told(log, hook)]
        assert verbs == ["tripped", "cleared", "tripped", "cleared", "tripped", "tripped", "tripped"]
        assert "not told again" in hook.messages[4]["message"]


def test_each_thing_is_told_once_across_restarts(on_log, notifying, hook, tmp_path):
    @on_log
    async def _(log):
        await write_run(log, "history", started(), STALL, FINISHED)
        await write_run(log, "long-dead", started())
        async with notifying(log):
            writer = await write_run(log, "a", started(), STALL)
            assert await told(log, hook) == ["a: the watchdog stall tripped"]
        await write_run(log, "b", started(), FINISHED)
        await write(writer, FINISHED)
        await move_to_archive(log, "a", tmp_path / "archive")
        shutil.rmtree(tmp_path / "derived")
        everything = ["a: the watchdog stall tripped", "b finished: budget_used", "a finished: budget_used"]
        for _ in range(2):
            async with notifying(log):
                assert await told(log, hook) == everything
        assert len(hook.titles) == len(set(hook.titles))


def test_an_imported_run_is_no_news_but_a_live_one_with_a_wrong_clock_is(on_log, notifying, hook):
    @on_log
    async def _(log):
        async with notifying(log), log.presence.announce("live", "agent"):
            await write_run(log, "imported", started(), STALL, FINISHED, at=1000)
            await write_run(log, "live", started(), STALL, at=1000)
            assert await told(log, hook) == ["live: the watchdog stall tripped"]


def test_a_killed_run_is_told_once_even_if_it_died_meanwhile(on_log, notifying, hook):
    @on_log
    async def _(log):
        await write_run(log, "long-dead", started())
        async with log.presence.announce("a", "supervisor"):
            writer = await write_run(log, "a", started(), *called())
            async with notifying(log):
                pass
        async with notifying(log, grace_seconds=0.1):
            killed = await eventually(lambda: hook.find("a was killed, score 10"))
        assert (killed["type"], "longplay resume a" in killed["message"]) == ("failure", True)
        async with notifying(log):
            await write(writer, events.RunResumed(), FINISHED)
            assert await told(log, hook) == [
                "a was killed",
                "a was resumed after it had been killed",
                "a finished: budget_used",
            ]


def test_a_dead_service_is_retried_within_bounds_and_holds_up_no_other(on_log, notifying, hook, caplog):
    @on_log
    async def _(log):
        release = threading.Event()
        with Webhook() as dead:
            dead.answer = lambda body: release.wait(120) and 503
            async with notifying(log, dead, hook):
                await write_run(log, "a", started(), FINISHED)
                await eventually(lambda: hook.titles)
                release.set()
                await eventually(lambda: "It is given up." in caplog.text)
                assert len(dead.posts) == 3
                dead.answer = lambda body: 200
                await write_run(log, "b", started(), FINISHED)
                assert await told(log, dead) == ["b finished: budget_used"]
                assert await told(log, hook) == ["a finished: budget_used", "b finished: budget_used"]
        assert dead.messages[0]["message"].startswith("Earlier messages that could not be delivered: 1.")
        assert "URL 1 (JSON) did not get 'a finished" in caplog.text
        assert "HTTP status 503" in caplog.text
        assert SECRET not in caplog.text


def test_a_stop_neither_loses_a_waiting_message_nor_repeats_one_in_flight(on_log, notifying, hook):
    @on_log
    async def _(log):
        hook.answer, release = lambda body: 500, threading.Event()
        async with notifying(log, retry_seconds=(3600,)):
            await write_run(log, "a", started(), FINISHED)
            await eventually(lambda: hook.posts)
        hook.answer = lambda body: release.wait(120) and 200
        async with notifying(log, retry_seconds=(3600,)):
            await eventually(lambda: len(hook.posts) == 2)
            asyncio.get_running_loop().call_later(0.1, release.set)
        async with notifying(log):
            assert await told(log, hook) == ["a finished: budget_used"]


def test_two_notifiers_cannot_share_a_url(on_log, notifying):
    @on_log
    async def _(log):
        async with notifying(log):
            with pytest.raises(UsageError, match="Another `longplay notify` sends to URL 1"):
                async with notifying(log):
                    pass


def test_a_status_shows_the_last_picture_or_the_terminal(on_log, notifying, hook):
    @on_log
    async def _(log):
        blob = await log.blobs.put("window", b"a picture")
        await write_run(log, "window", started(), *called(picture=Picture(blob, "image/jpeg", 1, 1)), STALL)
        await write_run(log, "terminal", started(), *called(ansi="\x1b[41m" + " " * 40 + "\x1b[0m"))
        await write_run(
            log, "lost", started(), *called(picture=Picture(Blob("0" * 64, 9), "image/png", 1, 1))
        )
        async with contextlib.AsyncExitStack() as stack:
            for run in ("window", "terminal", "lost"):
                await stack.enter_async_context(log.presence.announce(run, "agent"))
            async with notifying(log, status_seconds=0.1):
                window = await eventually(lambda: hook.find("window status"))
        assert attached(window) == b"a picture"
        assert "Watchdog stall: Nothing moves." in window["message"]
        red, green, _ = Image.open(io.BytesIO(attached(hook.find("terminal status")))).getpixel((100, 26))
        assert red > 200 > green
        assert hook.find("lost status")["message"].endswith("The screenshot could not be made.")


def test_many_live_runs_share_one_status(on_log, notifying, hook):
    @on_log
    async def _(log):
        async with contextlib.AsyncExitStack() as stack:
            for number in range(15):
                await stack.enter_async_context(log.presence.announce(f"r{number}", "agent"))
                writer = await write_run(log, f"r{number}", started())
                if number == 9:
                    await write(writer, STALL)
            async with notifying(log, status_seconds=0.1):
                first, *_ = await eventually(lambda: hook.messages)
        lines = first["message"].splitlines()
        assert first["title"] == "Longplay status: 15 runs are playing"
        assert (lines[0], lines[-1]) == ("r9: turn 0, score unknown, stall", "And 3 more.")


def test_a_clip_that_fails_or_is_refused_still_leaves_the_recap(on_log, notifying, hook, monkeypatch, caplog):
    rendered = []

    async def render(source, path, options):
        rendered.append(source.run)
        if source.run == "a":
            raise MemoryError
        path.write_bytes(b"a clip")

    monkeypatch.setattr("longplay.consumers.video.render.render", render)
    hook.answer = lambda body: 413 if b"video/mp4" in body else 200

    @on_log
    async def _(log):
        with Webhook() as other:
            async with notifying(log, hook, other, clips=True):
                for run in "ab":
                    await write_run(log, run, started(), FINISHED)
                    await eventually(lambda run=run: hook.find(f"{run} fin") and other.find(f"{run} fin"))
        assert hook.find("a finished")["message"].endswith("The clip could not be made.")
        assert "goes without its clip: MemoryError" in caplog.text
        assert hook.find("b finished")["message"].endswith("b.mp4 could not be sent.")
        assert (attached(other.find("b finished")), rendered) == (b"a clip", ["a", "b"])


def test_a_lost_broker_is_told_and_kills_no_run(notifying, hook, tmp_path):
    async def main(server):
        async with connect(server.address) as log, log.presence.announce("a", "agent"):
            writer = await write_run(log, "a", started())
            async with connect(server.address, patience=0.3) as impatient, notifying(impatient):
                server.kill()
                await eventually(lambda: hook.find("the broker does not answer"))
                await asyncio.to_thread(server.start)
                await write(writer, FINISHED)
                await eventually(lambda: hook.find("a finished"))

    with Server(tmp_path / "server") as server:
        asyncio.run(main(server))
    assert hook.find("the broker answers again")
    assert [title for title in hook.titles if "broker" not in title] == [
        "a finished: budget_used, score unknown"
    ]


def test_lost_events_bring_no_old_alert_back(on_log, notifying, hook, tmp_path):
    @on_log
    async def _(log):
        async with log.presence.announce("a", "agent"):
            writer = await write_run(log, "a", started(), events.OutageBegan("Before the channel."))
            async with notifying(log):
                await write(writer, STALL)
                assert await told(log, hook) == ["a: the watchdog stall tripped"]
            (path,) = (tmp_path / "notified").glob("*.json")
            mark = snapshots.load(path, notifier.Bookmark)
            mark.seq += 1000
            snapshots.save(path, mark)
            async with notifying(log):
                await write(writer, events.WatchdogCleared("stall"))
                assert await told(log, hook) == [
                    "a: the watchdog stall tripped",
                    "a: the watchdog stall cleared",
                ]


def test_a_bookmark_without_its_events_time_goes_on_where_it_was(on_log, notifying, hook, tmp_path, caplog):
    @on_log
    async def _(log):
        async with notifying(log):
            writer = await write_run(log, "a", started(), STALL)
            before = await told(log, hook)
        (path,) = (tmp_path / "notified").glob("*.json")
        saved = json.loads(path.read_text())
        path.write_text(json.dumps({name: saved[name] for name in STORED_FIELDS}))
        await write(writer, FINISHED)
        async with notifying(log):
            assert await told(log, hook) == [*before, "a finished: budget_used"]
        assert caplog.messages == []


def test_a_run_that_is_imported_and_resumed_is_not_told_again(on_log, notifying, hook, tmp_path):
    @on_log
    async def _(log):
        async with notifying(log):
            await write_run(log, "a", started(), STALL, events.RunFinished("stopped"))
            before = await told(log, hook)
        await import_run(log, Export(await move_to_archive(log, "a", tmp_path / "archive")))
        await write_run(log, "a", events.RunResumed(), FINISHED)
        async with log.presence.announce("a", "agent"), notifying(log):
            assert await told(log, hook) == [*before, "a finished: budget_used"]


def test_a_full_disk_is_told(on_log, notifying, hook, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    @on_log
    async def _(log):
        async with notifying(log):
            monkeypatch.setattr(snapshots, "save", full)
            await write_run(log, "a", started(), events.RunFinished("store_full"))
            assert await told(log, hook) == ["a finished: store_full"]
        assert caplog.text.count("No space left") == 1
