"""What a client printed, as a reply or a failure."""

import pytest

from longplay.producers.models.command import read_output
from longplay.producers.models.provider import ProviderError


@pytest.mark.parametrize(
    ("output", "errors", "quoted"),
    [
        ('{"type":"result","is_error":false,"result":"{\\"calls\\": []}"}', "", '{"type":"result"'),
        ('{"text": "I scan.", "session_id": "s1"}', "", '"session_id"'),
        ('{"type": "turn.started"}\n{"type": "turn.completed"}', "", "turn.started"),
        ("I would scan first. " * 999, "", "I would scan first."),
        ("{}", "", "{}"),
        ("Log in first: very-private", "", "Log in first: [key]"),
    ],
    ids=["envelope", "text", "lines", "prose", "object", "a key"],
)
def test_output_in_another_form_is_quoted_with_the_fix(monkeypatch, output, errors, quoted):
    monkeypatch.setenv("CLIENT_TOKEN", "very-private")
    reply = read_output("command:m", 0, output, errors)

    assert reply.status == "malformed"
    assert quoted in reply.detail
    assert "adapter" in reply.detail[:500]


@pytest.mark.parametrize(
    ("output", "said", "kind"),
    [
        ('{"type": "result", "is_error": true, "result": "Invalid API key"}', "Invalid API key", "rejected"),
        ('[{}, {"is_error": true, "result": "Prompt is too long"}]', "Prompt is too long", "overflow"),
        ('{"type": "a"}\n{"type": "turn.failed", "error": {"message": "Gone"}}', "Gone", "transient"),
        ('{"type": "result", "subtype": "error_during_execution"}', "error_during", "transient"),
        ('{"text": "", "calls": [], "error": "Busy"}', "Busy", "transient"),
    ],
)
def test_an_error_that_is_reported_with_exit_code_0_is_a_failure(output, said, kind):
    with pytest.raises(ProviderError, match=f"reported an error: .*{said}") as raised:
        read_output("command:m", 0, output, "")

    assert raised.value.kind == kind


def test_a_reply_may_bring_its_reasoning():
    reply = read_output("command:m", 0, '{"reasoning": "Why not.", "text": "Go."}', "")

    assert (reply.status, reply.reasoning, reply.text) == ("ok", "Why not.", "Go.")
