"""Seeds in the list and in a comparison, and the first turn at which two runs' moves differ."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from longplay.schemas import events
from support.written import FINISHED, started, write_run

DIG, DEEP = [("dig", '{"gold": 1, "mark": "a"}')], [("dig", '{"gold": 2, "mark": "a"}')]
AS_DIG = [("survey", "{}"), ("dig", '{"mark":"a","gold":1}')]  # A look is no move.
BIG = 2**63


def turns(*moves, first=1):
    for turn, calls in enumerate(moves, first):
        yield events.TurnStarted(turn, "")
        yield from (events.ToolCalled(f"{turn}.{name}", turn, name, given, "model") for name, given in calls)
        yield events.TurnEnded(turn)


@pytest.fixture(scope="module")
def written(site):
    async def work(log):
        for run, seed, story in (
            ("base", 1, turns(DIG, DIG, DIG, DIG)),
            ("other", 2, turns(DIG, AS_DIG, DEEP, DIG)),
            ("cut", 1, [*turns(DIG, DIG), events.TurnStarted(3, "")]),
            ("big", BIG, turns(DIG)),
            ("bigger", BIG + 1, turns([("dig", "{")])),
        ):
            await write_run(log, run, replace(started(), seed=seed), *story, FINISHED)
        for run, first in (("fork", 3), ("late", 9)):
            start = started(parent=events.Parent("base", first))
            await write_run(log, run, start, *turns(DIG, [], first=first), FINISHED)

    site.write(work)


@pytest.mark.heavy
def test_the_list_shows_each_seed_exactly(site, written, page):
    page.goto(f"{site.url}?sort=seed")
    seeds = ["1", "1", "1", "1", "2", str(BIG), str(BIG + 1)]
    expect(page.locator("tbody td:nth-child(6)")).to_have_text(seeds)


def test_a_comparison_warns_of_seeds_and_leads_to_the_first_different_move(site, written, page):
    page.goto(f"{site.url}compare/base/other")
    expect(page.locator(".side .facts")).to_contain_text(["seed 1", "seed 2"])
    expect(page.locator(".notices")).to_contain_text("different seeds, 1 and 2")
    expect(page.locator(".notices")).to_contain_text("Their moves first differ in turn 3.")
    expect(page.get_by_title("Turn 3: The moves first differ")).to_have_count(2)
    page.get_by_role("button", name="Show that turn").click()
    expect(page).to_have_url(f"{site.url}compare/base/other?left=3&right=3")


@pytest.mark.parametrize(
    ("pair", "said"),
    [
        ("base/cut", ["Their moves are the same in turns 1 to 2, which both have played."]),
        ("base/fork", ["Their moves first differ in turn 4."]),
        ("base/late", ["They have played no turn in common."]),
        ("big/bigger", [f"different seeds, {BIG} and {BIG + 1}", "Their moves first differ in turn 1."]),
    ],
)
def test_only_turns_that_both_have_played_are_compared(site, written, page, pair, said):
    page.goto(f"{site.url}compare/{pair}")
    expect(page.locator(".notices .notice")).to_contain_text(said)
    expect(page.locator(".notices .notice")).to_have_count(len(said))
