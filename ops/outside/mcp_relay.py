"""The process that an MCP client starts, which hands its input to the real server.

Clients kill their server within moments of hanging up, and saving a game can take longer. So the server runs
apart, and takes the end of this process, however that comes, as the end of its input.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from typing import IO

from longplay.broker.system.win32 import APART
from longplay.ops.process.signals import handling


async def relay(command: Sequence[str]) -> int:
    """Runs the server, which writes to this process's output. Returns its exit code."""
    server = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=1,
        stderr=2,
        bufsize=0,
        start_new_session=True,
        creationflags=APART,
    )
    pipe = server.stdin
    assert pipe
    threading.Thread(target=_copy_input, args=(pipe,), daemon=True).start()
    with handling(lambda _: pipe.close(), signal.SIGINT, signal.SIGTERM):
        code = await asyncio.to_thread(server.wait)
    return code if code >= 0 else 1


def _copy_input(pipe: IO[bytes]) -> None:
    with contextlib.suppress(OSError, ValueError), pipe:  # The server has gone, or a signal closed the pipe.
        while data := os.read(0, 2**16):
            while data:
                data = data[pipe.write(data) :]
