"""What is learnt of an environment before play, by trying it in two processes of its own.

They differ in their hash seeds, their addresses, and whether they draw. If they still agree, it repeats.
"""

import contextlib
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
        first, second = _try_twice(recipe)
        if first.has_written or second.has_written:  # It may have made a cache, which it reads from now on.
            first, second = _try_twice(recipe)
        repeats = first.repeats and first.trace == second.trace
        # Which files it reads may be chance too, and a run's fingerprint must not be.
        data = first.data if repeats else ()
        found = replace(first, idle_losses=second.idle_losses, repeats=repeats, data=data)
        _known[request] = found, _sources(found)
    return _known[request][0]


def _sources(found: Survey) -> list[bytes | None]:
    return [path.read_bytes() if path.is_file() else None for path in map(Path, found.files + found.data)]


def _try_twice(recipe: Recipe) -> list[Survey]:
    with contextlib.closing(_Trial(recipe, "1")) as first, contextlib.closing(_Trial(recipe, "2")) as second:
        return [first.answer(), second.answer()]


class _Trial:
    """A process that tries an environment. Its files have no names, so that a kill leaves none behind."""

    def __init__(self, recipe: Recipe, number: str) -> None:
        self._id = recipe.id
        self._files = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115 - `close` closes them.
        request, self._output, self._errors = self._files
        request.write(msgspec.json.encode(recipe))
        request.seek(0)
        self._process = children.start(
            [sys.executable, "-P", "-m", f"{__package__}.trial", number],
            env=os.environ | {"PYTHONHASHSEED": number},
            cwd=recipe.folder,
            stdin=request,
            stdout=self._output,
            stderr=self._errors,
        )

    def answer(self) -> Survey:
        remedy = "Check that it works in plain Gymnasium."
        try:
            self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            cause = f"{self._id} did not get through a trial in {_PATIENCE_SECONDS} s."
            raise UsageError(f"{cause} {remedy} If it is only slow, lower max_episode_steps.") from None
        self._output.seek(0)
        self._errors.seek(0)
        if not (lines := self._output.read().splitlines()):
            printed = one_line(self._errors.read().decode("utf-8", "replace")[-300:])
            raise UsageError(
                f"In a trial, {self._id} {children.ending(self._process)}: {printed!r}. {remedy}"
            )
        answer: Survey | str = msgspec.json.decode(lines[-1], type=Survey | str)
        if isinstance(answer, str):
            raise UsageError(answer)
        return answer

    def close(self) -> None:
        children.end(self._process, grace=0)
        for file in self._files:
            file.close()
