import time

import pytest

from longplay.producers.agent.outside.player import TurnRequest
from longplay.producers.agent.outside.retries import RetryFinder, key_for
from longplay.projections.answers import Answer, Answers
from longplay.schemas.model import Call

DIG = '{"mark": "a", "gold": 1}'


class Played:
    def __init__(self):
        self.answers = Answers()
        self.finder = RetryFinder(self.answers)

    def play(self, arguments, call_id=None):
        turn, key = len(self.answers.recent) + 1, key_for([("dig", arguments)], call_id)
        self.finder.note_begun(turn, time.monotonic())
        self.answers.recent.append(Answer(turn, key, (Call("c", "dig", arguments),)))
        self.answers.keys[key] = turn
        return turn

    def original_of(self, arguments, call_id=None, came_at=None):
        calls = [("dig", arguments)]
        request = TurnRequest(calls, "Another reason.", key_for(calls, call_id))
        return self.finder.original_of(request, False, came_at or time.monotonic())


@pytest.mark.parametrize(
    "again, original",
    [
        ('{ "gold":1,"mark":"a" }', 1),
        ('{"mark": "\\u0061", "gold": 1.0}', 1),
        ('{"mark": "a", "gold": true}', None),
        ('{"mark": "a ", "gold": 1}', None),
        ("[" * 10**5, None),
    ],
    ids=["order", "spelling", "type", "value", "deep"],
)
def test_a_retry_is_known_by_what_its_arguments_mean(again, original):
    played = Played()
    played.play(DIG, "first id")

    assert played.original_of(again, "second id") == original


def test_a_call_id_that_comes_again_is_a_retry_once():
    played = Played()
    played.finder.note_told(played.play(DIG, "same"))

    assert played.original_of(DIG, "other") is None
    assert played.original_of("{}", "same") is None
    assert [played.original_of(DIG, "same") for _ in range(2)] == [1, None]


def test_a_retry_that_waited_while_another_result_told_of_its_turn_is_still_a_retry():
    played = Played()
    played.play(DIG)
    other, sent_at = played.play("{}"), time.monotonic() - 0.001
    played.finder.note_told(other)

    assert played.original_of(DIG, came_at=sent_at) == 1
    assert played.original_of(DIG) is None
