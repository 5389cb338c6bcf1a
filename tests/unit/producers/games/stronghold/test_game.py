import pytest

from longplay.producers.games.stronghold.game import GAME
from longplay.schemas.errors import UsageError


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "Set `reader`"), ({"reader": []}, "reader"), ({"raeder": ["r"]}, "Did you mean 'reader'")],
)
def test_a_wrong_setting_is_named(options, words):
    with pytest.raises(UsageError, match=words):
        GAME.configured(options).describe()
