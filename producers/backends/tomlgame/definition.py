"""The shape of a desktop game's TOML file. docs/reference/game-file.md describes every key.

A hash of the parsed file is part of the game's build, so a new key must be UNSET where it is left out.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from longplay.producers.backends.desktop.controls import Button
from longplay.producers.backends.desktop.keys import Chord, KeyPolicy
from longplay.producers.backends.fields.definition import Constant, MemoryField, ScenarioEntry
from longplay.producers.backends.fields.templates import slots
from longplay.producers.backends.game_file import (
    Environment,
    Name,
    ScoreEntry,
    Template,
    Text,
    Timeout,
    WinEntry,
)
from longplay.schemas.base import Positive
from longplay.schemas.expressions import Expression
from longplay.schemas.game import View

SOURCES = ("region", "title", "file", "python")
_Pixels = Annotated[int, Meta(ge=1, le=16384)]


class LocalSettings(Struct, frozen=True):
    """The keys of [program] that differ from one machine to the next, which `[game]` settings replace."""

    path: Template = ""
    launcher: Template | None = None
    attach: bool = False
    folder: Template | None = None
    environment: Environment = {}


class Program(LocalSettings, frozen=True):
    arguments: tuple[Template, ...] = ()
    window: tuple[_Pixels, _Pixels] | None = None
    copy: bool = False
    builds: dict[str, Text] = {}


class Field(MemoryField, frozen=True):
    """One entry of [fields]. It has a `value`, a place in memory, or one of the SOURCES."""

    region: tuple[Expression, ...] | UnsetType = UNSET
    cells: tuple[Expression, Expression] | UnsetType = UNSET
    margin: Annotated[float, Meta(ge=0, lt=0.5)] | UnsetType = UNSET
    colours: dict[str, Any] | Text | UnsetType = UNSET  # A text names an entry of [constants].
    tolerance: Annotated[int, Meta(ge=0, le=127)] | UnsetType = UNSET
    share: Text | UnsetType = UNSET
    ocr: bool | UnsetType = UNSET
    alphabet: Annotated[str, Meta(pattern=r"^[ -~]+\Z")] | UnsetType = UNSET
    confidence: Annotated[float, Meta(gt=0, le=1)] | UnsetType = UNSET
    title: bool | UnsetType = UNSET
    file: Annotated[str, Meta(pattern=r"^[^\x00]+\Z")] | UnsetType = UNSET
    json: str | UnsetType = UNSET
    max_age: Positive | UnsetType = UNSET
    pattern: Text | UnsetType = UNSET
    thousands: Literal[",", ".", " ", "'"] | UnsetType = UNSET
    python: Text | UnsetType = UNSET

    @property
    def source(self) -> str | None:
        """The key that says where it is read from, unless that is the game's memory or other fields."""
        return next((key for key in SOURCES if getattr(self, key)), None)

    @property
    def is_in_memory(self) -> bool:
        return self.value is None and self.source is None

    @property
    def is_read_as_number(self) -> bool:
        if self.python or self.json is not UNSET or self.cells:
            return False
        is_colour = self.region and not (self.ocr or self.share)
        return not is_colour and super().is_read_as_number


class ScreenEntry(Struct, frozen=True):
    settle: Annotated[float, Meta(ge=0, le=60)] = 0.3
    seconds: Annotated[float, Meta(gt=0, le=60)] = 3
    watch: tuple[int, int, int, int] | None = None
    park: tuple[int, int] | bool = True  # True: the bottom right corner.


class StepEntry(Struct, frozen=True):
    """At most one gesture, and the conditions around it."""

    click: tuple[Expression, Expression] | None = None
    drag: tuple[Expression, Expression, Expression, Expression] | None = None
    key: Template | None = None
    type: Template | None = None
    do: str | None = None
    button: Button = "left"
    when: Expression | None = None
    until: Expression | None = None
    tries: Annotated[int, Meta(ge=1, le=200)] = 2
    expect: Expression | None = None
    seconds: Timeout | None = None

    def expressions(self) -> Iterator[tuple[str, Expression]]:
        """Each of its expressions, with its key."""
        yield from (("click", part) for part in self.click or ())
        yield from (("drag", part) for part in self.drag or ())
        yield from (("key", part) for part in slots(self.key or ""))
        yield from (("type", part) for part in slots(self.type or ""))
        conditions = {"when": self.when, "until": self.until, "expect": self.expect}
        yield from ((key, part) for key, part in conditions.items() if part is not None)


class ClockEntry(Struct, frozen=True):
    ticks: Expression | None = None  # None: real time, while the game is not paused.
    per_second: Positive = 1


class PauseEntry(Struct, frozen=True):
    key: Text | None = None
    click: tuple[Expression, Expression] | None = None
    suspend: bool = False
    resume: StepEntry | None = None
    paused: Expression | None = None
    blanks: bool = False
    acts: bool = False

    @property
    def step(self) -> StepEntry:
        """The gesture that pauses."""
        return StepEntry(click=self.click, key=self.key)


class Popup(Struct, frozen=True):
    when: Expression
    steps: Annotated[tuple[StepEntry, ...], Meta(min_length=1)]


class InputEntry(Struct, frozen=True):
    keys: tuple[Text, ...] = ()
    typeable: str = ""
    key_description: Text | UnsetType = UNSET
    key_needs_vision: bool | UnsetType = UNSET
    forbidden_words: tuple[Text, ...] = ()
    raw: tuple[Literal["click", "drag", "key"], ...] = ()
    areas: tuple[tuple[Expression, Expression, Expression, Expression], ...] = ()
    area_description: Text | UnsetType = UNSET
    buttons: tuple[Button, ...] = ("left", "middle", "right")
    seconds: Annotated[float, Meta(ge=0, le=5)] = 0.07


