import json

import pytest

from longplay.producers.agent.outside.mcp.pages import pages_of
from longplay.producers.agent.outside.mcp.tools import Tools
from longplay.schemas.game import ToolSpec
from longplay.schemas.outside import Briefing, Task
from stand_ins.model_server import tool_schema


def tool(name, *arguments):
    properties = {argument: {"type": "integer"} for argument in arguments}
    return ToolSpec(name, "Does it.", {"type": "object", "properties": properties, "required": [*arguments]})


def task(*tools, guide="Dig."):
    return Task("r1", "Toy", "Play.", guide, "Get rich.", tools, 8)


def test_a_games_own_names_and_arguments_keep_their_meaning():
    tools = Tools(
        task(tool("note", "reason"), tool("longplay_note"), tool("batch", "calls"), tool("briefing"))
    )
    specs = {spec.name: spec.parameters for spec in tools.specs}

    assert len(specs) == 7
    assert (tools.note, tools.batch) == ("longplay_longplay_note", "longplay_batch")
    assert list(specs["note"]["properties"]) == ["reason", "longplay_reason"]
    assert specs["note"]["properties"]["reason"] == {"type": "integer"}
    turn = tools.turn_of("note", {"reason": 3, "longplay_reason": "Why not."})
    assert turn == ([("note", '{"reason": 3}')], "Why not.", "")
    assert tools.turn_of("batch", {"calls": 2}) == ([("batch", '{"calls": 2}')], "", "")


def test_every_provider_accepts_the_schemas():
    specs = Tools(task(tool("dig", "deep"), tool("rest"))).specs

    assert [problem for spec in specs for problem in tool_schema.problems(spec.parameters)] == []


def test_a_batch_keeps_every_reason_and_passes_none_to_the_game():
    calls = [
        {"tool": "dig", "arguments": '{"deep": 1, "reason": "Gold."}'},
        {"tool": "dig", "arguments": {"deep": 2}},
        {"tool": "dig", "reason": ["More."]},
        {"tool": "dig", "arguments": "{oops"},
    ]

    turn = Tools(task(tool("dig", "deep"))).turn_of("batch", {"calls": calls, "reason": "A plan."})

    assert turn.calls == [("dig", '{"deep": 1}'), ("dig", '{"deep": 2}'), ("dig", "{}"), ("dig", "{oops")]
    assert turn.reason == 'A plan.\nGold.\n["More."]'


@pytest.mark.parametrize(
    "arguments",
    [{}, {"calls": []}, {"calls": "dig"}, {"calls": ["dig"]}, {"calls": [{"tool": "dig", "deep": 2}]}, [1]],
)
def test_a_malformed_batch_goes_to_the_referee_whole(arguments):
    turn = Tools(task(tool("dig", "deep"))).turn_of("batch", arguments)

    assert turn.calls == [("batch", json.dumps(arguments))] and "malformed" in turn.hint


def test_a_short_briefing_is_one_page():
    [page] = pages_of(Briefing(task(), ("First.", "Now."), (), False), "briefing")

    assert page == "Run r1, of Toy.\n\nPlay.\n\nDig.\n\nGet rich.\n\nThe story so far:\n\nFirst.\n\nNow."


@pytest.mark.parametrize("guide", ["Dig.", "鉱" * 30_000], ids=["short", "long"])
def test_a_long_briefing_is_paged_newest_first_and_loses_nothing(guide):
    story = [f"<{number}> {'é' * 900}" for number in range(100)]
    story[50] += "✓" * 50_000

    pages = pages_of(Briefing(task(guide=guide), tuple(story), (), False), "briefing")

    assert max(len(page.encode()) for page in pages) < 39_000
    assert pages[0].startswith(f"Run r1, of Toy. Page 1 of {len(pages)}.") and pages[0].endswith(story[-1])
    oldest_first = "".join(reversed(pages))
    places = [oldest_first.index(f"<{number}>") for number in range(100)]
    assert places == sorted(places)
    assert [oldest_first.count(sign) for sign in "é✓鉱"] == [90_000, 50_000, guide.count("鉱")]
