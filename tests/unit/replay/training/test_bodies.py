"""Reading outside agents' bodies, and packing what they give into rows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.replay.training import bodies, conversation, tools
from longplay.replay.training.column_types import widened
from longplay.replay.training.conversation import ChatMessage, Image, ToolCall, UnreadableError
from longplay.replay.training.examples import Example
from longplay.replay.training.rows import RowPacker

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
HELLO = {"role": "user", "content": "Hello."}
URL = "data:image/png;base64,AAAA"
FUNCTION = {"name": "dig", "description": "Dig.", "parameters": {"type": "object"}}


def test_every_api_gives_the_same_conversation():
    call = {"id": "1", "function": {"name": "dig", "arguments": '{"deep": 2}'}}
    said = {"role": "assistant", "content": "<think>Hm.</think>Digging.", "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "1", "content": "Dug."}
    shown = [{"type": "image_url", "image_url": {"url": URL}}, {"type": "text", "text": "Hello."}]
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "x"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "Digging."},
        {"type": "tool_use", "id": "1", "name": "dig", "input": {"deep": 2}},
    ]
    picture = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    items = [
        {"type": "reasoning", "summary": [{"text": "Hm."}], "encrypted_content": "x"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Digging."}]},
        {"type": "function_call", "call_id": "1", "name": "dig", "arguments": '{"deep": 2}'},
        {"type": "function_call_output", "call_id": "1", "output": ["Dug.", {"image_url": URL}]},
    ]
    answer = {"type": "tool_result", "tool_use_id": "1", "content": ["Dug.", picture]}
    chat = {"tools": [{"type": "function", "function": FUNCTION}]}
    ollamas = said | {"content": "Digging.", "thinking": "Hm."}
    sent = {
        CHAT: chat | {"messages": [HELLO, said, result, {"role": "user", "content": shown}]},
        "/api/chat": chat
        | {"messages": [HELLO, ollamas, result, {"role": "user", "images": ["AAAA"]}, HELLO]},
        MESSAGES: {
            "tools": [{"name": "dig", "description": "Dig.", "input_schema": {"type": "object"}}],
            "messages": [
                HELLO,
                {"role": "assistant", "content": blocks},
                HELLO | {"content": [answer]},
                HELLO,
            ],
        },
        RESPONSES: {
            "tools": [{"type": "namespace", "tools": [{"type": "function", **FUNCTION}]}],
            "input": [HELLO, *items, HELLO],
        },
    }

    for path, body in sent.items():
        seen = bodies.read(path, body)
        assert seen.tools == [FUNCTION]
        assert seen.messages == [
            ChatMessage("user", ("Hello.",)),
            ChatMessage("assistant", ("Digging.",), "Hm.", (ToolCall("1", "dig", {"deep": 2}),)),
            ChatMessage("tool", ("Dug.",), answers="1"),
            ChatMessage("user", (Image("AAAA"), "Hello.")),
        ], path


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        (RESPONSES, {"input": "Go on.", "previous_response_id": "r1"}, "server added"),
        (RESPONSES, {"input": "Go on.", "truncation": "auto"}, "allowed to cut"),
        (RESPONSES, {"input": "Go on.", "tools": [{"type": "web_search"}]}, "web_search"),
        (RESPONSES, {"input": [{"type": "compaction"}, HELLO]}, "compaction"),
        (RESPONSES + "/compact", {"input": "Go on."}, "route"),
        (MESSAGES, {"messages": [HELLO], "context_management": {"edits": [{"keep": 3}]}}, "allowed to cut"),
        (MESSAGES, {"messages": [HELLO, {"role": "assistant", "content": "I"}]}, "mouth"),
        (MESSAGES, {"messages": [HELLO | {"content": [{"type": "document"}]}]}, "document"),
        (CHAT, {"messages": [HELLO | {"content": [{"type": "image_url", "image_url": "x"}]}]}, "picture"),
    ],
)
def test_a_context_that_is_not_all_in_the_body_is_refused(path, body, reason):
    with pytest.raises(UnreadableError, match=reason):
        bodies.read(path, body)


def test_tools_in_namespaces_and_with_free_text_become_functions():
    def wait(argument):
        return {"type": "function", "name": "wait", "parameters": {"properties": {argument: {}}}}

    def reply(**arguments):
        return conversation.assistant([], [], [ToolCall("1", "wait", arguments)])

    own = {"type": "namespace", "name": "own", "tools": [{"type": "custom", "name": "exec"}, wait("cell")]}
    game = {"type": "namespace", "name": "game", "description": "Play.", "tools": [wait("seconds")]}
    items = [
        {"type": "additional_tools", "tools": [own, game]},
        {"role": "developer", "content": "Be brief."},
        HELLO,
        {"role": "system", "content": []},
        {"type": "custom_tool_call", "call_id": "1", "namespace": "own", "name": "exec", "input": "6 * 7"},
        {"type": "custom_tool_call_output", "call_id": "1", "output": "42"},
    ]
    body = {"input": items, "parallel_tool_calls": False}

    seen = bodies.read(RESPONSES, body)

    assert [tool["name"] for tool in seen.tools] == ["own__exec", "own__wait", "game__wait"]
    assert [message.text for message in seen.messages] == ["Play.\n\nBe brief.", "Hello.", "", "42"]
    assert seen.messages[2].calls == (ToolCall("1", "own__exec", {"input": "6 * 7"}),)
    assert tools.with_full_calls(reply(seconds=3), body).calls[0].name == "game__wait"
    with pytest.raises(UnreadableError, match="which of two"):
        tools.with_full_calls(reply(), body)
    with pytest.raises(UnreadableError, match="free text"):
        tools.with_full_calls(conversation.assistant(["Look."], [], []), body)


VOCABULARY = (
    "role content type text messages input tools function name arguments tool_calls assistant user tool "
    "thinking reasoning summary tool_use tool_result function_call function_call_output system"
)
WORDS = st.sampled_from(VOCABULARY.split())
JSON = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=12,
)


@pytest.mark.heavy
@settings(max_examples=200, deadline=None)
@given(st.sampled_from([CHAT, MESSAGES, RESPONSES]), WORDS, WORDS, st.dictionaries(WORDS, JSON), JSON)
def test_any_json_is_read_or_refused(path, role, kind, fields, tool):
    block = {"type": kind} | fields
    messages = [{"role": role, "content": [block]} | fields, block, HELLO]
    try:
        seen = bodies.read(path, {"messages": messages, "input": messages, "tools": tool})
    except UnreadableError:
        return
    assert seen.messages[-1].text.endswith("Hello.")


def rows_of(*histories):
    """Each history is the replies that a request holds. Reply N is `N`, with the reasoning `Hm N`."""
    packer = RowPacker()
    for number, history in enumerate(histories):
        messages = [
            HELLO,
            *(message for reply in history for message in ({"role": "assistant"} | reply, HELLO)),
        ]
        reply = conversation.assistant([f"{number}"], [f"Hm {number}"], [])
        assert packer.add(Example(bodies.read(CHAT, {"messages": messages}), reply, number, "m")) == []
    rows = [[(one.text, one.reasoning) for one in row.messages[1::2]] for row in packer.finish()]
    return rows, packer.lost_reasoning


def test_a_row_has_a_replys_reasoning_only_if_the_next_request_had():
    assert rows_of([], [{"content": "0", "reasoning": "Hm 0"}]) == ([[("0", "Hm 0"), ("1", "Hm 1")]], 0)
    assert rows_of([], [{"content": "0"}]) == ([[("0", ""), ("1", "Hm 1")]], 1)


@pytest.mark.parametrize("rewritten", [{"content": "Zero"}, {"content": "0", "reasoning": "Other"}])
def test_a_reply_that_the_agent_rewrote_is_trained_as_it_was_written(rewritten):
    rows, _ = rows_of([], [rewritten])

    assert [row[-1] for row in rows] == [("0", "Hm 0"), ("1", "Hm 1")]


def test_only_a_value_that_does_not_fit_widens_a_type():
    known = widened(None, {"seed": None, "images": [], "tool": {"x": 1}})

    assert widened(known, {"seed": None, "images": [], "tool": {"x": 2}}) == known
    for change in ({"seed": "1"}, {"images": ["a"]}, {"tool": {"y": 1}}, {"tool": {"x": 0.5}}):
        assert widened(known, {"seed": None, "images": [], "tool": {"x": 1}} | change) != known
