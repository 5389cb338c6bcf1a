"""Bringing one kept table up to date with its runs and its code."""

import asyncio
import contextlib
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longplay.broker.system import locks
from longplay.consumers.tables.kept_rows import UNFINISHED, Code, KeptRows, RunRows
from longplay.consumers.tables.tables import Tables
from longplay.ops.config.home import Home
from longplay.ops.display.console import progress_bar
from longplay.ops.tables import messages, worker_process
from longplay.ops.tables.code_files import are_unchanged
from longplay.ops.tables.definitions import Definition, Definitions, digest_of
from longplay.ops.tables.messages import DueRun, Job
from longplay.replay.export import Export
from longplay.schemas.errors import UsageError

_ATTEMPTS = 5  # For code that is edited while it runs.
_CHECK_SECONDS = 1.0


@dataclass
class Update:
    """One update of a table, whose faults become the table's `problem` and are not raised."""

    home: Home
    tables: Tables
    rows: KeptRows
    quiet: bool = False
    retries: bool = False  # Whether to try again what has failed.
    yields_to_play: bool = False  # Whether the projection runs at a low priority.
    # A run's own process loads only code that a user's command has loaded, since an agent may edit files.
    in_run: bool = False

    async def perform(self) -> None:
        self.rows.lock.parent.mkdir(parents=True, exist_ok=True)
        async with locks.holding(self.rows.lock):
            for _ in range(_ATTEMPTS):
                self.rows.open()
                try:
                    if (definition := Definitions(self.home).get(self.rows.name)) is None:
                        return self.rows.delete()
                    problem = await self._attempt(definition)
                except UsageError as error:
                    problem = str(error)
                except asyncio.CancelledError:
                    self.rows.save()  # The next update goes on from here.
                    raise
                if problem is not None:
                    break
                self.rows.save()
            state = self.rows.state
            state.problem = "Its code changes whenever it runs. Correct it." if problem is None else problem
            return self.rows.save()

    async def _attempt(self, definition: Definition) -> str | None:
        """The table's problem, which is empty if it has none. None if its code has changed meanwhile."""
        state = self.rows.state
        if state.stuck and not self.retries and _is_current(state.stuck, definition):
            return state.problem
        is_current = state.code is not None and _is_current(state.code, definition)
        if self.in_run and not is_current:
            return state.problem or messages.CODE_CHANGED
        state.stuck = None
        await self.tables.catch_up()
        wanted = _runs_of(definition, self.tables)
        if not is_current or state.selection != digest_of([definition.choice, definition.files]):
            state.problem, state.selection = UNFINISHED, digest_of([definition.choice, definition.files])
            self.rows.save()
        for run in state.runs.keys() - {due.run for due in wanted}:
            self.rows.remove(run)
        due = [one for one in wanted if not (is_current and self._has(one))]
        if is_current and not due:
            return ""
        allowed = dict(state.code.files) if self.in_run and state.code else None
        job = Job(definition.origin, due, str(self.rows.snapshots), allowed, self.yields_to_play)
        with progress_bar(f"Updating {self.rows.name}", self.quiet) as show:
            return await _Folding(self, definition, job, state.code if is_current else None, show).finish()

    def _has(self, due: DueRun) -> bool:
        known = self.rows.state.runs.get(due.run)
        return known is not None and known.stamp == due.stamp and not (known.failure and self.retries)


class _Folding:
    """Storing what one process answers. `code` made the rows that stay, and is None if none do."""

    def __init__(
        self,
        update: Update,
        definition: Definition,
        job: Job,
        code: Code | None,
        show: Callable[[float, float], None],
    ) -> None:
        self._update, self._rows, self._definition = update, update.rows, definition
        self._job, self._show = job, show
        self._keeps_rows = code is not None
        self._code = code or Code(definition.origin.key)
        self._chunks: list[messages.Chunk] = []
        self._done = 0
        self._is_loaded = False

    async def finish(self) -> str | None:
        """As `Update._attempt`."""
        checked_at = time.monotonic()
        answers = worker_process.answers(self._update.home, self._job, silent=self._update.in_run)
        try:
            async with contextlib.aclosing(answers):
                async for message in answers:
                    if isinstance(message, messages.Ended):
                        return None if self._is_outdated() else message.problem
                    self._take(message)
                    if time.monotonic() > checked_at + _CHECK_SECONDS:
                        if self._is_outdated():
                            return None
                        checked_at = time.monotonic()
        except worker_process.PastLimitError as error:
            self._rows.state.stuck = self._code
            due = self._job.runs[self._done :] if self._is_loaded else []
            return (
                f"Its projection {error}{f' on run {due[0].run}' if due else ''}. "
                f"Correct it, or try again with `longplay replay --table {self._rows.name}`."
            )
        return None

    def _is_outdated(self) -> bool:
        is_defined_so = Definitions(self._update.home).get(self._rows.name) == self._definition
        return not (is_defined_so and are_unchanged(self._code.files))

    def _take(self, message: messages.Message | None) -> None:
        match message:
            case messages.FileRead(path=path, fingerprint=found):
                if self._code.files.setdefault(path, found) != found:
                    self._code.files[path] = "mixed"  # Rows of two versions match no file.
            case messages.Loaded(declared=declared):
                self._is_loaded = True
                if not self._keeps_rows:
                    self._rows.restart(self._code, declared)
            case messages.Progress(share=share):
                self._show(self._done + share, len(self._job.runs))
            case messages.Chunk():
                self._chunks.append(message)
            case messages.Folded():
                self._store(self._job.runs[self._done], message)
                self._chunks, self._done = [], self._done + 1
                self._show(self._done, len(self._job.runs))

    def _store(self, due: DueRun, folded: messages.Folded) -> None:
        chunks = [] if folded.failure else self._chunks
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk.rows.encode())
        count, size = sum(chunk.count for chunk in chunks), sum(len(chunk.rows) for chunk in chunks)
        rows = RunRows(
            due.stamp, due.started_at, folded.columns, count, size, digest.hexdigest()[:16], folded.failure
        )
        self._rows.put(due.run, rows, [chunk.rows for chunk in chunks])


def _is_current(code: Code, definition: Definition) -> bool:
    return code.key == definition.origin.key and are_unchanged(code.files)


def _runs_of(definition: Definition, tables: Tables) -> list[DueRun]:
    """The table's runs now. A stamp is made of event ids, so archiving a run does not change it."""
    places = defaultdict(list)
    for writer, place in sorted(tables.places.items()):
        places[writer.partition(":")[0]].append((writer, place))
    runs = {}
    for card in filter(definition.choice.takes, tables.cards) if definition.choice else ():
        identity = digest_of([card.started_at, card.fingerprint, card.damage])
        stamp = digest_of([identity, card.status, card.turns, card.tool_calls, places[card.run]])
        runs[card.run] = DueRun(card.run, stamp, identity, card.started_at)
    for file in definition.files:
        with contextlib.closing(Export(Path(file))) as export:
            found = export.path.stat()
            stamp = digest_of([export.manifest.sha256, found.st_size, found.st_mtime_ns])
            runs[export.run] = DueRun(export.run, stamp, file=file)
    return list(runs.values())
