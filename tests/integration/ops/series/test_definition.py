"""What a series' file means, and what is refused before anything is stored."""

import asyncio
import os
import uuid
from pathlib import Path

import msgspec
import pytest

from longplay.broker.log import connect
from longplay.ops.run import prompt_store
from longplay.ops.series import file
from longplay.ops.series.definition import plan_series
from longplay.ops.series.runner import opening
from longplay.projections.series import Series
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from support.cli import TOY, clean_environment

URL = "http://127.0.0.1:9/v1"
HEAD = f'game = "{TOY}"\nbase_url = "{URL}"\n'
ONE = HEAD + 'models = ["chat:a"]\n'


@pytest.fixture
def check(broker, tmp_path, monkeypatch):
    """The plan of a file's text, once the named prompts are saved."""
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)

    async def main(text, saving=None, **flags):
        (path := tmp_path / "duel.toml").write_text(text, encoding="utf-8")
        async with connect(broker) as log:
            for name, prompt in (saving or {}).items():
                await prompt_store.save(log, name, prompt)
            return await plan_series(log, file.load(path, flags))

    return lambda *words, **flags: asyncio.run(main(*words, **flags))


def begin(plan):
    series = Series()
    series.apply(*opening(series, plan, None, None))
    return series


def test_models_meet_each_prompt_and_seed_and_baselines_play_no_more_than_they_need(check):
    bold = f"bold-{uuid.uuid4().hex[:8]}"
    text = f'models = ["chat:a", "baseline:script"]\nprompts = ["default", "{bold}"]\n'
    text += "repeats = 2\nepisodes = 3\n"

    plan = check(HEAD + text + "seeds = { from = 5, to = 6 }", {bold: "Be bold."})

    assert plan.file.name == "duel"
    assert sorted((o.model, o.prompt, o.seed, o.repeat, o.episodes) for o in plan.definition.order) == sorted(
        [
            ("chat:a", prompt, seed, n, 3)
            for prompt in ("default", f"{bold}@1")
            for seed in (5, 6)
            for n in (1, 2)
        ]
        + [("baseline:script", "default", seed, n, 1) for seed in (5, 6) for n in (1, 2)]
        + [("baseline:idle", "default", seed, 1, 1) for seed in (5, 6)]
    )
    assert plan.cells["chat:a", "default", "mine"][1].rules.playbook_chars == 8192


def test_a_runs_settings_apply_to_all_and_a_models_own_win(check):
    plan = check(f"""
        max_turns = 7
        max_cost = 30
        seed = 4
        idle = false
        models = ["chat:a", {{ name = "chat:a", label = "hot", temperature = 1.5 }}, "baseline:script"]
        fallback = {{ name = "chat:b", base_url = "{URL}", price = "1,2" }}
        [model]
        base_url = "{URL}"
        temperature = 0.5
        price = "1,2"
        [game]
        name = "{TOY}"
        speed = 10
        [rules]
        max_cost = 3
    """)

    starts = {label: start for (label, _, _), (_, start) in plan.cells.items()}
    assert {label: start.model.temperature for label, start in starts.items()} == {
        "chat:a": 0.5,
        "hot": 1.5,
        "baseline:script": None,
    }
    assert [bool(start.fallback) for start in starts.values()] == [True, True, False]
    assert {(start.seed, start.rules.max_turns) for start in starts.values()} == {(4, 7)}
    assert begin(plan).limits == events.SeriesLimits(max_cost=30, run_max_cost=3)


