"""Calls and their results."""

from typing import Literal

from longplay.schemas.base import Picture, Value
from longplay.schemas.events.body import Body
from longplay.schemas.game import (
    Standing,
    ToolStatus,
)

Decider = Literal["model", "harness", "executor", "reflex"]


class Step(Value, frozen=True):
    text: str
    done: bool = False


class Memory(Value, frozen=True):
    """What the model keeps outside its history."""

    long_goal: str = ""
    short_goal: str = ""
    plan: tuple[Step, ...] = ()
    notebook: str = ""
    revision: int = 0
    edited_turn: int = 0


class ToolCalled(Body, frozen=True):
    """A call, and who decided on it. The host carries out those with `to` = `host`."""

    kind = "tool.called"
    call_id: str
    turn: int
    name: str
    arguments: str  # JSON text, as the model wrote it.
    by: Decider
    to: Literal["host", "agent"] = "host"
    not_before: float = 0  # A wait does not end before the game's clock reads this.
    reason: str = ""  # An executor's, from the plan.


class Settle(Value, frozen=True):
    """The arguments of `settle`, the harness's own tool: run the clock to `to`, pause, and perhaps look."""

    to: float | None = None
    observe: bool = False
    picture: bool = False
    save: bool = False


class ToolStarted(Body, frozen=True):
    """Stored before the call's first input. A started call is never run again."""

    kind = "tool.started"
    call_id: str


class ToolFinished(Body, frozen=True):
    """A call's result. `standing` comes from a sample taken after it, and is null if none was valid."""

    kind = "tool.finished"
    call_id: str
    status: ToolStatus
    text: str
    remedy: str = ""
    picture: Picture | None = None
    ansi: str = ""
    standing: Standing | None = None
    memory: Memory | None = None  # The whole memory, if the call changed it.
    age_ms: int | None = None  # In real time: from the model's last sight of the game to this action.
