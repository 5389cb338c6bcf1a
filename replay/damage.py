"""Acting on damage that a home's keeper found in its store: marking the runs that it hurt, and saying so."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from longplay.broker.blobs import MissingBlobError
from longplay.broker.connection import BLOBS, StoreFullError
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.broker.store import losses
from longplay.broker.system import disk, locks
from longplay.consumers.run_location import IMPORTER, Archive, archive_notes, has_start
from longplay.projections.formatting import counted
from longplay.replay.archive import ARCHIVER
from longplay.replay.verify import verify
from longplay.schemas import events
from longplay.schemas.text import one_line


async def settle(log: Log, home: Path, archive: Archive, started_here: Sequence[str]) -> list[str]:
    """Acts on the keeper's reports before the log is read, and returns what the user must be told.

    `home` is the broker's folder. `started_here` names the runs that are gone where the inventory cannot.
    """
    notices = []
    async with locks.holding(home / "damage.lock"):
        if (home / losses.REINDEXED).exists():  # A server that lost its index brings deleted messages back.
            await _remove_archived_runs(log)
            (home / losses.REINDEXED).unlink()
        for folder, loss in losses.pending(home).items():
            if not loss.unreadable_bytes and any([await _is_being_moved(log, run) for run in loss.runs]):
                continue
            notes = await archive_notes(log)
            hurt = await _hurt_runs(log, loss, notes, archive)
            if not (hurt or loss.unreadable_bytes):
                shutil.rmtree(folder)  # The server had only let go of archived runs.
                continue
            gone = [run for run in started_here if run not in notes and not await log.holds(run)]
            notice = _notice(loss, hurt, gone, folder)
            try:
                await _mark(log, hurt)
            except StoreFullError:
                notices.append(f"{notice} The store is too full to record that in the runs.")
                continue
            disk.write_whole(folder / losses.NOTICE, notice.encode())
            (folder / losses.REPORT).unlink()
            notices.append(notice)
    return notices


async def _remove_archived_runs(log: Log) -> None:
    for run, through in (await archive_notes(log)).items():
        if await log.holds(run):
            await log.remove_events(run, through)
        if not await log.holds(run):
            await log.remove_blobs(run)


async def _hurt_runs(log: Log, loss: losses.Loss, notes: dict[str, int], archive: Archive) -> dict[str, str]:
    """The runs that a loss has hurt, each with words for what it lost."""
    hurt = {}
    for run in sorted({*loss.runs, *loss.suspects}):
        is_here = await log.holds(run)
        left_at = max(notes.get(run, 0), await _last_fresh_import(log, run))  # Earlier events were not lost.
        lost = sum(span.count for span in loss.runs.get(run, ()) if span.last_seq > left_at)
        if loss.stream == BLOBS:
            if missing := await _missing_blobs(log, run):
                hurt[run] = f"lost {missing} of its pictures, saves or pieces of footage"
        elif lost and (is_here or run not in archive):
            hurt[run] = f"lost {counted(lost, 'event')}" if is_here else "lost all of its events"
        elif run in loss.suspects and is_here and (words := await _judged_by_its_log(log, run, loss)):
            hurt[run] = words
    return hurt


async def _last_fresh_import(log: Log, run: str) -> int:
    """The last sequence at which the broker is known to have held none of the run, or 0."""
    starts = await log.read(subjects(events.import_scope(run), "story", IMPORTER, events.ImportStarted.kind))
    fresh = (one.seq for one in starts if isinstance(one.data, events.ImportStarted) and one.data.fresh)
    return max(fresh, default=0)


async def _is_being_moved(log: Log, run: str) -> bool:
    """Whether it is being archived or imported. It then leaves a moment before the note that says so."""
    alive = log.presence.alive
    return await alive(run, ARCHIVER) or await alive(events.import_scope(run), IMPORTER)


async def _missing_blobs(log: Log, run: str) -> int:
    source, missing = LoggedRun(log, run), 0
    for blob in {blob async for batch in source.raw_batches() for event in batch for blob in event.blobs()}:
        try:
            await source.blob(blob)
        except MissingBlobError:
            missing += 1
    return missing


async def _judged_by_its_log(log: Log, run: str, loss: losses.Loss) -> str | None:
    """What a run lost, by its writers' counters. They show all but a lost end, where no inventory does."""
    is_scope = run.startswith("_")
    if not (is_scope or loss.in_flight or await has_start(log, run)):
        return "lost its first events"
    report = await verify(LoggedRun(log, run))
    if report.missing:
        return f"lost at least {counted(report.missing, 'event')}"
    if is_scope or loss.in_flight:
        return None
    newest = await log.last(subjects(run))
    goes_on_past_it = newest and loss.next_seq and newest.seq >= loss.next_seq
    return None if report.finished or goes_on_past_it else "may have lost its last events"


async def _mark(log: Log, hurt: dict[str, str]) -> None:
    for run, words in hurt.items():
        writer = await log.claim(run, events.STORE_ROLE)
        await writer.append(events.RunDamaged(f"It {words} to damage in the broker's store."))
    writer = await log.claim(events.STORE_SCOPE, events.STORE_ROLE)
    await writer.append(events.StoreDamaged(tuple(hurt)))


def _notice(loss: losses.Loss, hurt: dict[str, str], gone: list[str], folder: Path) -> str:
    sentences = ["The broker's store was damaged."]
    if loss.unreadable_bytes:
        sentences.append(f"{loss.unreadable_bytes:,} bytes could not be read.")
    for run, words in hurt.items():
        sentences.append(f"{'The scope' if run.startswith('_') else 'Run'} {run} {words}.")
    if loss.in_flight and loss.suspects:
        sentences.append("The last write before a crash was cut short.")
    elif loss.suspects and loss.stream != BLOBS:
        place = "in those bytes" if loss.next_seq else "in those bytes, or after them in that file,"
        sentences.append(f"Any run that lay wholly {place} is gone.")
        if gone:
            sentences.append(f"Started from this home, and not in its store: {one_line(', '.join(gone))}.")
    sentences.append("All that was intact is kept. An export of a damaged run restores it on import.")
    sentences.append(f"What was found is in {folder}; move that folder away to end this notice.")
    return " ".join(sentences)
