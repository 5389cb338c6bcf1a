"""`--model 'agent:COMMAND'`, with the real processes of a run."""

import json
import os
import shutil
import signal

import pytest

from stand_ins import scripted_agent
from support.cli import PROGRAM, TOY, Cli, is_gone, role_process, wait_for
from support.servers import Server

# It reports what it can read of the files in its arguments and of every process's variables, and plays.
CURIOUS = """
import glob, json, os, sys, time
import longplay

def text(path):
    try:
        return open(path, errors="replace").read()
    except OSError:
        return ""

found = {"folder": os.listdir(), "variables": dict(os.environ)}
with longplay.play() as game:
    found["files"] = [pattern for pattern in sys.argv[1:] if any(map(text, glob.glob(pattern)))]
    found["secret"] = "only-for-the-dashboard" in text(f"/proc/{os.environ['PARENT']}/environ")
    while not game.done:
        game.call("dig")
    time.sleep(1)  # It saves its work, while the supervisor ends the run's processes.
    game.note("Done.")
json.dump(found | {"score": game.scorecard.score}, open("found.json", "w"))
"""


@pytest.fixture
def cli(tmp_path):
    command = Cli(tmp_path)
    command.env["PATH"] = f"{os.path.dirname(PROGRAM)}{os.pathsep}{command.env['PATH']}"  # noqa: PTH120
    shutil.copy(scripted_agent.__file__, tmp_path / "mine.py")
    yield command
    command.close()


def journal(cli):
    path = cli.folder / "journal"
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("confinement", ["sandbox", pytest.param("none", marks=pytest.mark.heavy)])
def test_the_scorecard_says_what_kept_the_agent_from_the_secrets(cli, confinement):
    (cli.folder / "curious.py").write_text(CURIOUS)
    (cli.home / "agents" / "a").mkdir(parents=True)
    (cli.home / "agents" / "a" / "old.txt").write_text("An earlier run's.")
    if confinement == "none":
        (cli.folder / "bwrap").symlink_to(shutil.which("false"))
        cli.env["PATH"] = f"{cli.folder}{os.pathsep}{cli.env['PATH']}"
    cli.env["LONGPLAY_SERVE_TOKEN"] = "only-for-the-dashboard"
    files = [f"{cli.home}/broker/server.json", f"{cli.home}/runs/a/*"]
    cli.program = ["sh", "-c", 'PARENT=$$ exec "$@"', "-", PROGRAM]

    model = f"agent:python curious.py {' '.join(files)}"
    done = cli("run", TOY, "--model", model, "--run-id", "a", "--max-turns", 2, "--json")

    card, is_open = json.loads(done.stdout), confinement == "none"
    found = json.loads((cli.home / "agents" / "a.2" / "work" / "found.json").read_text())
    assert (card["valid"], card["agent"]["confinement"], card["cost_usd"]) == (True, confinement, None)
    assert (found["files"], found["secret"]) == (files if is_open else [], is_open)
    assert (found["folder"], found["score"], done.stderr.count("is not confined")) == ([], 20, is_open)
    ours = {name for name in found["variables"] if name.startswith("LONGPLAY_")}
    assert ours == {"LONGPLAY_AGENT_URL", "LONGPLAY_AGENT_TOKEN"}
    assert (cli.home / "agents" / "a" / "old.txt").read_text() == "An earlier run's."


@pytest.mark.heavy
def test_a_sandbox_does_not_count_beside_a_broker_with_no_password(cli, tmp_path):
    with Server(tmp_path / "open") as server:
        words = ("--model", "agent:python mine.py finish", "--max-turns", 1, "--nats", server.url, "--json")
        done = cli("run", TOY, *words)

    assert json.loads(done.stdout)["agent"]["confinement"] == "none"
    assert "Give the broker a password" in done.stderr


def test_a_command_that_cannot_run_stores_nothing(cli):
    assert "which is not in" in cli("run", TOY, "--model", "agent:python typo.py", code=2).stderr
    assert cli.json("runs") == []


