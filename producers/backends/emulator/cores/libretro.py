"""A libretro core as a `ConsoleCore`. It runs in a process of its own, on a private copy of the ROM."""

import contextlib
import functools
import os
import pickle
import shutil
import struct
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

from longplay.producers.backends.emulator.consoles import Console, Region
from longplay.producers.backends.emulator.cores import clocks, retroarch_states
from longplay.producers.backends.emulator.cores.libraries import Library
from longplay.producers.backends.emulator.machine import HeldControls, Sound
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import UsageError

MODEL_FACING = False
Request = tuple[Any, ...]  # The name of a method of `LoadedCore`, and its arguments.

_BUTTONS = ("b", "y", "select", "start", "up", "down", "left", "right", "a", "x", "l", "r")  # By their bits.
_PIXEL_FORMATS = ("BGR;15", "BGRX", "BGR;16")  # Pillow's names, by libretro's numbers.
_OWN_STATE = struct.Struct("<8sI")  # A mark and the size of the battery's RAM, which comes before the state.
_MARK = b"LONGPLAY"
_REMEMBERED_PLACES = 4096
_PAGE = 2048  # Memory is fetched in pages of this many bytes.
# By a region's address, what a core calls that memory. Any other region is found in the core's memory map.
_AREAS = {"nes": {0x0000: "system", 0x6000: "save"}, "snes": {0x7E0000: "system", 0x0000: "system"}}


