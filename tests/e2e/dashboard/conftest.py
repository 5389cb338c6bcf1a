import pytest

from support import browser
from support.browser import site  # noqa: F401


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as opened:
        yield opened


@pytest.fixture
def stranger(chromium):
    with browser.page(chromium) as opened:
        yield opened


@pytest.fixture
def page(site, stranger):  # noqa: F811
    """A page that has opened the site's link."""
    stranger.goto(site.link)
    return stranger
