"""The parent of an agent program that has no sandbox: `python keeper.py COMMAND...`, on POSIX systems.

When the program ends, or this process's input is closed, it kills all that the program started.
It exits as a shell would: with the program's code, or 128 and the signal that killed it.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading

import psutil

assert sys.platform != "win32"

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 126


def _kill_descendants() -> None:
    """Kills again until none is left, since one may start another meanwhile."""
    with contextlib.suppress(ChildProcessError):
        while True:
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            os.wait()


def _main(command: list[str]) -> int:
    if sys.platform == "linux":  # Orphans become children of this process, even from another session.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        program = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}.", file=sys.stderr)
        return _CANNOT_RUN

    def kill_group() -> None:
        with contextlib.suppress(OSError):
            os.killpg(program.pid, signal.SIGKILL)

    def kill_at_end_of_input() -> None:
        os.read(0, 1)
        kill_group()

    threading.Thread(target=kill_at_end_of_input, daemon=True).start()
    while (ended := os.wait())[0] != program.pid:  # Adopted orphans are reaped on the way.
        pass
    program.returncode = code = os.waitstatus_to_exitcode(ended[1])
    kill_group()
    _kill_descendants()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
