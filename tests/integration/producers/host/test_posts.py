"""The events that a game's own code posts."""

import pytest

from longplay.producers.game import Tool
from longplay.schemas import events
from stand_ins.toy_game import Dig, Toy, ToyGame
from support.runs import calls

NEWS = [
    events.GameNoted("ore"),
    events.GameFaulted("damp", "It drips.", "alert"),
    events.GameRecovered("damp"),
]


def posting(*bodies):
    """The toy, which posts these events in each dig."""

    def dig(toy, arguments):
        for body in bodies:
            toy.launch.post(body)
        return Toy.dig(toy, arguments)

    return type("Posting", (ToyGame,), {"tools": (Tool("dig", Dig, dig),)})


def test_a_games_notes_and_faults_reach_the_log_through_the_host_user(play):
    played = play([calls("dig")], kind=posting(*NEWS), max_turns=1)

    assert [event.data for event in played.events if event.data in NEWS] == NEWS
    assert played.card.valid


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (events.RunFinished("game_over"), "run.finished, which a host may not write"),
        (events.GameNoted(7), "game.noted event has the wrong shape"),
    ],
)
def test_a_game_that_posts_what_a_host_cannot_publish_ends_the_run_with_the_reason(play, body, words):
    played = play([calls("dig")] * 9, kind=posting(body), max_turns=9)

    assert (played.card.ending, played.card.valid) == ("host_failed", False)
    assert words in played.card.detail
