"""Checking one block, and rebuilding a damaged one before a server can cut it at the damage."""

from collections.abc import Sequence
from pathlib import Path

from longplay.broker.store import blocks, losses
from longplay.broker.store.blocks import Block, BlockRecord
from longplay.broker.store.inventory import Contents
from longplay.broker.store.losses import Loss
from longplay.broker.system import disk

_BLANK_SECTOR = bytes(512)
_NEARBY_NANOSECONDS = 60 * 10**9  # A run that is being played writes far more often than this.


def checked(home: Path, block: Block, known: Contents, is_last: bool) -> Contents:
    """The block's contents, once it holds only intact records. `known` is what the inventory says of it."""
    data = block.read()
    unchanged = known.is_start_of(data)
    trusted = known.size if unchanged else 0
    newer = list(blocks.records(data, trusted))
    well_formed = (newer[-1].end if newer else trusted) == len(data)
    # Checksums are slow, so they are tried only where something looks wrong or the server will try them.
    looks_wrong = not (unchanged and well_formed) or _BLANK_SECTOR in data[trusted:]
    if looks_wrong or is_last or not block.is_indexed:
        newer = list(block.intact_records(data, trusted))
    if unchanged and trusted + _size(newer) == len(data):
        if not data and not block.is_indexed:
            block.path.unlink(missing_ok=True)  # NATS 2.9 would count from 1 again after it.
        known.extend(data, newer)
        return known
    if not (newer or known.size or _BLANK_SECTOR in data):
        return known  # Nothing of it was ever readable here, so it is in a form that only its server knows.
    return _repaired(home, block, data, [*blocks.records(data[:trusted]), *newer], known, is_last)


def _repaired(
    home: Path, block: Block, data: bytes, intact: list[BlockRecord], known: Contents, is_last: bool
) -> Contents:
    """Reports the loss, and writes the block again with only its intact records."""
    has_messages = any(record.run is not None for record in intact)
    rebuilt = block.rebuilt(data, intact, known.last_seq) if has_messages else b""
    contents = Contents()
    contents.extend(rebuilt, blocks.records(rebuilt))
    holes = [(start, end) for start, end in _holes(intact, len(data)) if end > known.size]
    later = [record for record in intact if holes and record.start >= holes[-1][1]]
    only_at_the_end = all(start >= known.size and end == len(data) for start, end in holes)
    loss = Loss(
        block.stream,
        runs=known.missing_from(intact),
        unreadable_bytes=len(data) - _size(intact),
        suspects=sorted({run for hole in holes for run in _runs_near(intact, *hole)}),
        next_seq=later[0].seq if later else None,
        in_flight=is_last and known.size > 0 and only_at_the_end,
    )
    losses.report(home, block, loss, data)
    for index in block.indexes:
        index.unlink(missing_ok=True)
    if rebuilt:
        disk.write_whole(block.path, rebuilt)
    else:
        block.path.unlink(missing_ok=True)
    return contents


def _size(records: Sequence[BlockRecord]) -> int:
    return sum(record.end - record.start for record in records)


def _holes(intact: Sequence[BlockRecord], size: int) -> list[tuple[int, int]]:
    """The start and end of each stretch of bytes that is no intact record."""
    starts = [0, *(record.end for record in intact)]
    ends = [*(record.start for record in intact), size]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _runs_near(intact: Sequence[BlockRecord], start: int, end: int) -> set[str]:
    """The runs that were being written about the time of a hole."""
    edges = [record.at for record in intact if start == record.end or end == record.start]
    return {
        record.run
        for record in intact
        if record.run is not None and any(abs(record.at - edge) <= _NEARBY_NANOSECONDS for edge in edges)
    }
