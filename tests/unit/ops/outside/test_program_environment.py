"""Which of the user's variables reach an agent program."""

import pytest

from longplay.broker.connection import Address
from longplay.ops.outside.program import environment
from longplay.schemas.model import ModelSettings

PLAIN = ModelSettings("agent:x")
METERED = ModelSettings("agent:x", agent_model="chat:m", api_key_env="MINE")
BROKER = Address("nats://me:pass%2Fword1@a:4222,nats://tok@b:4222")
KEYS = {
    "MINE": "key-0123456789",
    "COPY": "Bearer key-0123456789",
    "OPENAI_API_KEY": "k1",
    "CODEX_API_KEY": "k2",
}
KEYS |= {"ANTHROPIC_AUTH_TOKEN": "k3", "CLAUDE_CODE_OAUTH_TOKEN": "k4", "CLAUDE_CODE_USE_BEDROCK": "1"}
OTHERS = {"PATH": "/bin/token", "WANDB_API_KEY": "mine", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9"}


def names(variables, agent):
    return environment.inherited(variables, BROKER, agent).keys() - {
        "no_proxy",
        "NO_PROXY",
        "PYTHONUNBUFFERED",
    }


def test_no_variable_holds_a_secret_of_the_broker_or_the_dashboard():
    secret = {"LONGPLAY_HOME": "/h", "LONGPLAY_SERVE_TOKEN": "serve-token-1", "LINK": "/?token=serve-token-1"}
    secret |= {
        "A": "nats://me:pass%2Fword1@a",
        "B": "pass/word1",
        "C": "tok@b",
        "D": "tok",
        "NATS_CREDS": "/c",
    }

    assert names(secret | KEYS | OTHERS, PLAIN) == KEYS.keys() | OTHERS.keys()


def test_a_metered_agent_gets_no_key_of_a_provider():
    assert names(KEYS | OTHERS, METERED) == OTHERS.keys()


@pytest.mark.parametrize(
    ("given", "direct"),
    [
        ({}, "127.0.0.1,localhost"),
        ({"NO_PROXY": "a,localhost"}, "a,localhost,127.0.0.1"),
        ({"no_proxy": "*"}, "*"),
    ],
)
def test_loopback_goes_through_no_proxy(given, direct):
    variables = environment.inherited(given, BROKER, PLAIN)

    assert variables["no_proxy"] == variables["NO_PROXY"] == direct
