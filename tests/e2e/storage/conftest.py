import pytest

from support.homes import unpack


@pytest.fixture
def stored(cli):
    """The command line, in a copy of the stored home."""
    return unpack(cli)
