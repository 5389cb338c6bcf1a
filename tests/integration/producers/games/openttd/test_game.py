import json
import shutil

import msgspec
import pytest

from longplay.producers.games.openttd import game as module
from longplay.producers.games.openttd.game import GAME
from longplay.schemas.errors import UsageError


def test_the_installed_build_is_described():
    spec = GAME.describe()
    assert spec.build.startswith("OpenTTD 13.0")
    assert [scenario.name for scenario in spec.scenarios] == ["plains", "hills", "decade", "network"]


def test_the_tools_and_the_guide_take_a_third_of_a_small_models_context():
    spec = GAME.describe()
    tools = [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in spec.tools]
    assert len(msgspec.json.encode(tools)) + len(spec.guide.encode()) < 16_000 / 3 * 2.5
    assert all(tool.description for tool in spec.tools)
    assert "$ref" not in json.dumps(tools)


def test_another_build_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(module, "find_program", lambda name: shutil.which("true"))
    with pytest.raises(UsageError, match=r"is build [0-9a-f]+, .*Install one of: OpenTTD 13\.0"):
        GAME.describe()
