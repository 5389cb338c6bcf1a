"""The Atari 2600 of ale-py, which is imported only when a game starts."""

import contextlib
import importlib.metadata
import sys
from collections.abc import Mapping

from longplay.producers.backends.emulator.machine import HeldControls, Sound
from longplay.schemas.errors import UsageError

FRAME_RATE = 60
_PACES = {"slow": 0.25, "medium": 0.5, "fast": 1.0}
_REMEDY = "Install Longplay's atari extra, or: pip install ale-py"


def build() -> str:
    """The installed ale-py's name and version, which stand for the game's build."""
    try:
        return f"ale-py {importlib.metadata.version('ale-py')}"
    except importlib.metadata.PackageNotFoundError:
        raise UsageError(f"atari needs ale-py. {_REMEDY}") from None


class Console:
    """An emulator `Core` with one ROM in it. `moves` gives ALE's name for each move that the game knows."""

    size = (160, 210)
    frame_rate: float = FRAME_RATE
    pid: int | None = None

    def __init__(self, rom: str, moves: Mapping[str, str]) -> None:
        try:
            import ale_py
            from ale_py import roms

            with contextlib.redirect_stdout(sys.stderr):  # It prints where ALE_ROMS_DIR is set.
                path = roms.get_rom_path(rom)
        except (ImportError, OSError) as error:
            raise UsageError(f"ale-py cannot load {rom}: {' '.join(str(error).split())}. {_REMEDY}") from None
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._moves, self._actions, self._state = moves, ale_py.Action, ale_py.ALEState
        self._ale = ale_py.ALEInterface()
        self._ale.setInt("random_seed", 1)
        self._ale.setFloat("repeat_action_probability", 0)
        self._ale.setBool("sound_obs", True)
        self._ale.loadROM(str(path))

    def check(self) -> None:
        pass

    def step(self, controls: HeldControls) -> None:
        name = self._moves.get(str(controls["move"]), "")
        if controls["fire"]:
            name += "FIRE"
        self._ale.act(getattr(self._actions, name or "NOOP"), _PACES[str(controls["pace"])])

    def ram(self) -> bytes:
        return self._ale.getRAM().tobytes()

    def screen(self) -> bytes:
        return self._ale.getScreenRGB().tobytes()

    def sound(self) -> Sound:
        samples = (self._ale.getAudio().astype("<i2") - 128) << 8
        return Sound(samples.repeat(2).tobytes(), len(samples) * 60)

    def save(self) -> bytes:
        return self._ale.cloneState(include_rng=True).serialize()

    def load(self, state: bytes) -> None:
        try:
            self._ale.restoreState(self._state(state))
        except (RuntimeError, SystemError):  # Its C++ throws things that have no message.
            raise ValueError("ALE refused it") from None

    def close(self) -> None:
        vars(self).pop("_ale", None)  # If it were still there at exit, its binding would report a leak.
