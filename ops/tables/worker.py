"""The process in which a kept table's projection runs. It reads a `Job`, and writes a `Message` a line.

A new process imports the user's modules as they are now, and can be ended if their code hangs.
"""

import asyncio
import contextlib
import functools
import importlib
import linecache
import os
import pickle
import sys
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from longplay.broker import snapshots
from longplay.broker.cursor import Cursor
from longplay.broker.log import subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.tables.column_types import Columns
from longplay.consumers.tables.result_rows import Layout
from longplay.ops.config import plugins
from longplay.ops.process import startup
from longplay.ops.run import projecting
from longplay.ops.run.choosing import ChosenRun, opened
from longplay.ops.run.sources import Sources
from longplay.ops.tables import class_source, messages
from longplay.ops.tables.code_files import ChangedCodeError, Tracker, are_unchanged
from longplay.ops.tables.definitions import Copy, Origin
from longplay.ops.tables.messages import DueRun, Job, Message
from longplay.projections.fold import Projection
from longplay.schemas.errors import LongplayError, UsageError

_PROGRESS_SECONDS = 0.25
_NICENESS = 10


class _RunError(Exception):
    """The projection fails on one run, and will again."""


class _Snapshot(msgspec.Struct):
    """A live run's view so far. It is pickled, since JSON would change the types of what is not annotated."""

    identity: str
    files: dict[str, str]
    cursor: Cursor
    view: bytes


@contextlib.contextmanager
def _users_code() -> Iterator[None]:
    try:
        yield
    except ImportError as error:  # Installing a package mends it, with no change to the code.
        raise LongplayError(f"Its projection failed: {plugins.blame(error)}. Correct it.") from None
    except LongplayError as error:
        raise _RunError(str(error).removesuffix(".")) from None
    except (Exception, SystemExit) as error:  # noqa: BLE001 - The user's own code.
        raise _RunError(plugins.blame(error)) from None


class _Worker:
    def __init__(self, job: Job, send: Callable[[Message], None]) -> None:
        self._job, self._send = job, send
        self._tracker = Tracker(lambda *file: send(messages.FileRead(*file)), job.allowed)
        self._reported_at = 0.0

    async def work(self) -> None:
        origin = self._job.origin
        self._tracker.start()
        kind = _load(origin, self._tracker)
        self._new_view, self._layout = projecting.maker(kind, origin.rules), Layout(kind)
        try:
            self._new_view()
        except Exception as error:  # noqa: BLE001 - The user's own code.
            raise UsageError(f"{origin.label} cannot be made: {plugins.blame(error)}. Correct it.") from None
        self._tracker.loaded(kind, [Path(origin.folder), *map(Path, _own_folder(origin))])
        self._send(messages.Loaded(self._layout.declared))
        async with Sources(None) as known:
            for due in self._job.runs:
                try:
                    self._send(messages.Folded(await self._fold(known, due)))
                except (_RunError, UsageError) as error:  # The latter is for a damaged file.
                    self._send(messages.Folded(failure=str(error).removesuffix(".")))

    async def _fold(self, known: Sources, due: DueRun) -> Columns:
        """Sends a run's rows, and returns their columns."""
        path = Path(self._job.snapshots) / due.run
        async with opened(known, ChosenRun(due.run, Path(due.file) if due.file else None)) as source:
            abandoned = await known.abandoned(source)
            view, cursor = await self._restore(path, due, source) or (self._new_view(), Cursor())
            await self._read(source, view, cursor)
        if abandoned:
            path.unlink(missing_ok=True)
        elif state := _pickled(view):  # Before `result`, which may change the view.
            snapshots.try_save(path, _Snapshot(due.identity, self._tracker.files, cursor, state))
        columns: Columns = {}
        with _users_code():
            result = projecting.result_of(view, due.run, abandoned)
            for count, rows in self._layout.chunks(result, due.run, columns):
                self._send(messages.Chunk(count, rows))
        return columns

    async def _restore(self, path: Path, due: DueRun, source: Source) -> tuple[Projection, Cursor] | None:
        saved = snapshots.load(path, _Snapshot)
        if not (saved and isinstance(source, LoggedRun) and saved.identity == due.identity):
            return None
        if not (are_unchanged(saved.files) and saved.cursor.is_at(await source.log.at(saved.cursor.seq))):
            return None
        for file in saved.files.items():
            self._tracker.note(*file)
        with _users_code():
            return pickle.loads(saved.view), saved.cursor

    async def _read(self, source: Source, view: Projection, cursor: Cursor) -> None:
        share = await projecting.share_read(source)
        if isinstance(source, LoggedRun):
            batches = source.log.raw_batches(subjects(source.run, view.lane), cursor.seq)
        else:
            batches = source.raw_batches(view.lane)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                done = share(batch)
                with _users_code():
                    for event in filter(cursor.advance, batch):
                        view.apply(event)
                        if time.monotonic() > self._reported_at + _PROGRESS_SECONDS:
                            self._reported_at = time.monotonic()
                            self._send(messages.Progress(done))


def _pickled(view: Projection) -> bytes | None:
    """The view, if it can be stored exactly. Otherwise its run is read from the start each time."""
    with contextlib.suppress(Exception):
        state = pickle.dumps(view)
        if not getattr(view, "__dict__", None) and pickle.loads(state) == view:
            return state
    return None


def _own_folder(origin: Origin) -> list[str]:
    file = origin.copy.script if origin.copy else plugins.file_of(origin.name)
    return [str(Path(file).parent)] if file else []


def _load(origin: Origin, tracker: Tracker) -> type[Projection]:
    with contextlib.suppress(OSError):  # The folder may be gone, and the projection need not be in it.
        os.chdir(origin.folder)
    sys.path[:0] = [*origin.import_path]
    sys.path += _own_folder(origin)
    if not (origin.module or origin.copy):
        tracker.note(str(plugins.file_of(origin.name) or ""))
        return projecting.find(origin.name)
    if origin.copy and origin.copy.script:
        tracker.note(origin.copy.script)
        class_source.check_script(origin.copy)
    try:
        module = _module_of(origin.copy) if origin.copy else importlib.import_module(origin.module)
        kind: Any = functools.reduce(getattr, origin.name.split("."), module)
    except Exception as error:  # noqa: BLE001 - The user's own code.
        raise UsageError(f"{origin.label} cannot be loaded: {plugins.blame(error)}. Correct it.") from None
    return kind  # type: ignore[no-any-return]


def _module_of(copy: Copy) -> types.ModuleType:
    name, file = f"{plugins.USER_MODULE}copy", "<copy>"
    linecache.cache[file] = (len(copy.source), None, copy.source.splitlines(keepends=True), file)
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(copy.source, file, "exec"), vars(module))
    return module


def _main() -> None:
    startup.collect_garbage_less()
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    if job.has_low_priority and sys.platform != "win32":
        os.nice(_NICENESS)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the user's code prints.

    def send(message: Message) -> None:
        answers.write(msgspec.json.encode(message) + b"\n")
        answers.flush()

    problem = ""
    try:
        asyncio.run(_Worker(job, send).work())
    except ChangedCodeError:
        problem = messages.CODE_CHANGED
    except LongplayError as error:
        problem = str(error)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - The user's own code.
        problem = f"Its projection failed: {plugins.blame(error)}. Correct it."
    sys.stdout.flush()
    send(messages.Ended(problem))
    os._exit(0)  # The user's code may have left threads.


if __name__ == "__main__":
    _main()
