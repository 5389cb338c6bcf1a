"""A 13-hour run beside one a tenth as long. With `-s -n 0`, it prints the figures in docs/dashboard.md."""

import statistics
import time

import psutil
import pytest
from playwright.sync_api import expect

from longplay.consumers.web import turns
from longplay.consumers.web.index import RunIndex
from longplay.consumers.web.watch import Watch
from longplay.schemas import events
from support.browser import PATIENCE_MS
from support.long_run import LongRun, filmed

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]
RUNS = {"tenth": 468, "long": 4680}


async def write(log):
    piece, data = filmed(["red"])
    for name, length in RUNS.items():
        run = await LongRun(log, name, samples_a_turn=100).start()
        await log.blobs.put(name, data)
        for _ in range(length):
            for back in (8000, 4000, 0):
                run.add("host", events.FootageRecorded(piece.blob, 64, 36, (run.now - back,)))
            await run.play(1)
        await run.finish()


async def measure(log, folder, name):
    async def cpu(label, work, times):
        spent = []
        for n in range(times):
            began = time.process_time()
            await work(n)
            spent.append(time.process_time() - began)
        print(f"{name}, {label}: {statistics.median(spent) * 1000:.1f} ms of CPU")

    async def open_run(_):
        watches[:] = [Watch(log, RunIndex(log, folder, {}, name), controls=False)]
        await watches[0].topic.parts()

    async def show_turn(n):
        turn = 2 + 97 * n % (RUNS[name] - 2)
        assert await watches[0].reel.still(turns.after_turn(await watches[0].index.page_of(turn), turn))

    watches = []
    await cpu("first opening", open_run, 1)
    await cpu("first frame", show_turn, 1)
    await cpu("later opening", open_run, 41)
    await cpu("any turn", show_turn, 41)


def test_a_13_hour_run_opens_with_little_data_and_memory(site, page, tmp_path):
    site.write(write)
    for name in RUNS:
        site.write(lambda log, name=name: measure(log, tmp_path, name))

    received, devtools = [], page.context.new_cdp_session(page)
    devtools.on("Network.dataReceived", lambda chunk: received.append(chunk["dataLength"]))
    devtools.send("Network.enable")
    for name, length in RUNS.items():
        received.clear()
        page.goto(f"{site.url}runs/{name}")
        expect(page.locator(".reason")).to_have_text(f"Move {length}.", timeout=10 * PATIENCE_MS)
        expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 64, timeout=10 * PATIENCE_MS)
        megabytes = psutil.Process(site.cli.started[0].pid).memory_info().rss / 1e6
        print(f"{name}: the browser took {sum(received) / 1000:.0f} KB; serve holds {megabytes:.0f} MB")
        assert 0 < sum(received) < 200_000
        assert megabytes < 300
