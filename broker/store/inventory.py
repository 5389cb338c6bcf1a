"""What each block held when it was last synced. Damage shows against it, and so does whose events it took."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from longplay.broker import disk
from longplay.broker.store.blocks import CHECKSUM_BYTES, Block, Record


class Share(Struct, array_like=True):
    """One run's messages in a block."""

    count: int = 0
    last_seq: int = 0


class Contents(Struct):
    """The first `size` bytes of a block, in brief."""

    size: int = 0
    crc32: int = 0
    ending: bytes = b""  # The last record's checksum. While that stays in place, the block has only grown.
    last_seq: int = 0
    runs: dict[str, Share] = {}

    def extend(self, data: bytes, records: Iterable[Record]) -> None:
        """Takes in records that follow each other in `data`."""
        for record in records:
            whole = data[record.start : record.end]
            self.size += len(whole)
            self.crc32 = zlib.crc32(whole, self.crc32)
            self.ending = whole[-CHECKSUM_BYTES:]
            self.last_seq = max(self.last_seq, record.seq)
            if record.run is not None:
                share = self.runs.setdefault(record.run, Share())
                share.count += 1
                share.last_seq = record.seq

    def opens(self, data: bytes) -> bool:
        """Whether a block's bytes begin with these contents."""
        return len(data) >= self.size and zlib.crc32(memoryview(data)[: self.size]) == self.crc32

    def missing_from(self, other: "Contents") -> dict[str, Share]:
        """The messages of each run that `other` no longer has."""
        missing = {}
        for run, share in self.runs.items():
            if (count := share.count - other.runs.get(run, Share()).count) > 0:
                missing[run] = Share(count, share.last_seq)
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
