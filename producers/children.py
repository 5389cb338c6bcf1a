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

_PASSED = ("PATH", "LANG", "LC_ALL", "TZ", "XAUTHORITY", "SYSTEMROOT", "LD_LIBRARY_PATH")


def find_program(name: str) -> str | None:
    """Looks on PATH, then in the folders where Debian puts games and servers."""
    return shutil.which(name) or shutil.which(name, path="/usr/games:/usr/local/games:/usr/sbin")


def bare_environment(extra: Mapping[str, str]) -> dict[str, str]:
    """A short list of this process's variables, so that no API key reaches a game."""
    return {name: os.environ[name] for name in _PASSED if name in os.environ} | dict(extra)


@cache
def _parent_thread() -> ThreadPoolExecutor:
    """Linux sends the parent-death signal when the starting thread ends, so a lasting one starts all."""
    return ThreadPoolExecutor(1, "children")


def start(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Popen in a session of its own, so Ctrl-C does not reach it. On Linux it dies with this process."""
    if sys.platform == "linux" and (setpriv := find_program("setpriv")):
        command = [setpriv, "--pdeathsig", "KILL", "--", *command]
    options.setdefault("stdin", subprocess.DEVNULL)
    started = _parent_thread().submit(lambda: subprocess.Popen(command, start_new_session=True, **options))
    return started.result()


def end(process: "subprocess.Popen[bytes]", grace: float = 2) -> None:
    """Ends a process from `start`, and its own children: politely for `grace` seconds, then by force."""
    if process.poll() is not None:
        return
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        os.killpg(process.pid, signal.SIGCONT)
    try:
        process.wait(grace)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
