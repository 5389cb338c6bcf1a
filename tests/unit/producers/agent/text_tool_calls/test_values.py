"""Calls that are written in a reply's text, as JSON or as Python."""

import json

import pytest

from longplay.producers.agent.text_tool_calls import recover
from support.model_conversation import LOOK, MOVE

TOOLS = [MOVE, LOOK]
CALL = '{"name": "move", "arguments": {"x": 1, "y": -2}}'


@pytest.mark.parametrize(
    "written",
    [
        f"```json\n{CALL}\n```",
        f"```JSON \r\n{CALL}\r\n```",
        f"```json {CALL}```",
        f"```\n[{CALL}]\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"```\n<tool_call>{CALL}</tool_call>\n```",
        '```json\n{"tool": "move", "x": 1, "y": -2}\n```',
        '```json\n{"name": "move", "parameters": "{\\"x\\": 1, \\"y\\": -2}"}\n```',
        f'```json\n{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}\n```',
        "<tool_call>{'name': 'move', 'arguments': {'x': 1, 'y': -2,}}</tool_call>",
        "```python\nmove(x=1, y=-2)\n```",
        "```python\n  # East.\n  move(1, -2)\n```",
        "```tool_code\nprint(default_api.move(1, y=-2))\n```",
        "```move(1, -2)```",
    ],
)
def test_each_notation_gives_the_call_and_leaves_the_prose(written):
    assert recover(f"East.\n{written}\nNow.", TOOLS) == ("East.\n\nNow.", [("move", '{"x": 1, "y": -2}')])


@pytest.mark.parametrize("text", [CALL, f"<tool_call>{CALL}", f"```json\n{CALL}"])
def test_a_call_may_be_the_whole_text_or_lack_its_closing(text):
    assert recover(text, TOOLS) == ("", [("move", '{"x": 1, "y": -2}')])


def test_calls_keep_their_order_and_other_blocks_stay():
    text = '```py\nlook()\nmove(x=[true, None, "\\d"])\n```\n```sh\nlook()\n```'
    prose, calls = recover(f"{text}<tool_call>{CALL}{CALL}</tool_call>", TOOLS)

    assert prose == "```sh\nlook()\n```"
    assert [name for name, _ in calls] == ["look", "move", "move", "move"]
    assert json.loads(calls[1][1]) == {"x": [True, None, "\\d"]}


@pytest.mark.parametrize(
    "block",
    [
        "fire(1)",
        '{"name": "fire", "arguments": {}}',
        '{"name": "move", "arguments": [1]}',
        '{"name": "move", "description": "Moves.", "parameters": {"type": "object"}}',
        "look()\nfire()",
        "if True:\n    look()",
        "ship.look()",
        "move(1, 2, 3)",
        "move(1, x=2)",
        "move(x=speed)",
        "move(x=1 + 1)",
        "move(*[1])",
        "move(**{'x': 1})",
        "move(x={1})",
        "move(x=b'1')",
        "move(x=1e999)",
        "move(x=\0)",
        pytest.param("move(x=0x" + "f" * 20_000 + ")", id="huge number"),
        pytest.param("move(x=" + "[" * 10_000 + "]" * 10_000 + ")", id="deep lists"),
        pytest.param("move(x=" + "-" * 30_000 + "1)", id="deep signs"),
        pytest.param("move(x=" + "1+" * 15_000 + "1)", id="deep sums"),
        pytest.param("move" + "()" * 15_000, id="deep calls"),
        pytest.param('{"function":' * 2500, id="deep JSON"),
        pytest.param("look()\n" * 100_000, id="huge block"),
    ],
)
def test_anything_else_stays_text(block):
    text = f" Well.\n```python\n{block}\n```"

    assert recover(text, TOOLS) == (text, [])


def test_only_the_tools_on_offer_count_and_not_in_thinking():
    assert recover(CALL, [LOOK]) == (CALL, [])
    assert recover(f"<think>```{CALL}```</think>```look()```", TOOLS)[1] == [("look", "{}")]


def test_code_is_never_run(tmp_path):
    assert recover(f"```python\nmove(x=open({str(tmp_path / 'made')!r}, 'w'))\n```", TOOLS)[1] == []
    assert list(tmp_path.iterdir()) == []
