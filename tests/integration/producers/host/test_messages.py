"""Each of a game's messages reaches the model once, wherever it was shown."""

import json

import pytest

from longplay.producers.host import unread
from longplay.producers.messages import MOST_MESSAGES, Inbox, arrivals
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


def test_a_flood_is_bounded_and_counted_and_a_repeated_text_crowds_out_no_other():
    inbox = Inbox()
    for number in range(1000):
        inbox.add(f"Bus {number} is lost.", number)
    inbox.add("Fire!", 1000)
    for _ in range(500):
        inbox.add("Brownouts.", 1007)

    note, *_, fire, brownouts = records = inbox.take().records(1010)

    assert (len(records), note) == (MOST_MESSAGES + 1, "(982 earlier messages left out)")
    assert fire == {"text": "Fire!", "seconds_ago": 10}
    assert brownouts == {"text": "Brownouts.", "seconds_ago": 3, "times": 500}
    inbox.keep_unless_in("The tool broke.")
    assert inbox.take().records(1010) == records


def test_only_what_a_result_did_not_hold_is_told_again():
    inbox = Inbox()
    for text in ('"Café" closed.', "No wood.", "No wood.", "Fire!"):
        inbox.add(text)
    inbox.take_one(" No wood. ")
    inbox.keep_unless_in("It said: No wood.")
    inbox.take()
    inbox.add("Later.")

    inbox.keep_unless_in(json.dumps(['"Café" closed.']))

    assert inbox.take().lines() == ["No wood.", "Fire!", "Later."]


@pytest.mark.parametrize(("saved_at", "told"), [(10, ["Before."]), (None, [])])
def test_a_restore_undoes_the_messages_that_came_after_its_save(tmp_path, saved_at, told):
    closed, restored, file = Inbox(), Inbox(), tmp_path / "unread.json"
    closed.add("Before.", 10)
    closed.add("After.", 11)

    unread.keep(closed, file)
    unread.recover(restored, file, saved_at)

    assert (restored.take().lines(), file.exists()) == (told, False)


@pytest.mark.parametrize(
    ("before", "now", "new"),
    [
        ("abc", "abc", ""),
        ("abc", "bcd", "d"),
        ("abc", "dab", "d"),
        ("abc", "ac", ""),
        ("abc", "dbc", "d"),
        ("a", "aa", "a"),
        ("aba", "baa", "a"),
    ],
)
def test_what_has_joined_a_list(before, now, new):
    assert "".join(arrivals(before, now)) == new
