"""A Windows Python under Wine. Nothing here has run on Windows itself."""

import base64
import contextlib
import io
import json
import re
import subprocess
from pathlib import Path

import psutil
import pytest
from PIL import Image

from stand_ins.model_server import ModelServer, Say
from support import cartridges, console_files, sound
from support.cli import descendants, wait_for
from support.servers import free_port
from support.wine import path

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]

IMAGE = re.compile(r'base64,([^"]+)')
INSIDE = Path(__file__).with_name("inside")


@pytest.fixture
def windows(wine, tmp_path):
    with contextlib.closing(wine.cli(tmp_path / "windows")) as machine:
        yield machine


@pytest.fixture
def host(cli, windows):
    """`longplay host` on Windows, with the host's own credentials for a broker on Linux, over TLS."""
    keys = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"]
    names = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", *keys, *names], cwd=cli.folder, check=True, capture_output=True
    )
    windows.env["LONGPLAY_NATS_CA"] = path(cli.folder / "cert.pem")
    tls = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    broker = cli.start("broker", "--listen", f"127.0.0.1:{free_port()}", *tls)
    wait_for(lambda: broker.out.read_text() or broker.poll())
    windows.env["LONGPLAY_NATS_URL"] = (
        (cli.home / "broker" / "host.env").read_text().strip().partition("=")[2]
    )
    assert windows.env["LONGPLAY_NATS_URL"].startswith("tls://")
    for name in ModelServer.environment:
        del windows.env[name]
    process = windows.start("host", "winemine")
    wait_for(lambda: "is waiting" in process.err.read_text() or process.poll(), 600)
    assert process.poll() is None, process.err.read_text()
    yield process
    assert "Traceback" not in process.err.read_text(), process.err.read_text()


def running(wine, name):
    """The programs of that name on this desktop, as Linux sees them."""
    return [
        process
        for process in psutil.process_iter(["name", "environ"])
        if process.info["name"] == name
        and (process.info["environ"] or {}).get("WINEPREFIX") == wine.variables["WINEPREFIX"]
    ]


def kill(command):
    """The Windows process of a command alone. Wine keeps that process's own children apart from it."""
    (python,) = (process for process in descendants(command) if process.name() == "python.exe")
    python.kill()


