"""kill -9 while the real OpenTTD is being played."""

import pytest

from support.cli import descendants, role_process, wait_for

PLAY = ("run", "openttd", "--model", "baseline:script", "--game-seconds", 500, "--json")


def in_turn(command, turn):
    wait_for(lambda: f"Turn {turn} " in command.err.read_text() or command.poll())


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_a_killed_agent_changes_nothing_and_a_killed_game_or_host_is_restored(cli):
    whole = cli.json(*PLAY[:-1])

    command = cli.start(*PLAY, "--run-id", "agent")
    for turn in (5, 8):
        in_turn(command, turn)
        role_process(command, "agent").kill()
    card = cli.finish(command)
    assert (card["stats"], card["tool_results"], card["restores"]) == (
        whole["stats"],
        whole["tool_results"],
        0,
    )

    command = cli.start(*PLAY, "--run-id", "game", "--rule", "checkpoint_seconds=2")
    in_turn(command, 6)
    next(process for process in descendants(command) if process.name() == "openttd").kill()
    in_turn(command, 9)
    role_process(command, "host").kill()
    card = cli.finish(command)
    assert (card["valid"], card["game_seconds"], card["restores"]) == (True, 500, 2)
    assert card["rollbacks"] > 0
    assert all(cli.json("verify", run)["ok"] for run in ("agent", "game"))
