"""Tools are shown in a schema that every provider takes, and their true limits still hold."""

import enum
import json
from typing import Annotated, Any, Literal

import jsonschema
import msgspec
import pytest
from msgspec import Meta

from longplay.producers.game import Arguments, Tool
from longplay.producers.host.assists import plans
from stand_ins.model_server.prompt import Prompt, RejectedError


class Gear(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Spot(Arguments, frozen=True):
    x: Annotated[int, Meta(ge=0)]
    title: str = "here"


class Walk(Arguments, frozen=True, tag=True):
    steps: int


class Rest(Arguments, frozen=True, tag=True):
    pass


class Tree(Arguments, frozen=True):
    branches: list["Tree"] = []


def tool_with(annotation, *default):
    members = [("value", annotation, *default)]
    return Tool("tool", msgspec.defstruct("One", members, bases=(Arguments,), frozen=True), None)


def shown(tool):
    """The schema, once the stand-in has taken it."""
    spec = tool.spec()
    Prompt("m").tool(spec.name, spec.description, spec.parameters)
    return spec.parameters


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"enum": ["long", "short"]}, "needs one type"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "needs one type"),
        ({"type": ["string", "null"]}, "needs one type"),
        ({"type": "string", "anyOf": [{"enum": ["a"]}]}, "anyOf"),
        ({"type": "integer", "enum": [1, 2]}, "enum is not supported"),
        ({"type": "string", "enum": ["", "a"]}, "not empty"),
        ({"type": "number", "exclusiveMinimum": 0}, "exclusiveMinimum"),
        ({"type": "number", "exclusiveMaximum": 0}, "exclusiveMaximum"),
        ({"type": "number", "minimum": 1e-9}, "exponent"),
        ({"type": "integer", "multipleOf": 10}, "multipleOf"),
        ({"type": "string", "const": "a"}, "const"),
        ({"type": "string", "title": "A"}, "title"),
        ({"type": "string", "default": None}, "default"),
        ({"type": "string", "maxLength": 2000}, "grammar"),
        ({"type": "array"}, "needs one type"),
        ({"type": "array", "items": {"type": "string"}, "prefixItems": []}, "prefixItems"),
        ({"type": "object"}, "non-empty"),
        ({"type": "object", "additionalProperties": False}, "additionalProperties"),
        ({"type": "object", "required": ["a"]}, "not declared"),
    ],
)
def test_the_stand_in_rejects_what_moonshot_and_gemini_reject(schema, reason):
    with pytest.raises(RejectedError, match=reason):
        Prompt("m").tool("tool", "", {"type": "object", "properties": {"value": schema}})


Small = Annotated[int, Meta(ge=0, le=9)]


