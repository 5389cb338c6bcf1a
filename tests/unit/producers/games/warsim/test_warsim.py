import pytest

from longplay.producers.games.warsim import GAME
from longplay.schemas.errors import UsageError


def test_it_says_that_it_is_untried_and_how_to_point_it_at_the_game():
    assert "not run against the game" in GAME.tried
    with pytest.raises(UsageError, match=r"set command = .* under \[game\]"):
        GAME.describe()
    with pytest.raises(UsageError, match="cannot be seeded"):
        GAME.check_seed(1)
