"""A run's definition, and the events that start, resume, fork and end it."""

from msgspec.structs import replace

from longplay.schemas.base import Count, Picture, Stats, Value
from longplay.schemas.endings import Ending
from longplay.schemas.errors import UsageError
from longplay.schemas.events.baseline import PlayerState
from longplay.schemas.events.body import Body
from longplay.schemas.events.catch_up import CatchUpStep
from longplay.schemas.events.tools import Memory
from longplay.schemas.game import GameSpec, Scenario, Seed, Stretch, ToolSpec, Win
from longplay.schemas.milestones import MilestoneResult
from longplay.schemas.model import ModelSettings
from longplay.schemas.odds import Odds
from longplay.schemas.request import Message
from longplay.schemas.rules import Rules
from longplay.schemas.script import Script


class Prompt(Value, frozen=True):
    """A system prompt. `version` is null for one that was not kept in the broker."""

    name: str
    version: int | None
    text: str

    @property
    def reference(self) -> str:
        """The name that always finds this very version."""
        return f"{self.name}@{self.version}" if self.version else self.name


class Membership(Value, frozen=True):
    """A run's place in a series."""

    series: str
    entry: str  # The name of that place, which all attempts at it share.
    episode: int = 1  # Above 1, it builds on earlier runs, by a playbook or as a later try at a level.
    attempt: int = 1  # Above 1, it replaces a run that the infrastructure lost.


class Parent(Value, frozen=True):
    """The run that a fork continues, and where it branches off. `turn` is also the fork's own first."""

    run: str
    turn: int
    mid_turn: bool | None = None  # It begins at a save within that turn. Null if that was not recorded.
    clock: float | None = None  # The game's clock there. Null if it has none, or if that was not recorded.
    from_save: bool = False  # It was asked to begin at a save, and to make none of the play again.

    @property
    def place(self) -> str:
        """Where it branches off, in words."""
        return f"the middle of turn {self.turn}" if self.mid_turn else f"turn {self.turn}"

    @property
    def asked_turn(self) -> int:
        """The first turn of which a fork begins here."""
        return self.turn + 1 if self.mid_turn else self.turn


class TextOnly(Value, frozen=True):
    """The guide, the opening and the game's tools, as a model without vision gets them."""

    guide: str
    opening: str
    tools: tuple[ToolSpec, ...]


class RunStarted(Body, frozen=True):
    """Everything that defines a run.

    It never holds a key.
    """

    kind = "run.started"
    writers = ("supervisor",)
    longplay: str  # The release that started it.
    renderer: int  # The version of how its requests are built.
    game: GameSpec
    scenario: Scenario
    seed: Seed | None
    model: ModelSettings
    prompt: Prompt
    rules: Rules
    opening: str  # The goal and the rules in words. With the game's guide, it is the first message.
    memory_tools: tuple[ToolSpec, ...] = ()
    opening_pictures: tuple[Picture, ...] = ()
    fallback: ModelSettings | None = None
    assists: tuple[str, ...] = ()
    host: str | None = None  # The name of the waiting host that plays it; null for a host of its own.
    series: Membership | None = None
    parent: Parent | None = None
    playbook: str = ""  # What earlier episodes left.
    odds: Odds | None = None
    imported: str | None = None  # The harness that played it, if not Longplay.
    wording: str | None = None  # A hash of Longplay's own words to the model. Null if it was not recorded.
    text_only: TextOnly | None = None
    series_tasks: tuple[tuple[str, str], ...] = ()  # Each game and scenario of its series, if it has several.
    script: Script | None = None  # For the player `rerun:RUN`.

    def refuse_if_imported(self, run: str, done: str) -> None:
        """Raises for an imported run. `done` names the attempt, such as "resumed"."""
        if self.imported:
            raise UsageError(
                f"Run {run} cannot be {done}: it was imported from {self.imported}, "
                "whose logs hold neither the requests as sent nor the game."
            )

    @property
    def models(self) -> list[ModelSettings]:
        """The model, and its fallback if it has one."""
        return [self.model, self.fallback] if self.fallback else [self.model]

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools that the model is offered."""
        if self.text_only and not self.model.vision:
            return self.text_only.tools + self.memory_tools
        return self.game.tools + self.memory_tools


class RunResumed(Body, frozen=True):
    """A run goes on, perhaps with changed settings.

    A setting that is null or empty stays as it was.
    """

    kind = "run.resumed"
    writers = ("supervisor",)
    max_cost: float | None = None
    host: str | None = None
    host_alive: bool = False  # If not, the game is known to be gone before a new host says so.
    reason: str = ""
    longplay: str | None = None
    wording: str | None = None  # As in `run.started`, from here on.
    request_timeout: float | None = None
    context_tokens: Count | None = None
    max_output_tokens: Count | None = None
    windows: dict[str, Count] = {}  # By the model's name.
    no_vision: bool = False
    text_only: TextOnly | None = None

    def amended(self, start: RunStarted) -> RunStarted:
        """The run's definition from here on."""
        rules = replace(
            start.rules,
            request_timeout=self.request_timeout or start.rules.retry.request_timeout,
            context_tokens=self.context_tokens or start.rules.context.context_tokens,
        )
        return replace(
            start,
            rules=rules,
            model=self._amended_model(start.model),
            fallback=self._amended_model(start.fallback) if start.fallback else None,
            text_only=self.text_only or start.text_only,
        )

    def _amended_model(self, model: ModelSettings) -> ModelSettings:
        if not model.is_model:
            return model
        window = self.windows.get(model.name, model.window)
        model = replace(model, window=window, vision=model.vision and not self.no_vision)
        return model.with_longest_reply(self.max_output_tokens) if self.max_output_tokens else model


