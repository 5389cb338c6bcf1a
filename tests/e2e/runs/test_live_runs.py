"""Runs as real processes: stopping, resuming, supervising, and looking in meanwhile."""

import json
import os
import signal
import subprocess

import duckdb
import pytest

from stand_ins.model_server import Hang, ModelServer, Say
from support.cli import TOY, descendants, is_gone, role_process, wait_for
from support.runs import calls, wait


def start(cli, server, *more, game=TOY):
    model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--price", "1,1")
    return cli.start("run", game, "--run-id", "live", *model, "--rule", "prepare_tries=0", "--json", *more)


def test_ctrl_c_pauses_the_real_game_ends_the_run_and_leaves_no_process_and_resume_loses_nothing(cli):
    script = [calls(("set_loan", {"amount": 50_000}), wait(10)), Hang(), calls(wait(100))]
    with ModelServer(script) as server:
        command = start(cli, server, "--game-seconds", 30, game="openttd")
        server.wait_for(2)
        family = descendants(command)
        assert {"Xvfb", "nats-server"} <= {process.name() for process in family}
        (game,) = (process for process in family if process.name() == "openttd")
        assert ModelServer.key not in str([game.environ(), game.parent().environ()])
        os.killpg(command.pid, signal.SIGINT)

        card = cli.finish(command, code=1)
        assert (card["ending"], card["outcome"], card["valid"], card["game_seconds"]) == (
            "stopped",
            "stopped",
            False,
            10,
        )
        assert [process for process in family if not is_gone(process)] == []

        assert cli.events("live", "--kind", "tool.finished")[-1]["data"]["standing"]["paused"]

        card = cli.json("resume", "live")
    assert server.requests[1].data == server.requests[2].data
    assert (card["ending"], card["game_seconds"], card["turns"], card["stats"]["loan"]) == (
        "budget_used",
        30,
        2,
        50_000,
    )
    assert (card["resumes"], card["rollbacks"], card["unpriced_requests"]) == (1, 0, 1)
    assert cli.json("verify", "live")["ok"]


def test_tables_and_followers_answer_during_play_and_stop_ends_it(cli):
    (cli.folder / "mine.py").write_text(
        "from longplay.projections.fold import Projection\n"
        "class Calls(Projection):\n"
        "    count: int = 0\n"
        "    def apply(self, event):\n"
        "        self.count += event.kind == 'tool.called' and event.data.by == 'model'\n"
    )
    held = Hang(then=calls("dig"))
    with (
        ModelServer([calls("dig"), held, Hang()]) as server,
        duckdb.connect(cli.folder / "own.duckdb") as own,
    ):
        command = start(cli, server)
        server.wait_for(2)
        follower = cli.start("replay", "live", "--projection", "mine.py:Calls", "--follow")
        assert cli.json("sql", "SELECT status, turns FROM runs") == [{"status": "running", "turns": 1}]
        assert "still running" in cli("resume", "live", code=2).stderr
        assert "still running" in cli("archive", "live", code=2).stderr
        own.execute((cli.home / "derived/local/tables/views.sql").read_text())
        wait_for(lambda: '"count":1' in follower.out.read_text())
        held.event.set()
        wait_for(lambda: own.execute("SELECT count(*) FROM turns").fetchall() == [(2,)])

        assert cli.json("stop", "live", "--reason", "Bedtime.") == {"run": "live", "ending": "stopped"}
        assert cli.finish(command, code=1)["detail"] == "Bedtime."
        assert own.execute("SELECT ending FROM runs").fetchall() == [("stopped",)]
    assert follower.wait(60) == 0
    assert json.loads(follower.out.read_text().splitlines()[-1]) == {"run": "live", "result": {"count": 2}}


