import pytest

from longplay.producers.games.stronghold import saves
from longplay.schemas.errors import LongplayError


def test_a_checkpoint_of_another_format_is_refused():
    state = saves.SessionState(7, {"home": (1, 2)})

    assert saves.unpack(saves.pack(state, b"a\nb")) == (state, b"a\nb")
    with pytest.raises(LongplayError, match="newer Longplay"):
        saves.unpack(b'{"format":2}\nsave')
