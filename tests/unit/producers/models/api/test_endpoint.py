"""An address or a key that cannot work is refused before any request."""

import datetime

import pytest

from longplay.producers.models.registry import provider_for
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from stand_ins.model_server import ModelServer

LOCAL = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("openai:gpt", {}, "Set OPENAI_API_KEY"),
        ("anthropic:claude", {}, "Set ANTHROPIC_API_KEY"),
        ("openrouter:a/b", {}, "Set OPENROUTER_API_KEY"),
        ("chat:m", {"base_url": LOCAL, "api_key_env": "UNSET_KEY"}, "Set UNSET_KEY"),
        ("chat:m", {"base_url": LOCAL, "api_key_env": "ODD_KEY"}, "Copy the key again"),
        ("chat:m", {"base_url": LOCAL, "api_key_env": "gsk_secret"}, "names no environment variable"),
        ("chat:m", {}, "Add --base-url"),
        ("chat:m", {"base_url": "127.0.0.1:8080"}, "not an HTTP address"),
        ("chat:m", {"base_url": "http://127.0.0.1:99999"}, "not an HTTP address"),
        ("chat:m", {"base_url": "http://[::1"}, "not an HTTP address"),
        ("chat:m", {"base_url": f"{LOCAL}/v1 "}, "not an HTTP address"),
        ("chat:m", {"base_url": "http://me:secret@127.0.0.1:1"}, "cannot hold a user"),
        ("chat:m", {"base_url": f"{LOCAL}/?key=secret"}, "cannot hold a user"),
        ("chat:m", {"base_url": f"{LOCAL}/v1/chat/completions"}, f"Use {LOCAL}/v1."),
        ("anthropic:m", {"base_url": f"{LOCAL}/v1"}, f"Use {LOCAL}."),
        ("chat:m", {"base_url": LOCAL, "extra_body": {"stream": "no"}}, "true or false"),
        ("ollama:m", {"extra_body": {"since": datetime.date.min}}, "not JSON"),
    ],
)
def test_check_names_the_fix_and_no_secret(monkeypatch, model, settings, message):
    for variable in ModelServer.environment:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("ODD_KEY", "“secret”")
    with pytest.raises(UsageError) as raised:
        provider_for(ModelSettings(model, **settings)).check()

    assert message in str(raised.value)
    assert "secret" not in str(raised.value)
