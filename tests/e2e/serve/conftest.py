import asyncio
import concurrent.futures

import pytest

from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from support import browser
from support.cli import Cli


class Site:
    """`longplay serve` on a broker that holds only what a test module put there."""

    def __init__(self, address, cli):
        self.address, self.cli = address, cli
        server = browser.serve(cli)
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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with EmbeddedServer(folder / "broker") as server:
        cli = Cli(folder, LONGPLAY_NATS_URL=server.address.url)
        try:
            yield Site(server.address, cli)
        finally:
            cli.close()


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as opened:
        yield opened


@pytest.fixture
def stranger(chromium):
    with browser.page(chromium) as opened:
        yield opened


@pytest.fixture
def page(site, stranger):
    """A page that has opened the site's link."""
    stranger.goto(site.link)
    return stranger
