"""Doing a piece of work in the folder where a run was started, without moving this process there.

A game's options and a model's command may hold relative paths, and only their own code knows which.
"""

import asyncio
import logging
import os
import pickle
import sys
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from longplay.broker.log import Log
from longplay.broker.system.win32 import APART
from longplay.ops.config.home import Home
from longplay.ops.process.output import child_output
from longplay.schemas.errors import LongplayError, UsageError

P = ParamSpec("P")
T = TypeVar("T")


async def in_folder(
    folder: str,
    work: Callable[Concatenate[Home, Log, P], Awaitable[T]],
    home: Home,
    log: Log,
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Calls `work`, a module's function: here if `folder` is the working folder, else in a child process."""
    if Path(folder).samefile("."):
        return await work(home, log, *args, **kwargs)
    request = pickle.dumps((folder, work, args, kwargs))
    async with child_output() as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=output,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"} | home.environment(),
            start_new_session=True,
            creationflags=APART,
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            answer = await process.stdout.read()
        finally:
            process.stdin.close()  # Which ends it.
            code = await process.wait()
    if not answer:
        raise LongplayError(f"A process that worked in {folder} ended with code {code}. See what it printed.")
    result, error = pickle.loads(answer)
    if error:
        raise error
    return cast(T, result)


async def _answer(folder: str, work: Any, args: Any, kwargs: Any) -> tuple[object, LongplayError | None]:
    """The result of the work, or its error."""
    try:
        async with (home := Home()).connect() as log:
            os.chdir(folder)
            return await work(home, log, *args, **kwargs), None
    except LongplayError as error:
        return None, (UsageError if isinstance(error, UsageError) else LongplayError)(str(error))


def _main() -> None:
    logging.basicConfig(format="longplay: %(message)s")
    # The pipes get other descriptors, out of the reach of a game's file that prints or reads.
    requests, answers = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    request = pickle.load(os.fdopen(requests, "rb", closefd=False))

    def end_with_parent() -> None:
        os.read(requests, 1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    answer = pickle.dumps(asyncio.run(_answer(*request)))
    sys.stdout.flush()
    with answers:
        answers.write(answer)


if __name__ == "__main__":
    _main()