class Argument(Struct, frozen=True):
    type: Literal["integer", "number", "text", "boolean"] = "integer"
    choices: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    min: int | float | None = None
    max: int | float | None = None
    default: Constant | None = None
    optional: bool = False
    description: Text | None = None


class Precondition(Struct, frozen=True):
    """One of an action's `checks`."""

    that: Expression
    otherwise: Template
    remedy: Text
    lacks: str = ""


class Prerequisite(Struct, frozen=True):
    """One entry of a tool's `first`: a call that a plan makes beforehand."""

    when: Expression
    tool: str
    arguments: dict[str, Expression] = {}


class ActionEntry(Struct, frozen=True):
    """What tools and reflexes share."""

    phase: str | None = None
    let: dict[str, Expression] = {}
    checks: tuple[Precondition, ...] = ()
    cost: dict[str, Expression] = {}
    while_: Expression | None = field(default=None, name="while")
    steps: tuple[StepEntry, ...] = ()
    confirm: Expression | None = None
    partly: Expression | None = None
    seconds: Timeout = 3
    undo: tuple[StepEntry, ...] = ()
    text: Template = "Done."
    failure: Template = "The game did not do it."
    remedy: Text = "Look before you try again."


class ToolEntry(ActionEntry, frozen=True, kw_only=True):
    description: Text
    arguments: dict[str, Argument] = {}
    stands: Expression | None = None
    first: tuple[Prerequisite, ...] = ()
    observes: bool = False
    example: dict[str, Constant] | None = None
    view: View | UnsetType = UNSET


class ReflexEntry(ActionEntry, frozen=True, kw_only=True):
    when: Expression


class Option(Struct, frozen=True):
    choices: Annotated[tuple[str, ...], Meta(min_length=2)]  # The first is the default.


class Assist(Struct, frozen=True):
    """An entry of `assists` that the narrower views lack."""

    text: Text
    view: View


class Guides(Struct, frozen=True):
    screen: Text | None = None
    state: Text | None = None


class Definition(Struct, frozen=True, kw_only=True):
    """A whole file."""

    format: int
    name: Name
    title: str = ""
    tried: str = "not stated"
    install: str = "Install it, or correct `path` under [program]."
    guide: Text
    guides: Guides | UnsetType = UNSET
    assists: tuple[Text | Assist, ...] = ()
    moves: tuple[str, ...] | UnsetType = UNSET
    stats: Annotated[tuple[str, ...], Meta(min_length=1)]
    state: tuple[str, ...] = ()
    messages: tuple[str, ...] | UnsetType = UNSET
    resources: tuple[str, ...] = ()
    progress: str | None = None
    valid: Expression = True
    game_over: Expression = False
    warning: Expression = False
    seed: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    repeats: bool | UnsetType = UNSET
    start: tuple[StepEntry, ...] = ()
    program: Program
    options: dict[str, Option] = {}
    constants: dict[str, Any] = {}
    fields: dict[str, Field]
    screen: ScreenEntry | UnsetType = UNSET
    clock: ClockEntry | None = None
    pause: PauseEntry | None = None
    popups: tuple[Popup, ...] = ()
    phases: dict[str, Expression] = {}
    input: InputEntry = InputEntry()
    routines: dict[str, tuple[StepEntry, ...]] = {}
    tools: dict[str, ToolEntry] = {}
    reflexes: dict[str, ReflexEntry] = {}
    score: ScoreEntry
    win: WinEntry | None = None
    milestones: dict[str, str] | UnsetType = UNSET
    scenarios: Annotated[tuple[ScenarioEntry, ...], Meta(min_length=1)]
    rules: dict[str, Any] = {}

    @property
    def has_sources(self) -> bool:
        """Whether any field comes from what the game shows or writes, and so may be doubtful."""
        return any(field.source for field in self.fields.values())

    @property
    def reads_memory(self) -> bool:
        return any(field.is_in_memory for field in self.fields.values())

    @property
    def reads_pixels(self) -> bool:
        return any(field.region or field.python for field in self.fields.values())

    @property
    def screen_settings(self) -> ScreenEntry:
        return self.screen or ScreenEntry()

    @property
    def waits_for_rest(self) -> bool:
        """Whether an input ends only once the window is still. What only reads memory need not wait."""
        has_screen_tool = any(tool.view == "screen" for tool in self.tools.values())
        return self.clock is None and bool(self.has_sources or self.repeats or self.screen or has_screen_tool)

    def park(self, size: tuple[int, int]) -> tuple[int, int] | None:
        """Where the pointer rests in a window of that size. None if it may stay wherever it is."""
        park = self.screen_settings.park
        if not (park and self.reads_pixels):
            return None
        return (size[0] - 1, size[1] - 1) if park is True else park

    def key_policy(self) -> KeyPolicy:
        """The keys that a player may press.

        The pause is never refused, so a cheat whose last letter it would supply is stopped before that.
        """
        pause = self.pause or PauseEntry()
        presses = [pause.key, pause.resume.key] if pause.resume else [pause.key]
        keys = [Chord.parse(press).key for press in presses if press and not slots(press)]
        letters = "".join(key for key in keys if len(key) == 1)
        stems = [word.lower().rstrip(letters) or word for word in self.input.forbidden_words]
        return KeyPolicy(self.input.keys, self.input.typeable, stems)
