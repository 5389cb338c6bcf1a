import sys

import pytest

from longplay.producers.games.atari import console
from longplay.schemas.errors import UsageError


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(UsageError, match="atari extra"):
        console.Console("pong", {})
