"""The shape of a console game's TOML file. docs/reference/console-file.md describes every key.

A hash of the parsed file is part of the game's build, so a new key must be UNSET where it is left out.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from longplay.producers.backends.emulator.buttons import GAP_FRAMES
from longplay.producers.backends.fields.definition import Kind, MemoryField, ScenarioEntry
from longplay.producers.backends.game_file import Name, ScoreEntry, Text, WinEntry
from longplay.schemas.expressions import Expression

MOST_FRAMES = 36_000  # Of one step, which is ten minutes of play.


class Field(MemoryField, frozen=True):
    """One entry of [fields], or a member of one."""

    type: Kind = "u8"
    record: "Mapping[str, Field]" = {}
    address: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    bank: Annotated[int, Meta(ge=0)] | None = None


class StepEntry(Struct, frozen=True):
    """A press of some buttons, or a wait, and the conditions around it."""

    press: Text | None = None
    frames: int | str | None = None
    gap: Annotated[int, Meta(ge=0, le=MOST_FRAMES)] = GAP_FRAMES
    when: Expression | None = None
    until: Expression | None = None
    expect: Expression | None = None


class ConsoleScenario(ScenarioEntry, frozen=True):
    save_state: Text | None = None
    start: tuple[StepEntry, ...] | None = None


class Definition(Struct, frozen=True, kw_only=True):
    """A whole file."""

    format: int
    name: Name
    title: str = ""
    tried: str = "not stated"
    install: str = ""
    console: str
    hashes: Annotated[tuple[str, ...], Meta(min_length=1)]
    rom: Text | None = None
    guide: Text
    state_guide: str = ""
    assists: tuple[Text, ...] = ()
    buttons: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    forbidden: tuple[Text, ...] = ()
    stats: Annotated[tuple[str, ...], Meta(min_length=1)]
    state: tuple[str, ...] = ()
    messages: tuple[str, ...] | UnsetType = UNSET
    typewriter: bool = False
    resources: tuple[str, ...] = ()
    progress: str | None = None
    valid: Expression = True
    game_over: Expression = False
    seed: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    start: tuple[StepEntry, ...] = ()
    checks: dict[str, tuple[StepEntry, ...]] = {}
    constants: dict[str, Any] = {}
    fields: dict[str, Field]
    score: ScoreEntry
    win: WinEntry | None = None
    milestones: dict[str, str] | UnsetType = UNSET
    scenarios: Annotated[tuple[ConsoleScenario, ...], Meta(min_length=1)]
    rules: dict[str, Any] = {}

    def start_of(self, scenario: ConsoleScenario) -> tuple[StepEntry, ...]:
        """A scenario's steps. The file's own begin at power-on, so they do not follow a save state."""
        if scenario.start is not None:
            return scenario.start
        return () if scenario.save_state else self.start


def buttons_of(chord: str | None) -> tuple[str, ...]:
    """The buttons in a text such as "a+b"."""
    return tuple(button.strip() for button in chord.lower().split("+")) if chord else ()
