"""A block of a nats-server's file store, `STREAM/msgs/N.blk`: its records, and how to rebuild it.

A record is its length (4 bytes), sequence (8), time (8) and subject's length (2), then the subject, the
headers' length (4, if it has any), the headers, the payload and a checksum (8). All are little-endian.
"""

import hashlib
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from longplay.broker.store.highwayhash import highwayhash

CHECKSUM_BYTES = 8
_HEAD = struct.Struct("<IQqH")
_EMPTY_BYTES = _HEAD.size + CHECKSUM_BYTES
_HAS_HEADERS = 1 << 31
_ERASED = 1 << 63  # It keeps the place of a deleted message.
_TOMBSTONE = 1 << 62  # It deletes a message of an earlier block.
_SUBJECT = re.compile(rb"longplay(?:-blob)?\.([^.]*)")


class BlockRecord(NamedTuple):
    """Where a record lies in its block, and what its head says."""

    start: int
    end: int
    seq: int  # 0 for a tombstone, which takes no place in the order.
    at: int  # Unix nanoseconds.
    run: str | None  # None unless it holds a message.


def records(data: bytes, start: int = 0) -> Iterator[BlockRecord]:
    """The records from `start` on, up to the first that is cut short or misshapen. No checksum is tried."""
    while record := _record_at(data, start):
        yield record
        start = record.end


def _record_at(data: bytes, start: int) -> BlockRecord | None:
    if start + _EMPTY_BYTES > len(data):
        return None
    length, seq, at, subject_bytes = _HEAD.unpack_from(data, start)
    end = start + (length & ~_HAS_HEADERS)
    if not start + _EMPTY_BYTES + subject_bytes <= end <= len(data):
        return None
    if seq & _TOMBSTONE:
        return BlockRecord(start, end, 0, at, None)
    if seq & _ERASED or seq == 0:
        return BlockRecord(start, end, seq & ~_ERASED, at, None)
    subject = _SUBJECT.match(data, start + _HEAD.size, start + _HEAD.size + subject_bytes)
    return BlockRecord(start, end, seq, at, subject[1].decode(errors="replace")) if subject else None


@dataclass(frozen=True)
class Block:
    """One block's file. It need not exist."""

    path: Path

    @property
    def stream(self) -> str:
        return self.path.parent.parent.name

    @property
    def number(self) -> int:
        return int(self.path.stem)

    @property
    def name(self) -> str:
        """Unique in a store."""
        return f"{self.stream}-{self.number}"

    @property
    def indexes(self) -> list[Path]:
        """The files that spare the server from reading it: 2.9's two, and that of later servers."""
        return [self.path.with_suffix(".idx"), self.path.with_name("index.db"), self.path.with_suffix(".fss")]

    @property
    def is_indexed(self) -> bool:
        return any(path.exists() for path in self.indexes[:2])

    def read(self, start: int = 0) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                return file.read()
        except FileNotFoundError:
            return b""

    def intact_records(self, data: bytes, start: int = 0) -> Iterator[BlockRecord]:
        """Every record from `start` on whose checksum holds, also past damage."""
        while start < len(data):
            record = _record_at(data, start)
            if record and self._is_intact(data[record.start : record.end]):
                yield record
                start = record.end
            elif subject := _SUBJECT.search(data, start + _HEAD.size + 1):
                start = subject.start() - _HEAD.size
            else:
                return

    def rebuilt(self, data: bytes, kept: Sequence[BlockRecord], last_seq: int) -> bytes:
        """The block with only the records `kept`, and an erased one in the place of each that is missing.

        NATS 2.9 finds a message by its position, and no server should give a lost sequence to a new message.
        """
        parts: list[bytes] = []
        previous = 0
        for record in kept:
            if previous and record.seq:
                parts += map(self._erased, range(previous + 1, record.seq))
            parts.append(data[record.start : record.end])
            previous = record.seq or previous
        if previous:
            parts += map(self._erased, range(previous + 1, last_seq + 1))
        return b"".join(parts)

    def _is_intact(self, record: bytes) -> bool:
        return self._checksum(record[:-CHECKSUM_BYTES]) == record[-CHECKSUM_BYTES:]

    def _erased(self, seq: int) -> bytes:
        head = _HEAD.pack(_EMPTY_BYTES, seq | _ERASED, 0, 0)
        return head + self._checksum(head)

    def _checksum(self, record: bytes) -> bytes:
        """It covers all but the record's three lengths."""
        length, _, _, subject_bytes = _HEAD.unpack_from(record)
        subject_end = _HEAD.size + subject_bytes
        rest = subject_end + 4 if length & _HAS_HEADERS else subject_end
        covered = record[4:20] + record[_HEAD.size : subject_end] + record[rest:]
        return highwayhash(hashlib.sha256(self.name.encode()).digest(), covered)
