"""Pages in the system's headless Chromium, and `longplay serve` for them to open."""

import asyncio
import concurrent.futures
import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from support.cli import Cli, wait_for

PATIENCE_MS = 60_000  # It only turns a hang into a failure.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    """A browser. While it is open, this thread has an event loop, so `asyncio.run` needs another thread."""
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    assert program, "Chromium is not on PATH. Run ./dev setup."
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program, args=FLAGS)) as browser,
    ):
        yield browser


@contextlib.contextmanager
def profile(browser, **options):
    """Cookies and storage of their own, for any number of pages."""
    with contextlib.closing(browser.new_context(**options)) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context


@contextlib.contextmanager
def tab(context):
    """A page of a profile. A script's error, or a breach of the content policy, fails the test."""

    def note_breach(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    errors = []
    with contextlib.closing(context.new_page()) as opened:
        opened.on("pageerror", lambda error: errors.append(str(error)))
        opened.on("console", note_breach)
        yield opened
    assert errors == []


@contextlib.contextmanager
def page(**options):
    """A page in a browser of its own."""
    with chromium() as browser, profile(browser, **options) as context, tab(context) as opened:
        yield opened


def serve(cli, *words, port=0):
    """Starts `longplay serve`. Returns its process, whose `.url` ends in a slash and `.link` signs in."""
    process = cli.start("serve", "--port", port, *words)
    wait_for(lambda: process.out.read_text().endswith("\n") or process.poll() is not None)
    assert process.poll() is None, process.err.read_text()
    process.url, _, printed = process.out.read_text().strip().partition("?token=")
    process.token = printed or cli.env["LONGPLAY_SERVE_TOKEN"]
    process.link = f"{process.url}?token={process.token}"
    return process


class Site:
    """`longplay serve` on a broker that holds only what a test module put there."""

    def __init__(self, address, cli):
        self.address, self.cli = address, cli
        server = serve(cli)
        self.url, self.token, self.link = server.url, server.token, server.link

    def aside(self, work):
        """On another thread, since an open browser has this one's event loop."""
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()

    def write(self, work):
        async def main():
            async with connect(self.address) as log:
                return await work(log)

        return self.aside(lambda: asyncio.run(main()))


@contextlib.contextmanager
def new_site(folder):
    with EmbeddedServer(folder / "broker") as server:
        cli = Cli(folder, LONGPLAY_NATS_URL=server.address.url)
        try:
            yield Site(server.address, cli)
        finally:
            cli.close()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with new_site(tmp_path_factory.mktemp("site")) as started:
        yield started
