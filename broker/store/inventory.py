"""The inventory: what each block held when it was last synced. It shows whose events damage took."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longplay.broker.store.blocks import CHECKSUM_BYTES, Block, BlockRecord
from longplay.broker.system import disk

# As in `schemas.events`, which the keeper does not take the time to import.
_MOVING_SCOPES = ("_archive", "_import-")


class MessageSpan(Struct, array_like=True):
    """Some of one run's messages in a block: how many, and between which sequences."""

    count: int
    first_seq: int
    last_seq: int


class Contents(Struct):
    """The first `size` bytes of a block, in brief.

    A run that is archived and imported again may lie in a block twice, and only the later copy matters.
    So each note of an archiving or an import begins new spans.
    """

    size: int = 0
    crc32: int = 0
    ending: bytes = b""  # The last record's checksum. While that stays in place, the block has only grown.
    last_seq: int = 0
    noted_seq: int = 0  # Of the last such note.
    runs: dict[str, list[MessageSpan]] = {}

    def extend(self, data: bytes, records: Iterable[BlockRecord]) -> None:
        """Takes in records that follow each other in `data`."""
        for record in records:
            whole = data[record.start : record.end]
            self.size += len(whole)
            self.crc32 = zlib.crc32(whole, self.crc32)
            self.ending = whole[-CHECKSUM_BYTES:]
            self.last_seq = max(self.last_seq, record.seq)
            if record.run is not None:
                self._count(record.run, record.seq)

    def _count(self, run: str, seq: int) -> None:
        spans = self.runs.setdefault(run, [])
        if not spans or spans[-1].last_seq < self.noted_seq:
            spans.append(MessageSpan(0, seq, seq))
        spans[-1].count += 1
        spans[-1].last_seq = seq
        if run.startswith(_MOVING_SCOPES):
            self.noted_seq = seq

    def is_start_of(self, data: bytes) -> bool:
        """Whether a block's bytes begin with these contents."""
        return len(data) >= self.size and zlib.crc32(memoryview(data)[: self.size]) == self.crc32

    def missing_from(self, records: Iterable[BlockRecord]) -> dict[str, list[MessageSpan]]:
        """The messages of each run that are not among these records."""
        present = defaultdict(list)
        for record in records:
            present[record.run].append(record.seq)
        missing: dict[str, list[MessageSpan]] = {}
        for run, spans in self.runs.items():
            for span in spans:
                left = sum(span.first_seq <= seq <= span.last_seq for seq in present[run])
                if left < span.count:
                    missing.setdefault(run, []).append(replace(span, count=span.count - left))
        return missing


class Inventory:
    """The folder `inventory` in a store, with a file for each block."""

    def __init__(self, store: Path) -> None:
        self.folder = store / "inventory"

    def names(self) -> list[str]:
        return [path.stem for path in self.folder.glob("*-*.json")]

    def load(self, block: Block) -> Contents:
        """Empty if nothing usable is known of the block."""
        try:
            return msgspec.json.decode(self._path(block).read_bytes(), type=Contents)
        except (FileNotFoundError, ValueError):
            return Contents()

    def save(self, block: Block, contents: Contents) -> None:
        """Call it only once those bytes of the block are on the disk."""
        if not contents.size:
            self._path(block).unlink(missing_ok=True)
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        disk.write_whole(self._path(block), msgspec.json.encode(contents))

    def _path(self, block: Block) -> Path:
        return self.folder / f"{block.name}.json"
