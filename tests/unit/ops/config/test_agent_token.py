import pytest

from longplay.ops.config import tokens
from longplay.schemas.errors import UsageError


def test_an_agents_token_lasts_and_opens_nothing_else(tmp_path, monkeypatch):
    monkeypatch.delenv("LONGPLAY_AGENT_TOKEN", raising=False)
    token = tokens.agent_token(tmp_path)

    assert tokens.agent_token(tmp_path) == token != tokens.from_home(tmp_path, False)
    assert tokens.meter_key(token) == tokens.meter_key(token) not in (token, tokens.meter_key("another"))
    monkeypatch.setenv("LONGPLAY_AGENT_TOKEN", "chosen-by-the-user")
    assert tokens.agent_token(tmp_path) == "chosen-by-the-user"
    monkeypatch.setenv("LONGPLAY_AGENT_TOKEN", "short")
    with pytest.raises(UsageError, match="Set LONGPLAY_AGENT_TOKEN to 16 or more"):
        tokens.agent_token(tmp_path)
