"""`gym:ENV_ID`, on Gymnasium's own environments and on toys with every kind of space and fault."""

import contextlib
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.ops.config import plugins, settings
from longplay.ops.config.launch import launch_of
from longplay.producers.backends.gym.actions import Choices, Numbers
from longplay.producers.backends.gym.episode import StepError
from longplay.producers.backends.gym.registered.episode import GymEpisode
from longplay.producers.backends.gym.registered.game import _score
from longplay.producers.backends.gym.registered.trial import try_out
from longplay.producers.host.tool_runner import describe
from longplay.schemas.errors import UsageError
from support.contract import keeps_the_contract
from support.environments import opened
from support.written import started

TOY = "gym:stand_ins.toy_envs:Toy-v0"
TESTS = Path(__file__).parents[4]


def game_of(reference=TOY, folder=TESTS, **options):
    return plugins.configured_game(reference, options, folder)


def episode_of(reference=TOY, seed=1, **options):
    return GymEpisode(game_of(reference, **options).recipe, seed)


def tried(reference=TOY, is_first=True, **options):
    """A trial in this process, which is much quicker."""
    return try_out(game_of(reference, **options).recipe, is_first)


@pytest.mark.parametrize(
    ("kind", "actions", "action"),
    [
        ("discrete", Choices(3, start=-1), -1),
        ("many", Choices(5000), 4999),
        ("multi", Numbers(((0, 1), (5, 7)), whole=True), (1, 7)),
        ("binary", Numbers(((0, 1),) * 4, whole=True), (1, 0, 1, 1)),
        ("box", Numbers(((-0.7, 0.7), (0.5, None)), whole=False), (0.7, 8.0)),
    ],
)
def test_each_action_space_gets_actions_that_it_contains(kind, actions, action):
    episode = episode_of(actions=kind)

    assert tried(actions=kind).actions == actions
    assert episode.step(actions.logged(action)) == pytest.approx(
        action if kind in ("discrete", "many") else sum(action)
    )
    episode.step(actions.logged(actions.idle))


def test_names_from_the_user_stand_for_numbers_from_the_start():
    actions = episode_of(action_names=["less", "wait", "more"]).actions

    assert (actions.logged("less"), actions.idle) == (-1, "wait")


@pytest.mark.parametrize(
    ("reference", "options", "words"),
    [
        ("gym:", {}, "names no environment"),
        ("gym:toy.py:Toy-v0", {}, "no folder and no .py"),
        ("gym:CartPole", {}, "Did you mean 'CartPole-v1'"),
        ("gym:no_such_module:Toy-v0", {}, "needs the module no_such_module"),
        ("gym:LunarLander-v3", {}, "needs a package that is missing.*Box2D"),
        ("gym:CartPole-v1", {"colour": 1}, "unexpected keyword argument 'colour'.*Check the game options"),
        ("gym:CartPole-v1", {"render_mode": "human"}, "No window is opened"),
        ("gym:CartPole-v1", {"max_episode_steps": -1}, "at least 1"),
        (TOY, {"cost": float("nan")}, "no finite number"),
        (TOY, {"actions": "text"}, r"cannot play the action space Text.*ActionWrapper"),
        (TOY, {"actions": "wide"}, "up to 32 numbers"),
        (TOY, {"shows": "floats"}, "cannot be shown.*ObservationWrapper"),
        (TOY, {"action_names": ["a", "a", "b"]}, "3 different texts"),
        (TOY, {"action_names": ["a"], "actions": "box"}, "only for a Discrete"),
    ],
)
def test_what_cannot_be_played_is_refused_with_its_cause(reference, options, words):
    with pytest.raises(UsageError, match=words):
        tried(reference, **options)


def test_options_may_be_spelled_as_in_python():
    options = settings.parse_assignments(["is_slippery=False", "render_mode=None"])
    episode = episode_of("gym:FrozenLake-v1", **options)

    assert len(episode.env.unwrapped.P[0][0]) == 1  # A move has only one outcome.
    assert not episode.has_picture


def test_a_reward_that_is_no_number_breaks_the_episode():
    with pytest.raises(StepError, match="the reward nan in step 1"):
        episode_of(fault="nan").step(1)


def test_the_state_is_told_in_words_and_info_is_not():
    episode = episode_of(max_episode_steps=2)
    episode.step(1)
    episode.step(1)

    assert episode.text() == (
        "Step 2 of at most 2. The episode was cut off. Total reward: 2.\nat: [473, 2]\ngoal: count up"
    )
    assert episode.stats() == {"steps": 2, "reward": 2, "terminated": 0, "truncated": 1} | dict.fromkeys(
        ("unfinished", "unplayed"), 0
    )
    assert "473" in episode.screen() and "reward" not in episode.screen()


def test_the_screen_of_an_environment_that_draws_has_no_observation_or_reward():
    with contextlib.closing(episode_of("gym:Taxi-v3")) as taxi:
        assert "The taxi is in row 2, column 2" in taxi.text() and "observation: 252" in taxi.text()
        assert '" " at line 4, column 6 is on yellow' in taxi.screen()
        assert not any(word in taxi.screen() for word in ("252", "reward", "passenger"))
        assert taxi.picture().size == (550, 350)


def test_an_observed_picture_is_enlarged_and_needs_vision():
    assert episode_of(shows="pixels").picture().size == (600, 480)
    assert tried(shows="pixels").needs_vision and not tried().needs_vision


