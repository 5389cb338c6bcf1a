"""The program that runs one libretro core. It answers pickled requests until its input ends.

A core keeps its state in globals, prints, and can crash, so each has a process of its own.
This file is run by its path and imports nothing of Longplay, so that it starts quickly.
"""

import ctypes
import os
import pickle
import shutil
import sys
import threading
import time
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int16, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

MODEL_FACING = False

# From libretro.h.
_CAN_DUPE, _SYSTEM_DIRECTORY, _PIXEL_FORMAT, _GET_VARIABLE, _SET_VARIABLES = 3, 9, 10, 15, 16
_SAVE_DIRECTORY, _MEMORY_MAPS, _INPUT_BITMASKS, _EXPERIMENTAL = 31, 36, 51, 0x10000
_JOYPAD, _ALL_BUTTONS = 1, 256
_SAVE_RAM, _SYSTEM_RAM = 0, 2
_XRGB8888 = 1


class _Game(ctypes.Structure):
    _fields_ = (("path", c_char_p), ("data", c_char_p), ("size", c_size_t), ("meta", c_char_p))


class _Variable(ctypes.Structure):
    _fields_ = (("key", c_char_p), ("value", c_char_p))


class _Timing(ctypes.Structure):
    _fields_ = (
        *((name, c_uint) for name in ("width", "height", "max_width", "max_height")),
        ("aspect", c_float),
        ("frame_rate", c_double),
        ("sound_rate", c_double),
    )


class _Mapping(ctypes.Structure):
    _fields_ = (
        ("flags", c_uint64),
        ("pointer", c_void_p),
        *((name, c_size_t) for name in ("offset", "start", "select", "disconnect", "size")),
        ("space", c_char_p),
    )


class _MemoryMap(ctypes.Structure):
    _fields_ = (("mappings", POINTER(_Mapping)), ("count", c_uint))


