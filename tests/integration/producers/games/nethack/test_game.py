"""NetHack's seeds, endings and limits, in the real game."""

import json
import re
import time
from pathlib import Path

import pytest

from longplay.producers.game import Seen
from longplay.producers.games.nethack.game import GAME
from longplay.producers.games.nethack.keys import cursor_moves
from support.contract import keeps_the_contract

SCENARIO = GAME.describe().scenarios[0]


def play_script(player, turns):
    """The texts of its results."""
    texts, memory = [player.first.text], {}
    while len(texts) <= turns and not player.session.read().game_over:
        ((tool, arguments),) = GAME.players["script"]([Seen("keys", True, texts[-1])], memory).calls
        memory = json.loads(json.dumps(memory))
        result = player(tool, **arguments)
        texts.append(f"{result.text}\n{result.remedy}")  # As a player is shown it.
    return texts


def test_it_keeps_the_contract():
    assert "repeats from its seed" not in keeps_the_contract(GAME)


@pytest.mark.parametrize("scenario", ["valkyrie", "monk", "wizard", "tourist"])
def test_a_scenario_has_the_character_that_its_goal_names(start, scenario):
    (goal,) = (one.goal for one in GAME.describe().scenarios if one.name == scenario)
    welcome = re.search(r"You are a (\w+) (?:\w*male )?(\w+ \w+)\.", start(scenario=scenario).first.text)
    assert f"As a {welcome[1]} {welcome[2]}," in goal


def test_the_seed_picks_a_random_character(start):
    roles = [re.search(r"You are a .*?(\w+)\.", start(seed, "random").first.text)[1] for seed in (1, 2, 3, 1)]
    assert roles[0] == roles[3] and len(set(roles)) > 1


def test_the_script_goes_down_and_a_seed_repeats_the_game(start):
    player = start(9)
    texts = play_script(player, 300)
    assert player.stats["deepest"] >= 3
    assert texts == play_script(start(9), 300)
    assert texts[0] != start(10).first.text


def test_the_real_time_does_not_reach_the_game(start):
    """The time at which a game began decides what an eroded shirt says."""

    def shirt():
        return start(debug=True).keys("<ctrl-w>thoroughly burnt T-shirt<enter>", "re").text

    first, began = shirt(), int(time.time())
    while int(time.time()) == began:
        time.sleep(0.05)
    assert "It reads" in first and shirt() == first


def test_no_limit_of_nle_ends_a_long_game(start):
    player = start()
    for _ in range(40):
        player.keys(":" * 300)
    assert player.session.read().state["step"] > 10_000 and not player.session.read().game_over


@pytest.mark.parametrize("view", ["screen", "full"])
def test_a_death_is_told_with_its_cause_and_keeps_the_stats(start, view, capfd):
    player = start(view=view)
    while not player.session.read().game_over:
        result = player.keys("<space>" if player.session.episode.prompt.is_paused else "500s")
    stats = player.stats

    assert result.status == "ok"
    for text in (result.text, result.screen):
        assert re.search(rf"The game is over: killed by an? \w.* turn {stats['game_turns']}\.", text)
    assert (stats["dead"], stats["hp"], stats["depth"], stats["max_hp"]) == (1, 0, 1, 18)
    assert SCENARIO.win.of(stats) is False
    assert player.keys("s").status == "refused"
    assert capfd.readouterr().out == ""


def test_a_game_that_ends_leaves_no_signal_ignored(start):
    def ignored():
        return re.findall("SigIgn.*", Path("/proc/self/status").read_text())

    before, player = ignored(), start(debug=True)
    player.keys("<ctrl-g>minotaur<enter>", "s", "s")
    player.keys("y")

    assert player.session.read().game_over
    assert ignored() == before


def test_the_final_score_is_the_games_own(start):
    player = start(debug=True)
    player.keys("<ctrl-w>500 gold pieces<enter>", "<ctrl-g>minotaur<enter>", "s", "s")
    assert (player.stats["score"], player.stats["dead"]) == (500, 0)

    result = player.keys("y")  # Debug mode asks whether to die.
    assert "killed by a minotaur, at depth 1 in game turn 2. Final score: 450." in result.text
    assert (player.stats["score"], player.stats["gold"], player.stats["experience_level"]) == (450, 500, 1)


@pytest.mark.parametrize(("keys", "cause"), [("#quit<enter>", "quit"), ("<", "escaped")])
def test_leaving_ends_the_game_with_no_death_and_no_win(start, keys, cause):
    player = start()
    assert f"The game is over: {cause}," in player.keys(keys, "y").text
    assert player.session.read().game_over
    assert (player.stats["dead"], player.stats["ascended"], player.stats["hp"]) == (0, 0, 18)


def test_ascension_wins(start):
    player = start(debug=True)
    player.keys("#levelchange<enter>30<enter>", "<ctrl-v>?<enter>", ">", "J")  # To the Astral Plane.
    for x, y in ((39, 6), (9, 10), (69, 10)):
        here = player.session.episode.status
        player.keys("<ctrl-t>", "y", f"@{cursor_moves(x - here.x, y - here.y)}.")
        if "altar to Tyr" in player("command", name="look").text:
            break
    result = player("command", name="offer", item="e")

    assert "The game is over: ascended" in result.text
    assert SCENARIO.win.of(player.stats) and not player.stats["dead"]


@pytest.mark.parametrize("view", ["screen", "full"])
def test_explore_mode_cannot_be_entered(start, view):
    player = start(view=view)
    for keys in ("#exploremode<enter>", "<ctrl-a>"):
        said = player.keys(keys).text
        while player.session.episode.prompt.is_paused:
            said += player.keys("<space>").text
        assert "Explore mode is not allowed" in said
        assert player.session.episode.prompt.kind == "command"
    assert "already in explore mode" not in player.keys("#exploremode<enter>").text


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ("!", "not available"),
        ("#shell<enter>", "not available"),
        ("<ctrl-z>", "no SIGTSTP"),
        ("S", "only one way to save yourself"),
        ("#save<enter>", "only one way to save yourself"),
        ("O", "already set"),
        ("<ctrl-w>", "can't do that"),
        ("#wizwish<enter>", "can't do that"),
    ],
)
def test_no_key_reaches_a_shell_a_save_or_debug_mode(start, keys, answer):
    player = start()
    assert answer in player.keys(keys).text
    assert player.session.episode.prompt.kind == "command" and not player.session.read().game_over


def test_the_users_own_settings_are_not_read(start, monkeypatch, tmp_path):
    plain = start().first
    (tmp_path / ".nethackrc").write_text("OPTIONS=pettype:none\n", encoding="utf-8")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETHACKOPTIONS", "pettype:none,playmode:explore")
    assert start().first == plain
