"""Floors and references in game files and shipped games, and the runs for which they hold."""

import pytest
from msgspec.structs import replace

from longplay.ops.config import plugins
from longplay.producers import anchors, game_files
from longplay.producers.backends import game_file
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Anchor, Score
from longplay.schemas.rules import BudgetRules
from support import written
from support.reported import report_of, story

FLOOR, REFERENCE = Anchor(-2, "luck"), Anchor(30, "an expert")
KEYS = 'floor = { value = -2, source = "luck" }\nreference = { value = 30, source = "an expert" }\n'


@pytest.mark.parametrize("name", ["adventure", "gb2048", "ltris"])
def test_each_kind_of_file_declares_them_and_keeps_its_hashes(name, tmp_path):
    def hashes(game):
        in_build = (
            game.digest(game.profile) if hasattr(game, "profile") else game_file.digest(game.definition)
        )
        return in_build, game_files.hash_of(game.path)

    shipped, path = plugins.find_game(name), tmp_path / "mine.toml"
    text = shipped.path.read_text(encoding="utf-8")
    path.write_text(text.replace("[[scenarios]]\n", f"[[scenarios]]\n{KEYS}", 1), encoding="utf-8")

    mine = plugins.configured_game(str(path), {})

    assert mine.list_scenarios()[0].anchors == (FLOOR, REFERENCE)
    assert hashes(mine) == hashes(shipped)


def declared():
    start = written.started()
    return replace(start, scenario=replace(start.scenario, game_seconds=60, floor=FLOOR, reference=REFERENCE))


@pytest.mark.parametrize(
    ("budget", "holds"),
    [
        ({"game_seconds": 60}, True),
        ({"game_seconds": 30}, False),
        ({"game_seconds": 60, "max_turns": 5}, False),
    ],
)
def test_they_hold_only_for_the_scenarios_own_budget(budget, holds):
    start = declared()
    rules = start.rules.changed(**{"max_turns": None} | budget)

    logged = anchors.for_run(start.game, start.scenario, rules, None)

    assert logged.anchors == ((FLOOR, REFERENCE) if holds else (None, None))


def test_a_fork_keeps_those_of_its_parent_while_it_keeps_its_budget():
    parent = replace(declared(), rules=declared().rules.changed(max_turns=5))
    plain = replace(parent.scenario, floor=None, reference=None)

    same, longer = (
        anchors.for_run(parent.game, plain, parent.rules.changed(max_turns=n), parent) for n in (5, 6)
    )

    assert (same.anchors, longer.anchors) == ((FLOOR, REFERENCE), (None, None))


def test_they_are_no_part_of_a_fingerprint():
    (group,) = report_of(story(), story(scenario={"floor": FLOOR, "reference": REFERENCE})).groups

    assert len(group.fingerprints) == 1


def scenarios(game, **changes):
    spec = game.describe()
    spec = replace(spec, scenarios=tuple(replace(one, **changes) for one in spec.scenarios))
    return {one.name: one for one in anchors.scenarios_of(game, spec)}


def test_what_was_measured_lapses_with_an_option_or_a_change_to_the_scenario(monkeypatch):
    conditions = anchors.Conditions(BudgetRules(game_seconds=180), {"points": 1, "opponent_points": -1}, 0)
    monkeypatch.setattr(
        anchors, "measured", lambda _: {"pong": anchors.Measured(conditions, FLOOR, REFERENCE, "", {})}
    )
    atari = plugins.configured_game("atari", {})

    assert scenarios(atari)["pong"].anchors == (FLOOR, REFERENCE)
    assert scenarios(atari, game_seconds=7)["pong"].anchors == (None, None)
    assert scenarios(atari, score=Score("", {"points": 1}))["pong"].anchors == (None, None)
    assert scenarios(plugins.configured_game("atari", {"speed": 2}))["pong"].anchors == (None, None)


def test_a_declared_reference_must_be_above_its_floor():
    with pytest.raises(
        UsageError, match="atari, scenario pong: The reference, -2, is not above the floor, 30"
    ):
        scenarios(plugins.configured_game("atari", {}), floor=REFERENCE, reference=FLOOR)
