"""Adding an exported run to the broker: all of it or none, once, and never over another run."""

import contextlib

from longplay.broker.log import Log, Writer, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.catalog import is_running
from longplay.consumers.run_location import IMPORTER, Archive, has_start, unfinished_import
from longplay.replay import archive
from longplay.replay.comparison import compare
from longplay.replay.export import Export
from longplay.replay.slim import without_footage
from longplay.schemas import events
from longplay.schemas.errors import UsageError


async def import_run(log: Log, file: Export, archived: Archive | None = None) -> int:
    """Adds the events that are not here, and returns how many. A damaged file adds nothing."""
    await file.check()
    if archived and await _is_outdated(file, archived):
        return 0
    here = await compare(LoggedRun(log, file.run), file)
    covered = here.events in ("same", "longer") and here.relation != "shorter"
    if covered and not await unfinished_import(log, file.run):
        return 0
    async with log.holding(events.import_scope(file.run), IMPORTER) as writer:
        await log.presence.until_gone(file.run, archive.ARCHIVER)
        if archived and await _is_outdated(file, archived):
            return 0
        return await _import(log, writer, file)


async def _is_outdated(file: Export, archived: Archive) -> bool:
    """Whether the archive holds all of the file and more. No other run may take an archived one's name."""
    if (opener := archived.get(file.run)) is None:
        return False
    found = await compare(file, opener())
    if found.relation == "different":
        other = "a different run" if found.events == "different" else "other footage of the run"
        raise UsageError(
            f"This home's archive holds {other} called {file.run}. Import into another LONGPLAY_HOME."
        )
    return found.relation == "shorter"


async def _import(log: Log, writer: Writer, file: Export) -> int:
    run, begun = file.run, await unfinished_import(log, file.run)
    here = await compare(LoggedRun(log, run), file)
    found = here.events
    fills_in_footage = here.has_less_footage and here.relation == "shorter"
    if (fills_in_footage or found in ("shorter", "different")) and await is_running(log, run):
        raise UsageError(f"A run called {run} is being played here. Stop it, or import into another home.")
    if begun and found == "longer":
        raise UsageError(
            f"An import of a longer log of run {run} was cut short. Import that file again, not this one."
        )
    if found == "different":
        cut_short = begun is not None and isinstance(begun.data, events.ImportStarted) and begun.data.fresh
        if not (cut_short or await _restores(file, log)):
            if await has_start(log, run):
                raise UsageError(f"A different run called {run} is here. Import into another LONGPLAY_HOME.")
            raise UsageError(
                f"The broker holds stray events under the name {run}. If that run is archived, "
                f"add them to its file with `longplay archive {run}`. Or import into another LONGPLAY_HOME."
            )
    if found == "different" or fills_in_footage:
        note = archive.removal_note(run, file.path, await log.last_seq())
        await log.remove(run)
        await archive.announce_removal(log, note)
        found, begun = "shorter", None
    added = 0
    if found == "shorter":
        if begun:
            attempt = begun.seq
        else:
            _, attempt = await writer.append(events.ImportStarted(run, fresh=not await log.holds(run)))
        added = await _add_the_rest(log, file, attempt)
    if added or begun:
        await writer.append(events.ImportFinished(run))
    return added


async def _restores(file: Export, log: Log) -> bool:
    """Whether the broker's run is damaged, and the file holds all that is left of it."""
    if not await log.last(subjects(file.run, "story", kind=events.RunDamaged.kind)):
        return False
    records = (event.record() for event in file.stored())
    async with contextlib.aclosing(LoggedRun(log, file.run).events()) as remains:
        async for event in remains:
            if event.role != events.STORE_ROLE and event.record() not in records:  # It reads on from there.
                return False
    return True


async def _add_the_rest(log: Log, file: Export, attempt: int) -> int:
    """Adds the events after the last one that is here, and returns how many.

    `attempt` is in each message's id, since the server remembers ids for minutes, even after an archiving.
    """
    last, remaining = None, enumerate(file.stored())
    async for event in LoggedRun(log, file.run).events():
        last = without_footage(event).record()
    if last is not None:
        for _, event in remaining:
            if without_footage(event).record() == last:
                break
    added = 0
    for place, event in remaining:
        for blob in event.blobs():
            await log.blobs.put(file.run, await file.blob(blob))
        await log.publish(event.record(), event.lane, {"Nats-Msg-Id": f"import:{attempt}:{place}"})
        added += 1
    return added
