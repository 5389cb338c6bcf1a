import numpy as np
import pytest

from longplay.producers.games.atari.game import GAME
from longplay.schemas.errors import UsageError


@pytest.mark.parametrize(
    "options", [{"speed": 0}, {"speed": "2"}, {"speed": True}, {"speed": np.nan}, {"sped": 1}]
)
def test_a_wrong_setting_is_refused(options):
    with pytest.raises(UsageError, match="speed"):
        GAME.configured(options)
