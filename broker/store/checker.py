"""The keeper's care of a home's store: it is checked before each start, and synced while the server runs."""

import contextlib
import hashlib
import os
import random
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from longplay.broker.store import blocks, losses
from longplay.broker.store.blocks import Block, BlockRecord
from longplay.broker.store.inventory import Contents, Inventory
from longplay.broker.store.losses import Loss
from longplay.broker.system import disk

SYNC_SECONDS = 0.5
_SPOT_CHECKS = 8  # Blocks that are read at each start, for damage that left no sign on a file.
_BLANK_SECTOR = bytes(512)
_NEARBY_NANOSECONDS = 60 * 10**9  # A run that is being played writes far more often than this.

Listing = dict[str, tuple[int, int]]  # The size and time of change of each file, by path.


class StoreChecker:
    """Checks and syncs the store in `home`, the broker's folder. The caller holds its `server.lock`."""

    def __init__(self, home: Path) -> None:
        self._home, self._store = home, home / "store"
        self._streams = self._store / "jetstream" / "longplay" / "streams"
        self._inventory = Inventory(self._store)
        self._digest_at_close = self._inventory.folder / "closed"
        self._synced: Listing = {}
        self._synced_at = 0.0
        self._last_error = ""

    def check(self) -> None:
        """Repairs what is damaged. Raises OSError if its bytes cannot be kept aside first."""
        listing = self._listing()
        found = {Block(Path(path)) for path in listing if path.endswith(".blk")}
        last = {block.stream: block for block in sorted(found, key=lambda block: block.number)}
        at_close = self._digest_at_close
        is_as_closed = at_close.exists() and at_close.read_bytes() == _digest(listing)
        sample = random.sample(list(found), min(_SPOT_CHECKS, len(found)))
        if not (is_as_closed and all(map(self._is_unchanged, sample))):
            for path in listing:
                disk.sync(Path(path))
            if listing:
                with self._tolerating_errors():
                    (self._home / losses.REINDEXED).touch()
            for block in found | set(map(self._block_named, self._inventory.names())):
                self._check(block, is_last=block == last.get(block.stream))
            listing = self._listing()
        self._synced = listing

    def _is_unchanged(self, block: Block) -> bool:
        known, data = self._inventory.load(block), block.read()
        return known.size == len(data) and known.is_start_of(data)

    def _check(self, block: Block, is_last: bool) -> None:
        known = self._inventory.load(block)
        before = known.size, known.crc32
        contents = _checked(self._home, block, known, is_last)
        with self._tolerating_errors():
            if (contents.size, contents.crc32) != before:
                self._inventory.save(block, contents)

    def sync_if_due(self) -> None:
        if time.monotonic() >= self._synced_at + SYNC_SECONDS:
            self.sync()

    def sync(self) -> None:
        """Puts every file that has changed on the disk, and then notes what its blocks now hold."""
        self._synced_at = time.monotonic()
        listing = self._listing()
        changed = {path for path, _ in listing.items() ^ self._synced.items()}
        for path in changed:
            with self._tolerating_errors():
                self._sync_file(Path(path), is_new=(path in listing) != (path in self._synced))
                if path in listing:
                    self._synced[path] = listing[path]
                else:
                    del self._synced[path]

    def close(self) -> None:
        """Notes that the server has ended in order, so that the next start need not read every block."""
        self.sync()
        digest = _digest(self._synced)
        with self._tolerating_errors():
            self._inventory.folder.mkdir(exist_ok=True)
            self._digest_at_close.write_bytes(digest)

    def _sync_file(self, path: Path, is_new: bool) -> None:
        # Read first, so that the inventory names no byte that came after the sync.
        contents = self._contents_now(Block(path)) if path.suffix == ".blk" else None
        disk.sync(path)
        for folder in path.parents:
            if is_new and folder.is_relative_to(self._home):
                disk.sync(folder)
        if contents is not None:
            self._inventory.save(Block(path), contents)

    def _contents_now(self, block: Block) -> Contents:
        known = self._inventory.load(block)
        data = block.read(known.size - len(known.ending))
        if data.startswith(known.ending):
            known.extend(data, blocks.records(data, len(known.ending)))
            return known
        # The server has rewritten it, to leave out what was deleted or to cut it at damage.
        data, contents = block.read(), Contents()
        contents.extend(data, blocks.records(data))
        is_readable = contents.size > 0 or not data
        missing = known.missing_from(blocks.records(data))
        if is_readable and missing:
            losses.report(self._home, block, Loss(block.stream, missing))
        return contents

    def _listing(self) -> Listing:
        listing = {}
        for folder in (*self._streams.glob("*"), *self._streams.glob("*/msgs")):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):  # The server has just removed it.
                        if entry.is_file():
                            listing[entry.path] = entry.stat().st_size, entry.stat().st_mtime_ns
        return listing

    def _block_named(self, name: str) -> Block:
        stream, _, number = name.rpartition("-")
        return Block(self._streams / stream / "msgs" / f"{number}.blk")

    @contextlib.contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        """Reports a failed write and goes on. A full disk must not stop the server, which exports need."""
        try:
            yield
        except OSError as error:
            if self._last_error != error.strerror:
                self._last_error = error.strerror or ""
                with contextlib.suppress(OSError):  # The server's log is on that disk too.
                    print(f"Cannot sync the store or keep its inventory: {error}", file=sys.stderr)


def _digest(listing: Listing) -> bytes:
    return hashlib.sha256(repr(sorted(listing.items())).encode()).hexdigest().encode()


def _checked(home: Path, block: Block, known: Contents, is_last: bool) -> Contents:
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
    """Reports the loss, and rewrites the block with its intact records, or a server would cut it there."""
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
