"""Every shipped tool's schema, schemas over HTTP, and arbitrary arguments."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.ops.config.plugins import built_in_games, find_game
from longplay.producers.agent.memory import memory_tools
from longplay.producers.game import Result, Tool
from longplay.producers.host.assists import plans
from longplay.producers.host.tool_runner import Observe, Wait
from longplay.producers.models.provider import ProviderError
from longplay.schemas.request import OfferedTool
from longplay.schemas.rules import Rules
from stand_ins.model_server import ModelServer, Say
from stand_ins.model_server.prompt import Prompt
from support.model_conversation import Conversation

GAMES = sorted(built_in_games())
HARNESS = [
    Tool("observe", Observe, None),
    Tool("wait", Wait, None),
    Tool("follow_plan", plans.Plan, None),
    *memory_tools(Rules(notebook_revisions=True)),
]


def shown(tool):
    """The schema, once the stand-in has taken it."""
    spec = tool.spec()
    Prompt("m").tool(spec.name, spec.description, spec.parameters)
    return spec.parameters


@pytest.mark.parametrize("game", GAMES)
def test_every_shipped_tool_is_taken_and_says_its_limits_in_words(game):
    tools = [*find_game(game).tools, *HARNESS]
    for tool in tools:
        arguments = shown(tool)["properties"]
        for field in msgspec.inspect.type_info(tool.arguments).fields:
            kind = field.type.type if isinstance(field.type, msgspec.inspect.Metadata) else field.type
            limits = [getattr(kind, name, None) for name in ("ge", "gt", "le", "multiple_of", "max_length")]
            for number in (*limits, field.default):
                if type(number) in (int, float):
                    assert str(int(number)) in arguments[field.name]["description"], (tool.name, field.name)

    assert len(tools) > len(HARNESS)


def test_the_stand_in_checks_schemas_in_each_api(name):
    with ModelServer([Say("Yes.")]) as server:
        model = Conversation(name, server)
        model.tools = (OfferedTool("pick", "", {"type": "object", "properties": {"a": {"enum": ["b"]}}}),)
        with pytest.raises(ProviderError, match=r"parameters\.a: needs one type"):
            model.ask()
        server.rejections.clear()
        model.tools = tuple(OfferedTool(tool.name, "", tool.spec().parameters) for tool in HARNESS)

        assert model.ask().text == "Yes."


KEYS = st.sampled_from(["seconds", "steps", "tool", "arguments", "when", "path", "op", "value", "every"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "=", "1", "1e999", "{"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4) | inner.map(json.dumps)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(JSON)
def test_any_json_is_arguments_or_an_error_for_the_model(value):
    tool = Tool("follow_plan", plans.Plan, None)
    for written in (value, {"seconds": 1, "steps": value}):
        parsed = tool.parse(json.dumps(written))

        assert isinstance(parsed, plans.Plan) or (isinstance(parsed, Result) and parsed.status == "invalid")
