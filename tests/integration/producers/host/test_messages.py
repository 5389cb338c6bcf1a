"""Each of a game's messages reaches the model once, wherever it was shown."""

import json

import pytest

from longplay.schemas.events import StopRequested
from stand_ins.toy_crier import CrierGame
from support.runs import calls, wait

CRIER = {"kind": CrierGame, "game_seconds": 10**6, "min_turn_seconds": 1, "blind_turn_seconds": 1}


def heard(played):
    """The messages in the last request, which holds the whole history."""
    history = json.dumps(played.server.requests[-1].body["messages"])
    return {
        text: history.count(text)
        for text in ("Dawn.", "Rain.", "Sun.", "Echo.", "Struck tin.", "Struck ore.")
    }


def test_none_is_lost_or_repeated_by_a_wait_a_plan_a_reflex_or_a_tool_that_broke(play):
    ore = {"tool": "dig", "arguments": {"mark": "ore", "gold": 7}}
    replies = [
        calls(wait(20), "observe"),
        calls("shout"),
        calls(("follow_plan", {"seconds": 1, "steps": [ore]})),
        calls(wait(20)),
        calls("observe"),
    ]

    played = play(replies, **CRIER, plan_mode=True, max_turns=5, game={"speed": 40})

    assert {call.by for call in played.of("tool.called")} >= {"executor", "reflex"}
    assert heard(played) == {
        "Dawn.": 1,
        "Rain.": 2,
        "Sun.": 1,
        "Echo.": 1,
        "Struck tin.": 1,
        "Struck ore.": 1,
    }


@pytest.mark.heavy
def test_those_that_a_crash_left_unread_are_told_by_the_restored_game(play):
    class Quiet(CrierGame):
        """Its first session tells nothing, so that a checkpoint comes while a message is unread."""

        def open(self, launch):
            session = super().open(launch)
            session.heard = lambda: session.inbox.take().lines() if launch.save else []
            return session

    replies = [calls(("dig", {"mark": "ore", "gold": 3})), *[calls(wait(1))] * 400]

    async def meddle(stage):
        await stage.until("game.saved", lambda saved: saved.standing.stats["gold"] == 3)
        await stage.kill_game()
        await stage.until("tool.finished", lambda result: "Struck ore." in result.text)
        await stage.operator.append(StopRequested("Enough."))

    played = play(replies, meddle, **CRIER | {"kind": Quiet}, checkpoint_seconds=0.001, max_repeats=10**6)

    assert sum("Struck ore." in result.text for result in played.of("tool.finished")) == 1
