import pytest


@pytest.fixture
def cli(cli):
    """Here the home's server starts and stops with each command, as it does for a user."""
    cli.keeps_server = False
    return cli
