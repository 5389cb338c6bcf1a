"""The Decisions API, which chooses the arguments of one tool, against the stand-in."""

import json
from typing import Annotated, Literal

import pytest
from msgspec import Meta

from longplay.producers.game import Arguments, Tool
from longplay.producers.models import prices, registry
from longplay.producers.models.provider import ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Usage
from longplay.schemas.request import AssistantMessage, OfferedTool, ResultMessage, UserMessage
from stand_ins.model_server import Fail, Raw, Say, decisions
from stand_ins.model_server.prompt import RejectedError
from support.model_conversation import LOOK, MOVE

NAME = "decisions:gpt-6-luna"
RIGHT = {"direction": "right", "jump": True, "gear": "2"}


class Pad(Arguments, frozen=True):
    """Set the pad."""

    direction: Annotated[Literal["left", "right"], Meta(description="Where to run.")]
    jump: bool
    gear: Literal[1, 2]


PAD = Tool("pad", Pad, None)


@pytest.fixture
def decide(talk):
    def start(script, **settings):
        chat, spec = talk(NAME, script, **settings), PAD.spec()
        chat.tools = (LOOK, MOVE, OfferedTool(spec.name, spec.description, spec.parameters))
        return chat

    return start


def test_each_control_is_one_question_and_the_answers_are_one_call(decide):
    chat = decide([Say(calls=[("pad", RIGHT)])])
    reply = chat.ask()

    asked = chat.server.requests[0].body["questions"]
    assert [question["name"] for question in asked] == ["pad.direction", "pad.jump", "pad.gear"]
    assert "Where to run." in asked[0]["instructions"]
    assert [(call.name, PAD.parse(call.arguments)) for call in reply.calls] == [
        ("pad", Pad("right", True, 2))
    ]
    assert reply.text == "direction: right (90%), jump: true (90%), gear: 2 (90%)"
    assert (reply.status, reply.usage) == ("ok", chat.server.delivered[0])


@pytest.mark.parametrize("vision", [True, False])
def test_it_sees_the_task_and_the_present_but_no_history(decide, vision):
    chat = decide(lambda _: Say(calls=[("pad", RIGHT)]), vision=vision)
    for turn in (2, 3):
        reply = chat.ask()
        chat.messages += [
            AssistantMessage(reply.text, reply.calls),
            ResultMessage(reply.calls[0].id, "pad", "Held."),
            UserMessage(f"Frame {turn}.", (chat.picture(),), observation=True),
            UserMessage(f"Turn {turn}."),
        ]
    usage, sent = chat.ask().usage, chat.server.requests[-1]

    developer, task, _ = sent.body["input"]
    assert (developer["content"], task["content"][0]["text"]) == ("You play a game.", "The guide.")
    assert (sent.last_text, sent.images) == ("Frame 3.\nTurn 3.", int(vision))
    assert usage.cache_read == chat.server.delivered[0].cache_write > 0 == usage.cache_write


def test_after_a_failed_call_it_sees_the_reason_and_the_last_observation(decide):
    chat = decide(lambda _: Say(calls=[("pad", RIGHT)]))
    chat.messages.append(UserMessage("Frame 1.", observation=True))
    reply = chat.ask()
    failed = ResultMessage(reply.calls[0].id, "pad", "refused: No.", is_error=True)
    chat.messages += [AssistantMessage(reply.text, reply.calls), failed, UserMessage("Turn 2.")]
    chat.ask()

    assert chat.server.requests[-1].last_text == "Frame 1.\nResult of pad:\nrefused: No.\nTurn 2."


def test_one_refusal_refuses_the_move_and_keeps_its_usage(decide):
    chat = decide([Say(calls=[("pad", {"direction": "left", "gear": "1"})])])
    reply = chat.ask()

    assert (reply.status, reply.calls, reply.detail) == ("refused", (), "The model refused to choose jump.")
    assert reply.usage == chat.server.delivered[0]


@pytest.mark.parametrize(
    "answers",
    [
        [],
        [{"choice": "left"}, {"choice": "true"}, {"choice": "1"}],
        [{"choice": "left"}, {"choice": 1}, {"choice": "1"}],
        [{"choice": "left", "name": "pad.jump"}, {"choice": True}, {"choice": "1"}],
        [None, 3, "x"],
    ],
)
def test_answers_that_were_not_offered_are_not_played(decide, answers):
    reply = decide([Raw(json.dumps({"answers": answers}).encode())]).ask()

    assert (reply.status, reply.calls, reply.usage) == ("malformed", (), None)


@pytest.mark.parametrize(("step", "kind"), [(Fail(429), "transient"), (Fail(400), "rejected")])
def test_failures_are_told_apart(decide, step, kind):
    with pytest.raises(ProviderError) as caught:
        decide([step]).ask()

    assert (caught.value.kind, caught.value.free) == (kind, True)


def test_a_game_without_a_tool_of_choices_and_useless_settings_are_refused():
    registry.check_tools(ModelSettings(NAME), [MOVE, PAD.spec()])
    registry.check_tools(ModelSettings("openai:gpt"), [MOVE])
    with pytest.raises(UsageError, match="only enums and booleans"):
        registry.check_tools(ModelSettings(NAME), [LOOK, MOVE])
    with pytest.raises(UsageError, match="would call pad and never play"):
        registry.check_tools(ModelSettings(NAME), [MOVE, Tool("pad", Pad, None, "reads").spec()])
    with pytest.raises(UsageError, match="no temperature"):
        registry.provider_for(ModelSettings(NAME, temperature=0)).check()


def test_only_input_has_a_price():
    listed = prices.lookup(ModelSettings(NAME))

    assert listed.cost(Usage(100_000, 100_000, 0, 10**6)) == pytest.approx(0.01 + 0.001)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.update(temperature=1),
        lambda body: body.update(questions=[]),
        lambda body: body["questions"][0].pop("instructions"),
        lambda body: body["questions"][0]["choices"].pop(),
        lambda body: body["questions"][0]["choices"][0].update(value=1),
        lambda body: body["input"][1]["content"][0].update(colour="red"),
        lambda body: body["input"][1].update(role="tool"),
    ],
)
def test_the_stand_in_rejects_what_the_sdk_does_not_describe(decide, spoil):
    body = decide([]).body()
    decisions.read(body, {})
    spoil(body)

    with pytest.raises(RejectedError):
        decisions.read(body, {})
