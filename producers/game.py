"""The interface between a game and its host: `Game`, its `Session` and its tools.

All of it is plain blocking code. The host supplies the threads and the log.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec

from longplay.producers import tool_schema
from longplay.producers.messages import Inbox
from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import Body
from longplay.schemas.game import GameSpec, Input, Milestone, Scenario, Seed, ToolSpec, ToolStatus, View
from longplay.schemas.text import one_line

if TYPE_CHECKING:
    from PIL.Image import Image

HARNESS_TOOLS = ("follow_plan", "set_goal", "set_plan", "notebook")  # No game's tool may have such a name.


class GameExitedError(LongplayError):
    """The game's process is gone."""


class UnreadableError(LongplayError):
    """The game's state is unknown just now."""

    def __init__(self, status: Literal["torn", "stale", "unavailable"], reason: str) -> None:
        super().__init__(reason)
        self.status = status


class InputBlockedError(LongplayError):
    """An input was not sent: a forbidden key, a lost window or focus, or a stop."""


class ToolError(LongplayError):
    """Ends a tool or a reflex early, from any depth. The model is told `result`, as if it were returned."""

    def __init__(self, status: ToolStatus, text: str, remedy: str, picture: bool = False) -> None:
        super().__init__(text)
        self.result = Result(status, text, remedy, picture)


@dataclass(frozen=True)
class Reading:
    """One consistent look at the game. A stat that is unknown is left out."""

    stats: Stats
    state: Mapping[str, Any] = field(default_factory=dict)
    clock: float | None = None  # Game seconds since the scenario began, also after a restore.
    paused: bool = True
    game_over: bool = False
    warning: str | None = None  # Needs the player's attention: a new one ends a wait early.
    phase: str | None = None  # Such as "playing" or "shop". Reflexes and plans act only in their own.
    # With `game_over`: why the score cannot be trusted, and the remedy. The run then ends as not valid.
    fault: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Result:
    """What a tool or an observation tells the model. Anything but `ok` names a remedy."""

    status: ToolStatus
    text: str
    remedy: str = ""
    picture: bool = False  # The host adds a screenshot.
    ansi: str = ""  # A terminal's screen in colour, for people.
    halt: str = ""  # A sentence on why the reply's later actions must not follow, such as a new question.
    # In the view `screen`, this takes the place of `text`. Like `remedy` and `halt`, it must then tell
    # nothing hidden. Without it, the player learns only the status, or why a call was refused or invalid.
    screen: str | None = None
    digest: str = ""  # A hash of the game's state, which a restore from inputs compares in place of `text`.


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool's arguments. The subclass's docstring describes the tool to the model."""


@dataclass(frozen=True)
class Precheck:
    """What a plan's executor learns about a call before it tries it."""

    lacks: str = ""  # What time may bring, such as "funds". The executor waits for it.
    stands: bool | None = None  # Whether the call's effect is there now. One that is lost is made again.
    first: tuple[str, Mapping[str, Any]] | None = None  # A tool and its arguments, to call beforehand.


@dataclass(frozen=True)
class Tool:
    """Something that a player can call.

    `run(session, arguments)` checks what it can, sends input, and confirms the effect.
    """

    name: str
    arguments: type[Arguments]
    run: Callable[[Any, Any], Result]
    effect: Literal["reads", "acts", "waits", "remembers"] = "acts"
    observes: bool = False  # An `ok` or `partial` result shows the game, so the harness need not look.
    pixels: tuple[str, ...] = ()  # Arguments in screenshot pixels, which the host scales to the window.
    precheck: Callable[[Reading, Any], Precheck] | None = None
    needs_vision: bool = False  # Though it takes no pixels, it is of no use without screenshots.
    # The narrowest view that offers it: `screen` for plain input, `state` for a tool that only tells the
    # state, and `full` for a helper. In `screen`, its status and its refusals must tell nothing hidden.
    view: View = "full"

    def parse(self, text: str) -> Arguments | Result:
        """The arguments in a JSON text, or the error for the model. It checks every limit.

        It takes what the plain schema invites: a number, list or object as a string, and null for a default.
        """
        try:
            given = msgspec.json.decode(text.strip() or "{}")
            given = tool_schema.restore(given, tool_schema.exact(self.arguments))
            return msgspec.convert(given, self.arguments, strict=False)
        except (ValueError, RecursionError) as error:
            names = ", ".join(self.arguments.__struct_fields__) or "no keys"
            remedy = f"Send a JSON object with {names}."
            return Result("invalid", f"Bad arguments: {one_line(str(error))}", remedy)

    def call(self, session: Any, arguments: Arguments) -> Result:
        """The result of `run`, whether it was returned or raised as a `ToolError`."""
        try:
            return self.run(session, arguments)
        except ToolError as error:
            return error.result

    def spec(self) -> ToolSpec:
        """The tool as a model is shown it, with a schema that every provider takes."""
        return ToolSpec(
            name=self.name,
            description=" ".join((inspect.getdoc(self.arguments) or "").split()),
            parameters=tool_schema.plain(tool_schema.exact(self.arguments)),
            effect=self.effect,
            observes=self.observes,
            pixels=bool(self.pixels),
            needs_vision=self.needs_vision,
            view=self.view,
        )


