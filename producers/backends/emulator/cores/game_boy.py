"""The Game Boy and Game Boy Color of PyBoy, which is imported only when a game starts."""

import importlib.metadata
import io
import warnings

from longplay.producers.backends.emulator.consoles import Console
from longplay.producers.backends.emulator.cores.lockups import LockupGuard
from longplay.producers.backends.emulator.machine import HeldControls, Sound
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

MODEL_FACING = False
_REMEDY = "Install Longplay's gameboy extra, or: pip install pyboy"
_CARTRIDGE_TYPE = 0x147
_TYPES_WITH_A_CLOCK = (0x0F, 0x10)
_SOUND_RATE = 48_000


def build() -> str:
    """The installed PyBoy's name and version."""
    try:
        return f"PyBoy {importlib.metadata.version('pyboy')}"
    except importlib.metadata.PackageNotFoundError:
        raise UsageError(f"A Game Boy needs PyBoy. {_REMEDY}") from None


class GameBoy:
    """A `ConsoleCore`. PyBoy gets the ROM's bytes and no path, so it reads and writes no file beside it."""

    size = (160, 144)
    pid: int | None = None

    def __init__(self, console: Console, rom: bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # SDL says where its binaries came from.
                from pyboy import PyBoy
                from pyboy.utils import PyBoyException
        except ImportError as error:
            raise UsageError(f"PyBoy cannot be loaded: {one_line(str(error))}. {_REMEDY}") from None
        self._console, self._refusal = console, PyBoyException
        self.frame_rate = console.frame_rate
        self._is_color = console.name == "gbc"
        try:
            self._pyboy = PyBoy(
                io.BytesIO(rom),
                window="null",
                cgb=self._is_color,
                log_level="CRITICAL",
                sound_sample_rate=_SOUND_RATE,
            )
        except (PyBoyException, KeyError) as error:
            raise UsageError(f"PyBoy cannot run this ROM: {one_line(str(error))}. Check the file.") from None
        self._pyboy.set_emulation_speed(0)
        if rom[_CARTRIDGE_TYPE] in _TYPES_WITH_A_CLOCK:
            self._pyboy.rtc_lock_experimental(True)  # It would follow the wall clock.
        self._memory, self._guard = self._pyboy.memory, LockupGuard(self._pyboy)
        self._down: HeldControls | None = None  # Unknown after a load.

    def check(self) -> None:
        pass

    def is_locked_up(self) -> bool:
        return self._guard.is_locked_up()

    def step(self, controls: HeldControls) -> None:
        if controls != self._down:
            if others := controls.keys() - set(self._console.buttons):
                raise KeyError(min(others))
            for button in self._console.buttons:
                change = self._pyboy.button_press if controls.get(button) else self._pyboy.button_release
                change(button)
            self._down = dict(controls)
        self._guard.tick()

    def read(self, address: int, length: int, bank: int | None = None) -> bytes:
        end = address + length
        if bank is None and 0xC000 <= address < end <= 0xE000:
            return bytes(self._memory[address:end])
        if problem := self._console.unreadable(address, length, bank):
            raise UsageError(problem)
        if bank is None and not 0x8000 <= address < 0xC000:
            return bytes(self._memory[address:end])
        # Through the processor, these reads would move the display on, or find the cartridge's RAM shut.
        # PyBoy refuses a slice that ends with its bank, so the last byte is read alone.
        try:
            data = bytearray(self._memory[bank or 0, address : end - 1] if length > 1 else ())
            data.append(self._memory[bank or 0, end - 1])
        except self._refusal:
            raise UsageError(f"This cartridge has no bank {bank} at 0x{address:04X}.") from None
        return bytes(data)

    def ram(self) -> bytes:
        others = [self.read(0xD000, 0x1000, bank) for bank in range(1, 8)] if self._is_color else []
        return b"".join([self.read(0xC000, 0x2000), *others, self.read(0xFF80, 0x7F)])

    def screen(self) -> bytes:
        return bytes(self._pyboy.screen.image.tobytes("raw", "RGB"))

    def sound(self) -> Sound:
        samples = self._pyboy.sound.ndarray.astype("<i2") << 8
        return Sound(samples.tobytes(), _SOUND_RATE)

    def save(self) -> bytes:
        state = io.BytesIO()
        self._pyboy.save_state(state)
        return state.getvalue()

    def load(self, state: bytes) -> None:
        self._down, stream = None, io.BytesIO(state)
        try:
            self._pyboy.load_state(stream)
        except self._refusal as error:
            raise ValueError(f"PyBoy refused it ({one_line(str(error))})") from None
        if stream.read(1):
            raise ValueError("it is longer than a state of this cartridge")

    def close(self) -> None:
        self._guard.close()
        self._pyboy.stop(save=False)
