"""What the model is told and offered is true of its game, and no action runs on a false premise."""

from msgspec.structs import replace

from longplay.projections import benchmark
from stand_ins.model_server import Fail
from stand_ins.toy_game import ToyGame
from support.runs import calls, wait


class Spender(ToyGame):
    def describe(self):
        return replace(super().describe(), resources=("food", "gold"))


def test_a_forecast_uses_only_what_changes_while_time_passes(play):
    played = play(lambda received: calls(("dig", {"gold": 500}), wait(20)), kind=Spender, max_turns=4)

    texts = [turn.text for turn in played.of("turn.started")]
    assert not any("gold" in text for text in texts), "only actions change it"
    assert texts[1].endswith(
        "Looking back over the last 20 game seconds, food fell by 20 apart from your actions."
    )
    assert texts[3].endswith(
        "Looking back over the last 60 game seconds, food fell by 60 apart from your actions. "
        "At that rate it runs out in 940 game seconds."
    )


def test_after_a_failed_action_the_later_actions_and_the_wait_are_skipped(play):
    goal = ("set_goal", {"slot": "long", "text": "Dig"})
    script = [
        calls("dig", ("dig", {"gold": "much"}), "dig", "survey", goal, wait(60)),
        calls("dgi", "dig"),
        calls(("survey", {"size": "large"}), "dig"),
    ]
    played = play(script, max_turns=3)

    assert [result.status for result in played.results] == [
        *("ok", "invalid", "refused", "ok", "ok", "refused"),
        *("invalid", "refused"),
        *("invalid", "ok"),
    ]
    assert played.results[2].text == "Skipped. An earlier call of this reply, dig, did not succeed."
    assert (played.card.score, played.clocks[0]) == (20, 8)
    assert "later actions and waits are skipped" in played.of("run.started")[0].opening


def test_a_model_without_vision_gets_no_pixel_tool_and_no_word_of_a_screenshot(play):
    played = play([calls(("click", {"x": 1, "y": 1}))], vision=False, max_turns=1)

    request, start = played.server.requests[0], played.of("run.started")[0]
    assert "click" not in request.tools
    assert {"dig", "observe", "wait"} <= set(request.tools)
    assert b"screenshot" not in request.data.lower()
    assert played.results[0].status == "invalid"
    assert benchmark.parts(start) == benchmark.parts(replace(start, text_only=None)), "one benchmark for both"


def test_a_fallback_without_vision_is_treated_so_beside_a_model_that_sees(play):
    def script(received):
        return Fail(503) if received.model == "stand-in" else calls("dig")

    played = play(script, fallback={"name": "chat:blind", "vision": False}, max_turns=1)

    first, last = played.server.requests[0], played.server.requests[-1]
    assert ("click" in first.tools, first.images) == (True, 1)
    assert ("click" in last.tools, last.images, last.model) == (False, 0, "blind")


def test_a_plan_without_vision_cannot_use_or_name_a_pixel_tool(play):
    plan = {"seconds": 10, "steps": [{"tool": "click", "arguments": {"x": 1, "y": 1}}]}
    result = play([calls(("follow_plan", plan))], vision=False, plan_mode=True, max_turns=1).results[0]

    assert (result.status, result.text.count("click"), "dig" in result.text) == ("invalid", 1, True)