class RunFinished(Body, frozen=True):
    """The run ended.

    Only `run.resumed` reopens it.
    """

    kind = "run.finished"
    writers = ("agent", "supervisor", "operator")
    ending: Ending
    detail: str = ""


class StopRequested(Body, frozen=True):
    """Someone asked for the run to end."""

    kind = "stop.requested"
    writers = ("agent", "supervisor", "operator", "worker")
    reason: str
    ending: Ending = "stopped"


class RoleRestarted(Body, frozen=True):
    """A role's process died, and was started again."""

    kind = "role.restarted"
    writers = ("supervisor",)
    role: str
    exit_code: int


class PersonIntervened(Body, frozen=True):
    """A person did something that may have changed the run."""

    kind = "person.intervened"
    writers = ("operator", "host")
    reason: str


class RunSuperseded(Body, frozen=True):
    """A corrected import replaced this run."""

    kind = "run.superseded"
    writers = ("operator",)
    by: str


class InheritedWin(Value, frozen=True):
    """A fork's win, and the point of its parent's play since which that has held."""

    win: Win
    turn: int | None
    game_seconds: float | None


class RunForked(Body, frozen=True):
    """What a fork takes from its parent.

    If its game opens from a save of the parent's, a `game.saved` comes first.
    """

    kind = "run.forked"
    writers = ("supervisor",)
    pinned: tuple[Message, ...]  # The messages after the opening that no cut removes.
    history: tuple[Message, ...]
    memory: Memory
    trend: tuple[tuple[float, Stats], ...]  # The parent's clock, or turn, and stats after its last turn.
    inputs: tuple[tuple[str, str, str], ...]  # Each call's tool, arguments and the hash of its result.
    seen: bool  # The history ends with the game as it will be opened.
    baseline: PlayerState | None = None  # The parent's, if the same baseline plays the fork.
    drift: tuple[Stretch, ...] = ()  # How the stats changed while the parent was not acting.
    milestones: tuple[MilestoneResult, ...] = ()  # Those of the fork's that the parent had reached.
    won: InheritedWin | None = None
    highest: Stats | None = None  # The highest value of each of the parent's stats, if it is known.
    catch_up: tuple[CatchUpStep, ...] = ()  # What leads from that save, or from the seed, to its first turn.
    streaks: dict[str, int | float | None] = {}  # The referee's counts, if the same player plays the fork.
