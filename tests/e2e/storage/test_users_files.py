"""No command replaces a file that it did not make, or leaves a part of one behind."""

import signal
import subprocess
import sys
import zipfile

import pytest

from longplay.broker.system import disk
from support.cli import wait_for
from support.servers import Server

TREK = ("run", "trek", "--model", "baseline:script", "--max-turns", 1, "--run-id", "exp1")


def test_an_export_replaces_only_an_export_of_which_it_holds_every_event(stored):
    with zipfile.ZipFile(stored.folder / "results.zip", "w") as own:
        own.writestr("thesis.txt", "Years of work.")
    stored("export", "parent", "-o", "parent.longplay")
    stored("export", "capped", "-o", "old.longplay")
    stored("export", "capped", "-o", "new.longplay")
    stored("intervene", "capped", "One more event.")
    stored("export", "capped", "-o", "new.longplay")

    for run, output, why in [
        ("capped", "results.zip", "is not an export"),
        ("capped", "parent.longplay", "holds a different run, called parent"),
        ("old.longplay", "new.longplay", "holds more of run capped"),
    ]:
        before = (stored.folder / output).read_bytes()
        assert why in stored("export", run, "-o", output, code=2).stderr
        assert (stored.folder / output).read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(("report", "--html", "out.html"), marks=pytest.mark.heavy),
        ("report", "--csv", "out.csv"),
        ("video", "--turns", 1, "--width", 320, "-o", "out.mp4"),
    ],
)
def test_a_report_or_a_video_replaces_only_one_of_its_kind(stored, words):
    command = (words[0], stored.home / "archive" / "archived.longplay", *words[1:])
    (output := stored.folder / words[-1]).write_text("<!doctype html>group,mine")

    assert "Name another file" in stored(*command, code=2).stderr
    assert output.read_text() == "<!doctype html>group,mine"
    output.unlink()
    stored(*command)
    stored(*command)


def test_a_run_leaves_the_users_own_folder_of_its_name_alone(cli):
    cli.env["LONGPLAY_HOME"] = str(cli.folder)
    (own := cli.folder / "runs" / "exp1" / "game").mkdir(parents=True)
    (own / "notes.txt").write_text("Mine.")
    (cli.folder / "broker").mkdir()
    (cli.folder / "broker" / "prod.env").write_text("Mine too.")

    assert cli.json(*TREK)["valid"]
    assert (cli.folder / "broker" / "prod.env").exists()
    cli("export", "exp1", "-o", "runs/exp1.longplay")
    assert cli.json("fork", "exp1", "--turn", 1)["valid"], "it knows how the run was started"
    assert [path.name for path in own.parent.rglob("*")] == ["game", "notes.txt"]


def test_a_run_does_not_take_the_folder_of_its_namesake_on_another_broker(cli):
    (folder := cli.home / "runs" / "exp1").mkdir(parents=True)
    (folder / "outbox.db").write_text("Events that its host has yet to deliver.")

    with Server(cli.folder / "other") as other:
        assert "on another broker" in cli(*TREK, "--nats", other.url, code=2).stderr
        assert cli.json("sql", "FROM events", "--nats", other.url) == []
    assert (folder / "outbox.db").exists()


WRITER = """
import sys
from pathlib import Path
from longplay.broker.system import disk

with getattr(disk, sys.argv[1])(Path(sys.argv[2])) as draft:
    draft.write_text("Half") if isinstance(draft, Path) else draft.write(b"Half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize(("how", "left"), [("writing", 0), ("replacing", 1)])
def test_what_a_killed_writer_leaves_is_gone_at_once_or_with_the_next_write(tmp_path, how, left):
    command = [sys.executable, "-c", WRITER, how, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"\n"
        disk.remove_abandoned(tmp_path / "out")
        writer.kill()

    assert len(list(tmp_path.iterdir())) == left
    disk.write_whole(tmp_path / "out", b"Whole")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


EXPORTER = """
import asyncio, sys
from pathlib import Path
from longplay.replay import export

class Endless:
    run = "a"
    async def raw_batches(self):
        Path(sys.argv[1]).touch()
        yield await asyncio.Future()

asyncio.run(export.write(Endless(), Path(sys.argv[2])))
"""


def test_a_killed_export_leaves_nothing(tmp_path):
    (folder := tmp_path / "exports").mkdir()
    with subprocess.Popen([sys.executable, "-c", EXPORTER, tmp_path / "began", folder / "a"]) as exporter:
        wait_for((tmp_path / "began").exists)
        exporter.send_signal(signal.SIGKILL)

    assert list(folder.iterdir()) == []
