"""The queue's page in headless Chromium."""

import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from longplay.ops.queue.client import QueueClient
from longplay.ops.run import prompt_store
from longplay.schemas.events import Caps, Offer, Order
from support import browser

MARKUP = "<img src=x onerror=alert(1)>"


def entries(site):
    return site.write(lambda log: QueueClient(log, site.cli.folder).overview()).entries


def refusal(server, body, **headers):
    url = f"{server.url}api/queue/entries?token={server.token}"
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(urllib.request.Request(url, body, headers))
    with caught.value as answer:
        return f"{answer.code} {answer.read().decode()}"


@pytest.fixture
def unused_site(tmp_path):
    """A site whose queue no other test has touched."""
    with browser.new_site(tmp_path) as started:
        yield started


def test_those_allowed_submit_and_cancel_and_spectators_only_watch(unused_site, stranger):
    site, page = unused_site, stranger

    async def offer(log):
        await prompt_store.save(log, "bold", "Be bold.")
        await QueueClient(log, site.cli.folder).offer(
            Offer(("toy", "trek"), ("a", "b"), Caps(2, 9, max_waiting=1))
        )

    page.goto(site.link)
    page.get_by_role("link", name="Queue").click()
    expect(page.locator(".empty")).to_contain_text("offers nothing yet")
    site.write(offer)
    page.reload()
    for label, value in (("Game", "trek"), ("Model", "b"), ("Prompt", "bold")):
        page.get_by_label(label, exact=True).select_option(value)
    for label, value in (("Seed", "0"), ("Cost cap", "0.25"), ("Your name", MARKUP)):
        page.get_by_label(label).press_sequentially(value)
    page.get_by_role("button", name="Submit").click()
    cells = page.get_by_role("table", name="Entries").locator("td")
    row = ["1", "Waiting", "b", "bold@1", "trek · seed 0", MARKUP, "", "", "No worker is online."]
    expect(cells).to_have_text([*row, "Cancel"])
    page.get_by_role("button", name="Submit another").click()
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The queue is full")

    spectators = browser.serve(site.cli, "--read-only")
    page.goto(f"{spectators.url}queue?token={spectators.token}")
    expect(cells).to_have_text(row)
    assert page.locator("form, main button").count() == 0
    good, header = b'{"game": "toy", "model": "a"}', {"X-Longplay": "1"}
    assert refusal(spectators, good, **header) == "403 This server is read-only."

    page.goto(f"{site.url}queue")
    page.get_by_role("button", name="Cancel entry 1").click()
    expect(cells.nth(1)).to_have_text("Cancelled")
    assert refusal(site, good).startswith("403")
    for body, message in [
        (b'{"game": "toy", "model": "command:sh"}', "400 Unknown model"),
        (b'{"game": "toy", "model": "a", "max_cost": 3}', "400 A run may cost $2"),
        (b'{"game": "toy", "model": "a", "host": "x"}', "400 The submission: Unknown key"),
        (b"[]", "400 The submission is not a JSON object"),
        (b" " * 5000, "400 The submission has over"),
    ]:
        assert refusal(site, body, **header).startswith(message)
    assert [row.order for row in entries(site)] == [Order("trek", "b", "bold@1", 0.25, 9, 0)]


def double_click(page, control):
    """Yields after each half, so that the page can change before the second lands."""
    box = control.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        yield


@pytest.fixture
def new_states(site, page):
    """Opens the page with room in the queue. Returns a function that gives the states of the new entries."""
    site.write(lambda log: QueueClient(log, site.cli.folder).offer(Offer(("toy",), ("a",), Caps(2))))
    before = {row.entry for row in entries(site)}
    page.goto(f"{site.url}queue")
    expect(page.get_by_label("Turns")).to_have_attribute("placeholder", "the game's")
    return lambda: [
        row.state for row in sorted(entries(site), key=lambda row: row.entry) if row.entry not in before
    ]


def settled(page):
    expect(page.locator(".notices .notice")).to_be_visible()


def test_submitting_twice_queues_one_run_unless_another_is_asked_for(page, new_states):
    submit = page.get_by_role("button", name="Submit", exact=True)
    for _ in double_click(page, submit):
        settled(page)
    page.get_by_label("Seed").press("Enter")
    settled(page)
    assert new_states() == ["waiting"]
    page.get_by_role("button", name="Submit another").click()
    submit.click()
    settled(page)
    assert new_states() == ["waiting"] * 2


def test_a_submission_whose_answer_was_lost_is_not_queued_again(page, new_states):
    page.route("**/api/queue/entries", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.locator(".notices")).to_contain_text("Submitted as entry")
    assert new_states() == ["waiting"]


@pytest.mark.heavy
def test_a_double_click_on_cancel_cancels_one_entry(site, page, new_states):
    async def submit(log):
        return [
            await QueueClient(log, site.cli.folder).submit({"game": "toy", "model": "a"}) for _ in range(3)
        ]

    middle = site.write(submit)[1].entry
    cancel = page.get_by_role("button", name=f"Cancel entry {middle}")
    expect(page.get_by_role("button", name=f"Cancel entry {middle + 1}")).to_be_visible()
    for _ in double_click(page, cancel):
        expect(cancel).to_have_count(0)
        settled(page)
    assert new_states() == ["waiting", "cancelled", "waiting"]
