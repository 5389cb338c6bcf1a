"""The API's names and keywords."""

import ast
import inspect
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas
import pytest

import longplay
from longplay.ops.api.keywords import RunKeywords, checked, settings_from
from longplay.ops.cli import commands
from longplay.ops.config import settings
from support.cli import ROOT

FUNCTIONS = ("run", "resume", "fork", "stop", "series", "report", "sql", "events", "score", "runs", "verify")
ONLY_FOR_PRINTING = {"json", "print_file"}


def flags_of(command):
    options = [one for one in commands.load(command).params if one.param_type_name == "option"]
    names = {max(one.opts, key=len).removeprefix("--").removeprefix("no-") for one in options}
    return {name.replace("-", "_") for name in names} - ONLY_FOR_PRINTING


@pytest.mark.parametrize("name", [*FUNCTIONS, "credit", "dataset", "project"])
def test_a_function_takes_the_flags_of_its_command_and_no_others(name):
    _, *parameters = signature = list(inspect.signature(getattr(longplay, name)).parameters)
    keywords = set(signature if name == "runs" else parameters) - {"home", "params"}

    assert keywords == flags_of("replay" if name == "project" else name)


def test_type_checkers_and_the_running_package_offer_the_same_names():
    imports = ast.walk(ast.parse((ROOT / "__init__.py").read_text()))
    typed = {
        alias.asname: node.module
        for node in imports
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }

    assert typed == {name: getattr(longplay, name).__module__ for name in longplay.__all__}
    assert [name for name in dir(longplay) if not name.startswith("_")] == sorted(typed)
    assert not hasattr(longplay, "rnu")


@checked
def settings_of(**keywords: Unpack[RunKeywords]):
    return settings_from(keywords)


def test_keywords_give_the_settings_that_the_flags_give(tmp_path):
    (config := tmp_path / "run.toml").write_text('scenario = "fair"\nmax_turns = 9\n')
    same = {"model": "chat:m", "vision": False, "max_turns": 2}
    flags = {
        "seed": "3",
        "rule": ["retry_delays=[1, 2]"],
        "game_option": ["rom=a.gb"],
        "guide_image": ["a.png"],
    }

    chosen = settings_of(
        **same,
        config=config,
        seed=np.int64(3),
        rule={"retry_delays": (1, 2)},
        game_option={"rom": Path("a.gb")},
        guide_image=Path("a.png"),
    )

    assert chosen == settings.load(config, settings.flags_from(same | flags))
    assert (chosen.seed, chosen.scenario, chosen.rules["max_turns"]) == (3, "fair", 2)


def test_a_column_of_a_dataframe_is_a_list():
    assert settings_of(model="chat:m", guide_image=pandas.Series(["a", "b"])).guide_images == ("a", "b")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: longplay.run("trek", max_turn=3), "Did you mean 'max_turns'"),
        (lambda: longplay.run("trek", seed=1.5), "`seed` cannot be 1.5. Give a whole number or text."),
        (lambda: longplay.run("trek", max_turns=True), "`max_turns` cannot be True"),
        (lambda: longplay.run("trek", rule=["max_actions=2"]), "Give a dict"),
        (lambda: longplay.run("trek", model="chat:m", rule={"max_action": 2}), "Did you mean 'max_actions'"),
        (lambda: longplay.run("trek", "baseline:script"), "Call it as run(game, KEYWORD=VALUE, ...)."),
        (lambda: longplay.fork("r"), "fork(): missing a required argument: 'turn'"),
        (lambda: longplay.run("trek", no_vision=True), "Give vision=False."),
        (lambda: longplay.resume("r", no_vision=True), "Give vision=False."),
        (lambda: longplay.resume("r", vision=True), "`vision` cannot be True. Give False."),
        (lambda: longplay.play("trek", agent="a", agent_model="m"), "the agent's model as `model`"),
        (lambda: longplay.run("trek"), "No model is named"),
        (lambda: longplay.resume("r", max_cost="5"), "`max_cost` cannot be '5'. Give a number."),
        (lambda: longplay.events("r", lane="stroy"), "Give 'story' or 'feed'"),
        (lambda: longplay.report([]), "`runs` is an empty list"),
        (lambda: longplay.report(model=[]), "`model` is an empty list"),
        (lambda: longplay.report(html=__file__), "is not a report"),
        (lambda: longplay.project("r", dict), "dict is not a projection"),
    ],
)
def test_a_mistake_is_refused_before_the_home_is_touched(call, said, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    with pytest.raises(longplay.UsageError) as raised:
        call()

    assert said in str(raised.value)
    assert not (tmp_path / "home").exists()
