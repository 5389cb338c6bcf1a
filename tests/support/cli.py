"""The real command line, in a home of its own."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from longplay.broker.system import locks
from stand_ins.model_server import ModelServer
from support import forked

PROGRAM = str(Path(sys.executable).with_name("longplay"))
TOY = str(Path(__file__).parents[1] / "stand_ins" / "toy_game.py")
ROOT = Path(__file__).parents[2]


def wait_for(condition, seconds=120):
    """The condition's first true value. The limit only turns a hang into a failure."""
    began = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() < began + seconds, f"{condition} never came true"
        time.sleep(min(0.02 + (time.monotonic() - began) / 10, 0.25))  # Many conditions are costly.
    return value


def clean_environment():
    """Nothing that points at the developer's own broker, home or provider."""
    unwanted = ("LONGPLAY_", "OPENAI_", "ANTHROPIC_", "OPENROUTER_")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


class Cli:
    """`cli("runs")` runs a command and expects success. `close` ends whatever it left running.

    From its second command on, the home's server stays up between commands, which saves much of their time.
    A test of the server's own life, or of its files, sets `keeps_server` to False.
    """

    def __init__(self, folder, **variables):
        self.folder, self.home = folder, folder / "home"
        folder.mkdir(parents=True, exist_ok=True)
        self.program = [PROGRAM]
        self.env = (
            clean_environment() | ModelServer.environment | {"LONGPLAY_HOME": str(self.home)} | variables
        )
        self.started = []
        self.keeps_server = True
        self._users_lock = None

    def __call__(self, *words, code=0, **options):
        self._keep_server()
        command = [*self.program, *map(str, words)]
        if self.program == [PROGRAM] and not options and forked.can_run(self.env):
            done = forked.run(command, self.env, self.folder)
        else:
            done = subprocess.run(
                command, env=self.env, cwd=self.folder, capture_output=True, text=True, **options
            )
        assert done.returncode == code, (
            f"exit {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def shell(self, line):
        """What a line prints that a shell runs, with `longplay` on its PATH. It must succeed."""
        self._keep_server()
        env = self.env | {"PATH": f"{Path(PROGRAM).parent}{os.pathsep}{self.env['PATH']}"}
        done = subprocess.run(line, shell=True, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stdout

    def _keep_server(self):
        path = self.home / "broker" / "users.lock"
        if self.keeps_server and not self._users_lock and path.exists():
            self._users_lock = path.open("a")
            locks.lock(self._users_lock, shared=True)

    def json(self, *words, code=0):
        return json.loads(self(*words, "--json", code=code).stdout)

    def events(self, run, *words):
        return [json.loads(line) for line in self("events", run, *words).stdout.split("\n") if line]

    def start(self, *words):
        """In the background. Its `.out` and `.err` are the files that it prints to."""
        out, err = (self.folder / f"{len(self.started)}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [*self.program, *map(str, words)],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process.out, process.err = out, err
        self.started.append(process)
        return process

    def finish(self, process, code=0):
        """The JSON that a background command printed."""
        assert process.wait(200) == code, process.err.read_text()[-4000:]
        assert "Traceback" not in process.err.read_text(), process.err.read_text()
        return json.loads(process.out.read_text())

    def close(self):
        if self._users_lock:
            self._users_lock.close()
        family = [member for process in self.started for member in descendants(process)]
        for process in self.started:
            process.kill()
            process.wait()
        for member in psutil.wait_procs(family, timeout=5)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


def descendants(process):
    try:
        return psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    except psutil.NoSuchProcess:
        return []


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def role_process(command, role):
    """The live process of a role under a background command, if there is one."""
    for child in descendants(command):
        with contextlib.suppress(psutil.Error):
            if child.cmdline()[-3:-1] == ["longplay.ops.process.roles", role]:
                return child
    return None
