"""`longplay.play`, with the real processes of a run."""

import io
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy
import pytest
from PIL import Image

import longplay
from support.cli import TOY, wait_for
from support.mcp_clients import ToyRun, address_of


@pytest.fixture
def where(cli):
    return {"home": cli.home, "quiet": True}


def script(cli, text):
    """A user's program, started in the background."""
    (cli.folder / "agent.py").write_text(f"import longplay\nTOY = {TOY!r}\n{textwrap.dedent(text)}")
    cli.program, program = [sys.executable], cli.program
    process = cli.start("-u", "agent.py")
    cli.program = program
    return process


def test_an_agent_leaves_goes_on_and_is_forked(cli, where):
    settings = {"agent": "mine", "run_id": "a", "max_turns": 3, "rule": {"checkpoint_seconds": 1e-3}, **where}
    with pytest.raises(ZeroDivisionError), longplay.play(TOY, **settings) as game:
        assert [tool.name for tool in game.tools][:3] == ["observe", "wait", "dig"]
        result = game.call("dig", {"gold": numpy.int64(7)}, reason="My first.")
        assert result.status == "ok"
        game.note("Remember me.")
        with pytest.raises(longplay.UsageError, match="not JSON"):
            game.call("dig", {"gold": object()})
        with pytest.raises(longplay.UsageError, match="still running"):
            longplay.play(TOY, **settings)
        _ = 1 / 0
    assert (game.scorecard.ending, game.scorecard.valid, game.done) == ("agent_left", False, True)
    with pytest.raises(longplay.UsageError, match="was left"):
        game.call("observe")
    others = {"agent": "another", "seed": 5, "max_turns": 9, "game_option": {"speed": 1}, "vision": False}
    for name, value in others.items():
        with pytest.raises(longplay.UsageError, match=f"exists, with {name}"):
            longplay.play(TOY, **settings | {name: value})
    assert "longplay mcp toy --agent mine --run-id a" in cli("resume", "a", code=2).stderr

    with longplay.play(TOY, **settings) as game, ThreadPoolExecutor(2) as threads:
        assert "You: My first." in game.briefing and "Your note: Remember me." in game.briefing
        results = list(threads.map(game.call, ["observe", "observe"]))
        assert [Image.open(io.BytesIO(result.images[0].data)).size for result in results] == [(640, 400)] * 2
    card = game.scorecard
    assert (card.valid, card.score, card.turns, card.rollbacks, card.agent.joins) == (True, 7, 3, 0, 2)
    with pytest.raises(longplay.UsageError, match="has ended: turn_cap, with the score 7"):
        longplay.play(TOY, **settings)

    with longplay.play(TOY, agent="heir", fork="a", turn=2, run_id="b", **where) as game:
        assert "You: My first." in game.briefing and "Turn 3" not in game.briefing
        game.batch([("dig", None), ("dig", '{"gold": 1}')])
        game.call("survey")
    assert (game.scorecard.model, game.scorecard.score, game.scorecard.valid) == ("agent:heir", 18, True)
    assert all(longplay.verify(run, home=cli.home).ok for run in "ab")


@pytest.mark.parametrize(
    "keywords, words",
    [
        ({}, "agent's name"),
        ({"agent": " "}, "--agent needs a name"),
        ({"agent": "a", "max_cost": 1}, "needs the meter"),
        ({"agent": "a", "model": "qwen3:8b"}, "leave out the colon"),
        ({"agent": "a", "turn": 2}, "both --fork RUN and --turn N"),
        ({"agent": "a", "rule": {"interview": True}}, "cannot question"),
        ({"agent": "a", "url": "http://127.0.0.1:1"}, "without a game"),
    ],
)
def test_a_mistake_is_refused_with_nothing_stored(shared_server, tmp_path, keywords, words):
    with pytest.raises(longplay.UsageError, match=words):
        longplay.play(TOY, home=tmp_path, nats=shared_server.address.url, **keywords)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("number, ending", [(signal.SIGINT, "stopped"), (signal.SIGKILL, "killed")])
