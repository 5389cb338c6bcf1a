"""Real series from the command line, with the stand-in model."""

import json
import signal
import threading

import pytest

from longplay.producers.agent.prompts import INTERVIEW
from stand_ins.model_server import Fail, Hang, ModelServer, Say
from support.cli import ROOT, TOY, wait_for

DIG = Say("Digging.", [("dig", {}), ("wait", {"seconds": 10})])


def write(cli, server, text, game=TOY, provider="chat"):
    (cli.folder / "s.toml").write_text(
        f'game = "{game}"\nbase_url = "{server.base_url(provider)}"\nidle = false\n'
        f"prepare_tries = 0\nretry_delays = [0]\nfootage = false\n{text}"
    )


def paid(say):
    return Say(say.text, say.calls, cost=1)


def brief(summary, *fields):
    return [tuple(run[field] for field in fields) for run in summary["runs"]]


@pytest.mark.heavy
def test_a_learner_keeps_its_playbook_through_a_lost_run_and_pays_for_everything(cli):
    dig = paid(DIG)
    script = [dig, dig, paid(Say("Dig deep.")), dig, Fail(402), dig, dig, paid(Say("Dig deeper."))]
    with ModelServer(script) as server:
        write(cli, server, 'model = "openrouter:a"\nepisodes = 2\nmax_turns = 2', provider="openrouter")

        done = cli("series", "s.toml", "--json")

    summary = json.loads(done.stdout)
    assert brief(summary, "run", "episode", "attempt", "ending", "spent_usd") == [
        ("s-001", 1, 1, "turn_cap", 3),
        ("s-002", 2, 1, "provider_refused", 1),
        ("s-003", 2, 2, "turn_cap", 3),
    ]
    assert (summary["finished"], summary["spent_usd"]) == (True, 7)
    assert [b"Dig deep." in request.data for request in server.requests] == [False] * 3 + [True] * 5
    assert "[2 of 2 runs, cost $7.00]" in done.stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.heavy)])
def test_an_interrupted_run_is_resumed_and_a_second_command_is_refused(cli, how):
    with ModelServer([DIG, Hang(), DIG]) as server:
        write(cli, server, 'model = "chat:a"\nmax_turns = 2')
        command = cli.start("series", "s.toml")
        server.wait_for(2)
        assert "The series s is running" in cli("series", "s.toml", code=2).stderr

        command.send_signal(how)
        assert command.wait(200) == (1 if how == signal.SIGINT else -how)
        summary = cli.json("series", "s.toml")

    assert brief(summary, "run", "attempt", "ending") == [("s-001", 1, "turn_cap")]
    assert len(server.requests) == 3


@pytest.mark.heavy
def test_a_dry_run_and_a_bad_cell_store_nothing(cli):
    (cli.folder / "s.toml").write_text('game = "trek"\nmodel = "baseline:script"\nseeds = [1, 3]')
    (cli.folder / "bad.toml").write_text('game = "trek"\nmodels = ["baseline:script", "baseline:nonesuch"]')

    plan = cli.json("series", "s.toml", "--dry-run")
    assert cli("series", "bad.toml", code=2).stderr.count("\n") == 1

    assert (plan["runs_at_most"], len(plan["order"])) == (4, 4)
    assert cli.json("sql", "FROM events") == []


@pytest.mark.heavy
def test_trek_is_played_with_idle_baselines_and_a_finished_series_plays_nothing_more(cli):
    (cli.folder / "s.toml").write_text(
        'game = "trek"\nmodel = "baseline:script"\nseeds = [1, 3]\nparallel = 2'
    )

    assert "longplay report --series s" in cli("series", "s.toml").stdout
    before = cli.json("sql", "SELECT count(*) FROM events")

    assert sorted(brief(cli.json("series", "s.toml"), "model", "seed", "won")) == [
        ("baseline:idle", 1, False),
        ("baseline:idle", 3, False),
        ("baseline:script", 1, False),
        ("baseline:script", 3, True),
    ]
    assert cli.json("sql", "SELECT count(*) FROM events") == before
    assert {card["series"]["series"] for card in cli.json("runs")} == {"s"}


@pytest.mark.heavy
def test_the_cap_holds_over_parallel_runs_and_debriefs_and_can_be_raised(cli):
    def reply(received):
        return paid(Say("It went well.") if INTERVIEW in received.last_text else DIG)

    with ModelServer(reply) as server:
        text = "seeds = [1, 2]\nmax_turns = 2\ninterview = true\nparallel = 3\nmax_cost = 6"
        write(cli, server, f'models = ["openrouter:a", "openrouter:b"]\n{text}', provider="openrouter")

        done = cli("series", "s.toml", "--json", code=1)
        paused = json.loads(done.stdout)
        assert "longplay debrief" not in done.stderr  # It would spend past the cap.
        assert paused["spent_usd"] == len(server.requests) == 6
        assert "Raise max_cost" in paused["reason"]
        assert cli.json("series", "s.toml", code=1)["spent_usd"] == len(server.requests) == 6

        summary = cli.json("series", "s.toml", "--max-cost", 50, "--reason", "A new grant.")

    assert brief(summary, "ending", "spent_usd") == [("turn_cap", 3)] * 4
    assert summary["spent_usd"] == len(server.requests) == 12
    assert summary["changes"] == ["max_cost 6.0 to 50.0: A new grant."]


