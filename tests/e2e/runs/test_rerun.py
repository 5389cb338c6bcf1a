"""`verify --rerun` and `--model rerun:RUN` as commands."""

import os
import signal
import subprocess
import sys

import pytest

import longplay
from stand_ins.model_server import ModelServer
from support.cli import ROOT, TOY, descendants, is_gone, role_process, wait_for
from support.forging import change, forged, index
from support.homes import unpack
from support.peak_memory import json_and_megabytes
from support.runs import calls, wait

heavy = pytest.mark.heavy
EXPORTS = ROOT / "tests" / "stored" / "exports"
STORED = EXPORTS / "format-1.longplay"
TREK = ("run", "trek", "--model", "baseline:script", "--seed", 3)


def test_an_export_of_the_first_release_is_proven_without_a_broker(cli):
    said = cli("verify", STORED, "--rerun", "--game", TOY).stdout

    assert "calls gave the logged stats, and the score 60." in said
    assert not (cli.home / "broker").exists()


def test_a_log_does_not_choose_the_program_and_is_then_not_ok(tmp_path):
    (trap := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")

    for name in (str(trap), "gym:trap:Trap-v0"):
        path = forged(
            STORED,
            lambda bodies, name=name: change(bodies, index(bodies, "run.started"), "game.name", name),
            tmp_path / "f",
        )
        report = longplay.verify(path, rerun=True, home=tmp_path / "home")

        assert (report.ok, report.problems, report.rerun.outcome) == (False, [], "unchecked")
        assert "with --game" in report.rerun.reason
    assert not (tmp_path / "sprung").exists()


@heavy
def test_a_forged_score_fails_and_a_game_that_is_missing_is_another_exit_code(cli):
    cli(*TREK, "--run-id", "real")
    cli("export", "real", "--slim", "-o", "real.longplay")

    def richer(bodies):
        change(bodies, index(bodies, "tool.finished", -1), "standing.stats.score", 9999)

    forged(cli.folder / "real.longplay", richer, cli.folder / "forged.longplay")

    assert cli.json("verify", "real.longplay", "--rerun")["rerun"]["score"] == 2270
    assert cli.json("score", "forged.longplay")["score"] == 9999
    assert (
        "score is 2270 on replay, and was logged as 9999"
        in cli("verify", "forged.longplay", "--rerun", code=1).stdout
    )
    assert "could not be played again. No game named 'toy'" in cli("verify", STORED, "--rerun", code=2).stdout
    assert [card["run"] for card in cli.json("runs")] == ["real"]


@heavy
def test_every_run_of_the_first_releases_home_is_proven_also_after_a_resume(cli):
    unpack(cli)
    cli("resume", "killed")
    cli("resume", "stopped")

    for card in cli.json("runs"):
        found = cli.json("verify", card["run"], "--rerun")["rerun"]
        assert (found["outcome"], found["score"]) == ("same", card["score"])
    wrapped = EXPORTS / "wrapped"
    assert cli.json("verify", wrapped / "wrapped.longplay", "--rerun", "--game", wrapped / "cave.toml")["ok"]
    assert cli.json("run", "trek", "--model", "rerun:killed")["score"] == 2270


@heavy
@pytest.mark.parametrize(
    "play",
    [
        TREK,
        ("run", TOY, "--model", "baseline:script", "--rule", "checkpoint_seconds=0.000001"),
        ("run", "atari", "--model", "baseline:script", "--max-turns", 8),
        ("run", "gym:CartPole-v1", "--model", "baseline:random"),
    ],
    ids=["trek", "toy", "atari", "gym"],
)
def test_a_fork_of_a_fork_is_proven_from_its_parents(cli, tmp_path, play):
    cli(*play, "--run-id", "root")
    cli("fork", "root", "--turn", 2, "--run-id", "child")
    card = cli.json("fork", "child", "--turn", 4, "--run-id", "last")
    cli("export", "last", "-o", "last.longplay")

    assert cli.json("verify", "last", "--rerun")["rerun"]["score"] == card["score"]
    again = cli.json("run", play[1], "--model", "rerun:last")
    assert (again["stats"], again["detail"]) == (card["stats"], "")

    def higher(bodies):
        change(bodies, index(bodies, "run.forked"), "highest", {"anything": 9999})

    forged(cli.folder / "last.longplay", higher, cli.folder / "forged.longplay")
    assert (
        "max(anything) is absent"
        in cli("verify", "forged.longplay", "--rerun", "--game", play[1], code=1).stdout
    )
    alone = longplay.verify(cli.folder / "last.longplay", rerun=True, home=tmp_path / "elsewhere")
    assert (alone.ok, alone.rerun.outcome) == (False, "unchecked")
    assert "a fork of 'child', whose calls before turn 4 are needed too" in alone.rerun.reason


@heavy
def test_a_fork_cannot_claim_that_its_parent_won_sooner(cli):
    game = ROOT / "tests" / "stand_ins" / "toy_levels.py"
    parent = cli.json("run", game, "--model", "baseline:script", "--run-id", "root")
    card = cli.json("fork", "root", "--turn", parent["turns"], "--run-id", "child")
    cli("export", "child", "-o", "child.longplay")

    def sooner(bodies):
        change(bodies, index(bodies, "run.forked"), "won.turn", 1)

    forged(cli.folder / "child.longplay", sooner, cli.folder / "forged.longplay")

    assert 1 < card["won_at"]["turn"] == parent["won_at"]["turn"] < parent["turns"]
    assert cli.json("verify", "child.longplay", "--rerun", "--game", game)["ok"]
    assert (
        "not won since turn 1" in cli("verify", "forged.longplay", "--rerun", "--game", game, code=1).stdout
    )


@heavy
def test_a_rerun_survives_kills_and_is_refused_where_it_cannot_play(cli):
    first = cli.json("run", "atari", "--model", "baseline:script", "--max-turns", 120, "--run-id", "first")
    cli("export", "first", "-o", "first.longplay")
    command = cli.start(
        "run",
        "atari",
        "--model",
        "rerun:first.longplay",
        "--run-id",
        "again",
        "--rule",
        "checkpoint_seconds=0.3",
    )
    wait_for(lambda: "Turn " in command.err.read_text())
    role_process(command, "host").kill()
    wait_for(lambda: len(cli.events("again", "--kind", "game.opened")) > 1)
    family = descendants(command)
    os.killpg(command.pid, signal.SIGKILL)
    wait_for(
        lambda: all(
            is_gone(one) or one.name() == "nats-server" or "keeper" in str(one.cmdline()) for one in family
        )
    )
    (cli.folder / "first.longplay").unlink()

    card = cli.json("resume", "again")

    assert (card["stats"], card["ending"], card["detail"]) == (first["stats"], "turn_cap", "")
    assert cli.json("verify", "again", "--rerun")["ok"]
    rows = [row for group in cli.json("report")["groups"] for row in group["rows"]]
    assert sorted(row["label"].split()[0] for row in rows) == ["baseline:script", "rerun:first"]
    (cli.folder / "series.toml").write_text('game = "atari"\nmodels = ["rerun:first"]\n')
    caps = "[caps]\nmax_cost = 2\nmax_turns = 9\n"
    (cli.folder / "queue.toml").write_text(f'{caps}[models]\nagain = "rerun:first"\n[games.atari]\n')
    for words, reason in {
        ("queue", "offer", "queue.toml"): "plays only a whole run of its own",
        ("series", "series.toml"): "plays only a whole run of its own",
        ("fork", "again", "--turn", 2): "plays only a whole run of its own",
        ("run", "trek", "--model", "rerun:first"): "played atari, and not trek",
        ("run", "trek", "--model", "rerun:"): "needs a run",
        ("run", "trek", "--model", "rerun:absent"): "absent",
        ("run", "atari", "--model", "baseline:idle", "--fallback", "rerun:first"): "nor is one",
    }.items():
        assert reason in cli(*words, code=2).stderr


@pytest.fixture
def busy_machine():
    burners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    yield
    for burner in burners:
        burner.kill()
        burner.wait()


@heavy
@pytest.mark.timeout(1800)
def test_openttd_repeats_under_load_with_raw_input_saves_and_a_restore(cli, request):
    """The model goes on from the baseline's bus routes, so that each tick counts."""
    cli("run", "openttd", "--model", "baseline:script", "--max-turns", 9, "--run-id", "routes")
    trees = [("key", {"key": "shift+f10"}), ("click", {"x": 700, "y": 400}), ("key", {"key": "d"})]
    script = [
        calls(wait(300, stat="waiting", at_least=20)),
        calls(("key", {"key": "shift+f8"}), ("key", {"key": "1"})),
        calls(("drag", {"x1": 500, "y1": 400, "x2": 560, "y2": 430}), wait(30)),
        calls(*trees),
        calls(wait(900)),
        calls(("key", {"key": "shift+f8"}), ("key", {"key": "2"})),
        calls(("drag", {"x1": 600, "y1": 500, "x2": 540, "y2": 530})),
        calls(wait(200, stat="yearly_passengers", at_least=100)),
        *[calls(wait(5000))] * 3,
    ]
    with ModelServer(script) as server:
        model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--max-turns", 30)
        rules = (
            "--rule",
            "checkpoint_seconds=0.001",
            "--rule",
            "skip_after_failure=false",
            "--rule",
            "game_seconds=1200",
        )
        command = cli.start("fork", "routes", "--turn", 9, *model, *rules, "--run-id", "raw", "--json")
        wait_for(lambda: any(one["data"]["call_id"] == "13.1" for one in started(cli, command)), 600)
        next(one for one in descendants(command) if one.name() == "openttd").kill()
        card = cli.finish(command)
    cash = {
        one["data"]["call_id"]: (one["data"]["standing"] or {}).get("stats", {}).get("cash")
        for one in cli.events("raw", "--kind", "tool.finished")
    }
    request.getfixturevalue("busy_machine")

    found = cli.json("verify", "raw", "--rerun")["rerun"]

    assert cash["11.1"] < cash["10.settle1"]  # The drag built a road.
    assert (card["valid"], card["restores"], found["score"]) == (True, 1, card["score"])


def started(cli, command):
    assert command.poll() is None
    return cli.events("raw", "--kind", "tool.started") if "Turn " in command.err.read_text() else []


@heavy
def test_an_interrupt_leaves_no_game_and_no_folder(cli):
    cli("run", "openttd", "--model", "baseline:idle", "--run-id", "idle")
    (scratch := cli.folder / "scratch").mkdir()
    cli.env["TMPDIR"] = str(scratch)
    command = cli.start("verify", "idle", "--rerun")
    wait_for(lambda: any(one.name() == "openttd" for one in descendants(command)))
    family = [one for one in descendants(command) if one.name() in ("openttd", "Xvfb")]

    command.send_signal(signal.SIGINT)

    assert command.wait(120) == 1
    assert command.err.read_text().endswith("longplay: Interrupted.\n")
    assert all(map(is_gone, family))
    assert list(scratch.glob("longplay-rerun-*")) == []


@heavy
@pytest.mark.timeout(1800)
def test_a_run_of_thirteen_hours_is_played_again_in_little_memory(cli):
    rules = ("--rule", "footage=false", "--game-option", "speed=100000")
    card = cli.json("run", TOY, "--model", "baseline:script", "--game-seconds", 13 * 3600, *rules)

    report, peak = json_and_megabytes(cli, "verify", card["run"], "--rerun")

    print(f"{card['turns']} turns: {peak:.0f} MB")
    assert (report["ok"], card["turns"]) == (True, 2340)
    assert peak < 300
