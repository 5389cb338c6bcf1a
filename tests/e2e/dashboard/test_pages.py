"""The dashboard in headless Chromium."""

import json
import re
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.schemas import events
from stand_ins.model_server import Fail, Hang, ModelServer, Say
from support import browser, runs
from support.cli import TOY
from support.long_run import ORIGIN, LongRun, filmed
from support.written import write

MARKUP = '<img src=x onerror="window.owned=1"><script>window.owned=1</script>'
REMEMBER = [
    ("set_goal", {"slot": "long", "text": f"Get rich {MARKUP}"}),
    ("set_goal", {"slot": "short", "text": "Dig twice"}),
    ("set_plan", {"steps": ["Survey", "Dig"], "done": 1}),
    ("notebook", {"action": "write", "text": f"Gold is east {MARKUP}"}),
]


@pytest.fixture(scope="module")
def listed(site):
    async def work(log):
        for name, turns, gold, ending in (
            ("mine-a", 80, lambda turn: 10 * turn, "budget_used"),
            ("mine-b", 5, lambda turn: 100 + 20 * turn, "game_over"),
            ("mine-c", 3, lambda turn: 5000 * turn, None),
        ):
            run = await (await LongRun(log, name, gold=gold).start()).play(turns)
            if ending:
                await run.finish(ending)

    site.write(work)


def tile(page, label):
    return page.locator(".tile", has=page.locator("dt", has_text=label)).locator("b")


def column(page, number):
    return page.locator(f"tbody td:nth-child({number})")


@pytest.mark.heavy
def test_runs_are_filtered_sorted_and_summed_up_by_model(site, listed, page):
    page.goto(site.url)
    page.get_by_label("Search").fill("mine-")
    page.get_by_role("button", name="Score").click()
    expect(column(page, 1)).to_have_text(["mine-c", "mine-a", "mine-b"])
    expect(column(page, 2)).to_have_text(["Interrupted", "Budget used", "Game over"])
    page.get_by_label("Measure").select_option("change:gold")
    page.reload()  # The address keeps all of it.
    expect(column(page, 3)).to_have_text(["+15,000", "+800", "+100"])
    page.get_by_label("State").select_option("interrupted")
    expect(column(page, 1)).to_have_text(["mine-c"])

    page.goto(f"{site.url}?view=models&search=mine-")
    fingerprint = re.compile("^[0-9a-f]{12} default$")
    row = ["chat:stand-in", "toy · mine", fingerprint, "3", "2", "500", "800", "42.5", "$0.88"]
    expect(page.locator("tbody td")).to_have_text(row)
    page.get_by_label("Search").fill("nothing like it")
    expect(page.locator(".empty")).to_contain_text("No run matches")


def test_a_past_run_is_scrubbed_and_its_turns_have_links(site, listed, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{site.url}runs/mine-a/turns/7")
    expect(page.locator(".reason")).to_have_text("Move 7.")
    expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 64)
    expect(page.locator(".state dd")).to_have_text("+1070")
    page.keyboard.press("ArrowRight")
    expect(tile(page, "Score")).to_have_text("80")
    page.get_by_role("slider").fill("65")
    expect(tile(page, "Cost")).to_have_text("$0.65")
    expect(page).to_have_url(f"{site.url}runs/mine-a/turns/65")
    page.get_by_role("button", name="End").click()
    expect(page.locator(".reason")).to_have_text("Move 80.")
    assert all(url.startswith(site.url) for url in asked)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_two_runs_stand_side_by_side(site, listed, page):
    page.goto(f"{site.url}?search=mine-")
    page.get_by_label("Compare mine-a").check()
    page.get_by_label("Compare mine-b").check()
    page.get_by_role("link", name="Compare").click()
    expect(page.locator("polyline")).to_have_count(2)
    page.get_by_role("slider").first.fill("3")
    expect(tile(page, "Score")).to_have_text(["30", "160"])
    page.get_by_label("Move both").uncheck()
    page.get_by_role("slider").first.fill("50")
    expect(page).to_have_url(f"{site.url}compare/mine-a/mine-b?left=50&right=3")
    page.reload()
    expect(page.locator(".reason")).to_have_text(["Move 50.", "Move 3."])


def test_interrupted_and_missing_things_say_so(site, listed, page):
    page.goto(f"{site.url}runs/mine-c")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Interrupted.*longplay resume mine-c"))
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    page.goto(f"{site.url}runs/mine-c/turns/9")
    expect(page.locator("main")).to_contain_text("no turn 9")
    page.goto(f"{site.url}runs/nobody")
    expect(page.get_by_role("alert")).to_have_text("There is no run 'nobody'.")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "chat"])
