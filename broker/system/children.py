"""Child processes that get no secrets and do not outlive the process that started them."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from longplay.broker.system.job_objects import Job

_PASSED = ("PATH", "LANG", "LC_ALL", "TZ", "XAUTHORITY", "LD_LIBRARY_PATH")
# Where Windows keeps things. Few of its programs start without these.
_PASSED_ON_WINDOWS = (
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME", "USERPROFILE"),
    *("APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "ALLUSERSPROFILE"),
)
_jobs: "WeakKeyDictionary[subprocess.Popen[bytes], Job]" = WeakKeyDictionary()


def find_program(name: str) -> str | None:
    """A program's path. It looks on PATH, then in the folders where Debian puts games and servers."""
    return shutil.which(name) or shutil.which(name, path="/usr/games:/usr/local/games:/usr/sbin")


def bare_environment(extra: Mapping[str, str]) -> dict[str, str]:
    """A short list of this process's variables, so that no API key reaches a game."""
    names = (*_PASSED, *_PASSED_ON_WINDOWS) if sys.platform == "win32" else _PASSED
    return {name: os.environ[name] for name in names if name in os.environ} | dict(extra)


@cache
def _parent_thread() -> ThreadPoolExecutor:
    """The thread that starts every child. Linux sends the parent-death signal when that thread ends."""
    return ThreadPoolExecutor(1, "children")


def start(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process that Ctrl-C does not reach. On Linux and Windows it dies with this process."""
    options.setdefault("stdin", subprocess.DEVNULL)
    if sys.platform == "win32":
        job = Job()
        process = job.start(command, **options)
        _jobs[process] = job
        return process
    if sys.platform == "linux" and (setpriv := find_program("setpriv")):
        command = [setpriv, "--pdeathsig", "KILL", "--", *command]
    started = _parent_thread().submit(lambda: subprocess.Popen(command, start_new_session=True, **options))
    return started.result()


def ending(process: "subprocess.Popen[bytes]") -> str | None:
    """How it ended, such as "exited with code 3". None while it runs."""
    if sys.platform == "linux" and process.returncode is None:
        with contextlib.suppress(ChildProcessError):
            # Not reaped, so that its id still names its group of processes for `kill`.
            if (ended := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)) is None:
                return None
            return _in_words(ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)
    return None if (code := process.poll()) is None else _in_words(code)


def _in_words(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def family(process: "subprocess.Popen[bytes]") -> list[int]:
    """The ids of a process from `start` and of all that it started, orphans too."""
    if sys.platform == "win32":
        return _jobs[process].pids()
    import psutil  # It is slow to import, and few commands get here.

    pids = []
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            if os.getsid(pid) == process.pid:
                pids.append(pid)
    with contextlib.suppress(psutil.NoSuchProcess):  # These may have sessions of their own.
        pids += [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    return list(dict.fromkeys(pids))


def kill(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process from `start`, and its own children, by force."""
    if sys.platform == "win32":
        _jobs[process].kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def end(process: "subprocess.Popen[bytes]", grace: float = 2) -> None:
    """As `kill`, but politely for the first `grace` seconds. Windows has no polite way."""
    if sys.platform != "win32":
        if process.poll() is not None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
            os.killpg(process.pid, signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
            return
    kill(process)
