"""Each emulator and environment in a plain loop, with its own defaults and nothing of Longplay around it.

Each function makes the steps, and returns the seconds and the CPU seconds that they took.
"""

import time
from collections.abc import Callable
from pathlib import Path

from bench.long_episodes import GRID, GRID_STEPS
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.producers.backends.emulator.cores import libraries
from longplay.producers.backends.emulator.cores.libretro_process import LoadedCore

Took = tuple[float, float]


def _timed(step: Callable[[], object], steps: int) -> Took:
    began, cpu = time.monotonic(), time.process_time()
    for _ in range(steps):
        step()
    return time.monotonic() - began, time.process_time() - cpu


def game_boy(rom: Path, frames: int) -> Took:
    from pyboy import PyBoy

    emulator = PyBoy(str(rom), window="null", log_level="CRITICAL")
    emulator.set_emulation_speed(0)
    return _timed(emulator.tick, frames)


class _Unwatched(LoadedCore):
    """A core whose pictures and sound are dropped."""

    def _draw(self, pixels: int | None, width: int, height: int, pitch: int) -> None:
        pass

    def _play(self, samples: int, count: int) -> int:
        return count


def nes(rom: Path, frames: int) -> Took:
    library, core = libraries.find(CONSOLES["nes"]), _Unwatched(rom.parent)
    core.start(str(library.path), str(rom), library.options)
    return _timed(core._core.retro_run, frames)


def atari(rom: str, frames: int) -> Took:
    from ale_py import Action, ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    emulator = ALEInterface()
    emulator.loadROM(str(roms.get_rom_path(rom)))
    return _timed(lambda: emulator.act(Action.NOOP), frames)


def minigrid(steps: int) -> Took:
    import gymnasium

    env = gymnasium.make(GRID, max_steps=GRID_STEPS)
    env.reset(seed=1)
    return _timed(lambda: env.step(0), steps)


def crafter(steps: int) -> Took:
    import crafter

    env = crafter.Env(seed=1)
    env.reset()

    def step() -> None:
        env.step(0)
        env._player.health = 9

    return _timed(step, steps)
