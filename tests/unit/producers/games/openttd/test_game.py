import pytest

from longplay.producers.games.openttd import game as module
from longplay.producers.games.openttd.game import GAME
from longplay.schemas.errors import UsageError


def test_a_missing_game_says_what_to_install(monkeypatch):
    monkeypatch.setattr(module, "find_program", lambda name: None)
    with pytest.raises(UsageError, match="apt-get install openttd"):
        GAME.describe()


@pytest.mark.parametrize("seed", [-1, 2**32 - 1, "abc"])
def test_a_seed_that_would_not_fix_the_map_is_refused(seed):
    with pytest.raises(UsageError, match="Use a number from 0"):
        GAME.check_seed(seed)


def test_the_assists_are_those_that_the_first_releases_runs_have():
    assert list(module._ASSISTS) == [
        "map, towns and fleet as text",
        "sites for stops and depots",
        "road path-finding",
        "tools that work the game's windows",
        "building while paused",
    ]
