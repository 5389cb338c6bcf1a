"""A fixture for the tests that run the stand-in for Stronghold Crusader."""

from contextlib import closing

import pytest

from longplay.producers.backends.desktop.display import Display


@pytest.fixture(scope="module")
def display():
    with closing(Display(None, (1920, 1080))) as private:
        yield private