def test_a_killed_run_shows_as_interrupted_leaves_nothing_and_resumes_with_its_spend(cli):
    with ModelServer([calls("dig"), Hang(), calls("dig"), calls("dig")]) as server:
        command = start(cli, server, "--max-turns", 3, "--rule", "checkpoint_seconds=0")
        server.wait_for(2)
        family = descendants(command)
        command.kill()
        wait_for(lambda: all(map(is_gone, family)))

        (card,) = cli.json("runs")
        assert (card["status"], card["ending"], card["outcome"], card["valid"]) == (
            "interrupted",
            "killed",
            "infrastructure",
            False,
        )
        assert cli.json("score", "live") == card
        assert cli.json("sql", "SELECT status FROM runs") == [{"status": "interrupted"}]
        card = cli.json("resume", "live")

    assert (card["turns"], card["rollbacks"], card["score"], card["valid"]) == (3, 1, 20, True)
    assert "crashed and was restored" in server.requests[2].last_text
    assert card["cost_usd"] == pytest.approx(
        sum(usage.prompt + usage.output for usage in server.delivered) / 1e6
    )


@pytest.mark.heavy
def test_a_closed_terminal_does_not_end_a_run(cli):
    words = ("run", TOY, "--model", "baseline:script", "--run-id", "live")
    with subprocess.Popen(
        [*cli.program, *words], env=cli.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as command:
        command.stderr.readline()
        command.stderr.close()
        command.stdout.read()

    assert cli.json("score", "live")["ending"] == "budget_used"


def test_the_cost_cap_carries_over_a_resume(cli):
    with ModelServer(lambda received: Say("", [("dig", {})], cost=0.4)) as server:
        model = ("--model", "openrouter:stand-in", "--base-url", server.base_url("openrouter"))
        card = cli.json("run", TOY, "--run-id", "live", *model, "--max-cost", 1, code=1)
        assert (card["ending"], card["requests"], card["turns"]) == ("cost_cap", 3, 0), (
            "preparing costs money too"
        )
        assert "higher --max-cost" in cli("resume", "live", code=2).stderr
        resumed = cli("resume", "live", "--max-cost", 1.9, "--json", code=1)
        assert "To go on: longplay resume live --max-cost USD" in resumed.stderr
        card = json.loads(resumed.stdout)

    assert (card["ending"], card["requests"], card["cost_usd"]) == ("cost_cap", 5, pytest.approx(2))


@pytest.mark.heavy
def test_a_crash_loop_is_never_reported_as_complete(cli):
    with ModelServer(lambda received: Hang()) as server:
        command = start(cli, server, "--rule", "max_restarts=2")
        for requests in (1, 2, 3):
            server.wait_for(requests)
            role_process(command, "agent").kill()
        card = cli.finish(command, code=1)

    assert (card["ending"], card["outcome"], card["valid"]) == ("crash_loop", "infrastructure", False)
    assert len(cli.events("live", "--kind", "role.restarted")) == 2


@pytest.mark.heavy
def test_a_frozen_host_ends_the_run_as_a_silent_reader_and_is_killed(cli):
    with ModelServer([Hang()]) as server:
        command = start(cli, server, "--rule", "max_restarts=0", "--rule", "reader_silent_seconds=2")
        server.wait_for(1)
        (host := role_process(command, "host")).suspend()
        card = cli.finish(command, code=1)

    assert (card["ending"], card["valid"], is_gone(host)) == ("watchdog", False, True)
    assert "reader has gone silent" in card["invalid_reasons"][0]


@pytest.mark.heavy
def test_a_nearly_full_store_stops_play_with_room_to_say_why_and_archive_frees_it(cli):
    cli.env["LONGPLAY_STORE_MB"] = "8"
    with ModelServer(lambda received: calls(("survey", {"size": 10_000}), wait(10))) as server:
        card = cli.finish(
            start(cli, server, "--game-seconds", 10**6, "--no-vision", "--rule", "preset=turns"), code=1
        )

    assert (card["ending"], card["valid"]) == ("store_full", False)
    assert "longplay archive" in card["detail"]
    assert cli.json("verify", "live")["finished"]
    assert "nearly full" in cli("run", TOY, "--model", "baseline:idle", code=1).stderr
    cli("archive", "live")
    assert cli.json("run", TOY, "--model", "baseline:idle")["valid"]
    assert cli.json("score", "live") == card


@pytest.mark.heavy
def test_a_run_keeps_the_exact_text_of_its_prompt(cli):
    (file := cli.folder / "prompt.txt").write_bytes("\ufeffDig deep.\r\n".encode())
    assert (
        cli("prompts", "save", "miner", file).stdout
        == cli("prompts", "save", "miner", file).stdout
        == "miner@1\n"
    )
    with ModelServer([calls("dig")]) as server:
        assert cli.finish(start(cli, server, "--prompt", "miner", "--max-turns", 1))["prompt"] == "miner@1"
    file.write_text("Dig wide.")
    assert cli("prompts", "save", "miner", file).stdout == "miner@2\n"
    cli("prompts", "archive", "miner")

    assert [prompt["name"] for prompt in cli.json("prompts", "list")] == ["default"]
    assert cli("prompts", "show", "miner@1").stdout == "Dig deep.\n"
    assert "archived" in cli("prompts", "show", "miner", code=2).stderr
    assert json.loads(cli("context", "live", "--turn", 1).stdout)["messages"][0]["content"] == "Dig deep.\n"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("typed", "flags", "ending"),
    [
        ("xyzzy", ("--rule", "max_invalid_inputs=3"), "invalid_inputs"),
        ("damages", ("--rule", "stagnation_turns=3"), "stagnation"),
        ("damages", ("--max-turns", 3), "turn_cap"),
    ],
)
def test_the_endings_of_a_terminal_game(cli, typed, flags, ending):
    with ModelServer(lambda received: calls(("interact", {"text": typed}))) as server:
        card = cli.finish(start(cli, server, *flags, game="trek"))

    assert (card["ending"], card["turns"], card["valid"], card["game_seconds"]) == (ending, 3, True, None)


