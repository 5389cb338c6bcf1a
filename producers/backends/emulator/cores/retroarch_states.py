"""The wrappings that RetroArch puts round a core's state when it saves one: compression, and named blocks."""

import struct
import zlib

MODEL_FACING = False
_COMPRESSED, _COMPRESSED_HEADER = b"#RZIPv\x01#", 20
_BLOCKS, _STATE_BLOCK = b"RASTATE\x01", b"MEM "
_MOST_BYTES = 64 * 2**20


def unwrapped(data: bytes) -> bytes:
    """The core's own state. One without wrappings stays as it is. Raises ValueError for a damaged one."""
    try:
        if data.startswith(_COMPRESSED):
            data = _decompressed(data)
        return _state_block(data) if data.startswith(_BLOCKS) else data
    except (struct.error, zlib.error):
        raise ValueError("it is a damaged state of RetroArch") from None


def _decompressed(data: bytes) -> bytes:
    whole, place = bytearray(), _COMPRESSED_HEADER
    while place < len(data) and len(whole) < _MOST_BYTES:
        [size] = struct.unpack_from("<I", data, place)
        whole += zlib.decompressobj().decompress(data[place + 4 : place + 4 + size], _MOST_BYTES)
        place += 4 + size
    if len(whole) != struct.unpack_from("<Q", data, 12)[0]:
        raise zlib.error
    return bytes(whole)


def _state_block(data: bytes) -> bytes:
    place = len(_BLOCKS)
    while True:
        name, size = struct.unpack_from("<4sI", data, place)
        if name == _STATE_BLOCK:
            state: bytes = struct.unpack_from(f"{size}s", data, place + 8)[0]
            return state
        place += 8 + size + -size % 8
