"""The entries that desktop and console files share. docs/reference/game-file.md describes every key.

A hash of the parsed file is part of the game's build, so a new key must be UNSET where it is left out.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Protocol

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from longplay.producers import milestones
from longplay.producers.backends.fields.tables import Table
from longplay.producers.backends.game_file import Name, ScoreEntry, Template, Text, WinEntry
from longplay.schemas.base import Count, Positive
from longplay.schemas.expressions import Expression
from longplay.schemas.game import Anchor, Scenario, Score, Seed, Win

Constant = str | bool | int | float
Kind = Literal[
    "i8", "u8", "i16", "u16", "i24", "u24", "i32", "u32", "i64", "u64", "f32", "f64",
    "signed", "unsigned", "bcd", "digits", "flags", "flag_count", "bool", "pointer", "string",
]  # fmt: skip

_Offset = Annotated[int, Meta(ge=-(2**47), le=2**47)]


class MemoryField(Struct, frozen=True):
    """A value in the game's memory, or one that is worked out from others."""

    value: Expression | None = None
    symbol: Text | None = None
    signature: Text | None = None
    operand: Annotated[int, Meta(ge=0, le=4096)] | None = None
    instruction: Annotated[int, Meta(ge=1, le=4096)] | None = None
    within: Text | None = None
    module: Text | None = None
    offset: _Offset | None = None
    chain: tuple[_Offset, ...] = ()
    type: Kind = "i32"
    size: Annotated[int, Meta(ge=1, le=2**20)] | None = None
    encoding: str = "utf-8"
    count: Count | str | tuple[Count, ...] | None = None
    record: "Mapping[str, MemoryField]" = {}
    keep: Expression | None = None
    names: Table | Text = ()  # A text names an entry of [constants], here and in `table`.
    width: Annotated[int, Meta(ge=1, le=4096)] | UnsetType = UNSET
    order: Literal["little", "big"] | UnsetType = UNSET
    bits: int | tuple[int, int] | UnsetType = UNSET  # With a limit on this int, msgspec 0.23 crashes.
    table: Table | Text | UnsetType = UNSET
    terminator: Annotated[int, Meta(ge=0, le=255)] | UnsetType = UNSET
    stride: Annotated[int, Meta(ge=1, le=2**20)] | UnsetType = UNSET
    when: Expression | UnsetType = UNSET

    @property
    def is_read_as_number(self) -> bool:
        return self.value is None and not (self.record or self.names or self.type in ("string", "flags"))


class ScenarioEntry(Struct, frozen=True):
    name: Name
    goal: Text
    game_seconds: Positive | None = None
    max_turns: Count | None = None
    arguments: tuple[Template, ...] = ()
    values: dict[str, Constant] = {}
    score: ScoreEntry | None = None
    win: WinEntry | None = None
    needs_vision: bool | UnsetType = UNSET
    milestones: dict[str, str] | UnsetType = UNSET
    floor: Anchor | UnsetType = UNSET
    reference: Anchor | UnsetType = UNSET


class FieldFile(Protocol):
    """The keys of a whole file that desktop and console files share."""

    @property
    def fields(self) -> Mapping[str, MemoryField]: ...
    @property
    def constants(self) -> Mapping[str, Any]: ...
    @property
    def stats(self) -> tuple[str, ...]: ...
    @property
    def state(self) -> tuple[str, ...]: ...
    @property
    def messages(self) -> tuple[str, ...] | UnsetType: ...
    @property
    def resources(self) -> tuple[str, ...]: ...
    @property
    def progress(self) -> str | None: ...
    @property
    def score(self) -> ScoreEntry: ...
    @property
    def win(self) -> WinEntry | None: ...
    @property
    def milestones(self) -> dict[str, str] | UnsetType: ...
    @property
    def scenarios(self) -> Sequence[ScenarioEntry]: ...


def message_fields(file: FieldFile) -> tuple[str, ...]:
    """The fields that hold messages. By default, the state's `message` or `messages`, unless a number."""
    if not isinstance(file.messages, UnsetType):
        return file.messages
    named = (name for name in file.state if name in ("message", "messages"))
    return tuple(name for name in named if not file.fields[name].is_read_as_number)


def scenario_of(file: FieldFile, entry: ScenarioEntry, seed: Seed | None) -> Scenario:
    """A scenario, with the file's score, win and milestones unless it has its own."""
    win = entry.win or file.win
    return Scenario(
        name=entry.name,
        goal=entry.goal.strip(),
        score=Score(**asdict(entry.score or file.score)),
        game_seconds=entry.game_seconds,
        max_turns=entry.max_turns,
        seed=seed,
        win=Win(**asdict(win)) if win else None,
        needs_vision=bool(entry.needs_vision),
        milestones=milestones.of_entry(file, entry),
        floor=entry.floor or None,
        reference=entry.reference or None,
    )
