"""A small process that outlives a killed host, to resume or kill the game that the host left behind.

The host writes the action to the guardian's input, one word a line. When the input ends, as it does however
the host goes, the last word is carried out. This file is run as a script, and imports nothing of Longplay.
"""

import contextlib
import subprocess
import sys
from typing import Literal

import psutil


class Guardian:
    """The guardian of one process. Making it returns once the guardian has taken hold of that process."""

    def __init__(self, pid: int) -> None:
        command = [sys.executable, "-P", __file__, str(pid)]
        # Apart from the terminal, so that neither Ctrl-C nor closing it ends the guardian with the host.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=flags,
        )
        assert self._process.stdout
        self._process.stdout.readline()

    def will(self, action: Literal["nothing", "resume", "kill"]) -> None:
        """Sets what is done to the process when the host goes. Raises OSError if the guardian is gone."""
        assert self._process.stdin
        self._process.stdin.write(action.encode() + b"\n")

    def close(self) -> None:
        """Has the action carried out now."""
        self._process.communicate()


def _guard(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        print(flush=True)
        match sys.stdin.read().split():
            case [*_, "resume"]:
                process.resume()
            case [*_, "kill"]:
                process.kill()


if __name__ == "__main__":
    _guard(int(sys.argv[1]))
