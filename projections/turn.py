"""The turn under way, and the streaks that run across turns. The referee judges by these."""

from typing import Literal

from msgspec import Struct

from longplay.schemas import events
from longplay.schemas.game import GameSpec, Standing, ToolSpec
from longplay.schemas.model import Call, ReplyStatus

LAST_PAUSE = "last"  # How the id of the call that pauses a game for good begins. Stored logs depend on it.


def is_last_pause(call_id: str) -> bool:
    """Whether a call of the harness is the one that pauses the game as its run ends."""
    return call_id.startswith(LAST_PAUSE)


def plays(tool: ToolSpec | None) -> bool:
    """Whether a call to the tool is a move in the game."""
    return tool is not None and tool.effect in ("acts", "waits")


class Turn(Struct):
    """One turn: a request, the calls of its reply, and the harness's call that then settles the game."""

    number: int = 0
    stage: Literal["asking", "acting", "ended"] = "acting"
    only: tuple[str, ...] | None = None  # The tools that are offered, if not all are.
    began: float = 0  # On the game's clock.
    calls: tuple[Call, ...] = ()
    answered: int = 0
    actions: int = 0
    reads: int = 0
    acted_until: float = 0  # The game's clock after the last action.
    looked: bool = False  # The model has been shown the game since it last changed.
    pixels: bool = False  # An action was aimed in pixels.
    settles: int = 0
    failed_settles: list[str] = []
    settled: bool = False
    delayed: bool = False  # The action delay has passed.
    rolled_back: bool = False  # The reply answers a game that no longer exists.
    rejected: list[ReplyStatus] = []  # Replies that were not kept.
    rejected_from: set[str] = set()  # The models that wrote them.
    handoffs: int = 0
    handoff: str | None = None
    by_model: bool = False  # Not by a script or a person.
    halt: str = ""  # Why the reply's later actions are skipped.
    earlier_calls: int = 0  # Of a baseline's move that this turn finishes.

    @property
    def calls_made(self) -> int:
        return self.earlier_calls + self.answered

    def take_up(self, so_far: events.TurnSoFar) -> None:
        """Goes on where the turn of a baseline's move was left."""
        self.began, self.acted_until, self.looked = so_far.began, so_far.acted_until, so_far.looked
        self.earlier_calls, self.actions = so_far.calls, so_far.actions

    def count_call(
        self, call: events.ToolCalled, result: events.ToolFinished, tool: ToolSpec | None, clock: float
    ) -> None:
        """Takes the result of one of the player's calls. `tool` is None if it named no known tool."""
        self.answered += 1
        if (tool is None or plays(tool)) and not self.halt:
            self.halt = _reason_to_halt(call, result)
        if tool and plays(tool) and call.to == "host":
            self.actions += 1
            self.acted_until, self.looked = clock, False
            self.pixels = self.pixels or tool.pixels
        elif tool is None or tool.effect == "reads":
            self.reads += 1
        if tool and tool.observes and (result.status in ("ok", "partial") or result.ansi):
            self.looked = True


def _reason_to_halt(call: events.ToolCalled, result: events.ToolFinished) -> str:
    if result.status == "ok":
        return result.halt
    outcome = "was not carried out in full" if result.status == "partial" else "did not succeed"
    return f"An earlier call of this reply, {call.name[:64]}, {outcome}."


class Streaks(Struct):
    """How many times in a row the player has done each thing that a rule limits."""

    silent: int = 0
    reading: int = 0
    memory_turns: int = 0
    memory_changes: int = 0
    invalid: int = 0
    stagnant: int = 0
    progress: int | float | None = None  # The value of the game's progress stat, which may be stagnant.

    def count_call(self, call: events.ToolCalled, result: events.ToolFinished, tool: ToolSpec | None) -> None:
        is_action = plays(tool) and call.to == "host"
        if result.status == "invalid" or (is_action and result.status == "refused"):
            self.invalid += 1
        elif plays(tool) and result.status == "ok":
            self.invalid = 0
        if is_action:
            self.memory_changes = 0
        elif result.memory is not None:
            self.memory_changes += 1

    def count_turn(self, turn: Turn, game: GameSpec, standing: Standing | None) -> None:
        if turn.actions:
            self.reading = self.memory_turns = 0
        elif turn.calls:
            self.reading += 1
            self.memory_turns = 0 if turn.reads and game.clock else self.memory_turns + 1
        if game.progress:
            stats = standing.stats if standing else {}
            value = stats.get(game.progress, self.progress)  # A screen without it counts as no change.
            self.stagnant = self.stagnant + 1 if turn.number and value == self.progress else 0
            self.progress = value
