"""What `reasoning_effort` becomes for each Claude model."""

import pytest

from longplay.schemas.errors import UsageError
from stand_ins.model_server import Say, claude
from stand_ins.model_server.prompt import RejectedError
from support.model_conversation import Conversation
from support.model_offline import Offline

BUDGETED = ["anthropic:claude-haiku-4-5", "openrouter:anthropic/claude-sonnet-4.5"]
LOOK = [("look", {})]


def claude_reasoning(model, effort):
    chat = Offline(f"anthropic:{model}", reasoning_effort=effort)
    chat.provider.check()
    reply = chat.play(Say("East.", LOOK, reasoning="Hm."))
    return reply.reasoning, chat.accepted()


@pytest.mark.parametrize("model", claude.TYPES)
def test_claude_thinks_as_it_would_unasked_and_what_it_thinks_is_logged(model):
    reasoning, body = claude_reasoning(model, None)

    assert reasoning == ("Hm." if claude.TYPES[model].startswith("adaptive") else "")
    assert "output_config" not in body
    assert claude_reasoning(model, "high")[0] == "Hm."


@pytest.mark.parametrize("model", claude.TYPES)
def test_claude_stops_thinking_or_is_refused_before_play(model):
    if claude.TYPES[model] == "adaptive":
        with pytest.raises(UsageError, match=r"cannot stop thinking.*--reasoning-effort low"):
            claude_reasoning(model, "none")
    else:
        assert claude_reasoning(model, "none")[0] == ""


def test_the_stand_in_hides_and_rejects_as_the_api_does():
    unasked = Offline("anthropic:claude-sonnet-5-5", extra_body={"thinking": {"type": "adaptive"}})
    disabled = Offline("anthropic:claude-sonnet-5-5", extra_body={"thinking": {"type": "disabled"}})

    assert unasked.play(Say("East.", reasoning="Hm.")).reasoning == ""
    with pytest.raises(RejectedError, match="not supported"):
        disabled.accepted()


@pytest.mark.parametrize(
    "model", ["claude-3-5-haiku-20241022", "claude-opus-4-20250514", "claude-next", "qwen3"]
)
def test_other_models_are_not_told_to_think(model):
    assert "thinking" not in claude_reasoning(model, None)[1]
    assert claude_reasoning(model, "none")[1]["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("anthropic:us.anthropic.claude-opus-5-5-v1", {"reasoning_effort": "none"}, "cannot stop thinking"),
        ("anthropic:claude-mythos-preview", {"reasoning_effort": "none"}, "cannot stop thinking"),
        ("openrouter:anthropic/claude-sonnet-5.5", {"reasoning_effort": "none"}, "cannot stop thinking"),
        (BUDGETED[0], {"reasoning_effort": "minimal"}, "Use one of none, low"),
        (BUDGETED[0], {"reasoning_effort": "low", "max_output_tokens": 1024}, "Raise --max-output-tokens"),
    ],
)
def test_an_effort_that_cannot_work_names_the_fix(model, settings, message):
    with pytest.raises(UsageError, match=message):
        Conversation(model, **settings).provider.check()
