"""Milestones on a run's page."""

from playwright.sync_api import expect

from longplay.schemas import events
from support.milestones import rolled_back, saved, standing, turns
from support.written import started, with_milestones, write, write_run

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_milestone_comes_live_leads_to_its_turn_and_goes_with_a_rollback(site, page):
    start = with_milestones(started(), f"{MARKUP}: gold >= 10", "Rich: gold >= 100", "Odd: silver > 1")
    opened = events.GameOpened(standing(0, 0))

    def add(*bodies):
        async def work(log):
            await write(await log.claim("stones", "agent"), *bodies)

        site.write(work)

    site.write(lambda log: write_run(log, "stones", start, opened, *turns(1, 10), saved(10, 20)))
    page.goto(f"{site.url}runs/stones")
    items, marks = page.locator(".milestones li"), page.locator(".mark.milestone")
    expect(items).to_have_text([f"{MARKUP}turn 2 · 0:20 · $0.50", "Richnot reached", "Oddunknown"])

    add(*turns(20, 100, 120, first=3))
    expect(marks.last).to_have_attribute("title", "Turn 4: Rich")
    marks.last.click()
    expect(page).to_have_url(f"{site.url}runs/stones/turns/4")
    page.locator(".milestones").get_by_role("button", name=MARKUP).click()
    expect(page).to_have_url(f"{site.url}runs/stones/turns/2")
    expect(page.locator(".stage")).to_be_in_viewport(ratio=0.9)

    add(rolled_back(10, 20))
    expect(marks).to_have_count(1)
    expect(page.locator(".milestones header")).to_contain_text("1 of 3")
