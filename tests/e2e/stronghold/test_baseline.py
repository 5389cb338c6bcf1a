"""The scripted player on the stand-in, through the command line."""

import json

import pytest

from stand_ins.stronghold.installed import Installed
from support.cli import is_gone, wait_for


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_the_baseline_plays_at_the_documented_delays_and_resumes_from_a_save(display, tmp_path, cli):
    installed = Installed(tmp_path / "game", display, haste=1, size=(1920, 1080), speed=50)
    words = ("--config", installed.config(), "--game-seconds", 150, "--run-id", "r", "--json")
    command = cli.start("run", "stronghold", "--model", "baseline:script", *words)
    wait_for(lambda: "woodcutter" in command.err.read_text(), 400)
    (first,) = installed.processes()

    cli("stop", "r")
    stopped = cli.finish(command, code=1)
    assert is_gone(first)
    card = cli.json("resume", "r")

    events = cli.events("r")
    saved, opened = (
        [e["data"] for e in events if e["kind"] == kind] for kind in ("game.saved", "game.opened")
    )
    before, after = saved[0]["standing"], opened[1]["standing"]
    assert (stopped["ending"], card["outcome"], card["valid"]) == ("stopped", "completed", True)
    assert 0 < before["clock"] <= after["clock"] < card["game_seconds"]
    assert before["stats"]["tax_level"] == after["stats"]["tax_level"] == 5
    last = [e["data"] for e in events if e["kind"] == "reader.sampled" and e["data"]["status"] == "ok"][-1]
    assert card["score"] == last["stats"]["net_worth"]
    assert last["state"]["buildings"].keys() >= {"marketplace", "granary", "woodcutter"}
    assert json.loads(installed.scenario.read_bytes())["tick"] == 300
    assert cli.json("verify", "r")["ok"]
