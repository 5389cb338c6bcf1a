"""Tiny cartridges of our own for each console, in machine code. They all play the same game.

In each frame it stores the buttons that are down, counts the presses of A, and counts the frame. The colour
of the whole screen follows the count of presses. The Game Boys and the NES also play a tone of 440 Hz.
The Game Boy Color writes 0x11, 0x22 and 0x33 at 0xD000 of its banks 1, 2 and 3, and stays in bank 1.
"""

import struct
from dataclasses import dataclass

from longplay.producers.backends.emulator.console_game import ConsoleGame
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.schemas.game import Scenario, Score, Win

TONE = 440


@dataclass(frozen=True)
class Cartridge:
    """A ROM, and the addresses of its values. Each value has two bytes, the low one first."""

    console: str
    rom: bytes
    buttons: int
    bits: tuple[str, ...]  # The button of each bit of `buttons`, from the lowest.

    @property
    def presses(self):
        """Only its low byte counts."""
        return self.buttons + 2

    @property
    def frames(self):
        return self.buttons + 4

    def write(self, folder):
        """Writes the ROM into a folder, and returns its path."""
        path = folder / f"tiny{CONSOLES[self.console].endings[0]}"
        path.write_bytes(self.rom)
        return path


def assemble(source):
    """Bytes in hex, with comments after `;`. `name:` is a label, and `@name` a branch's distance to it."""
    code, labels, branches = bytearray(), {}, {}
    for word in " ".join(line.partition(";")[0] for line in source.splitlines()).split():
        if word.endswith(":"):
            labels[word[:-1]] = len(code)
        elif word.startswith("@"):
            branches[len(code)] = word[1:]
            code.append(0)
        else:
            code += bytes.fromhex(word)
    for place, label in branches.items():
        code[place] = (labels[label] - place - 1) % 256
    return bytes(code)


def _rom(size, parts):
    rom = bytearray(size)
    for place, part in parts.items():
        rom[place : place + len(part)] = part
    return rom


_GAME_BOY = """
    F3 31FEFF                                       ; No interrupts, and a stack.
    AF 2100C0 0610 clear: 22 05 20 @clear           ; Clear 16 bytes from C000.
    3E80E026 3E77E024 3EFFE025                      ; Sound on.
    3E80E016 3EF0E017 3ED6E018 3E86E019             ; The tone, on channel 2.
    {setup}
    3E99E040 3E01E0FF                               ; Screen on. Its blanking ends a halt.
  frame:
    AF E00F 76 00                                   ; Halt until then.
    3E20E000 F000 2F E60F CB37 47                   ; B = the directions,
    3E10E000 F000 2F E60F B0 47                     ; and the other buttons.
    FA00C0 2F A0 E601 2102C0 86 77                  ; Count A if it has just gone down.
    E047 4F 3E80E068 79 07 07 E069 AF E069          ; Colour the screen with the count.
    78 EA00C0                                       ; Store the buttons.
    2104C0 34 20 @counted 23 34 counted:            ; Count the frame.
    {each_frame}
    18 @frame
"""
_BANKS = "3E03E070 3E33EA00D0 3E02E070 3E22EA00D0 3E01E070 3E11EA00D0"
# Adds 1 to the first byte of the battery's RAM, and copies that to C008.
_BATTERY = "3E0AEA0000 2100A0 34 7E EA08C0"
# Latches the cartridge's clock, and copies its seconds to C006.
_CLOCK = "AF EA0060 3C EA0060 3E08EA0040 FA00A0 EA06C0"
_BEEP = "78 E601 3D 2F E025"  # Sends the channels to the speakers if A is down.


