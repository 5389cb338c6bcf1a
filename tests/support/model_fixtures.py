"""Fixtures for tests of providers. A conftest file imports them."""

import contextlib

import pytest

from stand_ins.model_server import ModelServer
from support.model_conversation import Conversation


@pytest.fixture(autouse=True)
def model_keys(monkeypatch):
    for name, value in ModelServer.environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def talk():
    """Starts a stand-in with a script, and gives a conversation with it."""
    with contextlib.ExitStack() as servers:

        def start(name, script, context_tokens=None, **settings):
            return Conversation(name, servers.enter_context(ModelServer(script, context_tokens)), **settings)

        yield start


@pytest.fixture(params=["openai:gpt", "anthropic:claude", "chat:local", "openrouter:anthropic/claude"])
def name(request):
    """A model for each way of writing a request."""
    return request.param