@dataclass(frozen=True)
class Reflex:
    """A small automatic action. `run(session)` is called when `due(reading)`, once `phase` is confirmed."""

    name: str
    phase: str
    due: Callable[[Reading], bool]
    run: Callable[[Any], Result]


class ClipRecorder(Protocol):
    """Takes clips: parts of a wait that a game stages for the video, since it runs too fast to be filmed."""

    def wants_clip(self) -> bool:
        """Whether a clip would be kept just now."""

    def clip(self) -> AbstractContextManager[Callable[["Image", float], None]]:
        """The block of one clip. Its value takes each frame, of one size, with the game's clock."""


@dataclass(frozen=True)
class Launch:
    """How to start one session."""

    scenario: Scenario
    seed: Seed | None
    folder: Path  # Empty and private; the host removes it afterwards.
    display: str | None = None  # An X display to use. None: start one.
    save: bytes | None = None  # What `Session.save` returned earlier, to go on from.
    # Call before every gesture. It logs the gesture, or raises InputBlockedError.
    announce: Callable[[Input], None] = lambda gesture: None
    real_time: bool = False  # The game will run while the model thinks.
    post: Callable[[Body], None] = lambda event: None  # Logs an event of the game's own, from any thread.
    view: View = "full"  # What the player gets. The host narrows each result, so few games need to know.
    # For a tool that takes game time: lets the clock reach a mark, as a wait would. None without a host.
    pass_time: Callable[[float], None] | None = None
    revision: int | None = None  # The `GameSpec.revision` that the run began with. None: the newest.
    # A private folder that the session may make, and that the run's later sessions on this machine find.
    kept: Path | None = None
    untrusted: bool = False  # The calls come from a log, so the newest input rules hold in any revision.
    clips: ClipRecorder | None = None  # Staging a clip must leave the game and its screen as they would be.


class Session(ABC):
    """A running game. `read`, `capture` and `blocked` may be called from other threads at any moment.

    Any method may raise GameExitedError. One that sends input may raise InputBlockedError.
    """

    pid: int | None = None
    can_be_black = False  # A black picture is the game's own, and no sign of a broken window.

    @cached_property
    def inbox(self) -> Inbox:
        """The messages that the model has yet to read. Each must reach it exactly once.

        Add each when the game shows it, also in the middle of a wait, and again if it is shown again later.
        The host keeps those whose result the model does not get, as in a plan, a reflex or a tool that broke.
        """
        return Inbox()

    def showing(self) -> Sequence[str] | None:
        """The messages on display now, which the contract compares with what is told. None if it has none."""
        return None

    @abstractmethod
    def read(self) -> Reading:
        """The state now. Raises UnreadableError rather than guess."""

    @abstractmethod
    def observe(self) -> Result:
        """What the model is shown: the state, and the messages that it takes from `inbox`."""

    def capture(self) -> "Image | None":
        """The game's window, if it has one."""
        return None

    def blocked(self) -> str | None:
        """Why no input could be sent just now, such as lost focus. The host waits until it can."""
        return None

    def save(self) -> bytes:
        """The game's own save, for a game whose spec says `restores="save"`. Called while paused."""
        raise LongplayError("This game cannot be saved.")

    def skip_inputs(self, digests: Sequence[str]) -> int:
        """Goes straight to the state after some of a restore's calls, if it can, and returns how many.

        `digests` has the `Result.digest` of each. The host repeats the calls that are left.
        """
        return 0

    @abstractmethod
    def close(self) -> None:
        """End all that the session started. Safe to call twice, and from another thread."""


