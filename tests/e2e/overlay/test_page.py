"""The overlay's page and feed, from `longplay serve`."""

import asyncio
import io
import threading

import httpx2
import pytest
from PIL import Image

from longplay.broker.log import connect
from longplay.schemas import events
from longplay.schemas.game import Standing
from support import browser
from support.agent_story import answered, asked, calls, failed
from support.cli import wait_for
from support.overlay import RED, RunWriter, called, click, opened, replied, sample, started
from support.servers import Server

TOKEN = "a-token-for-this-test"
MARKUP = '<img src=x onerror="document.title=1"> & <b>bold</b>'


class Live:
    """A run played from a thread of its own. Its host keeps sending `feed`, and its agent sends `story`."""

    def __init__(self, address, model):
        self.writer, self.feed, self.story, self.alive = RunWriter(skew=-(10**7)), [sample()], [], True
        self._thread = threading.Thread(target=asyncio.run, args=[self._play(address, model)], daemon=True)
        self._thread.start()

    async def _play(self, address, model):
        async with connect(address) as log, log.presence.announce(self.writer.run, "agent"):
            await self.writer.write(log, "agent", started(model))
            await self.writer.write(log, "host", opened())
            while self.alive or self.story:
                await self.writer.write(log, "host", *self.feed)
                while self.story:
                    await self.writer.write(log, "agent", self.story.pop(0))
                await asyncio.sleep(0.1)

    def close(self):
        self.alive = False
        self._thread.join()


@pytest.fixture
def start(cli, tmp_path):
    runs = []

    def start(model="chat:stand-in"):
        runs.append(Live(server.address, model))
        return runs[-1]

    with Server(tmp_path / "nats") as server:
        cli.env["LONGPLAY_NATS_URL"] = server.url
        yield start
        for run in runs:
            run.close()


def shows(page, **texts):
    script = "ids => ids.map((id) => document.getElementById(id).textContent)"
    wait_for(lambda: page.evaluate(script, list(texts)) == list(texts.values()))


def test_the_page_follows_whichever_run_is_live(cli, start):
    cli.env["LONGPLAY_SERVE_TOKEN"] = TOKEN
    serve = browser.serve(cli)
    with browser.page(viewport={"width": 1280, "height": 800}) as page:
        with page.expect_request("**/overlay/stream*") as request:
            page.goto(f"{serve.url}overlay?token={TOKEN}")
        assert request.value.url.endswith(f"?token={TOKEN}")
        assert not page.is_visible("#panel")

        run = start("baseline:script")
        run.story += [replied(MARKUP, cost=None), called(arguments=MARKUP)]
        run.feed += [events.HostChecked(events.Frame(640, 400, 99, "")), click(100, 50)]
        run.feed += [events.OddsEstimated(0.499)]
        shows(page, model="baseline:script", phase="acting", used="0:25 of 1:40", score="7", cost="unknown")
        shows(page, turns="1", calls="1", chance="49%", action=f"dig {MARKUP}", reason=MARKUP)
        assert page.locator("#panel img, #panel b").count() == 0
        assert page.inner_text("#baseline") == "not a model"
        assert page.is_visible("#baseline")
        wait_for(lambda: page.get_attribute("#chance", "data-colour") == "yellow")

        def picture():
            image = Image.open(io.BytesIO(page.screenshot(omit_background=True)))
            return image.getpixel((157, 57)) == (*RED, 255) and image  # The page is twice the game's size.

        image = wait_for(picture)
        assert [image.getpixel(point)[3] for point in ((200, 100), (5, 795))] == [0, 0]

        run.feed = []
        shows(page, phase="acting (stale)", score="unknown", used="unknown of 1:40", chance="unknown")
        assert page.evaluate("getComputedStyle(document.getElementById('panel')).filter") == "grayscale(1)"
        page.wait_for_selector("#click", state="hidden")

        last = events.ToolFinished("1.1", "ok", "", standing=Standing(100, True, {"gold": 1234}))
        run.story += [last, events.RunFinished("budget_used")]
        shows(page, phase="finished: budget used", score="1,234", status="ok")

        start()
        shows(page, model="chat:stand-in", score="7", reason="")
        assert not page.is_visible("#baseline")
        serve.terminate()
        shows(page, phase="no feed (stale)", score="unknown", turns="unknown")
    assert (serve.wait(60), serve.err.read_text()) == (0, "")


def test_the_feed_of_a_live_finished_archived_or_unknown_run(cli, start):
    url = browser.serve(cli).url + "overlay/feed"

    def get(**query):
        return httpx2.get(url, params=query, trust_env=False, timeout=60)

    assert get().json() is None
    assert [get(run=name).status_code for name in ("absent", "*", "")] == [404, 400, 400]
    run = start()
    name = run.writer.run
    assert wait_for(lambda: (feed := get().json()) and feed["score"] and feed)["run"] == name
    run.story += [called(), events.RunFinished("turn_cap")]
    run.close()
    wait_for(lambda: get().json() is None)
    final = wait_for(lambda: (feed := get(run=name).json())["ending"] and feed)
    assert (final["phase"], final["tool_calls"]) == ("finished", 1)
    cli("archive", name)
    assert get(run=name).json() == final == cli.json("replay", name, "-p", "overlay")[name]


@pytest.mark.heavy
def test_the_page_shows_an_outside_agents_reason_and_note_as_text(cli, start):
    serve = browser.serve(cli)
    run = start("agent:play")
    with browser.page(viewport={"width": 1280, "height": 800}) as page:
        page.goto(f"{serve.url}overlay")
        run.story += [events.TurnEnded(0), events.TurnStarted(1, "")]
        shows(page, model="agent:play", phase="absent", cost="unknown")
        height = page.locator("#panel").bounding_box()["height"]
        requests = asked(1), answered(1), asked(1), failed(1)
        run.story += [events.AgentNoted(1, MARKUP), *requests, *calls(1, "Why. " * 1000)]
        shows(page, noted="Note, turn 1", cost="≥ $0.2500", **{"note-text": MARKUP})
        assert page.locator("#reason").inner_text().startswith("Why. Why.")
        assert page.locator("#panel").bounding_box()["height"] == pytest.approx(height, abs=1)
