"""What the dashboard shows of outside agents."""

import base64
import json

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.schemas import events
from stand_ins.model_server import Say
from support import outside, written
from support.agent_story import HOSTILE, LABEL, opening, turn
from support.meter import play_metered
from support.written import FINISHED, write_run


@pytest.fixture(scope="module")
def runs(site):
    async def work(log):
        notes = [events.AgentNoted(2, f"{number} {HOSTILE}") for number in range(300)]
        again = events.AgentLeft("It crashed.", False), events.AgentJoined("command", "none")
        turns = *turn(1, HOSTILE), *turn(2, "", *notes, *again), FINISHED
        await write_run(log, "unseen", *opening(command="one"), *turns, events.AgentNoted(2, "Bye."))
        await write_run(log, "other-command", *opening(command="two"), *turn(1), FINISHED)
        await write_run(log, "confined", *opening("sandbox", command="one"), *turn(1), FINISHED)
        await write_run(log, "loop", written.started(), *written.called(), FINISHED)

    site.write(work)


def test_an_unmetered_agents_page_has_its_words_and_no_request(site, runs, page):
    page.goto(f"{site.url}runs/unseen")
    expect(page.locator(".facts").first).to_contain_text(f"{LABEL}not confined")
    expect(page.locator(".tiles")).to_contain_text("requests not seen")
    expect(page.locator(".action .reason")).to_have_text("It gave no reason.")
    expect(page.locator(".action .notice")).to_contain_text(["It crashed.", "was started again"])
    expect(page.locator(".note")).to_have_count(20)
    expect(page.locator(".note p")).to_contain_text(["Bye.", "299 <img src=x"])
    expect(page.locator(".notes")).to_contain_text("281 earlier notes")
    page.get_by_label("Previous turn").click()
    expect(page.locator(".action .reason")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".note, .action img")).to_have_count(0)
    page.locator(".exchange summary").click()
    expect(page.locator(".exchange")).to_contain_text("Longplay did not see this agent's requests")


def test_a_run_that_its_agent_left_says_how_to_go_on_from_python_too(site, page):
    start, *rest = opening(model="mine")
    start = replace(start, game=replace(start.game, restores="inputs"))
    site.write(lambda log: write_run(log, "left", start, *rest, events.RunFinished("agent_left")))

    page.goto(f"{site.url}runs/left")

    expect(page.locator(".notices")).to_contain_text("--run-id left, or longplay.play with run_id='left'")
    expect(page.locator(".notices code")).to_contain_text(["longplay mcp", "longplay.play"])


def test_a_metered_request_is_shown_as_it_was_forwarded(site, page, tmp_path):
    names = []

    async def agent(metered):
        names.append(metered.stage.run)
        (image,) = (await metered.session.briefing()).images
        url = f"data:image/jpeg;base64,{base64.b64encode(image.data).decode()}"
        content = [{"type": "text", "text": HOSTILE}, {"type": "image_url", "image_url": {"url": url}}]
        for _ in range(2):  # The second turn's requests have only parts that the first one's stored.
            await metered.chat("A side question.")
            await metered.chat(content)
            await metered.session.play(outside.turn("observe"))

    script = [Say("An aside."), Say("I look.", reasoning="It is dark.")] * 2
    played = site.aside(lambda: play_metered(site.address, tmp_path, agent, script, price="3,15"))
    page.goto(f"{site.url}runs/{names[0]}/turns/2")
    expect(page.locator(".action")).to_contain_text("The agent gave no reason. Its model wrote:I look.")
    page.locator(".exchange summary").click()
    expect(page.locator(".returned pre")).to_have_text(["It is dark.", "I look."])
    expect(page.locator(".received pre")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".received img")).to_have_js_property("naturalWidth", 640)
    cost = played.of("model.replied")[-1].cost_usd
    expect(page.locator(".metered tbody tr").last).to_contain_text(f"${cost:.4f}".rstrip("0"))
    body = page.request.get(f"{site.url}api/runs/{names[0]}/turns/2/requests/2/body").text()
    assert json.loads(body) == played.server.requests[-1].body
    page.get_by_role("button", name="Request 1").click()
    expect(page.locator(".returned pre")).to_have_text(["An aside."])


@pytest.mark.heavy
def test_agents_are_never_pooled_or_compared_silently(site, runs, page):
    page.goto(f"{site.url}?view=models")
    expect(page.locator("tbody tr", has_text=LABEL).filter(has_text="command")).to_have_count(3)
    page.goto(f"{site.url}compare/unseen/loop")
    expect(page.locator(".notices")).to_contain_text("One player is an outside agent")
    page.goto(f"{site.url}compare/unseen/confined")
    expect(page.locator(".notices")).to_contain_text("set up differently")