class ClockSession(Session):
    """A running game whose clock moves by itself. It starts paused."""

    @abstractmethod
    def set_paused(self, paused: bool) -> None:
        """Pause or start the game. Act only on a fresh reading, and confirm in a newer one, or raise."""

    @abstractmethod
    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """Run until the clock is exactly at `to` or `stop()` is true, and pause. `stop` reads the game."""

    def glance(self, stats: Collection[str]) -> Reading:
        """A reading that need have only these stats. A wait takes one whenever `advance` asks `stop`."""
        return self.read()


@dataclass(frozen=True)
class Seen:
    """A result that a baseline player is shown. The harness's own look counts as the tool `observe`."""

    tool: str
    ok: bool
    text: str


@dataclass(frozen=True)
class Move:
    """A baseline player's reply: why, and one or more (tool, arguments) pairs."""

    reason: str
    calls: Sequence[tuple[str, Mapping[str, Any]]]


# A player keeps nothing between moves but the JSON values that it puts in the dict, so it can be restored.
# From the same results and the same dict, it makes the same move.
Player = Callable[[Sequence[Seen], dict[str, Any]], Move]


@dataclass(frozen=True)
class Finding:
    """One line of an owner's first-run check. With no `problem`, their copy agrees with the adapter."""

    name: str
    problem: str = ""
    tried: bool = True  # If not, `problem` says why, and it is no failure.


@dataclass(frozen=True)
class Origin:
    """The user's file that a game was loaded from. For Python, also its name there and its options."""

    path: Path
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)


class Game(ABC):
    """A game that can be started. Making one does no work and needs nothing installed.

    The host adds `observe` and `wait` to a game with a clock.
    """

    name: str
    title: str
    tried: str  # What it has run against, such as "the real game".
    tools: Sequence[Tool]
    reflexes: Sequence[Reflex] = ()
    standing_orders: Sequence[Mapping[str, Any]] = ()  # Emergencies that follow those of every plan.
    players: Mapping[str, Player] = {}  # `script`; and `idle` for a game with no clock.
    clock_tolerance: float = 0  # How far past its mark `advance` may end, in game seconds.
    path_settings: Sequence[str] = ()  # Settings that name a file. They count from the command's folder.
    starts_from_users_save = False  # Then a milestone may hold at the start, through no fault of the game.
    builds_differ = False  # A seed gives each build another game, so what was measured on one stays with it.
    origin: Origin | None = None  # Longplay sets it.
    given_milestones: tuple[Milestone, ...] | None = None  # The user's, from [game]. Longplay sets them.
    has_options = False  # Longplay sets it, if the user gave a setting that is no path.

    def files(self) -> Sequence[Path]:
        """The files that define it, besides the one that it was loaded from and the Python that they import.

        They are part of the fingerprint, and are published with its runs. List no ROM or save.
        """
        return ()

    def configured(self, options: Mapping[str, Any]) -> "Game":
        """This game with the user's `[game]` settings. Raises UsageError for a wrong one."""
        if options:
            raise UsageError(f"{self.name} has no settings. Remove {', '.join(options)} from [game].")
        return self

    @abstractmethod
    def describe(self) -> GameSpec:
        """The installed game. Raises UsageError, saying what to get, if it is missing or unknown."""

    def list_scenarios(self) -> tuple[Scenario, ...]:
        """Its scenarios. A game that knows them without being installed overrides this."""
        return self.describe().scenarios

    def stat_names(self, scenario: str) -> Collection[str] | None:
        """Every stat that a milestone of this scenario may use. None: those of the opening reading."""
        return None

    def check_seed(self, seed: Seed) -> None:  # noqa: B027
        """Raises UsageError if the game cannot take this seed."""

    @abstractmethod
    def open(self, launch: Launch) -> Session:
        """Start the game and return once it is ready to play."""

    def first_run(self, session: Session) -> Iterator[Finding]:
        """Tries every field and tool on an owner's copy. It plays the session, and leaves it paused."""
        return iter(())
