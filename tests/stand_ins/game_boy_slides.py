"""A Game Boy cartridge that stands in for a game: each press writes the next slide into its memory."""

import hashlib

from longplay.producers.backends.consolefile.game import ConsoleFileGame
from support.cartridges import assemble

_SLIDES = 0x400
_END_OF_SLIDE = b"\1"
_PROGRAM = """
    F3 31FEFF 3E91E040 3E01E0FF 110004 0E00         ; Screen on. DE = the slides, C = the buttons before.
  write:
    1A B7 28 @frame 13 FE01 28 @frame               ; 0 ends all slides, and 1 ends this one.
    67 1A 13 6F 1A 13 47                            ; HL = an address, B = a length.
    copy: 1A 13 22 05 20 @copy 18 @write
  frame:
    AF E00F 76 00                                   ; Halt until the next frame.
    3E20E000 F000 2F E60F CB37 47                   ; B = the directions,
    3E10E000 F000 2F E60F B0 47                     ; and the other buttons.
    79 2F A0 48 20 @write 18 @frame                 ; Has one just gone down?
"""


def rom(slides):
    """Each slide is {address: bytes}. The first is written at power-on."""
    data = bytearray(0x8000)
    script = b"".join(b"".join(_writes(slide)) + _END_OF_SLIDE for slide in slides)
    for place, part in {0x100: assemble("00 C35001"), 0x150: assemble(_PROGRAM), _SLIDES: script}.items():
        data[place : place + len(part)] = part
    data[0x14D] = (-sum(data[0x134:0x14D]) - 25) % 256
    return bytes(data)


def _writes(slide):
    for address, values in slide.items():
        for start in range(0, len(values), 255):
            part = bytes(values[start : start + 255])
            yield (address + start).to_bytes(2, "big") + bytes([len(part)]) + part


def standing_in(game, slides, folder):
    """A shipped game on such a cartridge. Its file is the same, but for the hash."""
    (folder / "slides.gb").write_bytes(data := rom(slides))
    text = game.path.read_text(encoding="utf-8")
    path = folder / game.path.name
    path.write_text(
        text.replace(game.definition.hashes[0], hashlib.sha256(data).hexdigest()), encoding="utf-8"
    )
    return ConsoleFileGame(path).configured({"rom": str(folder / "slides.gb")})