@pytest.mark.heavy
def test_a_terminal_game_whose_process_dies_ends_the_run(cli):
    with ModelServer([Hang()]) as server:
        command = start(cli, server, "--rule", "max_restarts=0", game="trek")
        server.wait_for(1)
        next(process for process in descendants(command) if process.name() == "trek").kill()
        assert cli.finish(command, code=1)["ending"] == "game_died"


@pytest.mark.heavy
@pytest.mark.timeout(1200)
@pytest.mark.parametrize(("provider", "strategy"), [("anthropic", "handoff"), ("openai", "evict")])
def test_two_thousand_turns_of_trek_stay_within_a_small_context(cli, provider, strategy):
    commands = iter(["srscan", "status", "lrscan", "damages"] * 1000)

    def model(received):
        if "handoff to yourself" in received.last_text:
            return Say(
                "I have been scanning the quadrant, and nothing has changed so far.", reasoning="Sum up."
            )
        return Say("Scanning.", [("interact", {"text": next(commands)})], reasoning="What is out there?")

    with ModelServer(model, context_tokens=16_000) as server:
        card = cli.json(
            *("run", "trek", "--run-id", "long", "-q", "--max-turns", 2000, "--context-tokens", 16_000),
            *(
                "--model",
                f"{provider}:stand-in",
                "--base-url",
                server.base_url(provider),
                "--price",
                "3,15,0.3",
            ),
            *("--rule", f"strategy={strategy}", "--rule", "stagnation_turns=0"),
        )

    verified = cli.json("verify", "long")
    assert (card["ending"], card["turns"], server.rejections) == ("turn_cap", 2000, [])
    assert (verified["ok"], verified["requests"]) == (True, len(server.requests))
    largest = max(request.tokens for request in server.requests)
    print(f"{provider}, {strategy}: largest request {largest}; {card}")
