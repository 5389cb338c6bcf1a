"""Very large and arbitrary texts, in JSON and Python."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.producers.agent.text_tool_calls import recover
from support.model_conversation import LOOK, MOVE

TOOLS = [MOVE, LOOK]
CALL = '{"name": "move", "arguments": {"x": 1, "y": -2}}'


@pytest.mark.parametrize("unit", ["<tool_call>", "<think>", "`", "```a", " ", "{"])
def test_a_huge_text_is_got_through(unit):
    assert recover("```" + unit * 300_000, TOOLS)[1] == []
    assert recover("```" + unit * 5000, TOOLS)[1] == []  # This one is short enough to be searched.


PIECES = ["```", "python\n", "<tool_call>", "</tool_call>", CALL, "look()", "move('\\ud800')", *"\n[](),'\0é"]


@settings(deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_what_is_recovered_is_an_offered_tool_with_storable_arguments(text):
    prose, calls = recover(text, TOOLS)

    assert calls or prose == text
    assert all(name in ("move", "look") and type(json.loads(data.encode())) is dict for name, data in calls)
