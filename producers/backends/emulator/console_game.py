"""A game on a console, from the user's ROM. A subclass says which ROM it is for, and what its RAM means."""

import contextlib
import hashlib
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from longplay.producers.backends.emulator import buttons, pad, roms
from longplay.producers.backends.emulator.buttons import Press
from longplay.producers.backends.emulator.consoles import Console
from longplay.producers.backends.emulator.cores import ConsoleCore, Memory, game_boy, libraries
from longplay.producers.backends.emulator.cores.libretro import Libretro
from longplay.producers.backends.emulator.cores.replaying import ReplayingLibretro
from longplay.producers.backends.emulator.game import EmulatedGame
from longplay.producers.backends.emulator.machine import Machine, Readout
from longplay.producers.game import Launch, Tool
from longplay.producers.random_player import choose
from longplay.schemas.base import Stats
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, PlainMove, Scenario, Seed
from longplay.schemas.highest import stat_in


@dataclass(frozen=True)
class Start:
    """How a scenario's first frame is reached. Its parts come in this order, and cost no game time."""

    state: Path | None = None  # A save state of the same emulator. Without one, the console is switched on.
    before: Sequence[Press] = ()
    seed_frames: range = range(1, 61)  # The seed picks how many of these frames pass, with no button down.
    after: Sequence[Press] = ()
    # For steps that read memory.
    finish: Callable[[ConsoleCore, Seed | None], None] = lambda core, seed: None


