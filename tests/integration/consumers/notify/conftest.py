import pytest

from stand_ins.webhook import Webhook


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server
