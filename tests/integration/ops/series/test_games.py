"""A series of several games: what its file means, and what is refused before anything is stored."""

import asyncio
import importlib.util

import pytest

from longplay.broker.log import connect
from longplay.ops.series import file, starter
from longplay.ops.series.definition import plan_series
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Anchor
from support.cli import TOY

HEAD = 'models = ["baseline:script"]\nseeds = [1, 2]\n'
BOTH = f'games = ["{TOY}", "trek"]\n'
TREK = '[[games]]\nname = "trek"\n'
FLOOR = 'floor = { value = 5, source = "luck" }\n'


@pytest.fixture
def check(broker, tmp_path):
    async def main(text, **flags):
        (path := tmp_path / "duel.toml").write_text(text, encoding="utf-8")
        async with connect(broker) as log:
            return await plan_series(log, file.load(path, flags))

    return lambda text, **flags: asyncio.run(main(text, **flags))


def test_a_games_table_wins_over_the_file_and_each_block_is_one_seed_of_one_game(check):
    plan = check(f"""{HEAD}max_turns = 9
[rules]
max_actions = 3
{TREK}scenario = "fair"
seeds = [7]
repeats = 2
rules = {{ max_turns = 4 }}
{FLOOR}
[[games]]
name = "{TOY}"
max_actions = 2
""")

    starts = {task: plan.as_member(task, cell.start) for (_, _, task), cell in plan.cells.items()}
    blocks = {}
    for line in plan.definition.order:
        blocks.setdefault(line.block, set()).add((line.game, line.seed, line.repeat))
    assert sorted(map(list, blocks.values())) == [
        [("toy", 1, 1)],
        [("toy", 2, 1)],
        [("trek", 7, 1)],
        [("trek", 7, 2)],
    ]
    assert {
        task: (start.rules.max_turns, start.rules.max_actions, start.scenario.floor)
        for task, start in starts.items()
    } == {
        "trek/fair": (4, 3, Anchor(5, "luck")),
        "toy/mine": (9, 2, None),
    }
    assert starts["toy/mine"].series_tasks == (("toy", "mine"), ("trek", "fair"))


def test_the_games_may_be_reordered_but_not_changed(check):
    begun = check(HEAD + BOTH).definition

    check(f'{HEAD}[games.trek]\n[games."{TOY}"]').require_same(begun)
    with pytest.raises(UsageError, match=r"trek/novice rules\.max_turns was not set and is 3"):
        check(f'{HEAD}games = ["{TOY}", {{ name = "trek", max_turns = 3 }}]').require_same(begun)


def test_a_baseline_plays_the_games_that_have_it_and_a_missing_scale_is_told_before_play(check, caplog):
    plan = check('models = ["baseline:random", "baseline:idle"]\nmax_turns = 3\ngames = ["crafter", "trek"]')

    assert [line.game for line in plan.definition.order if line.model == "baseline:random"] == ["crafter"]
    assert "baseline:random cannot play trek, so it gets no aggregate" in caplog.text
    assert "trek/novice has no reference for this budget" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("games = []", "`games` must list games"),
        ('games = "trek"', "`games` must list games"),
        (BOTH + 'game = "trek"', "Both `game` and `games`"),
        (BOTH + 'scenarios = ["novice"]', "`scenarios` is for one game"),
        (BOTH + FLOOR, "`floor` is for one game"),
        (BOTH + "[campaign]", "A campaign is played in one game"),
        ('games = ["trek", "trek"]', "lists trek/novice twice"),
        ("[[games]]\nseeds = [1]", "has no name"),
        (TREK + "parallel = 2", "game trek: `parallel` is for the whole series"),
        (TREK + "rules = { max_cost = 2 }", "`max_cost` is for the whole series"),
        (TREK + "max_turn = 2", "Did you mean 'max_turns'"),
        (TREK + "options = 3", "`options` must be a table"),
        (TREK + "floor = 3", "Expected `object`, got `int` for `floor`"),
        (TREK + 'floor = { value = nan, source = "x" }', "needs a finite `value`"),
        (TREK + FLOOR + 'reference = { value = 5, source = "x" }', "is not above the floor"),
        (TREK + FLOOR + 'scenarios = ["fair", "good"]', "is for one scenario"),
    ],
)
def test_a_mistake_is_refused_with_its_place(check, text, words):
    with pytest.raises(UsageError, match=words):
        check(HEAD + text)


def test_the_starter_suite_is_named_by_its_models_and_has_a_scale_for_every_game():
    def series(*models, name=None):
        return starter.series_from("starter", {"models": list(models), "name": name})

    first = series("chat:a", "chat:b")

    assert first.name.startswith("starter-") and first.name == series("chat:b", "chat:a").name
    assert series("chat:a", "chat:c").name != first.name and series("chat:a", name="mine").name == "mine"
    assert len(first.games) == 3 and all(game.floor.value < game.reference.value for game in first.games)
    with pytest.raises(UsageError, match="Add --model"):
        series()


def test_the_starter_suite_names_what_pip_must_install(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "minigrid" else find(name))

    with pytest.raises(UsageError, match=r"needs minigrid.*pip install 'longplay\[starter\]'"):
        starter.series_from("starter", {"models": ["chat:a"]})


def test_a_file_called_starter_is_not_taken_for_the_suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "starter").write_text('game = "trek"', encoding="utf-8")

    suite, own = (starter.series_from(name, {"models": ["chat:a"]}) for name in ("starter", "./starter"))

    assert (len(suite.games), own.games[0].game) == (3, "trek")


def test_each_model_may_have_its_own_server_and_price():
    models, url = ["chat:a", "chat:b", "openai:c"], "http://127.0.0.1:1/v1?x=1"
    flags = {"base_url": [f"chat:a={url}", "chat:b=http://127.0.0.1:2"], "price": ["chat:a=0,0", "1,2"]}

    series = starter.series_from("starter", {"models": models} | flags)

    assert [(one.model.base_url, one.model.price) for one in series.games[2].players.values()] == [
        (url, "0,0"),
        ("http://127.0.0.1:2", "1,2"),
        (None, "1,2"),
    ]
    assert series.name == starter.series_from("starter", {"models": models, "base_url": [url]}).name


@pytest.mark.parametrize(
    ("prices", "words"),
    [(["chat:z=1,1"], "chat:z, which no --model"), (["1,1", "2,2"], "twice for all models")],
)
def test_a_price_whose_model_is_unclear_is_refused(prices, words):
    with pytest.raises(UsageError, match=words):
        starter.series_from("starter", {"models": ["chat:a", "chat:b"], "price": prices})
