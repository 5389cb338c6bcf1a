"""NetHack through the command line."""

import psutil
import pytest

from support.cli import descendants, wait_for

SCRIPT = ("--model", "baseline:script")


def results(cli, run):
    """The text of each action's result, in order."""
    finished = (event["data"] for event in cli.events(run, "--kind", "tool.finished"))
    return [result["text"] for result in finished if result.get("digest")]


@pytest.mark.heavy
def test_a_killed_host_and_a_fork_go_on_with_the_same_game(cli):
    flags = ("nethack", *SCRIPT, "--seed", 9, "--max-turns", 300)
    calm = cli.json("run", *flags, "--run-id", "calm")
    running = cli.start("run", *flags, "--run-id", "killed", "--json")
    wait_for(lambda: "killed" in cli("runs").stdout and len(results(cli, "killed")) > 10)
    next(one for one in descendants(running) if "host" in psutil.Process(one.pid).cmdline()).kill()
    killed = cli.finish(running)
    fork = cli.json("fork", "calm", "--turn", 100, *SCRIPT)

    assert len(cli.events("killed", "--kind", "game.opened")) == 2
    assert calm["valid"] and calm["score"] > 0
    assert results(cli, "killed")[:250] == results(cli, "calm")[:250]
    assert results(cli, fork["run"]) == results(cli, "calm")[99:]
    for card in (calm, killed, fork):
        assert card["valid"] and cli.json("verify", card["run"])["ok"]


@pytest.mark.heavy
def test_random_keys_play_in_the_view_screen(cli):
    card = cli.json("run", "nethack", "--model", "baseline:random", "--view", "screen", "--max-turns", 60)
    texts = results(cli, card["run"])

    assert card["valid"] and cli.json("verify", card["run"])["ok"]
    assert len(texts) == 60 and all("Cursor: " in text and "Adjacent" not in text for text in texts)
