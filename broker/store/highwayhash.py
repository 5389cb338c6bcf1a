"""HighwayHash-64, the checksum of each record in a nats-server's store.

It is slow in Python, a few megabytes a second, so it is used only on bytes that are in doubt.
"""

import struct
from collections.abc import Sequence
from operator import itemgetter

_LANES = struct.Struct("<4Q")
_LOW, _WHOLE = 2**32 - 1, 2**64 - 1
_FIRST_MULTIPLIERS = (0xDBE6D5D5FE4CCE2F, 0xA4093822299F31D0, 0x13198A2E03707344, 0x243F6A8885A308D3)
_SECOND_MULTIPLIERS = (0x3BD39E10CB0EF593, 0xC0ACF169B5F18A8C, 0xBE5466CF34E90C6C, 0x452821E638D01377)
_ZIPPER = (3, 12, 2, 5, 14, 1, 15, 0, 11, 4, 10, 13, 9, 6, 8, 7)
_zipped = itemgetter(*_ZIPPER, *(16 + place for place in _ZIPPER))


def highwayhash(key: bytes, data: bytes) -> bytes:
    """The 8-byte hash of `data` under a key of 32 bytes."""
    state = _State(_LANES.unpack(key))
    whole = len(data) - len(data) % _LANES.size
    for lanes in _LANES.iter_unpack(data[:whole]):
        state.update(lanes)
    if whole < len(data):
        state.update_with_rest(data[whole:])
    for _ in range(4):
        state.update([_rotated(state.v0[lane]) for lane in (2, 3, 0, 1)])
    total = state.v0[0] + state.v1[0] + state.mul0[0] + state.mul1[0]
    return (total & _WHOLE).to_bytes(8, "little")


class _State:
    """The hash's four vectors, under the names that its specification gives them."""

    def __init__(self, key: Sequence[int]) -> None:
        self.mul0, self.mul1 = list(_FIRST_MULTIPLIERS), list(_SECOND_MULTIPLIERS)
        self.v0 = [mul ^ part for mul, part in zip(self.mul0, key, strict=True)]
        self.v1 = [mul ^ _rotated(part) for mul, part in zip(self.mul1, key, strict=True)]

    def update(self, lanes: Sequence[int]) -> None:
        v0, v1, mul0, mul1 = self.v0, self.v1, self.mul0, self.mul1
        for i in range(4):
            v1[i] = (v1[i] + mul0[i] + lanes[i]) & _WHOLE
            mul0[i] ^= (v1[i] & _LOW) * (v0[i] >> 32)
            v0[i] = (v0[i] + mul1[i]) & _WHOLE
            mul1[i] ^= (v0[i] & _LOW) * (v1[i] >> 32)
        self.v0 = _plus_zipped(v0, v1)
        self.v1 = _plus_zipped(v1, self.v0)

    def update_with_rest(self, rest: bytes) -> None:
        """Takes the last 1 to 31 bytes."""
        size = len(rest)
        self.v0 = [(lane + (size << 32) + size) & _WHOLE for lane in self.v0]
        self.v1 = [_halves_rotated(lane, size) for lane in self.v1]
        words = size - size % 4
        packet = bytearray(rest[:words].ljust(_LANES.size, b"\0"))
        if size >= 16:
            packet[28:] = rest[-4:]
        elif odd := rest[words:]:
            packet[16:19] = odd[0], odd[len(odd) // 2], odd[-1]
        self.update(_LANES.unpack(packet))


def _plus_zipped(lanes: list[int], other: list[int]) -> list[int]:
    addends = _LANES.unpack(bytes(_zipped(_LANES.pack(*other))))
    return [(lane + addend) & _WHOLE for lane, addend in zip(lanes, addends, strict=True)]


def _rotated(lane: int) -> int:
    return lane >> 32 | (lane & _LOW) << 32


def _halves_rotated(lane: int, bits: int) -> int:
    low, high = ((half << bits | half >> (32 - bits)) & _LOW for half in (lane & _LOW, lane >> 32))
    return high << 32 | low
