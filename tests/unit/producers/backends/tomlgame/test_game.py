"""A user's settings for a game."""

import pytest

from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import UsageError


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speed": "fats"}, "Did you mean 'fast'"),
        ({"sped": "fast"}, "Did you mean 'speed'"),
        ({"path": "/bin/true"}, "Install one of: Micropolis"),
        ({"path": "/no/sim"}, "apt-get install micropolis"),
    ],
)
def test_a_wrong_setting_or_build_is_refused(options, words):
    with pytest.raises(UsageError, match=words):
        GAME.configured(options).describe()
