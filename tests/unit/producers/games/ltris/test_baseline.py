import json

from longplay.producers.game import Seen
from longplay.producers.games.ltris import baseline


def test_the_baseline_fills_a_gap():
    board = ["." * 10] * 19 + ["###....###"]
    state = {"stats": {"piece": 4}, "board": board, "rotations": ["@/@/@/@", "@@@@"]}

    move = baseline.play([Seen("observe", True, json.dumps(state))], {})

    assert move.calls == [("place", {"rotation": 1, "column": 3, "number": 4})]
