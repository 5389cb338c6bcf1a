"""A 13-hour run beside one a tenth as long, in a browser."""

import psutil
import pytest
from playwright.sync_api import expect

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


def test_a_13_hour_run_opens_with_little_data_and_memory(site, page):
    site.write(write)

    received, devtools = [], page.context.new_cdp_session(page)
    devtools.on("Network.dataReceived", lambda chunk: received.append(chunk["dataLength"]))
    devtools.send("Network.enable")
    for name, length in RUNS.items():
        received.clear()
        page.goto(f"{site.url}runs/{name}")
        expect(page.locator(".reason")).to_have_text(f"Move {length}.", timeout=10 * PATIENCE_MS)
        expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 64, timeout=10 * PATIENCE_MS)
        megabytes = psutil.Process(site.cli.started[0].pid).memory_info().rss / 1e6
        assert 0 < sum(received) < 200_000
        assert megabytes < 300
        page.goto(f"{site.url}runs/{name}/turns/{length // 2}")
        expect(page.locator(".reason")).to_have_text(f"Move {length // 2}.", timeout=10 * PATIENCE_MS)