class Libretro:
    """A `ConsoleCore`. If the core crashes, each method raises GameExitedError."""

    def __init__(self, console: Console, rom: bytes, library: Library) -> None:
        self._console, self._library = console, library
        self._bits = {button: 1 << _BUTTONS.index(button) for button in console.buttons}
        self._place = functools.lru_cache(_REMEMBERED_PLACES)(functools.partial(_place, console))
        self._answers: dict[Request, Any] = {}  # About the present frame.
        self._asked: set[Request] = set()
        self._asked_before: set[Request] = set()
        folder = Path(tempfile.mkdtemp(prefix="longplay-core-"))
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("libretro_process.py"), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TZ": "UTC"},
            start_new_session=True,  # Ctrl-C is for its owner, which may yet want a save.
        )
        self._finalize = weakref.finalize(self, _end, self._process, folder)
        copy = folder / f"game{console.endings[0]}"
        copy.write_bytes(rom)
        try:
            [timing] = self._call(("start", str(library.path), str(copy), library.options))
        except (ValueError, GameExitedError) as error:
            self.close()
            raise UsageError(
                f"The core {library.path} cannot run this {console.title} ROM: {str(error).rstrip('.')}. "
                "Check both files."
            ) from None
        width, height, own_rate, sound_rate = timing
        self.size = (width, height)
        self.pid: int | None = self._process.pid
        # Nestopia rounds its rate to 60. A cartridge for European television runs at 50.
        self.frame_rate: float = console.frame_rate if abs(own_rate - console.frame_rate) < 1 else own_rate
        self._sound_rate = sound_rate * self.frame_rate / own_rate
        if console.name == "gba":
            self._count_time_in_frames(rom)

    def check(self) -> None:
        if self._process.poll() is not None:
            raise self._exited()

    def is_locked_up(self) -> bool:
        return False  # No core tells.

    def step(self, controls: HeldControls) -> None:
        """Runs a frame. What was asked about each of the last two comes with it, which saves a round trip."""
        buttons = sum(self._bits[button] for button, is_down in controls.items() if is_down)
        expected = list(self._asked & self._asked_before)
        self._asked, self._asked_before = set(), self._asked
        self._answers = dict(zip(expected, self._call(("step", buttons), *expected)[1:], strict=True))

    def read(self, address: int, length: int, bank: int | None = None) -> bytes:
        region, request, skipped = self._place(address, length, bank)
        data: bytes = self._ask(request)[skipped : skipped + length]
        if len(data) < length:
            raise UsageError(f"The core {self._library.name} shows no {region.name} at 0x{address:04X}.")
        return data

    def ram(self) -> bytes:
        areas = dict.fromkeys(_area(self._console, each) for each in self._console.regions)
        return b"".join(self._call(*(("memory", area, 0, None) for area in areas)))

    def screen(self) -> bytes:
        from PIL import Image  # It is slow to import.

        if (picture := self._ask(("picture",))) is None:
            return bytes(self.size[0] * self.size[1] * 3)
        pixels, width, height, pitch, pixel_format = picture
        rows = pixels.ljust(pitch * height, b"\0")
        image = Image.frombytes("RGB", (width, height), rows, "raw", _PIXEL_FORMATS[pixel_format], pitch)
        return image.resize(self.size, Image.Resampling.BOX).tobytes()  # A SNES can double its resolution.

    def sound(self) -> Sound:
        return Sound(self._ask(("sound",)), self._sound_rate)

    def save(self) -> bytes:
        """The core's state, with the battery's RAM, which an old mGBA leaves out of that."""
        battery, state = self._call(("memory", "save", 0, None), ("save",))
        return b"".join([_OWN_STATE.pack(_MARK, len(battery)), battery, state])

    def load(self, state: bytes) -> None:
        """Takes what `save` gave, a core's own state, or a state of RetroArch."""
        self._answers, battery = {}, b""
        if state.startswith(_MARK) and len(state) > _OWN_STATE.size:
            end = _OWN_STATE.size + _OWN_STATE.unpack_from(state)[1]
            battery, state = state[_OWN_STATE.size : end], state[end:]
        state = retroarch_states.unwrapped(state)
        if self._console.name == "gba":
            state = clocks.counting_frames(state) or state
        try:
            self._call(("load", state, battery))
        except GameExitedError:
            raise ValueError("the core crashed on it") from None

    def close(self) -> None:
        self._finalize()

    def _count_time_in_frames(self, rom: bytes) -> None:
        """Takes a Game Boy Advance cartridge's clock off the wall clock, which only a state can do."""
        if state := clocks.counting_frames(self._call(("save",))[0]):
            self.load(state)
        elif clocks.gba_has_clock(rom):
            self.close()
            raise UsageError(
                f"This cartridge has a clock, and in the core {self._library.path} it would follow the wall "
                "clock. Give a current mGBA with --game-option core=PATH."
            )

    def _exited(self) -> GameExitedError:
        self.close()
        return GameExitedError(
            f"The core {self._library.name} ended, with status {self._process.returncode}."
        )

    def _ask(self, request: Request) -> Any:
        self._asked.add(request)
        if request not in self._answers:
            [self._answers[request]] = self._call(request)
        return self._answers[request]

    def _call(self, *requests: Request) -> list[Any]:
        """The core's answers. Raises ValueError if it refuses."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(requests, self._process.stdin)
            self._process.stdin.flush()
            answer: list[Any] | str = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise self._exited() from None
        if isinstance(answer, str):
            raise ValueError(answer)
        return answer


def _area(console: Console, region: Region) -> str | int:
    return _AREAS.get(console.name, {}).get(region.start, region.start)


def _place(console: Console, address: int, length: int, bank: int | None) -> tuple[Region, Request, int]:
    """The region of some bytes, the request for their pages, and where they lie in those."""
    if problem := console.unreadable(address, length, bank):
        raise UsageError(problem)
    region = next(region for region in console.regions if region.holds(address, length))
    first, skipped = divmod(address - region.start, _PAGE)
    pages = (skipped + length - 1) // _PAGE + 1
    return region, ("memory", _area(console, region), first * _PAGE, pages * _PAGE), skipped


def _end(process: "subprocess.Popen[bytes]", folder: Path) -> None:
    process.kill()
    with contextlib.suppress(OSError), process:  # Closing its pipes may find them broken.
        pass
    process.wait()
    shutil.rmtree(folder, ignore_errors=True)
