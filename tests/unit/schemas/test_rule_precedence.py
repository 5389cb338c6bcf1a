"""Whose value a rule takes, when several set it."""

import pytest
from msgspec.structs import replace

from longplay.ops.config import settings
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run import define
from longplay.ops.run.fork import settings_for
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.schemas.errors import UsageError
from longplay.schemas.game import ToolSpec
from stand_ins.toy_game import ToyGame
from support.cli import TOY

INTERACT = ToolSpec("interact", "Type.", {"type": "object"})
TURN_BASED = {"clock": False}
PERSON = {"model": "person:Ada"}
PACE = {"min_turn_seconds": 6, "max_actions": 16}


def rules_of(folder, clock=True, game=None, scenario=None, file="", flags=None):
    spec = describe(ToyGame())
    task = replace(spec.scenarios[0], **{"game_seconds": None, "max_turns": None} | (scenario or {}))
    spec = replace(spec, clock=clock, rules=game or {}, scenarios=(task,), tools=(INTERACT,))
    (folder / "run.toml").write_text(file)
    chosen = settings.load(folder / "run.toml", {"model": "command:true"} | (flags or {}))
    return define.plan(chosen, spec, ToyGame(), DEFAULT_PROMPT, None)[0].rules


TABLE = {
    "the defaults": ({}, {"preset": "clock", "stagnation_turns": 0, "min_turn_seconds": 8}),
    "a preset over the defaults": (TURN_BASED, {"preset": "turns", "stagnation_turns": 200}),
    "the game over its preset": (
        TURN_BASED | {"game": {"stagnation_turns": 7}},
        {"stagnation_turns": 7, "strategy": "evict"},
    ),
    "the game over a preset that the user names": (
        {"game": {"notebook_chars": 9}, "flags": {"preset": "turns"}},
        {"notebook_chars": 9, "strategy": "evict"},
    ),
    "the game's own preset": ({"game": {"preset": "turns"}}, {"preset": "turns", "strategy": "evict"}),
    "the user's preset over the game's": (
        {"game": {"preset": "turns"}, "file": 'preset = "clock"'},
        {"preset": "clock", "strategy": "handoff"},
    ),
    "the game's budgets where the scenario has none": (
        {"game": {"max_turns": 30, "game_seconds": 40}},
        {"max_turns": 30, "game_seconds": 40},
    ),
    "the scenario over the game": (
        {"game": {"max_turns": 30, "game_seconds": 40}, "scenario": {"max_turns": 5}},
        {"max_turns": 5, "game_seconds": 40},
    ),
    "a person over the scenario and the game": (
        {"game": {"checkpoint_seconds": 300}, "scenario": {"max_turns": 5}, "flags": PERSON},
        {"max_turns": None, "checkpoint_seconds": 0, "real_time": True, "min_turn_seconds": 0},
    ),
    "a person at a terminal": (
        TURN_BASED | {"game": {"stagnation_turns": 7}, "scenario": {"max_turns": 5}, "flags": PERSON},
        {"stagnation_turns": 0, "max_turns": 5, "real_time": False, "request_timeout": 86_400},
    ),
    "the file over a person": ({"file": "max_turns = 3", "flags": PERSON}, {"max_turns": 3}),
    "the file over the scenario and the game": (
        {"game": PACE, "scenario": {"max_turns": 5}, "file": "max_turns = 3\n[rules]\nmax_actions = 2"},
        {"max_turns": 3, "max_actions": 2, "min_turn_seconds": 6},
    ),
    "flags over the file": (
        {"file": "max_turns = 3\nmax_calls = 9", "flags": {"max_turns": 2}},
        {"max_turns": 2, "max_calls": 9},
    ),
    "real time over the game's pace": (
        {"game": PACE, "flags": {"real_time": True}},
        {"preset": "real_time", "min_turn_seconds": 0, "picture_every_turn": True, "max_actions": 16},
    ),
    "real time by its preset's name": (
        {"game": PACE, "file": 'preset = "real_time"'},
        {"real_time": True, "min_turn_seconds": 0, "max_actions": 16},
    ),
    "real time over the file's preset": (
        {"file": 'preset = "turns"', "flags": {"real_time": True}},
        {"real_time": True, "min_turn_seconds": 0, "strategy": "evict"},
    ),
    "the file over real time": (
        {"file": "min_turn_seconds = 2", "flags": {"real_time": True}},
        {"min_turn_seconds": 2, "blind_turn_seconds": 0},
    ),
    "a game that is made for real time keeps its pace": (
        {"game": PACE | {"real_time": True}, "flags": {"real_time": True}},
        {"preset": "real_time", "min_turn_seconds": 6, "blind_turn_seconds": 0},
    ),
    "the user pauses such a game": (
        {"game": {"preset": "real_time"}, "flags": {"real_time": False}},
        {"preset": "clock", "real_time": False, "min_turn_seconds": 8},
    ),
}


@pytest.mark.parametrize(("layers", "expected"), TABLE.values(), ids=TABLE)
def test_each_layer_wins_over_those_below_it(tmp_path, layers, expected):
    rules = rules_of(tmp_path, **layers)

    assert {name: getattr(rules, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("game", "said"),
    [
        ({"stagnation_turn": 7}, "Did you mean 'stagnation_turns'"),
        ({"max_turns": 0}, "max_turns"),
        ({"game_seconds": 5}, "has no clock"),
    ],
)
def test_a_mistake_in_a_games_own_rules_is_refused(tmp_path, game, said):
    with pytest.raises(UsageError, match=said):
        rules_of(tmp_path, clock=False, game=game)


@pytest.mark.parametrize(
    ("layers", "delay", "said"),
    [
        (TURN_BASED, {}, "has no clock"),
        ({}, PERSON | {"display": ":9"}, "goes straight to the game"),
        ({"scenario": {"game_seconds": 180}}, {"action_delay_seconds": 200}, "it is in seconds"),
        ({}, {"action_delay_seconds": -1}, "action_delay_seconds"),
    ],
)
def test_an_action_delay_that_cannot_be_applied_is_refused(tmp_path, layers, delay, said):
    with pytest.raises(UsageError, match=said):
        rules_of(tmp_path, flags={"action_delay_seconds": 0.2} | delay, **layers)


def test_a_fork_keeps_its_parents_rules_but_for_those_that_follow_from_what_it_changes():
    def planned(chosen, parent=None):
        return define.plan(chosen, describe(ToyGame()), ToyGame(), DEFAULT_PROMPT, None, parent=parent)[0]

    own = {"model": "command:true", "max_turns": 1, "blind_turn_seconds": 3, "max_actions": 5}
    parent = planned(settings.load(None, own))
    changes = [{}, {"max_actions": 2}, {"real_time": True}, {"preset": "turns"}, PERSON | {"display": ":9"}]

    forks = [planned(settings_for(parent, LaunchConfig(TOY), flags), parent) for flags in changes]

    parents, (same, flagged, real_time, turns, person) = parent.rules, [fork.rules for fork in forks]
    assert (same, flagged) == (parents, replace(parents, max_actions=2))
    assert real_time == replace(
        parents, preset="real_time", real_time=True, min_turn_seconds=0, picture_every_turn=True
    )
    assert (turns.strategy, turns.stagnation_turns, turns.max_actions) == ("evict", 200, 5)
    assert (person.real_time, person.request_timeout, person.reflexes) == (True, 86_400, False)
