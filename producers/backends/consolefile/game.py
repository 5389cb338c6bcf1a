"""A console game made from a TOML file."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec

from longplay.producers.backends import game_file
from longplay.producers.backends.consolefile.definition import ConsoleScenario, Definition, buttons_of
from longplay.producers.backends.consolefile.loading import read_definition
from longplay.producers.backends.consolefile.readout import FieldReadout
from longplay.producers.backends.consolefile.steps import StepRunner
from longplay.producers.backends.emulator.console_game import ConsoleGame, Start
from longplay.producers.backends.emulator.consoles import CONSOLES, Console
from longplay.producers.backends.emulator.cores import ConsoleCore, Memory
from longplay.producers.backends.emulator.machine import Readout
from longplay.producers.backends.fields import validation
from longplay.producers.backends.fields.definition import scenario_of
from longplay.producers.game import Finding, Player, Session
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, Scenario, Seed


def _from_file(key: str) -> Any:
    """An attribute that is this key of the file."""
    return cached_property(lambda game: getattr(game.definition, key))


class ConsoleFileGame(ConsoleGame):
    """The game in the file at `path`, which is read when first needed, with any baselines from Python."""

    name = _from_file("name")
    tried = _from_file("tried")
    about = _from_file("guide")
    about_state = _from_file("state_guide")
    rom_hashes = _from_file("hashes")
    rom_advice = _from_file("install")

    def __init__(self, path: str | Path, players: Mapping[str, Player] | None = None) -> None:
        self.path, self.players = Path(path).absolute(), players or {}

    @cached_property
    def definition(self) -> Definition:
        return read_definition(self.path)

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return self.definition.title or self.definition.name

    @cached_property
    def console(self) -> Console:  # type: ignore[override]
        return CONSOLES[self.definition.console]

    @cached_property
    def rom(self) -> Path | None:  # type: ignore[override]
        path = self._beside(self.definition.rom)
        return path if path and path.exists() else None

    @cached_property
    def assists(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*ConsoleGame.assists, *self.definition.assists)

    @cached_property
    def scenarios(self) -> tuple[Scenario, ...]:  # type: ignore[override]
        file = self.definition
        return tuple(scenario_of(file, entry, file.seed) for entry in file.scenarios)

    def files(self) -> tuple[Path, ...]:
        return (self.path,)

    def describe(self) -> GameSpec:
        file, spec = self.definition, super().describe()
        return msgspec.structs.replace(
            spec,
            build=f"{spec.build}, file {game_file.digest(file)}",
            seeded=file.seed is not None,
            resources=file.resources,
            progress=file.progress,
            rules=spec.rules | file.rules,
        )

    def stat_names(self, scenario: str) -> Collection[str]:
        return self.definition.stats

    def check_seed(self, seed: Seed) -> None:
        validation.check_seed(self.title, self.definition.seed, seed)

    def players_pad(self) -> Console:
        file = self.definition
        allowed = tuple(button for button in self.console.buttons if button in (file.buttons or (button,)))
        return dataclasses.replace(
            self.console, buttons=allowed, forbidden=tuple(map(buttons_of, file.forbidden))
        )

    def start(self, scenario: Scenario) -> Start:
        state = self._beside(self._entry(scenario).save_state)
        return Start(state, seed_frames=range(1, 2), finish=partial(self._play_start, scenario))

    def begin(self, core: ConsoleCore, scenario: Scenario, seed: Seed | None) -> None:
        super().begin(core, scenario, seed)
        if self.fields_of(core, scenario).is_over():  # It would be a result that nobody played for.
            raise UsageError(
                f"The scenario {scenario.name} is over before it begins. "
                + ("Give an earlier save state." if self.state else "Correct `start` or `game_over`.")
            )

    def readout(self, core: Memory, scenario: Scenario) -> Readout:
        fields = self.fields_of(core, scenario)
        return Readout(
            fields.stats,
            fields.is_over,
            fields.text,
            fields.some_stats,
            fields if fields.has_messages else None,
        )

    def fields_of(self, core: Memory, scenario: Scenario) -> FieldReadout:
        return FieldReadout(self.definition, core, self.definition.constants | self._entry(scenario).values)

    def first_run(self, session: Session) -> Iterator[Finding]:
        """Plays the file's `checks` on a console of their own, from the start of the first scenario."""
        scenario = self.scenarios[0]
        with contextlib.closing(self.switch_on()) as core:
            self.begin(core, scenario, scenario.seed)
            runner = StepRunner(core.step, self.fields_of(core, scenario).look)
            why_not = "It is for the file's own start, and not for a save state." if self.state else ""
            for name, steps in self.definition.checks.items():
                if why_not:
                    yield Finding(name, why_not, tried=False)
                    continue
                try:
                    runner.run(steps)
                except UsageError as error:
                    yield Finding(name, str(error))
                    why_not = "It goes on from a check that failed."
                else:
                    yield Finding(name)

    def _play_start(self, scenario: Scenario, core: ConsoleCore, seed: Seed | None) -> None:
        fields = self.fields_of(core, scenario)
        given = {"seed": self.definition.seed if seed is None else seed}
        try:
            runner = StepRunner(core.step, lambda: fields.look().beside(given))
            runner.run(self.definition.start_of(self._entry(scenario)))
        except UsageError as error:
            raise UsageError(
                f"{self.name} did not start. {error} Correct `start`, with `longplay game fields --bare`."
            ) from None

    def _entry(self, scenario: Scenario) -> ConsoleScenario:
        entries = {entry.name: entry for entry in self.definition.scenarios}
        if scenario.name not in entries:
            raise unknown("scenario", scenario.name, entries)
        return entries[scenario.name]

    def _beside(self, path: str | None) -> Path | None:
        return self.path.parent / os.path.expanduser(path) if path else None  # noqa: PTH111 - ~nobody raises.