@pytest.mark.parametrize(
    ("annotation", "words", "written", "meant", "wrong"),
    [
        (Annotated[int, Meta(ge=1, le=16, description="Tiles")], "Tiles. 1 to 16.", 16, 16, 17),
        (Annotated[int, Meta(gt=0, lt=5)], "More than 0. Less than 5.", 1, 1, 5),
        (Annotated[float, Meta(gt=0, le=1e30)], "More than 0.", 0.5, 0.5, 0),
        (Annotated[int, Meta(multiple_of=10)], "A multiple of 10.", 20, 20, 25),
        (Annotated[str, Meta(min_length=1, max_length=5000)], "1 to 5000 characters.", "[1]", "[1]", ""),
        (Annotated[str, Meta(pattern="^[a-c]")], "^[a-c]", "a", "a", "d"),
        (Literal["a", "b"], "", "a", "a", "c"),
        (Literal["", "b"], 'One of "", "b".', "", "", "c"),
        (Literal[1, 2], "", "2", 2, "3"),
        (Literal[1, "all"], "", "1", 1, "2"),
        (Gear, "", "2", Gear.HIGH, "3"),
        (Small | None, "0 to 9.", 3, 3, 10),
        (Small | Literal["all"], "a whole number (0 to 9)", "3", 3, "10"),
        (Small | Literal["all"], "one of all", "all", "all", "none"),
        (int | str, "a whole number, or text", "3", 3, [3]),
        (int | str, "a whole number, or text", "007", "007", [3]),
        (int | float, "Either", 1.5, 1.5, "a"),
        (tuple[Small, Small], "Exactly 2 items. Each item: 0 to 9.", [1, 2], (1, 2), [1, 2, 3]),
        (tuple[Small, float], "Item 1: 0 to 9.", [1, 2.5], (1, 2.5), [1.5, 2]),
        (tuple[str, int], "prefixItems", '["a", 1]', ("a", 1), '["a", "b"]'),
        (Annotated[list[Literal[1, 2]], Meta(max_length=2)], "At most 2 items.", ["1"], [1], ["1"] * 3),
        (list, "A JSON value", ['{"a": 1}', "b"], [{"a": 1}, "b"], 1),
        (set[int], "", [1], {1}, ["a"]),
        (dict[str, Any], "A JSON object", '{"a": "1", "b": null}', {"a": "1", "b": None}, "[1]"),
        (dict[str, Small], '"maximum":9', '{"a": 1}', {"a": 1}, '{"a": 10}'),
        (Spot, "", {"x": 1}, Spot(1), {"x": 1, "y": 2}),
        (list[Spot], "", [{"x": 1, "title": "a"}], [Spot(1, "a")], [{"x": -1}]),
        (Walk | Rest, '"Rest"', '{"type": "Walk", "steps": 2}', Walk(2), '{"type": "Fly"}'),
        (str | list[str], "anyOf", '["a"]', ["a"], "[1.5]"),
        (Tree, "", {"branches": ['{"branches": [{}]}']}, Tree([Tree([Tree()])]), {"branches": [1]}),
    ],
)
def test_each_kind_of_argument_can_be_written_and_keeps_its_limits(annotation, words, written, meant, wrong):
    tool = tool_with(annotation)
    schema = shown(tool)
    jsonschema.validate({"value": written}, schema)

    assert words in schema["properties"]["value"].get("description", "")
    assert tool.parse(json.dumps({"value": written})).value == meant
    assert tool.parse(json.dumps({"value": wrong})).status == "invalid"


@pytest.mark.parametrize(
    ("annotation", "default", "words"),
    [(int, 0, "Default 0."), (bool, False, "Default false."), (Literal["a", "b"], "b", "Default b.")],
)
def test_a_default_is_said_and_is_what_a_blank_means(annotation, default, words):
    tool = tool_with(annotation, default)

    assert shown(tool)["properties"]["value"]["description"] == words
    assert [tool.parse(text).value for text in ("", '{"value": null}', '{"value": ""}')] == [default] * 3


def test_null_is_refused_for_a_required_argument_unless_it_is_a_value():
    nullable = tool_with(int | None)

    assert tool_with(int).parse('{"value": null}').status == "invalid"
    assert "required" not in shown(nullable)
    assert nullable.parse("{}").value is None
    assert tool_with(int | None, 5).parse('{"value": null}').value is None


@pytest.mark.parametrize(
    ("annotation", "written", "meant"),
    [
        (list[Spot], '[{"x": "1", "title": null}]', [Spot(1)]),
        (Spot, '{"x": 1, "title": 7}', Spot(1, "7")),
        (dict[str, Any], {"a": 1}, {"a": 1}),
        (Literal[1, 2], 2, 2),
        (Literal["1", "2"], 2, "2"),
        (str | None, 7, "7"),
        (str, '"quoted"', '"quoted"'),
        (Any, '{"a": 1}', {"a": 1}),
    ],
)
def test_a_value_may_be_a_string_or_not_where_that_leaves_no_doubt(annotation, written, meant):
    text = json.dumps({"value": written})

    assert tool_with(annotation).parse(text).value == meant
    assert tool_with(annotation).parse(json.dumps(text)).value == meant


def test_a_plan_can_be_written_in_its_plain_schema():
    tool = Tool("follow_plan", plans.Plan, None)
    values = {"gold": "20", "weedy": "true", "level": "2", "sky": "blue"}
    when = [{"path": path, "op": "=", "value": value} for path, value in values.items()]
    written = {"seconds": 5, "steps": [{"tool": "plant", "arguments": '{"plot": 1}', "when": when}]}
    jsonschema.validate(written, shown(tool))

    (step,) = tool.parse(json.dumps(written)).steps

    assert step.arguments == {"plot": 1}
    assert plans.unmet(step.when, {"gold": 20, "weedy": True, "level": "2", "sky": "blue"}) == ""
    assert plans.unmet(step.when, {"gold": 20, "weedy": True, "level": "3", "sky": "blue"}) == "level = 2"
