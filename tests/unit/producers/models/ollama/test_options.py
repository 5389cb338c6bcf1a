"""A model's settings as the options of an Ollama request."""

import pytest

from longplay.schemas.errors import UsageError
from support.model_conversation import Conversation


def body_with(**settings):
    return Conversation("ollama:m", window=8192, **settings).body()


def test_extra_body_reaches_the_options_and_leaves_the_window():
    extra = {"top_p": 0.9, "stop": "END", "max_completion_tokens": 50, "keep_alive": "1h"}
    body = body_with(temperature=0, extra_body=extra | {"options": {"top_k": 5, "num_ctx": 99}})

    assert body["options"] == {
        "temperature": 0,
        "top_p": 0.9,
        "stop": ["END"],
        "top_k": 5,
        "num_ctx": 8192,
        "num_predict": 50,
    }
    assert body.keys() & extra.keys() == {"keep_alive"}


@pytest.mark.parametrize(
    ("settings", "think"),
    [
        ({}, None),
        ({"reasoning_effort": "none"}, False),
        ({"reasoning_effort": "low"}, "low"),
        ({"extra_body": {"reasoning": {"effort": "high"}}}, "high"),
        ({"reasoning_effort": "low", "extra_body": {"think": True}}, True),
    ],
)
def test_the_effort_sets_thinking(settings, think):
    assert body_with(**settings).get("think") == think


@pytest.mark.parametrize(
    "extra", [{"truncate": True}, {"shift": True}, {"options": 7}, {"options": {"num_predict": -1}}]
)
def test_extra_body_that_would_let_ollama_cut_is_refused(extra):
    with pytest.raises(UsageError, match="extra_body"):
        Conversation("ollama:m", extra_body=extra).provider.check()