def test_minigrid_shows_only_the_agents_own_view_and_keeps_its_mission_on_screen():
    episode = episode_of("gym:MiniGrid-Empty-5x5-v0")
    before = episode.text()
    for name in ("forward", "forward", "right"):
        episode.step(episode.actions.logged(name))

    assert "- goal: 2 ahead, 2 to the right" in before and "- goal: 2 ahead\n" in episode.text()
    assert episode.screen() == "Step 3 of at most 100.\nmission: get to the green goal square"
    assert episode.picture().size == (7 * 64, 7 * 64)


def test_the_guide_takes_the_docstring_without_what_is_for_programmers():
    assert tried().description == "Add up your actions. See the rules.\n\n## Rewards\nThe sum of each action."


def test_a_log_cannot_name_a_module(tmp_path):
    def game_for(name):
        start = started()
        return launch_of(tmp_path, replace(start, game=replace(start.game, name=name))).find_if_here()

    assert game_for("gym:antigravity:Toy-v0") is None and "antigravity" not in sys.modules
    assert game_for("gym:ALE/Pong-v5").name == game_of("gym:ale_py:ALE/Pong-v5").name == "gym:ALE/Pong-v5"


def test_a_users_environment_keeps_the_contract_and_stopping_early_gains_nothing():
    game = game_of(cost=2.5, key="sk-a-secret-that-is-long")
    spec = describe(game)
    score = spec.scenarios[0].score

    assert "repeats from its seed" not in keeps_the_contract(game)
    assert [file.name for file in spec.files] == ["stand_ins/__init__.py", "stand_ins/toy_envs.py"]
    assert spec.build.startswith("Toy-v0, gymnasium 1.") and "cost=2.5, key=#" in spec.build
    with opened(game) as (session, call):
        untouched = score.of(session.read().stats)
        call("repeat", times=20)
        assert untouched == score.of(session.read().stats) == -50


def test_an_environment_that_differs_between_processes_says_so():
    spec = game_of(fault="hash").describe()

    assert (spec.seeded, spec.restores, spec.scenarios[0].seed) == (False, "inputs", None)
    assert spec.build.endswith("does not repeat from its seed") and spec.cautions


@pytest.mark.parametrize(
    ("fault", "copies"), [(None, True), ("chance", True), ("generator", False), ("global", False)]
)
def test_only_an_environment_whose_copy_goes_on_alike_gets_snapshots(fault, copies):
    assert tried(fault=fault).copies == copies


def test_stopping_just_before_the_penalty_of_idling_gains_nothing():
    score = _score(tried(is_first=False, cost=1, penalty=100))
    episode = episode_of(cost=1, penalty=100)
    scores = []
    while not episode.over:
        scores.append(score.of(episode.stats()))
        episode.step(0)

    assert max(scores) <= score.of(episode.stats()) == -110
    assert "unfinished" not in _score(tried(is_first=False, cost=1)).weights


@pytest.mark.heavy
def test_the_data_that_an_environment_reads_is_in_its_build_but_no_log_cache_or_key(tmp_path):
    reading = """
from pathlib import Path
Path("levels.txt").read_text(), Path(".env").read_text()
Path("cache").read_text() if Path("cache").exists() else Path("cache").write_text("made once")
with open("log", "a+") as log:
    log.write("started")
"""
    builds = []
    for number, (levels, key) in enumerate([("easy", "a"), ("easy", "b"), ("hard", "a")]):
        (folder := tmp_path / str(number)).mkdir()
        source = (TESTS / "stand_ins" / "toy_envs.py").read_text() + reading
        files = {"my_toy.py": source, "levels.txt": levels, ".env": key, "log": key}
        for name, text in (files | ({"cache": "made once"} if number else {})).items():
            (folder / name).write_text(text)
        builds.append(game_of("gym:my_toy:Toy-v0", folder).describe().build)

    assert builds[0] == builds[1] != builds[2]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("fault", "words"),
    [("exit", "exited with code 7: 'A new game"), ("raise", "KeyError: 'wheel'"), ("nan", "reward nan")],
)
def test_an_environment_that_fails_its_trial_is_refused_before_play(fault, words):
    with pytest.raises(UsageError, match=words):
        game_of(fault=fault).describe()


@pytest.mark.heavy
def test_an_edit_to_a_module_is_noticed_by_the_same_process(tmp_path):
    source = (TESTS / "stand_ins" / "toy_envs.py").read_text()
    specs = []
    for text in (source, source.replace("Discrete(3, start=-1)", "Discrete(10)")):
        (tmp_path / "my_toy.py").write_text(text)
        specs.append(describe(game_of("gym:my_toy:Toy-v0", tmp_path)))

    assert [len(spec.moves) for spec in specs] == [3, 10]
    assert "my_toy.py" in specs[0].changed_files(specs[1])


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("env_id", "first_move", "needs_vision"),
    [
        ("FrozenLake-v1", 0, False),
        ("Taxi-v3", 0, False),
        ("CartPole-v1", 0, False),
        ("Pendulum-v1", None, False),
        ("BabyAI-GoToLocal-v0", "left", False),
        ("ALE/Pong-v5", "NOOP", True),
    ],
)
def test_real_environments_keep_the_contract(env_id, first_move, needs_vision):
    game = game_of(f"gym:{env_id}")
    spec = describe(game)

    assert not {"plays", "repeats from its seed", "shows its window"} & keeps_the_contract(game)
    assert next((arguments["action"] for _, arguments in spec.moves), None) == first_move
    assert (spec.scenarios[0].needs_vision, spec.files) == (needs_vision, ())
    assert (game.snapshot_seconds is not None) == env_id.startswith("BabyAI")  # ALE's copy starts afresh.