def game_boy(color=False, clock=False, beep=False, on_b=""):
    """With `clock`, the cartridge has a battery and a real-time clock, and shows both in its RAM.

    With `beep`, the tone sounds only while A is down. `on_b` is code that runs while B is down.
    """
    setup = f"{_BANKS if color else ''} {_BATTERY if clock else ''}"
    each_frame = f"{_CLOCK * clock} {_BEEP * beep} {on_b and f'78 E602 28 @no_b {on_b} no_b:'}"
    code = assemble(_GAME_BOY.format(setup=setup, each_frame=each_frame))
    header = {0x100: assemble("00 C35001"), 0x134: b"TINY", 0x143: b"\xc0" if color else b"\0"}
    rom = _rom(0x8000, header | {0x147: b"\x10\0\2" if clock else b"", 0x150: code})
    rom[0x14D] = (-sum(rom[0x134:0x14D]) - 25) % 256
    bits = ("a", "b", "select", "start", "right", "left", "up", "down")
    return Cartridge("gbc" if color else "gb", bytes(rom), 0xC000, bits)


_NES_RESET = """
    78 D8 A2FF 9A                                   ; No interrupts, and a stack.
    A900 A20F clear: 9510 CA 10 @clear              ; Clear 16 bytes from 10.
    first: 2C0220 10 @first second: 2C0220 10 @second ; Wait for the picture unit.
    A901 8D1540 A9BF 8D0040 A908 8D0140             ; Sound on.
    A9FD 8D0240 A900 8D0340                         ; The tone.
    A980 8D0020                                     ; An interrupt for each frame.
    idle: E61A 18 90 @idle                          ; Spin, so that 1A shows any change in timing.
"""
_NES_FRAME = """
    A901 8D1640 A900 8D1640                         ; Latch the pad.
    A208 button: AD1640 4A 6618 CA D0 @button       ; Shift it into 18.
    A510 49FF 2518 2901 18 6512 8512                ; Count A if it has just gone down.
    A518 8510                                       ; Store the buttons.
    A93F 8D0620 A900 8D0620                         ; Colour the screen with the count.
    A512 2907 18 6921 8D0720 A900 8D0620 8D0620
    E614 D0 @counted E615 counted: 40               ; Count the frame.
"""


def nes():
    vectors = struct.pack("<3H", 0xC100, 0xC000, 0xC000)
    program = _rom(0x4000, {0: assemble(_NES_RESET), 0x100: assemble(_NES_FRAME), 0x3FFA: vectors})
    rom = b"NES\x1a\1\1".ljust(16, b"\0") + program + bytes(0x2000)
    return Cartridge("nes", rom, 0x10, ("a", "b", "select", "start", "up", "down", "left", "right"))


_SNES_RESET = """
    78 D8 A2FF 9A                                   ; No interrupts, and a stack.
    A20F clear: 7410 CA 10 @clear                   ; Clear 16 bytes from 10.
    A233 reset: 9E0021 CA D0 @reset                 ; Clear the picture unit's registers.
    A90F 8D0021 A981 8D0042                         ; Screen on, and an interrupt for each frame.
    idle: E61A AD4021 451B 851B 80 @idle            ; Spin, so that 1A shows any change in timing.
"""
_SNES_FRAME = """
    AD1042                                          ; Acknowledge the interrupt.
    begun: AD1242 4A 90 @begun ended: AD1242 4A B0 @ended ; Wait while the pad is read.
    A510 49FF 2D1842 0A A512 6900 8512              ; Count A if it has just gone down.
    AD1842 8510 AD1942 8511                         ; Store the buttons.
    9C2121 A512 0A 0A 8D2221 A940 8D2221            ; Colour the screen with the count.
    E614 D0 @counted E615 counted: 40               ; Count the frame.
"""


def snes():
    header = b"TINY".ljust(21) + bytes([0x20, 0, 5, 0, 1, 0, 0]) + b"\xff\xff\0\0"
    vectors = struct.pack("<3H", 0x8100, 0x8000, 0x8000)
    rom = _rom(
        0x8000, {0: assemble(_SNES_RESET), 0x100: assemble(_SNES_FRAME), 0x7FC0: header, 0x7FFA: vectors}
    )
    checksum = sum(rom) % 0x10000
    rom[0x7FDC:0x7FE0] = struct.pack("<2H", checksum ^ 0xFFFF, checksum)
    bits = ("", "", "", "", "r", "l", "x", "a", "right", "left", "down", "up", "start", "select", "y", "b")
    return Cartridge("snes", bytes(rom), 0x7E0010, bits)


