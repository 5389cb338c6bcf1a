"""What a browser does with the server's token."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support import browser
from support.cli import wait_for


@pytest.mark.parametrize("path", ["", "report?across=prompt", "overlay?run=x"])
def test_every_page_takes_the_token_out_of_its_address(site, stranger, path):
    stranger.goto(f"{site.url}{path}{'&' if '?' in path else '?'}token={site.token}")
    assert stranger.url == site.url + path
    assert stranger.reload().status == 200


@pytest.mark.heavy
def test_a_page_whose_token_has_changed_says_so_and_stops_asking(site, cli, stranger):
    cli.env |= {"LONGPLAY_NATS_URL": site.address.url, "LONGPLAY_SERVE_TOKEN": "the-first-of-two-tokens"}
    server = browser.serve(cli)
    overlay = stranger.context.new_page()
    stranger.context.clock.install()
    overlay.goto(f"{server.url}overlay?token={server.token}")
    stranger.goto(server.link)
    expect(stranger.locator("main")).to_contain_text("No runs yet")
    server.terminate()
    wait_for(lambda: server.poll() is not None)
    cli.env["LONGPLAY_SERVE_TOKEN"] = "the-second-of-two-tokens"
    server = browser.serve(cli, port=urlsplit(server.url).port)
    expect(stranger.locator("#link")).to_contain_text("token has changed")
    expect(overlay.get_by_role("alert")).to_contain_text("token has changed")

    for page in (stranger, overlay):
        page.evaluate("() => { window.streams = 0; EventSource = function () { window.streams += 1; }; }")
    stranger.context.clock.run_for(60_000)
    assert [page.evaluate("() => window.streams") for page in (stranger, overlay)] == [0, 0]
    stranger.goto(server.link)
    expect(stranger.locator("main")).to_contain_text("No runs yet")
