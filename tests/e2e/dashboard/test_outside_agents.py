"""What the dashboard shows of outside agents."""

import pytest
from playwright.sync_api import expect

from longplay.schemas import events
from support import written
from support.agent_story import HOSTILE, LABEL, opening, turn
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


@pytest.mark.heavy
def test_agents_are_never_pooled_or_compared_silently(site, runs, page):
    page.goto(f"{site.url}?view=models")
    expect(page.locator("tbody tr", has_text=LABEL)).to_have_count(3)
    page.goto(f"{site.url}compare/unseen/loop")
    expect(page.locator(".notices")).to_contain_text("One player is an outside agent")
    page.goto(f"{site.url}compare/unseen/confined")
    expect(page.locator(".notices")).to_contain_text("set up differently")
