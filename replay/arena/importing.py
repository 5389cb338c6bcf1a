"""Importing CrusaderArena's run folders. Each becomes an export first, so one that fails adds nothing."""

import asyncio
import contextlib
import itertools
import math
import shutil
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

from msgspec import Struct

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.broker.system.locks import holding
from longplay.consumers.run_location import Archive, has_start, is_in_broker, unfinished_import
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export, importing, verify
from longplay.replay.arena import definition
from longplay.replay.arena.folder import RunFolder, number
from longplay.replay.arena.translator import Translated, Translator
from longplay.replay.comparison import relation
from longplay.schemas import envelope
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event, Record
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import GameNoted, Lane, RunStarted, RunSuperseded

_REPLACING = (
    "To replace it: run `longplay archive {run}` unless it is archived, "
    "move archive/{run}.longplay out of the home, and import again."
)


class Imported(Struct):
    """The outcome of one import: the run's id, and how many events were added."""

    run: str
    added: int
    warnings: list[str] = []


class TranslatedRun(Source):
    """A folder as a run's log, which can be read once. The same folder always gives the same events."""

    def __init__(self, folder: RunFolder, images: Path, run: str) -> None:
        self.run, self._folder, self._images, self._last_id = run, folder, images, ""
        self._translator = Translator(folder, images, lambda: self._last_id)
        self._scorecard = ScorecardFold()
        self.warnings: list[str] = []

    def _bodies(self) -> Translated:
        yield from self._translator.play()
        self.warnings = list(self._find_warnings())
        if self.warnings:
            yield "host", GameNoted(verify.IMPORT_TOPIC, {"warnings": self.warnings})
        yield from self._translator.ending()

    def _find_warnings(self) -> Iterator[str]:
        """What was skipped, and where the scorecard differs from the folder's own totals."""
        card = self._scorecard.result()
        assert card
        yield from (f"Skipped: {what} ({count})." for what, count in self._folder.skipped.items())
        if dollars := self._translator.costs.shared_out:
            yield f"${dollars:.4f} of the run's cost belongs to no request. It is shared out by tokens."
        yield from self._translator.readings.warnings()
        used = self._scorecard.requests.usage
        tokens = used.prompt + used.output if used else None
        for name, ours in (("turns", card.turns), ("tokens", tokens), ("cost", card.cost_usd)):
            theirs = number(self._folder.run, name)
            if theirs is not None and (ours is None or not math.isclose(ours, theirs, abs_tol=1e-6)):
                said = "unknown" if ours is None else ours
                yield f"run.json gives {name} as {theirs}. The scorecard follows events.jsonl: {said}."

    async def raw_batches(
        self, lane: Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        counters = {role: itertools.count() for role in ("supervisor", "host", "agent")}
        for seq, (role, body) in enumerate(self._bodies(), 1):
            self._last_id = f"{self.run}:{role}:1:{next(counters[role])}"
            data = envelope.encode_data(body)
            record = Record(self._last_id, self.run, role, body.kind, body.v, self._translator.at, data)
            event = envelope.decode(record, seq, body.lane)
            self._scorecard.apply(event)
            yield [event]
            await asyncio.sleep(0)  # For Ctrl-C, and the broker's pings.

    async def blob(self, blob: Blob) -> bytes:
        return (self._images / blob.sha256).read_bytes()


def folders_in(path: Path) -> list[Path]:
    """The run folder itself, or all that lie below it."""
    found = [path] if (path / "run.json").exists() else sorted(run.parent for run in path.rglob("run.json"))
    if not found:
        raise UsageError(f"{path} holds no run.json. Name a CrusaderArena run folder, or an export file.")
    return found


@contextlib.asynccontextmanager
async def _work_folder(scratch: Path) -> AsyncGenerator[Path]:
    """An empty folder. Imports take turns at it, and each clears up after one that was killed."""
    scratch.mkdir(parents=True, exist_ok=True)
    async with holding(scratch / "lock"):
        place = scratch / "work"
        if place.exists():
            shutil.rmtree(place)
        place.mkdir()
        try:
            yield place
        finally:
            shutil.rmtree(place)


async def _choose_id(log: Log, archive: Archive, name: str) -> tuple[str, list[str]]:
    """The id under which this importer keeps the run `name`, and those of imports that it must supersede.

    The log is never rewritten, so a run that an earlier importer read differently gets a successor.
    """
    folds = {}
    for run in (name, *(f"{name[:60]}-{revision}" for revision in range(2, definition.REVISION + 1))):
        opener = None if await has_start(log, run) else archive.get(run)
        folds[run] = await (opener() if opener else LoggedRun(log, run)).fold(ScorecardFold())
    free = [run for run, fold in folds.items() if fold.start is None]
    earlier = [run for run, fold in folds.items() if fold.start and _is_outdated(fold.start)]
    current = [run for run in folds if run not in free and run not in earlier]
    candidates = [*current, *free, name]
    return candidates[0], [run for run in earlier if not folds[run].superseded_by]


def _is_outdated(start: RunStarted) -> bool:
    revision = start.longplay.removeprefix("importer ") or "1"
    return start.imported is not None and revision.isdecimal() and int(revision) < definition.REVISION


async def _supersede(log: Log, archive: Archive, earlier: str, run: str) -> str:
    """Marks an earlier import as superseded, and returns what to tell the user."""
    opener = archive.get(earlier)  # The mark needs it in the broker, so an archived one comes back.
    if opener and not await is_in_broker(log, earlier):
        file = opener()
        assert isinstance(file, export.Export)
        with contextlib.closing(file):
            await importing.import_run(log, file)
    await (await log.claim(earlier, "operator")).append(RunSuperseded(run))
    return (
        f"It takes the place of {earlier}, from an earlier release. That run is kept, and no longer counts."
    )


async def import_folder(log: Log, path: Path, scratch: Path, archive: Archive) -> Imported:
    """Imports a run. An import that was cut short is finished or replaced, and a whole run always stays."""
    folder = RunFolder(path)
    async with _work_folder(scratch) as place:
        run, outdated = await _choose_id(log, archive, definition.run_id(folder))
        source = await asyncio.to_thread(TranslatedRun, folder, place, run)
        try:
            await export.write(source, place / "run.longplay")
        except UsageError:
            raise
        except LongplayError as error:
            raise UsageError(f"{path} holds a line that no event can hold. Remove it. ({error})") from None
        with contextlib.closing(export.Export(place / "run.longplay")) as new:
            opener = archive.get(run)
            found = await relation(opener() if opener else LoggedRun(log, run), new)
            if found == "different" and (opener or not await unfinished_import(log, run)):
                warning = f"This copy differs from the one that is here. {_REPLACING.format(run=run)}"
                return Imported(run, 0, [warning])
            added = 0 if opener else await importing.import_run(log, new)
    notes = [await _supersede(log, archive, earlier, run) for earlier in outdated]
    return Imported(run, added, source.warnings + notes)
