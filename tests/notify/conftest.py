import pytest

from support.webhook import Webhook


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server
