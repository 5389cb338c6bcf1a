"""What a run's end advises is what `resume` then does."""

import json
import threading

import pytest

from stand_ins.model_server import Fail, Hang, ModelServer
from support.cli import TOY
from support.runs import calls


def test_a_game_that_cannot_be_restored_is_not_advised_a_resume_and_resume_appends_nothing(cli):
    with ModelServer([calls("dig"), Fail(401)]) as server:
        model = ("--model", "chat:a", "--base-url", server.base_url("chat"), "--rule", "prepare_tries=0")
        flags = ("--game-option", "restores=never", "--rule", "retry_delays=[0]")
        ended = cli("run", TOY, "--run-id", "r", *model, *flags, code=1)
    before = cli.events("r", "--ignored")

    assert "longplay resume" not in ended.stdout + ended.stderr
    assert "cannot be restored" in ended.stderr
    assert "cannot be restored" in cli("resume", "r", code=2).stderr
    assert cli.events("r", "--ignored") == before


@pytest.mark.heavy
def test_a_series_replaces_an_interrupted_run_whose_game_is_gone(cli):
    with ModelServer([calls("dig"), Hang(), calls("dig"), calls("dig")]) as server:
        (cli.folder / "s.toml").write_text(
            f'model = "chat:a"\nbase_url = "{server.base_url("chat")}"\nidle = false\nattempts = 1\n'
            f'prepare_tries = 0\nmax_turns = 2\n[game]\nname = "{TOY}"\nrestores = "never"'
        )
        command = cli.start("series", "s.toml")
        server.wait_for(2)
        command.terminate()
        assert command.wait(200) == 1
        summary = cli.json("series", "s.toml")

    assert [(run["attempt"], run["ending"]) for run in summary["runs"]] == [(1, "stopped"), (2, "turn_cap")]


@pytest.mark.heavy
def test_the_remedy_for_timeouts_works_and_is_an_intervention(cli):
    def slowly(received):
        timer = threading.Timer(1, (step := Hang(then=calls("dig"))).event.set)
        timer.start()
        return step

    with ModelServer(slowly) as server:
        model = ("--model", "chat:a", "--base-url", server.base_url("chat"), "--rule", "prepare_tries=0")
        limits = ("--request-timeout", 0.2, "--rule", "retry_delays=[0]", "--max-turns", 1)
        ended = cli("run", TOY, "--run-id", "r", *model, *limits, code=1)
        assert ended.stderr.endswith("To go on: longplay resume r --request-timeout SECONDS\n")

        resumed = cli("resume", "r", "--request-timeout", 60, "--json", "--quiet")

    card = json.loads(resumed.stdout)
    assert (card["valid"], card["turns"]) == (True, 1)
    assert card["interventions"] == ["Resumed with the request timeout set to 60 s. No reason was given."]
    assert "no cost cap. The price of chat:a is unknown." in resumed.stderr