def test_a_program_that_ends_in_mid_call_leaves_a_run_that_goes_on(cli, where, number, ending):
    switches = cli.folder / "switches"
    switches.mkdir()
    (switches / "slow").touch()
    process = script(
        cli,
        """
        game = longplay.play(TOY, agent="a", run_id="r", max_turns=2, game_option={"switches": "switches"})
        game.call("dig", {"mark": "once", "hold": "slow"})
        """,
    )
    wait_for((switches / "journal").exists)

    process.send_signal(number)
    if number == signal.SIGINT:
        wait_for(lambda: cli.events("r", "--kind", "stop.requested"))
        (switches / "slow").unlink()
    process.wait(60)

    assert longplay.score("r", home=cli.home).ending == ending
    with longplay.play(TOY, agent="a", run_id="r", **where) as game:
        assert game.call("survey").done
    assert (switches / "journal").read_text() == "once\n"
    card = game.scorecard
    assert (card.valid, card.score) == ((True, 10) if ending == "stopped" else (False, 0))
    assert card.valid or "undid some of its play" in card.invalid_reasons[0]
    assert longplay.verify("r", home=cli.home).ok


def test_a_program_that_never_closes_its_run_leaves_it_saved(cli):
    process = script(cli, 'longplay.play(TOY, agent="a", run_id="r", quiet=True).call("dig")')

    assert process.wait(60) == 0 and process.err.read_text() == ""
    assert cli.json("score", "r")["ending"] == "agent_left"
    assert cli.events("r", "--kind", "game.saved")


def test_a_late_note_leaves_nothing_behind_an_archived_run(cli, where):
    with longplay.play(TOY, agent="a", run_id="r", max_turns=1, **where) as game:
        assert game.call("dig").done
        game.note("My last word.")
        wait_for(lambda: subprocess.run([*cli.program, "archive", "r"], env=cli.env).returncode == 0)
        with pytest.raises(longplay.UsageError, match="was archived"):
            game.note("Too late.")

    cli("import", cli.home / "archive" / "r.longplay")
    assert [event["data"]["text"] for event in cli.events("r", "--kind", "agent.noted")] == ["My last word."]


def test_a_program_that_crashes_between_calls_gains_no_rollback(cli, where):
    process = script(cli, 'import os; longplay.play(TOY, agent="a", run_id="r").call("dig"); os._exit(1)')
    process.wait(60)

    with longplay.play(TOY, agent="a", run_id="r", **where) as game:
        assert "undone" not in game.briefing
    assert (game.scorecard.score, game.scorecard.rollbacks) == (10, 0)


@pytest.mark.heavy
def test_an_agent_that_joins_by_address_outlasts_a_kill_of_its_server_in_mid_call(cli):
    toy = ToyRun(cli, "--run-id", "r", "--max-turns", 2, "--json")
    server = cli.start("mcp", *toy.words, "--port", 0)
    url, token = address_of(server)
    toy.switch("slow")

    with longplay.play(url=url, token=token) as game, ThreadPoolExecutor() as threads:
        calling = threads.submit(game.call, "dig", {"mark": "once", "hold": "slow"})
        wait_for(lambda: toy.journal)
        server.kill()
        server.wait()
        again = cli.start("mcp", *toy.words, "--port", urlsplit(url).port)
        assert (calling.result().status, calling.result().repeated) == ("interrupted", True)
        assert game.call("dig", {"mark": "next"}).done

    assert toy.journal == ["once", "next"]
    assert cli.finish(again)["valid"] and cli.json("verify", "r")["ok"]


def test_an_agent_that_joins_by_address_pauses_a_game_in_real_time_as_it_leaves(cli):
    toy = ToyRun(cli, "--run-id", "r", "--real-time", "--game-option", "speed=1")
    url, token = address_of(cli.start("mcp", *toy.words, "--port", 0))
    with pytest.raises(longplay.UsageError, match="address and token"):
        longplay.play(url=url, token="wrong")

    def is_paused():
        return cli.events("r", "--kind", "reader.sampled")[-1]["data"]["paused"]

    with longplay.play(url=url, token=token) as game:
        game.call("observe")
        wait_for(lambda: not is_paused())

    wait_for(is_paused)
