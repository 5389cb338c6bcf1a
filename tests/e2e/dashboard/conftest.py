import pytest

from support import browser
from support.browser import site  # noqa: F401


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as opened:
        yield opened


@pytest.fixture
def stranger(chromium):
    """A page that has never been given a token."""
    with browser.profile(chromium) as profile, browser.tab(profile) as opened:
        yield opened


@pytest.fixture(scope="module")
def signed_in(site, chromium):  # noqa: F811
    """A profile that has opened the site's link. A module's tests share it, since each takes a second."""
    with browser.profile(chromium) as profile:
        with browser.tab(profile) as first:
            first.goto(site.link)
        yield profile


@pytest.fixture
def page(signed_in):
    with browser.tab(signed_in) as opened:
        yield opened