@pytest.mark.heavy
def test_the_infrastructures_failures_pause_the_series_and_a_models_failure_counts(cli):
    mended = threading.Event()
    with ModelServer(lambda _: Say("I will not play.") if mended.is_set() else Fail(401)) as server:
        write(cli, server, 'model = "chat:a"')
        assert "s-002 (provider_refused)" in cli("series", "s.toml", code=1).stderr

        mended.set()
        summary = cli.json("series", "s.toml")

    assert brief(summary, "attempt", "ending", "counts") == [
        (1, "provider_refused", False),
        (2, "provider_refused", False),
        (3, "no_tool_calls", True),
    ]
    assert summary["spent_usd"] is None


@pytest.mark.heavy
def test_a_run_that_a_person_stops_and_finishes_is_not_played_again(cli):
    with ModelServer([Hang(), DIG, DIG]) as server:
        write(cli, server, 'model = "chat:a"\nmax_turns = 1\nseeds = [1, 2]')
        command = cli.start("series", "s.toml", "--json")
        server.wait_for(1)
        cli("stop", "s-001")
        assert brief(cli.finish(command, code=1), "ending") == [("stopped",)]

        cli("resume", "s-001")

        assert brief(cli.json("series", "s.toml"), "run", "ending") == [
            ("s-001", "turn_cap"),
            ("s-002", "turn_cap"),
        ]


@pytest.mark.heavy
def test_a_campaign_rolls_back_by_its_rule_and_then_to_a_chosen_save(cli):
    rich = threading.Event()

    def reply(received):
        return Say("Digging.", [("dig", {"gold": 400 if rich.is_set() else 10}), ("wait", {"seconds": 10})])

    with ModelServer(reply) as server:
        text = "game_seconds = 50\ncheckpoint_seconds = 0.001\n[campaign]\nretries = 1\nrollback_turns = 2"
        write(cli, server, f'model = "chat:a"\n{text}', ROOT / "tests" / "stand_ins" / "toy_levels.py")
        lost = cli.json("series", "s.toml")
        assert "has saves at the turns" in cli("series", "s.toml", "--rollback", "s-003:99", code=2).stderr

        rich.set()
        summary = cli.json("series", "s.toml", "--rollback", "s-003:4", "--reason", "Dig harder.")

    assert lost["finished"]
    assert brief(summary, "scenario", "episode", "parent", "won") == [
        ("pit", 1, None, True),
        ("shaft", 1, None, False),
        ("shaft", 2, {"run": "s-002", "turn": 3, "mid_turn": False, "clock": 20, "from_save": False}, False),
        ("shaft", 3, {"run": "s-003", "turn": 4, "mid_turn": False, "clock": 30, "from_save": False}, True),
    ]
    assert summary["runs"][3]["score"] == 3 * 10 + 2 * 400
    assert summary["changes"] == ["s-003 rolled back to turn 4: Dig harder."]


@pytest.mark.heavy
def test_runs_take_turns_on_a_waiting_host(cli):
    (cli.folder / "s.toml").write_text(
        'game = "trek"\nmodel = "baseline:script"\nmax_turns = 2\nseeds = [1, 2]'
    )
    host = cli.start("host", "trek")
    wait_for(lambda: "is waiting" in host.err.read_text())

    assert "one game at a time" in cli("series", "s.toml", "--parallel", 2, code=2).stderr
    assert cli.json("series", "s.toml")["finished"]

    assert host.err.read_text().count("Hosting run") == 4


@pytest.mark.heavy
def test_kills_at_every_stage_double_no_run_and_lose_no_cost(cli):
    held, killed = threading.Event(), threading.Event()

    def reply(received):
        replies = sum(message["role"] == "assistant" for message in received.body["messages"])
        if stage == "held" and replies == 2:
            held.set()
            return Hang(killed)
        return paid(Say("It went well.") if INTERVIEW in received.last_text else DIG)

    def kill_at(stage):
        """After that many more requests, at that word of progress, or while a third request is held."""
        before, command = len(server.requests), cli.start("series", "s.toml")
        if isinstance(stage, int):
            wait_for(lambda: len(server.requests) >= before + stage or command.poll() == 0)
        elif stage == "held":
            wait_for(held.is_set)
        else:
            wait_for(lambda: stage in command.err.read_text() or command.poll() == 0)
        command.kill()
        command.wait()

    with ModelServer(reply) as server:
        text = "seeds = [1, 2, 3, 4, 5, 6]\nmax_turns = 3\ninterview = true\nparallel = 2\nmax_cost = 999"
        text += "\nmax_output_tokens = 16"  # The cap counts a killed request as the longest reply.
        write(cli, server, f'model = "openrouter:a"\n{text}', provider="openrouter")
        for stage in ("starts", "held", 1, "goes on", 3, "ended", 4, "starts", 2):
            kill_at(stage)
        killed.set()

        summary = cli.json("series", "s.toml")

    assert sorted(brief(summary, "seed", "attempt", "ending")) == [(n, 1, "turn_cap") for n in range(1, 7)]
    assert sorted(card["run"] for card in cli.json("runs")) == [run["run"] for run in summary["runs"]]
    assert summary["spent_usd"] >= len(server.requests) >= 6 * 4


@pytest.mark.heavy
def test_of_commands_given_at_once_one_plays(cli):
    with ModelServer([Hang(go := threading.Event(), DIG)]) as server:
        write(cli, server, 'model = "chat:a"\nmax_turns = 1')
        commands = [cli.start("series", "s.toml") for _ in range(3)]

        wait_for(lambda: [command.poll() for command in commands].count(2) == 2)
        go.set()

        assert sorted(command.wait(200) for command in commands) == [0, 2, 2]
    assert len(server.requests) == 1