class ConsoleGame(EmulatedGame):
    """A game on a console. A subclass gives `name`, `title`, `tried`, `console` and `scenarios`.

    It overrides whichever of `values`, `state_text`, `is_over` and `start` it knows. The first three must
    depend on the memory alone, since `verify` reads the same values again.
    """

    console: Console
    scenarios: tuple[Scenario, ...]
    about = ""  # The game's part of the guide, in every view. The console's controls are explained for it.
    about_state = ""  # What its values and state text mean. The view `screen` leaves this out.
    rom_hashes: Collection[str] = ()  # Each a SHA-256 or SHA-1, in hex. With none, any ROM is accepted.
    rom: Path | None = None  # Unless the user gives the setting `rom`.
    rom_advice = ""  # A sentence on where to get the ROM.
    core: Path | None = None  # The setting `core`: a libretro core, in place of the one that is found.
    state: Path | None = None  # The setting `state`: a save state, in place of each scenario's own start.
    path_settings = ("rom", "core", "state")

    def values(self, memory: Memory) -> Stats:
        """The game's stats. One that is unknown is left out."""
        return {}

    def some_values(self, memory: Memory, names: Collection[str]) -> Stats:
        """Those of `values` that a wait watches at every frame. A game with many reads only these."""
        return self.values(memory)

    def state_text(self, memory: Memory) -> str | None:
        """What an observation tells of the memory, in views that have it. None stands for the values."""
        return None

    def is_over(self, memory: Memory, scenario: Scenario) -> bool:
        """Whether the game has ended. It is asked after every frame, so it should read only what it needs."""
        return False

    def start(self, scenario: Scenario) -> Start:
        return Start()

    def players_pad(self) -> Console:
        """The console, with only the buttons and chords that the player may press."""
        return self.console

    def moves(self) -> tuple[PlainMove, ...]:
        """What `baseline:random` chooses from."""
        return pad.moves(self.players_pad())

    @property
    def tools(self) -> Sequence[Tool]:  # type: ignore[override]
        return pad.tools(self.players_pad())

    def configured(self, options: Mapping[str, Any]) -> Self:
        game = super().configured(options)
        for key in options.keys() & self.path_settings:
            if not isinstance(options[key], str | Path) or not options[key]:
                raise UsageError(f"[game] {key} cannot be {options[key]!r}. Give the path of a file.")
            setattr(game, key, Path(options[key]).expanduser().absolute())
        if game.core and not self.console.cores:
            raise UsageError(f"A {self.console.title} runs in PyBoy, which takes no core. Remove `core`.")
        if "state" in options:
            game.assists = (*self.assists, "a start from the user's save state")
            game.starts_from_users_save = True
        return game

    def describe(self) -> GameSpec:
        """The game, once its emulator has taken the ROM and each save state."""
        emulator = self._library().build() if self.console.cores else game_boy.build()
        parts = [f"{self.console.title} ROM {_short_hash(self._read_rom())}", emulator]
        with contextlib.closing(self.switch_on()) as core:
            for path in dict.fromkeys(self._start(scenario).state for scenario in self.scenarios):
                if path:
                    parts.append(f"state {_short_hash(_load_state(core, path))}")
        guide = f"{pad.guide(self.players_pad(), core.frame_rate)}\n{self.about}".strip()
        return self.spec(
            ", ".join(parts), core.frame_rate, self.scenarios, self.moves(), guide, self.about_state
        )

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return self.scenarios

    def open(self, launch: Launch) -> pad.PadSession:
        return pad.PadSession(self.boot(launch.scenario, launch.seed), launch, self.speed)

    def boot(self, scenario: Scenario, seed: Seed | None) -> Machine:
        if scenario.name not in (names := [each.name for each in self.scenarios]):
            raise unknown(f"{self.name} scenario", scenario.name, names)
        core = self.switch_on()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(core.close)
            self.begin(core, scenario, seed)
            fields = self.readout(core, scenario)
            readout = replace(fields, over=lambda: core.is_locked_up() or fields.over())
            machine = Machine(core, readout, released={}, scored=_scored_stats(scenario))
            on_failure.pop_all()
        return machine

    def begin(self, core: ConsoleCore, scenario: Scenario, seed: Seed | None) -> None:
        """Takes a console that was just switched on to the scenario's first frame."""
        start = self._start(scenario)
        if start.state:
            _load_state(core, start.state)
        idle = Press((), _seeded(start.seed_frames, seed), gap=0)
        buttons.play([*start.before, idle, *start.after], core.step)
        start.finish(core, seed)
        if core.is_locked_up():
            raise UsageError(
                f"The {self.console.title} crashed before play. Check the ROM and any save state."
            )

    def readout(self, core: Memory, scenario: Scenario) -> Readout:
        return Readout(
            lambda: self.values(core),
            lambda: self.is_over(core, scenario),
            lambda: self.state_text(core),
            lambda names: self.some_values(core, names),
        )

    def switch_on(self) -> ConsoleCore:
        """A new emulator with the ROM in it, before its first frame. The caller closes it."""
        rom = self._read_rom()
        if not self.console.cores:
            return game_boy.GameBoy(self.console, rom)
        library = self._library()
        return (Libretro if library.saves_cleanly else ReplayingLibretro)(self.console, rom, library)

    def _start(self, scenario: Scenario) -> Start:
        return Start(self.state) if self.state else self.start(scenario)

    def _library(self) -> libraries.Library:
        if self.core is None:
            return libraries.find(self.console)
        if not self.core.is_file():
            raise UsageError(f"There is no libretro core at {self.core}. Check the path.")
        return libraries.Library(self.core)

    def _read_rom(self) -> bytes:
        is_default = self.rom == type(self).rom
        if self.rom is None or (is_default and not self.rom.exists()):
            advice = f"{self.name} needs its ROM. {self.rom_advice}".strip()
            raise UsageError(f"{advice} Give its path with --game-option rom=PATH.")
        return roms.read_rom(self.rom, self.console, self.rom_hashes)


def _seeded(choices: range, seed: Seed | None) -> int:
    """The seed's choice. Numbers take the choices in turn, so that neighbouring seeds never start alike."""
    if isinstance(seed, int):
        return choices[seed % len(choices)]
    return choose(random.Random(str(seed)), choices)


def _scored_stats(scenario: Scenario) -> list[str]:
    """The stats that decide the score and the win."""
    return sorted(set(map(stat_in, scenario.terms)))


def _load_state(core: ConsoleCore, path: Path) -> bytes:
    """Loads a user's save state, and returns its bytes."""
    state = roms.read_file(path, "save state")
    try:
        core.load(state)
    except ValueError as error:
        raise UsageError(
            f"{path} cannot be loaded: {error}. Give a state that this emulator saved."
        ) from None
    return state


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
