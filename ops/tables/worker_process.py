"""Running the process of a projection within limits of time and memory."""

import asyncio
import contextlib
import os
import subprocess
import sys
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psutil

from longplay.broker.system import children
from longplay.ops.config.home import Home
from longplay.ops.config.secrets import secret_variables
from longplay.ops.process.output import child_output
from longplay.ops.tables.messages import Ended, Job, Message
from longplay.schemas.errors import LongplayError

MOST_SILENT_SECONDS = 60.0
MOST_BYTES = 2 * 10**9
_LOOK_SECONDS = 0.25
_DECODER = msgspec.json.Decoder(Message)


class PastLimitError(LongplayError):
    """A projection hung, or took too much memory. The message goes on from "Its projection"."""


async def answers(home: Home, job: Job, silent: bool = False) -> AsyncGenerator[Message | None]:
    """What a new process answers to the job, up to `Ended`, with None now and then while it is silent.

    Closing this ends the process. Unless it is `silent`, what it prints goes to standard error.
    """
    hidden = secret_variables()
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    async with child_output() as output:
        process = children.start(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if silent else output,
            env=variables | {"PYTHONIOENCODING": "utf-8"} | home.environment(),
        )
        assert process.stdout
        with process.stdout, ThreadPoolExecutor(1, "projection") as thread:
            try:
                thread.submit(_hand_over, process, job)
                async for message in _messages(process, thread):
                    yield message
            finally:
                children.kill(process)


def _hand_over(process: "subprocess.Popen[bytes]", job: Job) -> None:
    assert process.stdin
    with contextlib.suppress(OSError), process.stdin:  # The reader reports a process that has died.
        process.stdin.write(msgspec.json.encode(job))


async def _messages(
    process: "subprocess.Popen[bytes]", thread: ThreadPoolExecutor
) -> AsyncGenerator[Message | None]:
    assert process.stdout
    while True:
        line = asyncio.wrap_future(thread.submit(process.stdout.readline))
        silent_seconds = 0.0  # Counted, and not timed, so that a machine's sleep is no hang.
        while not (await asyncio.wait([line], timeout=_LOOK_SECONDS))[0]:
            silent_seconds += _LOOK_SECONDS
            _check_limits(process, silent_seconds)
            yield None
        if not line.result().endswith(b"\n"):
            await asyncio.sleep(_LOOK_SECONDS)
            ending = children.ending(process) or "closed its output"
            yield Ended(f"The process of its projection {ending}. Try the projection with `longplay replay`.")
            return
        _check_limits(process, 0)
        yield (message := _DECODER.decode(line.result()))
        if isinstance(message, Ended):
            return


def _check_limits(process: "subprocess.Popen[bytes]", silent_seconds: float) -> None:
    if silent_seconds > MOST_SILENT_SECONDS:
        raise PastLimitError(f"took over {MOST_SILENT_SECONDS:.0f} seconds for one step")
    with contextlib.suppress(psutil.Error):
        worker = psutil.Process(process.pid)
        # On Windows, a virtual environment's Python is only the launcher of the real one.
        family = [worker, *worker.children()] if sys.platform == "win32" else [worker]
        if sum(member.memory_info().rss for member in family) > MOST_BYTES:
            raise PastLimitError(f"took over {MOST_BYTES // 10**9} GB of memory")
