"""Milestones in real runs: their progress, and what a change to them does."""

import pytest

from longplay.producers.games.adventure import GAME
from support.cli import wait_for
from support.manual import PAGES, write_files


def test_a_run_prints_each_milestone_and_never_tells_the_player(cli):
    printed = cli("run", "adventure", "--model", "baseline:script", "--max-turns", 8, "--run-id", "a").stderr

    assert printed.count("Milestone: Well into the cave (1 of 7)\nTurn 8") == 1
    assert "Seasoned" not in cli("context", "a", "--turn", 8).stdout


@pytest.mark.heavy
def test_a_game_lists_its_milestones_without_being_installed(cli):
    assert "badges >= 1" in cli("games", "pokemon-red").stdout
    assert len(cli.json("games", "crafter")[0]["milestones"]) == 22


@pytest.mark.heavy
def test_a_resumed_run_keeps_its_milestones_and_a_fork_gets_the_files(cli):
    text, path = GAME.path.read_text(encoding="utf-8"), cli.folder / "cave.toml"
    path.write_text(text, encoding="utf-8")
    process = cli.start("run", path, "--model", "baseline:idle", "--max-turns", 60, "--run-id", "a")
    wait_for(lambda: "Turn 3" in process.err.read_text())
    process.terminate()
    process.wait()
    path.write_text(text.replace("[milestones]", '[milestones]\nNew = "score > 0"'), encoding="utf-8")

    resumed = cli.json("resume", "a")
    fork = cli.json("fork", "a", "--turn", 2)
    new = cli.json("run", path, "--model", "baseline:idle", "--max-turns", 60)

    assert (resumed["resumes"], resumed["valid"], len(resumed["milestones"])) == (1, True, 7)
    assert [card["milestones"][0]["name"] for card in (fork, new)] == ["New", "New"]
    assert new["fingerprint"] == resumed["fingerprint"]
    assert cli.json("verify", "a")["ok"]


@pytest.mark.heavy
def test_a_stat_that_a_game_in_python_lacks_ends_the_run_before_play(cli):
    write_files(PAGES["docs/reference/game-api.md"], cli.folder)
    words = "--model", "baseline:random", "--run-id", "a", "--game-option", 'milestones={Won = "pints > 0"}'
    card = cli.json("run", "guess.py", *words, code=1)

    assert (card["valid"], card["turns"]) == (False, 0)
    assert "Unknown stat 'pints'. Did you mean 'points'?" in card["detail"]
    resumed = cli.json("resume", "a")
    assert (resumed["valid"], resumed["milestones"][0]["reached"]) == (True, None)