_GBA = (  # ARM instructions. The values are at r1, and r4 to r6 hold them.
    *(0xE3A00301, 0xE3A01402, 0xE3A02405, 0xE2803C01),  # r0 to r3: registers, RAM, palette, pad.
    *(0xE3A04000, 0xE3A05000, 0xE3A06000, 0xE1C040B0),  # Clear the values. Screen on.
    *(0xE1D070B6, 0xE35700A0, 0x0AFFFFFC),  # Wait until line 160 has passed,
    *(0xE1D070B6, 0xE35700A0, 0x1AFFFFFC),  # and until it comes again.
    *(0xE1D373B0, 0xE1E07007, 0xE1A07B07, 0xE1A07B27),  # r7 = the ten buttons.
    *(0xE1C78004, 0xE2088001, 0xE0855008, 0xE1A04007),  # Count A if it has just gone down.
    *(0xE2866001, 0xE1C140B0, 0xE5C15002, 0xE1C160B4),  # Count the frame, and store the values.
    *(0xE1A08105, 0xE3888901, 0xE1C280B0),  # Colour the screen with the count.
)
# Adds 1 to the first byte of the battery's RAM, and copies that to 0200000C.
_GBA_BATTERY = (0xE3A0940E, 0xE5D98000, 0xE2888001, 0xE5C98000, 0xE5C1800C)
_GBA_FRAME = 8  # The first instruction of each frame.


def _gba_clock():
    """Copies the clock's hour, minute and second to 02000008."""

    def put(value, register=0):
        return [0xE3A08000 | value, 0xE1C980B0 | register]

    code = [0xE3A09302, 0xE28990C4, *put(1, 4), *put(7, 2), *put(1), *put(5)]  # r9: the clock's pins.
    for bit in (0, 1, 1, 0, 0, 1, 1, 1):  # The command that asks for the time.
        code += put(4 | bit << 1) + put(5 | bit << 1)
    code += [*put(5, 2), 0xE3A0A000]
    for _ in range(24):  # Shift each bit of the answer into r10.
        code += [*put(4), *put(5), 0xE1D980B0, 0xE1B08128, 0xE1A0A06A]
    return [*code, *put(1), 0xE1A0A42A, 0xE581A008]


def gba(clock=False, battery=False):
    """It may have a real-time clock, which mGBA knows by the cartridge's code, or a battery."""
    words = [*_GBA, *(_gba_clock() if clock else ()), *(_GBA_BATTERY if battery else ())]
    words.append(0xEB000000 + _GBA_FRAME - len(words) - 2)  # A branch back to the first wait.
    code = struct.pack(f"<{len(words)}I", *words)
    header = {0: struct.pack("<I", 0xEA00003E), 0xA0: b"TINY", 0xB2: b"\x96"}
    rom = _rom(0x8000, header | {0x100: code} | ({0xAC: b"U3IE", 0x7000: b"SIIRTC_V001"} if clock else {}))
    bits = ("a", "b", "select", "start", "right", "left", "up", "down", "r", "l")
    return Cartridge("gba", bytes(rom), 0x02000000, bits)


CARTRIDGES = {each.console: each for each in (game_boy(), game_boy(color=True), nes(), snes(), gba())}


class TinyGame(ConsoleGame):
    """A cartridge as a game. Each press of A is a point, and the third ends it."""

    name = title = "tiny"
    tried = "a cartridge of the tests"
    scenarios = (
        Scenario("three", "Press A.", Score("Presses.", {"presses": 1}), 60, seed=1, win=Win("presses", 3)),
    )

    def __init__(self, cartridge, rom=None):
        self.cartridge, self.console, self.rom = cartridge, CONSOLES[cartridge.console], rom

    def values(self, memory):
        names = ("buttons", "presses", "frames")
        return dict(zip(names, struct.unpack("<3H", memory.read(self.cartridge.buttons, 6)), strict=True))

    def is_over(self, memory, scenario):
        return memory.read(self.cartridge.presses, 1)[0] >= 3