def test_the_definition_holds_no_path_address_or_key(check, tmp_path, monkeypatch):
    (program := tmp_path / "oracle").touch(0o755)
    monkeypatch.setenv("MY_KEY", "sk-0123456789abcdefghij")
    local = f'{{ name = "chat:/srv/a.gguf", api_key_env = "MY_KEY", base_url = "{URL}" }}'
    models = f'models = ["command:{program}", {local}]'

    plan = check(f'{models}\n[game]\nname = "{TOY}"\nswitches = "{tmp_path}"')

    stored = msgspec.json.encode(plan.definition).decode()
    assert plan.definition.settings["models"] == ["baseline:idle", "chat:a.gguf", "command:oracle"]
    assert [secret for secret in ("/", "127.0.0.1", "sk-0123") if secret in stored] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HEAD, "names no model"),
        ('models = ["baseline:script"]', "names no game"),
        (ONE + "paralel = 2", "Did you mean 'parallel'?"),
        (ONE + "seeds = 5", "{ from = 1, to = 10 }"),
        (ONE + "seed = [1, 2]", "For a list, write `seeds`"),
        (ONE + "seeds = []", "`seeds` is empty"),
        (ONE + "seeds = [1, 2, 1]", "lists 1 twice"),
        (ONE + "seeds = { from = 3, to = 1 }", "must span"),
        (ONE + "seeds = { from = 1, to = 9000 }\nrepeats = 3", "more than 20000"),
        (ONE + "seeds = [1]\nseed = 2", "Both `seed` and `seeds`"),
        (ONE + "parallel = 0", "`parallel`"),
        (ONE + "max_cost = nan", "`max_cost`"),
        (ONE + "max_cost = 5", "A cap needs a price, and none is known for chat:a"),
        (ONE + 'parallel = 2\ndisplay = ":7"', "one game at a time"),
        (ONE + 'scenarios = ["mine", "moon"]', "Unknown toy scenario 'moon'"),
        (ONE + 'prompts = ["default", "nonesuch"]', "Unknown prompt 'nonesuch'"),
        (ONE + "episodes = 2\nplaybook_chars = 0", "Episodes need a playbook"),
        (ONE + "episodes = 2\n[campaign]", "`retries`, not `episodes`"),
        (ONE + "[campaign]", "The scenario mine cannot be won"),
        (HEAD + 'models = ["chat:a", "chat:a"]', "give each a `label`"),
        (HEAD + 'models = ["person:kim"]', "plays unattended"),
        (HEAD + 'models = [{ label = "x" }]', "has no name"),
        ('game = "trek"\nmodels = ["baseline:script", "anthropic:b"]', "ANTHROPIC_API_KEY"),
        ('game = "trek"\nmodel = "baseline:script"\nseeds = [1, "two\\nlines"]', "seed two"),
        ('game = "trek"\nmodel = "baseline:script"\n[campaign]\nrollback_seconds = 9', "has no clock"),
    ],
)
def test_bad_input_is_refused_by_name(check, text, said):
    with pytest.raises(UsageError) as error:
        begin(check(text))

    assert said in str(error.value)


def test_changed_settings_are_all_named(check):
    series = begin(check(ONE + "seeds = [1, 2]\nmax_turns = 5"))
    changed = check(ONE.replace(":9/", ":8/") + "seeds = [1, 3]\ntemperature = 0.5")

    with pytest.raises(UsageError) as error:
        opening(series, changed, None, None)

    for said in (
        "seeds was [1,2] and is [1,3]",
        "rules.max_turns was 5 and is not set",
        "chat:a.temperature was not set and is 0.5",
        "chat:a.base_url was",
    ):
        assert said in str(error.value)


def test_a_new_version_of_a_prompt_is_a_change_unless_the_old_one_is_named(check):
    name = f"bold-{uuid.uuid4().hex[:8]}"
    series = begin(check(ONE + f'prompt = "{name}"', {name: "Be bold."}))

    with pytest.raises(UsageError, match=f"{name}@1.*{name}@2"):
        opening(series, check(ONE + f'prompt = "{name}"', {name: "Be bolder."}), None, None)
    assert opening(series, check(ONE + f'prompt = "{name}@1"'), None, None) == [events.SeriesResumed()]


def test_a_game_that_has_changed_under_the_same_file_is_refused(check, tmp_path):
    source = Path(TOY).read_text()
    text = 'game = "mine.py"\nmodels = ["baseline:script"]'
    (tmp_path / "mine.py").write_text(source)
    series = begin(check(text))

    (tmp_path / "mine.py").write_text(source.replace('{"gold": 1}', '{"gold": 200}'))

    with pytest.raises(UsageError, match="the benchmark differs in its scoring, files"):
        opening(series, check(text), None, None)


def test_limits_may_change_and_a_cap_that_is_left_out_stays(check):
    text = HEAD + 'price = "1,1"\n'
    series = begin(check(text + 'models = ["chat:a", "chat:b"]\nseeds = [1, 2]', max_cost=5))

    reordered = check(text + 'models = ["chat:b", "chat:a"]\nseeds = [2, 1]\nparallel = 3')

    assert opening(series, reordered, None, "A larger machine.") == [
        events.SeriesChanged(events.SeriesLimits(max_cost=5, parallel=3), "A larger machine."),
        events.SeriesResumed(),
    ]


@pytest.mark.parametrize(("seconds", "idles"), [(3600, True), (360_000, False)])
def test_an_emulator_is_not_left_idling_for_days_unasked(check, seconds, idles):
    plan = check(f'game = "atari"\nmodels = ["baseline:random"]\ngame_seconds = {seconds}')

    assert ("baseline:idle" in plan.definition.settings["models"]) == idles
