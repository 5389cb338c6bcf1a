"""Atari through the command line."""

import json

import pytest


@pytest.mark.heavy
def test_the_command_line_plays_and_verifies(cli):
    card = cli.json(
        "run", "atari", "--scenario", "freeway", "--model", "baseline:script", "--game-seconds", 10
    )
    cli("export", card["run"], "-o", "run.longplay")
    verified = json.loads(cli("verify", "run.longplay", "--json").stdout)

    assert card["score"] >= 1 and verified["ok"] and verified["frames"] >= 100


@pytest.mark.heavy
def test_a_fork_replays_from_its_parents_checkpoint(cli):
    (cli.folder / "often.toml").write_text("[rules]\ncheckpoint_seconds = 0.000001\n", encoding="utf-8")
    script = ("--model", "baseline:script")
    parent = cli.json("run", "atari", *script, "--game-seconds", 3, "--config", "often.toml")["run"]
    fork = cli.json("fork", parent, "--turn", 15, *script)["run"]
    cli("export", fork, "-o", "fork.longplay")
    verified = cli.json("verify", "fork.longplay")

    assert [life["data"]["frame"] for life in cli.events(fork, "--kind", "emulator.started")] == [78]
    assert cli.events(fork, "--kind", "game.opened")[0]["data"]["standing"]["clock"] == 84 / 60
    assert verified["ok"] and verified["frames"] >= 16


@pytest.mark.heavy
def test_the_check_leaves_no_emulator_for_its_binding_to_complain_of(cli):
    assert "leaked" not in cli("game", "check", "atari").stderr
