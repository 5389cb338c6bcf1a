"""The tools that the host adds to a game."""

import json

from msgspec.structs import replace

from longplay.producers.agent.memory import memory_tools
from longplay.producers.game import HARNESS_TOOLS
from longplay.producers.host.tool_runner import own_tools
from longplay.schemas.rules import Rules, preset
from stand_ins.toy_game import ToyGame


def test_only_a_game_with_pictures_speaks_of_screenshots():
    spec = ToyGame().describe()
    observe, waiting = (tool.spec() for tool in own_tools(spec))
    blind = [tool.spec() for tool in own_tools(replace(spec, pictures=False))]

    assert "screenshot" in observe.description and "screenshot" not in waiting.description
    assert "screenshot" in waiting.parameters["properties"]["screenshot"]["description"]
    assert "screenshot" not in json.dumps([(tool.description, tool.parameters) for tool in blind])


def test_the_reserved_names_are_the_harnesss_tools():
    tools = [*own_tools(ToyGame().describe(), plan_mode=True), *memory_tools(Rules(**preset("clock")))]
    tools += memory_tools(Rules(**preset("turns")))

    assert {tool.name for tool in tools} == {"observe", "wait", *HARNESS_TOOLS}