@pytest.mark.heavy
def test_it_is_resumed_and_forked_from_another_folder_but_not_from_another_home(cli, tmp_path):
    rules = ("--rule", "max_restarts=1", "--rule", "checkpoint_seconds=0.001", "--max-turns", 4)
    model = "agent:python mine.py dig,dig,0 5 brief,finish"
    failed = cli.json("run", TOY, "--model", model, "--run-id", "a", *rules, code=1)
    assert (failed["ending"], failed["valid"]) == ("agent_failed", False)
    cli("export", "a", "-o", "a.longplay")
    cli.folder = tmp_path / "elsewhere"
    cli.folder.mkdir()

    card = cli.json("resume", "a")
    assert (card["ending"], card["valid"], card["score"]) == ("turn_cap", True, 40)
    assert (cli.home / "agents" / "a" / "work" / "starts").read_text() == "..."

    same = cli.json("fork", "a", "--turn", 3, "--run-id", "same")
    assert (same["ending"], same["score"], same["agent"]["joins"]) == ("turn_cap", 40, 1)
    own_loop = cli.json("fork", "a", "--turn", 3, "--model", "baseline:script", "--run-id", "b")
    assert (own_loop["agent"], own_loop["ending"]) == (None, "turn_cap")
    shutil.copy(scripted_agent.__file__, cli.folder / "next.py")
    assert cli.json("fork", "b", "--turn", 4, "--model", "agent:python next.py brief,finish", "--run-id", "c")
    story = (cli.home / "agents" / "c" / "output.log").read_text()
    assert '"mark": "dig 2"' in story and "Dig, then rest." in story

    cli.env["LONGPLAY_HOME"] = str(tmp_path / "stranger")
    cli("import", tmp_path / "a.longplay")
    assert "give the command yourself" in cli("resume", "a", "--game", TOY, code=2).stderr
    assert "Add --model" in cli("fork", "a", "--turn", 2, "--game", TOY, code=2).stderr
    assert not (tmp_path / "stranger" / "agents").exists()


@pytest.mark.heavy
def test_an_interrupt_ends_an_agent_that_does_not_quit(cli):
    command = cli.start(
        "run", TOY, "-m", "agent:python mine.py dig,hang", "--game-option", "switches=.", "--json"
    )
    wait_for(lambda: journal(cli))
    family = role_process(command, "agent").children(recursive=True)

    command.send_signal(signal.SIGINT)

    assert command.wait(60) and json.loads(command.out.read_text())["ending"] == "stopped"
    assert family and all(map(is_gone, family))


@pytest.mark.heavy
def test_a_series_gives_up_on_a_broken_agent_and_goes_on_once_it_is_mended(cli, tmp_path):
    (tmp_path / "mine.py").write_text("raise SystemExit('Not yet.')")
    (tmp_path / "s.toml").write_text(
        f'game = "{TOY}"\nmax_turns = 2\nattempts = 2\nidle = false\n'
        'models = [{ name = "agent:python mine.py finish", label = "mine" }]'
    )
    cli.folder = tmp_path / "elsewhere"
    cli.folder.mkdir()

    assert "Runs to play: 1" in cli("series", "../s.toml", "--dry-run").stdout
    assert "Mend the agent: `longplay score s-002`" in cli("series", "../s.toml", code=1).stderr
    shutil.copy(scripted_agent.__file__, tmp_path / "mine.py")
    summary = cli.json("series", "../s.toml")

    assert [run["ending"] for run in summary["runs"]] == ["agent_failed", "agent_failed", "turn_cap"]
    assert (summary["finished"], summary["spent_usd"]) == (True, None)
    cli("publish", "s", "-o", "bundle")
    published = [path.read_bytes() for path in (cli.folder / "bundle").rglob("*") if path.is_file()]
    assert published and not any(str(tmp_path).encode() in data for data in published)


@pytest.mark.heavy
def test_a_worker_plays_an_agent_and_stops_trying_one_that_fails(cli, tmp_path):
    (tmp_path / "q.toml").write_text(
        f"caps = {{ max_cost = 1, max_turns = 2, max_tries = 2 }}\ngames.toy = '{TOY}'\n[models]\n"
        'mends = { name = "agent:python mine.py 1 1 finish", price = "0,0" }\n'
        'broken = { name = "agent:python mine.py 1", price = "0,0" }'
    )
    cli.folder = tmp_path / "elsewhere"
    cli.folder.mkdir()
    cli("queue", "offer", "../q.toml")
    for model in ("mends", "broken"):
        cli("queue", "submit", "toy", "--model", model)

    cli.start("worker", "../q.toml", "--patience", 1)

    wait_for(lambda: sorted(one["state"] for one in cli.json("queue")["entries"]) == ["failed", "finished"])
    results = {card["model"]: card["ending"] for card in cli.json("runs")}
    assert results == {"agent:mends": "turn_cap", "agent:broken": "agent_failed"}