def test_a_turn_shows_exactly_what_the_model_received_and_returned(
    site, page, provider, tmp_path, monkeypatch
):
    for name, value in ModelServer.environment.items():
        monkeypatch.setenv(name, value)
    first = Say(f"First {MARKUP}", [*REMEMBER, ("survey", {"size": 1, "text": MARKUP}), ("dig", {})])
    script = [first, Fail(500), Say("Second", [("dig", {"mark": MARKUP})], reasoning="Gold again.")]
    played = site.aside(lambda: runs.play(site.address, tmp_path, script, provider=provider, max_turns=2))

    page.goto(f"{site.url}runs/{played.run}/turns/2")
    expect(page.locator(".memory")).to_contain_text(f"Gold is east {MARKUP}")
    page.get_by_text("What the model received").click()
    received, returned = page.locator(".received"), page.locator(".returned")
    expect(received).to_contain_text(f"First {MARKUP}")
    expect(returned).to_contain_text("Gold again.")
    for summary in received.get_by_text("earlier message").all():
        summary.click()
    received.locator("img").first.scroll_into_view_if_needed()
    expect(received.locator("img").first).to_have_js_property("naturalWidth", 640)

    sent = played.server.requests[-1]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the body").click()
    assert download.value.path().read_bytes() == sent.data
    page.get_by_role("button", name="JSON").click()
    shown = re.sub(r"\[image \w+\]", "", received.locator("pre").text_content())
    assert json.loads(shown) == json.loads(re.sub(r"/9j/[\w+/=]+", "", sent.data.decode()))
    page.get_by_label("Request").select_option("1")
    expect(returned).to_contain_text('"error": "transient"')
    assert page.evaluate("() => [window.owned, document.querySelector('img[src=x]')]") == [None, None]


def test_a_terminal_is_shown_in_colour_and_as_text(site, page):
    async def work(log):
        run = await LongRun(log, "terminal").start()
        ansi = (
            f"\x1b[1;38;2;255;0;0mRED\x1b[0m \x1b[48;5;21m{MARKUP}\x1b[0m\x1b]8;;javascript:1\x07 end\x1b[2J"
        )
        await run.play(1, picture=None, ansi=ansi)
        run.add("agent", events.WatchdogTripped("stall", "alert", MARKUP))
        await run.finish()

    site.write(work)
    page.goto(f"{site.url}runs/terminal")
    terminal = page.locator(".terminal")
    expect(terminal).to_have_text(f"RED {MARKUP} end")
    expect(terminal.get_by_text("RED", exact=True)).to_have_css("color", "rgb(255, 0, 0)")
    expect(terminal.get_by_text("<img")).to_have_css("background-color", "rgb(0, 0, 255)")
    expect(terminal.locator(":not(span)")).to_have_count(0)
    expect(tile(page, "Watchdogs")).to_have_text("Tripped")
    expect(page.locator(".action")).to_contain_text(f"Watchdog stall (alert): {MARKUP}")


def test_a_live_run_is_followed_through_a_drop_and_stopped(cli, page):
    server = browser.serve(cli)
    page.goto(server.link)
    expect(page.locator(".empty")).to_contain_text("No runs yet")
    expect(page).to_have_url(server.url)

    second = Hang(then=Say("Dig deeper.", [("dig", {"gold": 32})]))
    with ModelServer([Say("BEGIN"), Say("Set up.", [*REMEMBER, ("dig", {})]), second, Hang()]) as model:
        flags = ["--model", "chat:stand-in", "--base-url", model.base_url("chat"), "--price", "1,5"]
        playing = cli.start("run", TOY, *flags, "--run-id", "now", "--json")
        page.get_by_role("link", name="now", exact=True).click()
        model.wait_for(3)
        expect(page.locator(".memory")).to_contain_text(
            re.compile("Get rich.*Dig twice.*1 of 2 done.*Gold is east")
        )
        expect(tile(page, "Score")).to_have_text("10")
        expect(page.locator(".action")).to_contain_text(re.compile(r"Thinking.*Set up\..*dig"))
        expect(tile(page, "Cost")).to_have_text(re.compile(r"\$0\.\d*[1-9]"))
        expect(tile(page, "Cache share")).to_have_text(re.compile(r"\d+%"))
        expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 640)

        server.terminate()
        expect(page.locator("#link")).to_contain_text("Reconnecting")
        assert server.wait(60) == 0
        second.event.set()
        model.wait_for(4)
        cli.start("serve", "--port", urlsplit(server.url).port)
        expect(page.locator(".reason")).to_have_text("Dig deeper.")
        expect(tile(page, "Score")).to_have_text("42")
        expect(page.locator("#link")).to_be_empty()

        page.get_by_role("button", name="Stop", exact=True).click()
        page.get_by_role("button", name="Stop the run").click()
        expect(page.locator("h1 .pill")).to_have_text("Stopped")
        assert cli.finish(playing, code=1)["detail"] == "Stop was pressed in the dashboard."


@pytest.mark.heavy
def test_footage_that_comes_after_the_runs_end_is_shown(site, page):
    async def play(log):
        await (await (await LongRun(log, "filmed").start()).play(2)).finish()

    async def film(log):
        piece, data = filmed(["red"])
        await log.blobs.put("filmed", data)
        await write(await log.claim("filmed", "host"), replace(piece, times=(ORIGIN + 20_040,)))

    site.write(play)
    page.goto(f"{site.url}runs/filmed")
    expect(page.locator(".screen img")).to_have_attribute("src", re.compile("/pictures/"))
    site.write(film)
    expect(page.locator(".screen img")).to_have_attribute("src", re.compile("/stills/"))


def test_the_games_own_state_unfolds_and_follows_the_turn(site, page):
    async def work(log):
        run = await LongRun(log, "sampled").start()
        for depth in (11, 22):
            await run.play(1)
            run.add("host", events.ReaderSampled("ok", state={"depth": depth, "sign": MARKUP}))
        await run.finish()

    site.write(work)
    page.goto(f"{site.url}runs/sampled/turns/1")
    page.get_by_text("The game's own state").click()
    expect(page.locator(".state pre")).to_contain_text('"depth": 11')
    page.get_by_role("slider").fill("2")
    expect(page.locator(".state pre")).to_contain_text(re.compile('"depth": 22.*<script>', re.S))
