"""Forking through the commands, from a person's game."""

import json

import pytest

ADAS_SECOND_TURN = {"run": "ada", "turn": 2, "mid_turn": False, "clock": None, "from_save": False}


@pytest.mark.heavy
def test_the_commands_fork_an_export_disclose_interventions_and_record_a_person(cli):
    typed = "srscan\nterminate\n"
    parent = json.loads(
        cli("run", "trek", "-m", "person:Ada", "--run-id", "ada", "--json", input=typed).stdout
    )
    cli("intervene", "ada", "Pasted a move.")
    cli("export", "ada", "-o", "ada.longplay")
    cli.env["LONGPLAY_HOME"] = str(cli.folder / "elsewhere")
    refused = cli("fork", "ada.longplay", "--turn", 2, code=2).stderr
    flags = ("--turn", 2, "--game", "trek", "-m", "baseline:script", "--max-turns", 3, "--run-id", "child")
    child = cli.json("fork", "ada.longplay", *flags)

    assert (parent["ending"], parent["turns"], parent["is_model"]) == ("game_over", 2, False)
    assert cli.json("score", "ada.longplay")["interventions"] == ["Pasted a move."]
    assert "Add --model, and --game trek" in refused
    assert (child["parent"], child["turns"]) == (ADAS_SECOND_TURN, 2)
    cli("export", "child", "-o", "child.longplay")
    assert cli.json("verify", "child.longplay")["requests"] == 2


def test_a_persons_game_is_scored_and_forked_by_the_commands(cli):
    played = cli("run", "trek", "-m", "person:Ada", "--run-id", "ada", "--json", input="srscan\nterminate\n")
    child = cli.json("fork", "ada", "--turn", 2, "-m", "baseline:script", "--max-turns", 2)

    assert [json.loads(played.stdout)[name] for name in ("valid", "is_model")] == [True, False]
    assert (child["parent"], child["turns"]) == (ADAS_SECOND_TURN, 1)
