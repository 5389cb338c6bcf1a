"""What is learnt of an environment before play, by trying it in two processes of its own.

They differ in their hash seeds, their addresses, and whether they draw. If they still agree, it repeats.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longplay.broker.system import children
from longplay.producers.backends.gym.actions import Actions
from longplay.producers.backends.gym.registered.making import Recipe
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

MODEL_FACING = False
_PATIENCE_SECONDS = 300


class Survey(msgspec.Struct, frozen=True):
    """What a trial found."""

    actions: Actions
    packages: tuple[str, ...]  # Each with its version.
    description: str
    limit: int  # Steps.
    pictures: bool
    needs_vision: bool
    # How much reward an episode of doing nothing loses at the worst, and how much of that comes as it ends.
    idle_losses: tuple[float, float]
    trace: str  # A hash of all that it showed.
    repeats: bool
    copies: bool  # Whether a snapshot of it goes on as the original does.
    files: tuple[str, ...] = ()  # The user's own modules that it imported.
    data: tuple[str, ...] = ()  # The user's other files that it read.
    has_written: bool = False  # To a file that could be such data.


_known: dict[bytes, tuple[Survey, list[bytes | None]]] = {}  # A series asks once for each of its runs.


def survey(recipe: Recipe) -> Survey:
    """Tries the environment, unless this process has. Raises UsageError if it cannot be played."""
    request = msgspec.json.encode(recipe)
    if request not in _known or _known[request][1] != _sources(_known[request][0]):
        first, second = _try_twice(recipe, request)
        if first.has_written or second.has_written:  # It may have made a cache, which it reads from now on.
            first, second = _try_twice(recipe, request)
        repeats = first.repeats and first.trace == second.trace
        # Which files it reads may be chance too, and a run's fingerprint must not be.
        data = first.data if repeats else ()
        found = replace(first, idle_losses=second.idle_losses, repeats=repeats, data=data)
        _known[request] = found, _sources(found)
    return _known[request][0]


def _sources(found: Survey) -> list[bytes | None]:
    return [path.read_bytes() if path.is_file() else None for path in map(Path, found.files + found.data)]


def _try_twice(recipe: Recipe, request: bytes) -> list[Survey]:
    with tempfile.TemporaryDirectory(prefix="longplay-gym-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "recipe").write_bytes(request)
        processes = {number: _start(folder, number, recipe.folder) for number in ("1", "2")}
        try:
            return [_answer(recipe.id, process, folder / number) for number, process in processes.items()]
        finally:
            for process in processes.values():
                children.end(process, grace=0)


def _start(folder: Path, number: str, working_folder: str) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", f"{__package__}.trial", str(folder), number]
    with (folder / f"{number}.log").open("wb") as log:
        variables = os.environ | {"PYTHONHASHSEED": number}
        return children.start(command, env=variables, cwd=working_folder, stdout=log, stderr=log)


def _answer(env_id: str, process: "subprocess.Popen[bytes]", file: Path) -> Survey:
    remedy = "Check that it works in plain Gymnasium."
    try:
        process.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise UsageError(f"{env_id} did not get through a trial in {_PATIENCE_SECONDS} s. {remedy}") from None
    if not file.exists():
        printed = one_line(file.with_suffix(".log").read_text("utf-8", "replace")[-300:])
        raise UsageError(f"In a trial, {env_id} {children.ending(process)}: {printed!r}. {remedy}")
    answer: Survey | str = msgspec.json.decode(file.read_bytes(), type=Survey | str)
    if isinstance(answer, str):
        raise UsageError(answer)
    return answer
