"""kill -9 while the real OpenTTD is being played."""

import asyncio
import contextlib

import pytest

from longplay.broker.log import connect, subjects
from support import openttd_builds
from support.cli import descendants, is_gone, role_process, wait_for
from support.faults import address_of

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
    assert card["stats"] == whole["stats"]
    assert all(cli.json("verify", run)["ok"] for run in ("agent", "game"))


WHOLE_GAME = ("run", "openttd", "--model", "baseline:script", "--run-id", "run", "--json")
UNDISTURBED = 523_693


async def reach(address, call_id, clock):
    """Returns once that call has started, and the game's clock has reached `clock`."""
    started = False
    async with (
        connect(address) as log,
        contextlib.aclosing(log.raw_batches(subjects("run"), follow=True)) as batches,
    ):
        async for batch in batches:
            for event in batch:
                assert event.kind != "run.finished"
                if event.kind == "tool.started" and event.data.call_id == call_id:
                    started = True
                sampled = (event.data.clock or 0) if event.kind == "reader.sampled" else 0
                if started and sampled >= clock:
                    return


@pytest.mark.heavy
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("victim", "call_id", "clock", "checkpoint_seconds"),
    [
        ("game", "3.2", 0, 60),  # While it only reads.
        ("game", "4.2", 0, 60),  # Among the stations, with no checkpoint yet.
        ("game", "4.2", 0, 0.001),  # Back to the station before.
        ("game", "9.2", 0, 0),  # Buying a train, eight turns from the start.
        ("host", "13.1", 0, 5),
        ("supervisor", "27.1", 150, 5),  # In a wait. Then it is resumed.
        ("stop", "37.1", 420, 60),
    ],
)
def test_the_script_scores_what_it_does_undisturbed(cli, victim, call_id, clock, checkpoint_seconds):
    """With `-s`, it prints what each fault undid."""
    cli.env["PATH"] = openttd_builds.path_with("debian-12")  # Its map gives those calls and that score.
    command = cli.start(*WHOLE_GAME, "--rule", f"checkpoint_seconds={checkpoint_seconds}")
    in_turn(command, 1)
    game = next(process for process in descendants(command) if process.name() == "openttd")
    victims = {"game": game, "host": role_process(command, "host"), "supervisor": command}
    asyncio.run(reach(address_of(cli), call_id, clock))
    if victim == "stop":
        command.terminate()
    else:
        victims[victim].kill()
    if victim in ("stop", "supervisor"):
        command.wait()
        wait_for(lambda: is_gone(game) and cli.json("score", "run")["status"] != "running")
        card = cli.json("resume", "run")
    else:
        card = cli.finish(command)

    print({name: card[name] for name in ("score", "turns", "rolled_back_seconds", "tool_results")})
    assert (card["score"], card["valid"], card["restores"]) == (UNDISTURBED, True, 1)
    assert cli.json("verify", "run")["ok"]


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_a_fork_of_the_script_scores_what_its_parent_did(cli):
    cli(*WHOLE_GAME, "--rule", "checkpoint_seconds=0.001")

    assert cli.json("fork", "run", "--turn", 6)["score"] == UNDISTURBED
