"""Milestones in game files, in the shipped games and in the user's settings."""

import re
import shutil

import pytest

from longplay.ops.config import plugins
from longplay.producers import game_files, milestones, phrases
from longplay.producers.backends import game_file
from longplay.schemas.conditions import check_milestones
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Milestone

# The hashes in the build and among the files, from before the files had milestones. Stored runs have them.
HASHES = {
    "adventure": ("080111d600c0", "4e03764e352a"),
    "efp": ("584143540dce", "1e5ce50eecd6"),
    "flood": ("67f83a7e6527", "4aeaf2216584"),
    "gb2048": ("a0bcd3cdb998", "dd789b1077b7"),
    "ltris": ("cf4860319c44", "83e8b5309544"),
    "pokemon-red": ("04f938d47ae5", "5575af49afef"),
    "trek": ("dbe93b93c7e4", "f3a3eaf6e48c"),
    "warsim": ("d26b98f1bc5f", "7ad039956301"),
    "winemine": ("7d0b0ca54f70", "aa3f401f8f49"),
}
KINDS = {"adventure": "score", "gb2048": "score", "ltris": "lines"}  # A stat of each kind of file.


def hashes(game):
    in_build = game.digest(game.profile) if hasattr(game, "profile") else game_file.digest(game.definition)
    return in_build, game_files.hash_of(game.path)[:12]


def copy_of(name, folder, whole="", own=""):
    """A shipped file with these milestones for the whole file, and these for its last scenario."""
    path = folder / "mine.toml"
    text = plugins.find_game(name).path.read_text(encoding="utf-8")
    text = re.sub(r"\[milestones\]\n(.+\n)*", lambda _: whole and f"[milestones]\n{whole}\n", text)
    if own:
        text = text.partition("[rules]")[0] + f"\n[scenarios.milestones]\n{own}\n"
        text += "".join(plugins.find_game(name).path.read_text(encoding="utf-8").partition("[rules]")[1:])
    path.write_text(text, encoding="utf-8")
    return plugins.configured_game(str(path), {})


@pytest.mark.parametrize("name", plugins.built_in_games())
def test_every_scenario_of_a_shipped_game_has_milestones_over_its_stats(name):
    game = plugins.find_game(name)
    for scenario in game.list_scenarios():
        assert len(scenario.milestones) >= 4
        assert game.stat_names(scenario.name)
        check_milestones(scenario.milestones, game.stat_names(scenario.name))
    if name in HASHES:
        assert hashes(game) == HASHES[name]


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["atari", "crafter", "nethack", "openttd", "pvz", "stronghold"])
def test_the_wording_of_a_game_in_python_has_nothing_of_its_milestones(name, tmp_path):
    source = shutil.copytree(phrases._SOURCE / "producers", tmp_path / "producers").parent
    speakers = phrases.of_game(plugins.find_game(name))
    before = phrases.phrases(speakers, source)
    path = source / "producers" / "games" / name / "milestones.py"
    path.write_text(path.read_text(encoding="utf-8").replace(" >= ", " > "), encoding="utf-8")
    assert before
    assert phrases.phrases(speakers, source) == before


@pytest.mark.parametrize("name", KINDS)
def test_a_scenarios_own_replace_the_files_and_neither_changes_a_hash(name, tmp_path):
    when = f"{KINDS[name]} >= 7"
    whole = f'"Zeta 1.5" = "{when}"\nAlpha = "{when}"'
    plain, general = copy_of(name, tmp_path), copy_of(name, tmp_path, whole)
    assert plain.list_scenarios()[-1].milestones == ()
    assert general.list_scenarios()[-1].milestones == (Milestone("Zeta 1.5", when), Milestone("Alpha", when))
    both = copy_of(name, tmp_path, whole, f'Own = "{when}"')
    assert both.list_scenarios()[-1].milestones == (Milestone("Own", when),)
    assert hashes(both) == HASHES[name]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("whole", "own", "words"),
    [
        ('A = "scor > 1"', "", "`milestones`: Milestone 'A': Unknown stat 'scor'"),
        ("", 'A = "1 >"', r"`scenarios\.[\w-]+\.milestones`: Milestone 'A': '1 >' is not a condition"),
        ('A = "x"\nA = "y"', "", "Cannot overwrite a value .*line"),
        ("A = 3", "", "Expected `str`, got `int` for `milestones"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_place(name, whole, own, words, tmp_path):
    with pytest.raises(UsageError, match=rf"mine\.toml.*{words}"):
        copy_of(name, tmp_path, whole, own)


def test_the_milestones_of_a_file_that_is_no_games_count_in_its_hash(tmp_path):
    def hash_with(reward):
        (path := tmp_path / "rules.toml").write_text(f"scenarios = []\n[milestones]\nfirst = {reward}")
        return game_files.hash_of(path)

    assert hash_with(1) != hash_with(2)


def test_the_users_replace_the_games_for_that_run_alone():
    mine = plugins.configured_game("crafter", {"milestones": {"Rich": "diamond >= 2"}})
    (scenario, _) = milestones.in_play(mine, mine.list_scenarios())
    assert scenario.milestones == (Milestone("Rich", "diamond >= 2"),)
    assert plugins.configured_game("crafter", {}).given_milestones is None


@pytest.mark.parametrize(
    ("given", "words"),
    [("Rich: gold > 1", "no table"), ({"A": 1}, "no table"), ({"A": "1 >"}, "not a condition")],
)
def test_a_mistake_in_the_users_is_refused(given, words):
    with pytest.raises(UsageError, match=rf"\[game\] milestones.*{words}"):
        plugins.configured_game("crafter", {"milestones": given})
