"""An agent program under the referee: its restarts, and the endings that they lead to."""

import asyncio
import os
import sys

import pytest

from longplay.broker.log import connect
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.outside.program import record, restarts
from longplay.ops.outside.program.role import run_program
from longplay.schemas.errors import UsageError
from longplay.schemas.events import StopRequested
from stand_ins import scripted_agent
from stand_ins.model_server import Fail, ModelServer, Say
from support.cli import clean_environment
from support.runs import Stage


@pytest.fixture
def home(broker, tmp_path, monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setattr(restarts, "_FIRST_PAUSE", 0.001)
    return Home(broker.url, tmp_path / "home")


@pytest.fixture
def play(broker, home, tmp_path):
    async def main(starts, meddle=None, script=None, is_ours=True, **flags):
        with ModelServer(script or ()) as server:
            flags["model"] = f"agent:{sys.executable} -I -S -u {scripted_agent.__file__} {starts}"
            if script:
                flags |= {"agent_model": "chat:stand-in", "base_url": server.base_url("chat")}
            async with connect(broker) as log:
                stage = Stage(log, tmp_path, server, **flags)
                await stage.start("host", "watchdog")
                LaunchConfig("toy").save(home.run_folder(stage.run))
                if is_ours:
                    record.new(home, stage.run, stage.plan, tmp_path).save(home, stage.run)
                stage.tasks["agent"] = asyncio.create_task(run_program(home, log, stage.run, stage.plan))
                if meddle:
                    await meddle(stage)
                return await stage.end()

    return lambda *words, **flags: asyncio.run(main(*words, **flags))


def test_it_is_started_again_in_its_folder_and_hears_of_the_end(play, home, tmp_path):
    played = play("dig,0 dig,1 3 brief,finish", max_turns=4, max_restarts=2)

    card, folder = played.card, home.agents / played.run
    assert (card.ending, card.valid, card.score, card.agent.joins) == ("turn_cap", True, 40, 4)
    assert [left.reason[-7:] for left in played.of("agent.left")] == ["code 0.", "code 1.", "code 3."]
    assert (tmp_path / "switches" / "journal").read_text().splitlines() == [f"dig {n}" for n in (1, 2, 3, 4)]
    assert (folder / "output.log").read_text().endswith("I scored 40.0\n")
    assert not (folder / "mcp.json").exists()


def test_an_agent_that_has_played_and_will_not_go_on_has_a_valid_result(play):
    card = play("dig,0 brief,0", max_silent_replies=2).card

    assert (card.ending, card.valid, card.score, card.agent.joins) == ("no_tool_calls", True, 10, 3)


@pytest.mark.parametrize(
    ("starts", "joins", "said"),
    [
        ("brief,0", 2, "It made no call, and exited with code 0."),
        ("dig,0 0", 4, "It did not connect to the game, and exited with code 0."),
        ("dig,0 brief,7", 4, "It made no call, and exited with code 7."),
    ],
)
def test_any_other_start_without_a_call_is_a_failure(play, starts, joins, said):
    card = play(starts, max_silent_replies=1, max_restarts=3).card

    assert (card.ending, card.valid, card.agent.joins) == ("agent_failed", False, joins)
    assert said in card.detail and card.detail.endswith("Leaving with [key]`.")


def test_quits_during_an_outage_are_waited_out(play):
    played = play("ask,finish", script=[*[Fail(503)] * 4, Say("Dig.")], max_turns=1, max_restarts=1)

    assert (played.card.ending, played.card.valid, played.card.agent.joins) == ("turn_cap", True, 5)
    assert len(played.of("outage.began")) == len(played.of("outage.ended")) == 1


def test_an_outage_that_lasts_is_not_the_agents_failure(play):
    card = play("ask", script=lambda received: Fail(503), outage_seconds=0.2, max_restarts=1).card

    assert (card.ending, card.valid) == ("provider_unreachable", False)


@pytest.mark.parametrize("step", ["try", "garble"])
def test_silence_after_a_failed_or_refused_request_is_not_the_players_own(play, step):
    card = play(f"dig,0 brief,{step},0", script=[Fail(400)] * 2, max_silent_replies=1, max_restarts=2).card

    assert (card.ending, card.valid, card.agent.joins) == ("agent_failed", False, 3)


def test_a_command_that_only_a_log_names_is_not_started(play, home):
    async def expect_refusal(stage):
        with pytest.raises(UsageError, match="was not started from this home"):
            await stage.tasks.pop("agent")
        await stage.operator.append(StopRequested("Done."))
        for role in list(stage.tasks):
            await stage.kill(role)

    assert play("dig", expect_refusal, is_ours=False).of("agent.joined") == []
    assert not home.agents.exists()
