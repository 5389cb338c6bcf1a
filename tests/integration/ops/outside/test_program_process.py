"""An agent program's process: its output, its end, and what its sandbox hides."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

from longplay.ops.config.home import Home
from longplay.ops.outside.program import process, sandbox
from longplay.ops.outside.program.process import ProgramProcess
from longplay.ops.outside.program.record import ProgramRecord
from support.cli import is_gone, wait_for

BOTH = pytest.mark.parametrize("sandboxed", [True, False])
# It starts a program as the role does, and then waits to be killed.
ROLE = """
import sys, time
from pathlib import Path
from longplay.ops.outside.program.process import ProgramProcess
ProgramProcess(sys.argv[2:], Path(), {"PATH": "/usr/bin:/bin"}, Path("log"), sys.argv[1] == "True")
time.sleep(600)
"""


@pytest.fixture
def home(tmp_path):
    return Home(folder=tmp_path)


def command(home, script, sandboxed):
    folder = ProgramRecord("agent:x", str(home.folder), "mine").make_folder(home)
    words = [shutil.which("sh"), "-c", script]
    return (
        sandbox.wrapped(words, home, folder / "work", folder / "c", [str(home.folder)])
        if sandboxed
        else words
    )


def run(home, script, sandboxed):
    async def main():
        words, folder = command(home, script, sandboxed), home.agents / "mine"
        started = ProgramProcess(words, folder / "work", {"PATH": "/usr/bin:/bin"}, folder / "log", sandboxed)
        code = await started.until_exit()
        await started.close()
        return code, started.output

    return asyncio.run(main())


def printed(home, script, sandboxed):
    run(home, script, sandboxed)
    text = (log := home.agents / "mine" / "log").read_text()
    log.unlink()
    return text


def daemon(mark):
    """Shell words that leave a process in a session of its own, whose parent has gone."""
    return f"(setsid sh -c 'touch {mark}; sleep 600; : {mark}' &); until [ -e {mark} ]; do sleep 0.01; done"


def marked(mark):
    return [one for one in psutil.process_iter(["cmdline"]) if mark in " ".join(one.info["cmdline"] or ())]


@BOTH
def test_nothing_outlives_the_program(home, sandboxed):
    mark = uuid.uuid4().hex

    code, _ = run(home, f"{daemon(mark)}; kill -9 $$", sandboxed)

    assert (code, (home.agents / "mine" / "work" / mark).exists()) == (137, True)
    wait_for(lambda: not marked(mark))


@BOTH
def test_nothing_outlives_a_kill_of_the_role(home, sandboxed):
    mark = uuid.uuid4().hex
    words, work = command(home, f"{daemon(mark)}; sleep 600", sandboxed), home.agents / "mine" / "work"
    with subprocess.Popen([sys.executable, "-c", ROLE, str(sandboxed), *words], cwd=work) as role:
        wait_for((work / mark).exists)
        family = [*marked(mark), *psutil.Process(role.pid).children(recursive=True)]
        role.kill()

    assert len(family) > 3
    wait_for(lambda: all(map(is_gone, family)))


def test_output_is_bounded_and_its_last_words_hold_no_secret(home, monkeypatch):
    monkeypatch.setattr(process, "MOST_LOG_BYTES", 2**17)

    _, output = run(home, r"seq 200000; printf 'key: secret-1234\n\n\033[31m\377 Bye' >&2", False)

    assert output.last_words(["secret-1234"]) == "200000 | key: [key] | ?[31m\ufffd Bye"
    sizes = {path.name: path.stat().st_size for path in (home.agents / "mine").glob("log*")}
    assert sizes.keys() == {"log", "log.1"} and max(sizes.values()) <= 2**17


def test_the_sandbox_hides_the_game_and_shows_the_users_own_files(home, monkeypatch):
    hidden = [
        "broker/server.json",
        "runs/a/launch.json",
        "archive/a",
        "derived/a",
        "agents/b/.longplay-agent",
    ]
    own = ["notes.txt", "runs/my-experiment/loss.csv", "agents/my_agent.py"]
    monkeypatch.setenv("LONGPLAY_NATS_CREDS", str(home.folder / "my.creds"))
    with tempfile.TemporaryDirectory(prefix="longplay-display-") as display:
        paths = [home.folder / name for name in (*own, *hidden, "my.creds", Path(display, "Xauthority"))]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{path}\n")
        script = f"cat {' '.join(map(str, paths))} 2>/dev/null"

        assert printed(home, script, False).split() == list(map(str, paths))
        assert printed(home, script, True).split() == list(map(str, paths[: len(own)]))


def test_what_a_sandboxed_program_writes_to_tmp_is_kept_in_its_folder(home):
    name = uuid.uuid4().hex

    assert printed(home, f"echo mine | tee /tmp/{name}", True) == "mine\n"

    assert (home.agents / "mine" / "tmp" / name).read_text() == "mine\n"
    assert not Path("/tmp", name).exists()


def test_the_sandbox_has_no_other_process_no_capability_and_cannot_change_longplay(home):
    script = f"""
        grep CapEff /proc/self/status
        [ -e /proc/{os.getpid()} ] && echo sees
        [ -w {sandbox.__file__} ] && echo changes
        touch {home.folder}/runs/lost 2>/dev/null && echo loses
        touch {home.folder}/result.txt kept.txt
    """

    assert printed(home, script, True).split() == ["CapEff:", "0" * 16]
    assert (home.folder / "result.txt").exists() and (home.agents / "mine" / "work" / "kept.txt").exists()
    assert {"sees", "changes", "loses"} <= set(printed(home, script, False).split())


def test_a_bubblewrap_that_fails_is_no_sandbox(tmp_path, monkeypatch):
    assert sandbox.obstacle() is None
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions.' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "does not work here (No permissions)" in sandbox.obstacle()