class LoadedCore:
    """A core in this process. Each public method is a request."""

    def __init__(self, folder: Path) -> None:
        self._folder = os.fsencode(folder)
        self._options: dict[bytes, bytes] = {}
        self._mapped: dict[int, tuple[int, int]] = {}  # A pointer and a size, by the console's address.
        self._pixel_format = self._buttons = 0
        self._picture: tuple[int, int, int, int] | None = None  # A pointer, width, height and pitch.
        self._sound: list[bytes] = []

    def start(self, library: str, rom: str, options: dict[str, str]) -> tuple[int, int, float, float]:
        """Loads the core and the ROM. Returns the width, the height, and the rates of frames and sound."""
        self._options = {key.encode(): value.encode() for key, value in options.items()}
        core = self._core = ctypes.CDLL(library)
        core.retro_get_memory_data.restype = c_void_p
        core.retro_get_memory_size.restype = core.retro_serialize_size.restype = c_size_t
        for function in (core.retro_load_game, core.retro_serialize, core.retro_unserialize):
            function.restype = c_bool
        kind = ctypes.CFUNCTYPE
        self._callbacks = {
            "environment": kind(c_bool, c_uint, c_void_p)(self._environment),
            "video_refresh": kind(None, c_void_p, c_uint, c_uint, c_size_t)(self._draw),
            "audio_sample": kind(None, c_int16, c_int16)(self._play_one),
            "audio_sample_batch": kind(c_size_t, c_void_p, c_size_t)(self._play),
            "input_poll": kind(None)(lambda: None),
            "input_state": kind(c_int16, c_uint, c_uint, c_uint, c_uint)(self._input),
        }
        for name, callback in self._callbacks.items():
            getattr(core, f"retro_set_{name}")(callback)
        core.retro_init()
        data = Path(rom).read_bytes()
        self._game = _Game(os.fsencode(rom), data, len(data), None)
        if not core.retro_load_game(ctypes.byref(self._game)):
            raise ValueError("it refused the ROM")
        core.retro_set_controller_port_device(0, _JOYPAD)  # Nestopia takes no input without this.
        timing = _Timing()
        core.retro_get_system_av_info(ctypes.byref(timing))
        return timing.width, timing.height, timing.frame_rate, timing.sound_rate

    def step(self, buttons: int) -> None:
        self._buttons = buttons
        self._sound.clear()
        self._core.retro_run()

    def memory(self, area: str | int, offset: int, length: int | None) -> bytes:
        """Bytes of the `system` or `save` RAM, or of the area that is mapped at an address. May be short."""
        if isinstance(area, int):
            pointer, size = self._mapped.get(area, (0, 0))
        else:
            number = _SYSTEM_RAM if area == "system" else _SAVE_RAM
            pointer, size = self._core.retro_get_memory_data(number), self._core.retro_get_memory_size(number)
        if not pointer or offset >= size:
            return b""
        return ctypes.string_at(pointer + offset, min(length or size, size - offset))

    def picture(self) -> tuple[bytes, int, int, int, int] | None:
        """The last frame's bytes, width, height, bytes in a row and pixel format. None before the first."""
        if self._picture is None:
            return None
        pixels, width, height, pitch = self._picture
        size = pitch * (height - 1) + width * (4 if self._pixel_format == _XRGB8888 else 2)
        return ctypes.string_at(pixels, size), width, height, pitch, self._pixel_format

    def sound(self) -> bytes:
        return b"".join(self._sound)

    def save(self) -> bytes:
        state = ctypes.create_string_buffer(self._core.retro_serialize_size())
        if not self._core.retro_serialize(state, c_size_t(len(state))):
            raise ValueError("it could not save its state")
        return state.raw

    def load(self, state: bytes, battery: bytes) -> None:
        if not self._core.retro_unserialize(state, c_size_t(len(state))):
            raise ValueError("it refused the state")
        if pointer := self._core.retro_get_memory_data(_SAVE_RAM):
            ctypes.memmove(pointer, battery, min(len(battery), self._core.retro_get_memory_size(_SAVE_RAM)))

    def _environment(self, command: int, data: int) -> bool:
        command &= ~_EXPERIMENTAL
        if command == _CAN_DUPE:
            c_bool.from_address(data).value = True
        elif command in (_SYSTEM_DIRECTORY, _SAVE_DIRECTORY):
            c_char_p.from_address(data).value = self._folder
        elif command == _PIXEL_FORMAT:
            self._pixel_format = c_uint.from_address(data).value
        elif command == _SET_VARIABLES:
            self._take_defaults(data)
        elif command == _GET_VARIABLE:
            variable = _Variable.from_address(data)
            variable.value = self._options.get(variable.key)
            return variable.key in self._options
        elif command == _MEMORY_MAPS:
            table = _MemoryMap.from_address(data)
            for entry in table.mappings[: table.count]:
                if entry.pointer:
                    self._mapped.setdefault(entry.start, (entry.pointer + entry.offset, entry.size))
        else:
            return command == _INPUT_BITMASKS
        return True

    def _take_defaults(self, address: int) -> None:
        """Reads options of the form `Title; default|other`."""
        while (variable := _Variable.from_address(address)).key:
            if variable.value:
                self._options.setdefault(variable.key, variable.value.partition(b"; ")[2].split(b"|")[0])
            address += ctypes.sizeof(_Variable)

    def _draw(self, pixels: int | None, width: int, height: int, pitch: int) -> None:
        """Keeps the pointer, as RetroArch does, since few frames are looked at. None repeats a frame."""
        if pixels:
            self._picture = (pixels, width, height, pitch)

    def _play(self, samples: int, count: int) -> int:
        self._sound.append(ctypes.string_at(samples, count * 4))
        return count

    def _play_one(self, left: int, right: int) -> None:
        self._sound.append(bytes((c_int16 * 2)(left, right)))

    def _input(self, port: int, device: int, index: int, button: int) -> int:
        if port or device != _JOYPAD:
            return 0
        return self._buttons if button == _ALL_BUTTONS else self._buttons >> button & 1


def serve(folder: Path) -> None:
    """Answers each list of requests with a list of results, or with the text of an error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a core prints must not get into the answers.
    threading.Thread(target=_outlive_no_parent, args=(folder,), daemon=True).start()
    core = LoadedCore(folder)
    try:
        while True:
            requests = pickle.load(sys.stdin.buffer)
            try:
                answer: Any = [getattr(core, name)(*arguments) for name, *arguments in requests]
            except (OSError, AttributeError, ValueError) as error:
                answer = str(error)
            pickle.dump(answer, answers)
            answers.flush()
    except (EOFError, BrokenPipeError):
        _exit(folder)


def _outlive_no_parent(folder: Path) -> None:
    """Ends the process even if its core hangs, and so would never find its input closed."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    _exit(folder)


def _exit(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # Its owner may have been killed.
    os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
