"""Very large and damaged texts, in each family's markup."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.producers.agent.text_tool_calls import mend
from longplay.schemas.model import Reply
from support.model_markup import (
    ARGUMENTS,
    FAMILIES,
    QWEN,
    TOOLS,
    found,
    marked,
)


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "<function=say>"),
        ("", "</think>"),
        ("", "to=a"),
        ("<function=say>", "<parameter=text>"),
        ("<function=say><parameter=text>", "<![CDATA["),
        ("<function=say><parameter=text>", " \n"),
        ("<function=say>", "<parameter=text><![CDATA["),
        ("<tool_call>say{", "<escape>a"),
        ("<tool_call>say{a:", "["),
        ("<tool_call>say", " "),
        ('<invoke name="say">', marked("<item>")),
    ],
)
def test_a_huge_text_of_markup_is_got_through(start, unit):
    assert found(start + unit * (20_000 // len(unit))) == []


@st.composite
def damaged(draw):
    """A family's markup, with a part cut out or a part of another's put in."""
    text, other = (draw(st.sampled_from(list(FAMILIES.values()))) for _ in range(2))
    start, stop = sorted(draw(st.integers(0, len(text))) for _ in range(2))
    return text[:start] + other[draw(st.integers(0, len(other))) :] + text[stop:]


@settings(deadline=None, derandomize=True, database=None, max_examples=200)
@given(damaged(), st.sampled_from(["ok", "empty"]))
def test_damaged_markup_is_left_alone_or_gives_storable_calls_to_offered_tools(text, status):
    reply = Reply(status, text, text)
    mended, written = mend(reply, TOOLS, "found")

    assert (mended == reply) == (written is None) == (not mended.calls)
    for call in mended.calls:
        assert call.name in ("say", "look")
        assert type(json.loads(call.arguments.encode())) is dict


@settings(deadline=None, derandomize=True, database=None, max_examples=50)
@given(st.lists(st.sampled_from([*"a \n\\\"'{}é", "</think>", "</tool_call>", "```", QWEN])).map("".join))
def test_a_json_string_arrives_unchanged_whatever_markup_it_holds(value):
    arguments = json.dumps({"text": value}, ensure_ascii=False)
    for family in ("hermes", "mistral", "kimi k2", "harmony", "deepseek v3", "llama 3, function"):
        assert found("Now. " + FAMILIES[family].replace(ARGUMENTS, arguments)) == [("say", {"text": value})]
