"""What the dashboard shows of assists, debriefings, forks, series and fingerprints."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.schemas import events
from longplay.schemas.game import Standing, Win
from longplay.schemas.model import Reply
from longplay.schemas.request import ResultMessage
from support.written import FINISHED, MODEL, called, replied, started, write_run


def asked(purpose, text, turn, cost=0.25):
    answer = replace(replied(cost=cost), purpose=purpose, turn=turn, reply=Reply(text=text))
    return events.ModelRequested(turn, purpose, MODEL, "", 1, ask=f"The {purpose} question."), answer


def by_host(by, name, reason=""):
    return events.ToolCalled(by, 7, name, "{}", by, reason=reason), events.ToolFinished(by, "ok", "Done.")


@pytest.fixture(scope="module")
def written(site):
    def winnable(**fields):
        start = started(**fields)
        return replace(
            start,
            game=replace(start.game, pictures=False),
            scenario=replace(start.scenario, win=Win("gold", at_least=50)),
            rules=replace(start.rules, max_turns=9),
        )

    async def work(log):
        for run, gold, start in (
            ("base-a", 60, winnable()),
            ("base-b", 20, winnable()),
        ):
            await write_run(log, run, start, *called(gold=gold), FINISHED)
        labelled = winnable(series=events.Membership("day", "slow|default|mine|1|1"))
        cut_off = events.ModelRequested(2, "play", MODEL, "", 1)
        await write_run(log, "slow", labelled, *asked("play", "", 1), *called(gold=5), cut_off, FINISHED)
        plan, _ = called("follow_plan")
        await write_run(
            log,
            "forked",
            winnable(
                parent=events.Parent("base-a", 7, mid_turn=True),
                series=events.Membership("night", "toy-1"),
                assists=("plans",),
            ),
            events.RunForked(
                (), (ResultMessage("1", "dig", "The parent's screen."),), events.Memory(), (), (), True
            ),
            events.TurnStarted(7, ""),
            *asked("play", "Follow the plan.", 7),
            plan,
            *by_host("executor", "plant", "Income first."),
            *by_host("reflex", "pick"),
            events.ToolFinished("call", "ok", "", standing=Standing(9, True, {"gold": 900}), age_ms=850),
            events.PersonIntervened("I closed a dialog."),
            FINISHED,
            *asked("research", "Others plant early.", 7, 0.5),
            *asked("reflection", "Plant early.", 7, 0.5),
            *asked("interview", "It went well.", 7, 0.5),
        )

    site.write(work)


@pytest.mark.heavy
def test_a_run_shows_who_decided_and_what_was_asked_afterwards(site, written, page):
    page.goto(f"{site.url}runs/forked")
    expect(page.locator("h1 .pill")).to_have_text(["Budget used", "Won"])
    expect(page.locator(".action .reason")).to_have_text("Follow the plan.")
    expect(page.locator(".action .aside")).to_have_text("1 call, 1 by executor, 1 by reflex")
    expect(page.locator(".call .tag")).to_have_text(["executor", "reflex"])
    expect(page.locator(".call .why")).to_have_text(["Income first."])
    after = page.locator(".debriefing")
    expect(after.locator("h3")).to_have_text(["Research", "Reflection", "Interview"])
    expect(after.locator("> div > p")).to_have_text(["Others plant early.", "Plant early.", "It went well."])
    expect(after.locator(".aside")).to_contain_text("$1.50")
    for text in ("1 by executor, 1 by reflex", "I closed a dialog.", "700 ms", "850 ms", "night: toy-1"):
        expect(page.locator(".about")).to_contain_text(text)
    page.get_by_label("Previous turn").click()
    expect(page.locator(".action .reason")).to_contain_text("The fork begins here")
    expect(page.locator(".terminal")).to_have_text("The parent's screen.")
    expect(page.locator(".tiles")).to_contain_text("6 of 9 turns")
    expect(page.get_by_role("slider")).to_have_attribute("min", "6")
    expect(page.get_by_role("link", name="base-a, the middle of turn 7")).to_have_attribute(
        "href", "/runs/base-a/turns/7"
    )
    page.get_by_role("link", name="night").click()
    expect(page.locator("body")).to_contain_text("forked")
    assert page.url == f"{site.url}report?series=night"


@pytest.mark.heavy
def test_the_table_of_models_keeps_fingerprints_apart(site, written, page):
    page.goto(f"{site.url}?view=models&sort=-runs")
    expect(page.locator(".notice")).to_contain_text("has 2 fingerprints, which differ in rules")
    expect(page.locator("tbody td:nth-child(6)")).to_have_count(3)
    rows = page.locator("tbody tr")
    expect(rows.first.locator("td:nth-child(6), td:nth-child(7)")).to_have_text(["1 of 2", "40"])
    expect(rows.filter(has_text="forks").locator("td:nth-child(7)")).to_have_text("900")
    expect(rows.filter(has_text="slow").locator("td").last).to_have_text("≥ $0.25")
    page.get_by_label("Search").fill(page.locator("tbody code").first.inner_text())
    expect(rows).to_have_count(2)
    expect(page.locator(".notice")).to_have_count(0)
    page.goto(f"{site.url}compare/base-a/forked")
    expect(page.locator(".notices")).to_contain_text("These runs differ in rules")