@pytest.mark.parametrize("checks", sorted(file.name for file in INSIDE.glob("check_*.py")))
def test_the_back_ends(windows, wine, checks):
    command = [*wine.python, "-m", "pytest", "-q", checks]
    done = subprocess.run(command, cwd=INSIDE, env=windows.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("folder", ["system32", "syswow64"])
def test_both_builds_of_minesweeper_keep_the_contract(windows, folder):
    program = f"path=C:/windows/{folder}/winemine.exe"
    findings = windows.json("game", "check", "winemine", "--game-option", program)
    passed = {found["name"] for found in findings if not found["problem"]}
    assert passed >= {"fields", "tool flag", "tool open", "plays", "shows its window", "notices a crash"}


def test_a_windows_host_plays_for_an_agent_and_a_broker_on_linux(cli, wine, windows, host):
    overlay = windows.start("overlay")
    wait_for(lambda: "Waiting" in overlay.err.read_text() or overlay.poll(), 600)
    card = cli.json("run", "winemine", "--model", "baseline:script", "--run-id", "run")
    assert (card["ending"], card["valid"]) == ("game_over", True), card
    assert 1 <= card["score"] <= 71
    wait_for(lambda: host.err.read_text().count("is waiting") == 2 and not running(wine, "winemine.exe"))
    log = cli.events("run")
    assert {e["data"]["status"] for e in log if e["kind"] == "tool.finished"} == {"ok"}
    assert any(event["kind"] == "footage.recorded" for event in log)
    cli("verify", "run")
    assert overlay.wait(300) == 0, overlay.err.read_text()
    assert "Showing the overlay on desktop" in overlay.err.read_text()


def test_a_model_sees_the_game_and_a_killed_host_leaves_nothing_behind(cli, wine, windows, host):
    def pictures(received):
        return [
            Image.open(io.BytesIO(base64.b64decode(data)))
            for data in IMAGE.findall(json.dumps(received.body))
        ]

    flag = Say("", [("flag", {"row": 2, "column": 3})])
    with ModelServer(lambda received: flag) as server:
        model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--price", "1,1")
        card = cli.json("run", "winemine", *model, "--max-turns", 3, "--run-id", "run")
        assert (card["ending"], card["stats"]["flags"]) == ("turn_cap", 1), card
        assert {picture.size for picture in pictures(server.requests[0])} == {(154, 182)}

        cli.start("run", "winemine", *model, "--run-id", "second")
        wait_for(lambda: "Hosting run second" in host.err.read_text() and running(wine, "winemine.exe"), 600)
        kill(host)
        wait_for(lambda: not running(wine, "winemine.exe"))


def test_one_windows_machine_does_it_all(wine, windows):
    """With its own embedded server, which two commands share, and which goes after the last."""
    assert {game["name"] for game in windows.json("games") if game["ready"]} >= {"winemine"}
    assert "missing" not in {check["state"] for check in windows.json("doctor")}
    windows("block")
    assert "input" in {check["name"] for check in windows.json("doctor", code=1)}
    windows("block", "--release")

    broker = windows.start("broker")
    wait_for(lambda: broker.out.read_text() or broker.poll(), 600)
    with ModelServer([Say("Voilà, 猫.", [("open", {"row": 5, "column": 5})])]) as server:
        model = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--price", "1,1")
        card = windows.json("run", "winemine", *model, "--max-turns", 1, "--run-id", "run")
    assert card["valid"] and card["score"] >= 1 and card["cost_usd"] > 0, card
    assert len(running(wine, "nats-server.exe")) == 1
    kill(broker)
    wait_for(lambda: not running(wine, "nats-server.exe"))
    assert windows.json("sql", "SELECT score FROM runs") == [{"score": card["score"]}]
    assert "Voilà, 猫." in windows("events", "run").stdout
    windows("export", "run", "-o", "run.longplay")
    windows("verify", "run.longplay")
    windows("video", "run", "-o", "run.mp4", "--width", 640)
    windows("report", "--html", "report.html")
    assert "board" in windows("context", "run", "--turn", 1).stdout
    assert not running(wine, "nats-server.exe")


def test_a_game_boy_needs_only_pip_and_plays_the_same_frames_as_on_linux(cli, windows):
    file = console_files.write_file(windows.folder)

    card = windows.json("run", file.name, "--model", "baseline:random", "--max-turns", 30, "--run-id", "run")
    fork = windows.json("fork", "run", "--turn", 1, "--max-turns", 30)
    windows("export", "run", "-o", "run.longplay")

    assert card["valid"] and card["score"] > 0 and fork["stats"] == card["stats"], (card, fork)
    on_linux = cli.json("verify", windows.folder / "run.longplay", "--game", file)
    for report in (windows.json("verify", "run"), on_linux):
        assert (report["ok"], report["warnings"]) == (True, []) and report["frames"] >= 30, report
    assert windows.json("video", "run", "-o", "run.mp4", "--width", 320)["sound"]
    assert sound.pitch(windows.folder / "run.mp4", 6, 9) == pytest.approx(cartridges.TONE, abs=1)


@pytest.mark.parametrize(
    ("game", "player"),
    [("crafter", "script"), ("gym:MiniGrid-Empty-5x5-v0", "random"), ("atari", "script")],
)
def test_other_games_need_only_pip(windows, game, player):
    card = windows.json("run", game, "--model", f"baseline:{player}", "--max-turns", 20, "--run-id", "run")
    report = windows.json("verify", "run")

    assert card["valid"] and card["tool_results"] == {"ok": card["turns"]}, card
    assert (report["ok"], report["warnings"]) == (True, []), report
    assert report["frames"] + report["steps"] >= card["turns"], report
    assert '"picture":{' in windows("events", "run").stdout
