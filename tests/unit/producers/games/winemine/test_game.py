import random
from itertools import product

import pytest

from longplay.producers.games.winemine import GAME, baseline
from longplay.schemas.errors import UsageError


def test_minesweeper_says_what_it_needs():
    assert {tool.name for tool in GAME.tools} == {"observe", "open", "flag"}
    with pytest.raises(UsageError, match="Windows Python"):
        GAME.describe()


def test_what_the_sweeper_calls_sure_is_so():
    chance, squares, sure = random.Random(1), list(product(range(9), repeat=2)), 0
    for _ in range(30):
        mines = set(chance.sample(squares, 10))
        shown = {
            (r, c): str(sum((r + down, c + right) in mines for down, right in product((-1, 0, 1), repeat=2)))
            for r, c in chance.sample([square for square in squares if square not in mines], 35)
        }
        board = ["".join(shown.get((r, c), "#") for c in range(9)) for r in range(9)]
        for square, risk in baseline.risks(board).items():
            assert risk != (square not in mines)
            sure += risk in (0, 1)
    assert sure > 300
