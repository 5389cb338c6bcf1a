"""What the dashboard shows of a run that died, and what it advises."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.ops.run.stop import stop_run
from longplay.schemas import events
from support.long_run import LongRun
from support.written import called, started, write, write_run

MINUTE = 60_000


def test_the_timeline_shows_each_death_and_how_long_it_lasted(site, page):
    async def resume(run, minutes):
        await write(
            await run.log.claim(run.run, "supervisor"), events.RunResumed(), at=run.now + minutes * MINUTE
        )
        run.origin += minutes * MINUTE

    async def work(log):
        run = await (await LongRun(log, "dying").start()).play(2)
        await write(
            await log.claim("dying", "operator"), events.PersonIntervened("Looked."), at=run.now + MINUTE
        )
        await resume(run, 125)
        await run.play(2)
        await stop_run(log, "dying", "Too late.")
        await resume(run, 3)
        await (await run.play(1)).finish("stopped")
        await resume(run, 26 * 60)
        await run.play(1)

    site.write(work)
    page.goto(f"{site.url}runs/dying")
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile(r"last sign of life was on 1\d Nov 2023.* ago")
    )
    marks = page.locator(".mark").evaluate_all("all => all.map((mark) => [mark.title, mark.matches('.bad')])")
    assert marks == [
        ["Turn 2: A person intervened: Looked.", False],
        ["Turn 2: The run died, and was resumed after 2 h 5 min.", True],
        ["Turn 4: The run died.", True],
        ["Turn 4: The run was resumed after 3 min.", False],
        ["Turn 5: The run was resumed after 26 h.", False],
        ["Turn 6: The run died.", True],
    ]
    page.locator(".mark.bad").first.click()
    expect(page.locator(".action")).to_contain_text("resumed after 2 h 5 min")


@pytest.mark.heavy
def test_a_resume_is_advised_only_where_it_works(site, page):
    start = started()
    cases = {
        "capped": (start, "cost_cap", "To go on: longplay resume capped --max-cost USD"),
        "member": (
            replace(start, series=events.Membership("s", "e")),
            "killed",
            "plays a new run in its place",
        ),
        "once": (replace(start, game=replace(start.game, restores="never")), "stopped", "cannot be restored"),
    }

    async def work(log):
        for run, (start, ending, _) in cases.items():
            call, result = called()
            story = events.GameOpened(result.standing), call, events.ToolStarted(call.call_id), result
            await write_run(log, run, start, *story, events.RunFinished(ending))

    site.write(work)
    for run, (_, _, advice) in cases.items():
        page.goto(f"{site.url}runs/{run}")
        expect(page.locator(".notices")).to_contain_text(advice)
        assert ("longplay resume" in page.locator("main").inner_text()) == (run == "capped")


@pytest.mark.heavy
def test_a_run_that_its_series_replaced_is_no_result_on_its_page_or_anywhere_else(site, page):
    endings = {"try-1": "stopped", "try-2": "turn_cap", "try-3": "turn_cap"}

    async def work(log):
        for attempt, (run, ending) in enumerate(endings.items(), 1):
            start = started(series=events.Membership("retried", "e", attempt=attempt))
            call, result = called()
            await write_run(
                log, run, start, events.GameOpened(result.standing), call, result, events.RunFinished(ending)
            )

    site.write(work)
    page.goto(f"{site.url}runs/try-2")
    expect(page.locator(".notices")).to_contain_text("Its series replaced it with try-3")
    page.goto(f"{site.url}runs/try-1")
    expect(page.locator(".notices")).to_contain_text(
        "cannot be resumed: its series has replaced it with try-3"
    )
    assert "its series has replaced it with try-3" in " ".join(site.cli("score", "try-1").stdout.split())
    rows = site.cli.json("sql", "SELECT replaced_by, valid FROM runs WHERE run LIKE 'try-%' ORDER BY run")
    assert [(row["replaced_by"], row["valid"]) for row in rows] == [
        ("try-3", False),
        ("try-3", False),
        (None, True),
    ]
