"""The guide and the tools of a model without vision."""

import json

import pytest
from msgspec.structs import replace

from longplay.producers.agent import text_only
from longplay.schemas.errors import UsageError
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import ModelSettings
from support.written import started


def test_sentences_about_pictures_leave_the_guide_and_the_tools():
    picture = {"type": "boolean", "description": "Add a screenshot."}
    tools = (
        ToolSpec("click", "Click.", {}, pixels=True),
        ToolSpec("pan", "Centre the view on a tile.", {}, "reads", needs_vision=True),
        ToolSpec(
            "aim", "Aim.", {"properties": {"x": {"description": "In the screenshot"}}, "required": ["x"]}
        ),
        ToolSpec("drop", "Drop the piece, and get a screenshot.", {}),
        ToolSpec("rest", "Rest. It ends with a screenshot.", {"properties": {"days": {}, "show": picture}}),
    )
    guide = (
        "Tiles are (x, y). In the screenshot, x grows left.\n\n1. Use `pan`.\n\n"
        "Only `click` builds ships.\n\n"
        "The bar at the edge of the\nscreenshot shows danger, so rest\n"
        "while it is full. Dig\noften.\n- Gold\n- Ore"
    )
    start = started()
    start = replace(
        start, game=replace(start.game, guide=guide, tools=tools), model=ModelSettings("chat:m", vision=False)
    )

    told = text_only.of(start)

    assert told.guide == "Tiles are (x, y).\n\nDig often.\n- Gold\n- Ore"
    assert [(tool.name, tool.description, json.dumps(tool.parameters)) for tool in told.tools] == [
        ("drop", "Drop the piece.", '{"properties": {}}'),
        ("rest", "Rest.", '{"properties": {"days": {}}}'),
    ]
    assert text_only.of(replace(start, model=ModelSettings("baseline:idle", vision=False))) is None


def test_a_scenario_that_text_alone_cannot_play_is_refused():
    start = replace(started(), model=ModelSettings("chat:m", vision=False))
    only_clicks = replace(start.game, tools=(ToolSpec("click", "Click.", {}, pixels=True),))

    with pytest.raises(UsageError, match="needs click, and so needs screenshots, which chat:m does not get"):
        text_only.of(replace(start, game=only_clicks))
    with pytest.raises(UsageError, match="without --no-vision"):
        text_only.of(replace(start, scenario=replace(start.scenario, needs_vision=True)))
