import json

import msgspec

from longplay.producers import anchors
from longplay.producers.games.openttd.game import GAME


def test_the_installed_build_is_described(openttd_build):
    spec = GAME.describe()
    assert spec.build.startswith({"debian-12": "OpenTTD 13.0", "debian-13": "OpenTTD 14.1"}[openttd_build])
    assert [scenario.name for scenario in spec.scenarios] == ["plains", "hills", "decade", "network"]


def test_the_tools_and_the_guide_take_a_third_of_a_small_models_context():
    spec = GAME.describe()
    tools = [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in spec.tools]
    assert len(msgspec.json.encode(tools)) + len(spec.guide.encode()) < 16_000 / 3 * 2.5
    assert all(tool.description for tool in spec.tools)
    assert "$ref" not in json.dumps(tools)


def test_a_floor_and_a_reference_hold_only_for_the_build_that_they_were_measured_on(openttd_build):
    plains = anchors.scenarios_of(GAME, GAME.describe())[0]
    assert [anchor is not None for anchor in plains.anchors] == [openttd_build == "debian-12"] * 2
