"""Keeping a cartridge's real-time clock off the wall clock, with which no game could be played again."""

import struct

MODEL_FACING = False
# An mGBA state is the console's own, then a table of extra parts, each a tag, a size and an offset.
_TABLE_AT, _ENTRY, _CLOCK_TAG = 0x61000, struct.Struct("<Iiq"), 4
# The kind of clock that counts frames, and its start in milliseconds: noon on 1 January 2005, in UTC.
_COUNTING_FRAMES = struct.pack("<i4xq", 2, 1_104_580_800_000)
_GBA_CLOCK_LIBRARY = b"SIIRTC_V"


def gba_has_clock(rom: bytes) -> bool:
    return _GBA_CLOCK_LIBRARY in rom


def counting_frames(state: bytes) -> bytes | None:
    """An mGBA state in which the clock follows the game's frames. None if the state has no place for that."""
    for place in range(_TABLE_AT, len(state) - _ENTRY.size, _ENTRY.size):
        tag, size, offset = _ENTRY.unpack_from(state, place)
        if tag == _CLOCK_TAG and size >= len(_COUNTING_FRAMES) and 0 < offset <= len(state) - size:
            return state[:offset] + _COUNTING_FRAMES + state[offset + len(_COUNTING_FRAMES) :]
        if not tag:
            break
    return None
