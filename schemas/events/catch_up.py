"""The play that a fork makes again, to come from its parent's save or seed to where the parent stood."""

from typing import Literal

from longplay.schemas.base import Value
from longplay.schemas.game import Standing, ToolStatus

CATCH_UP_TOPIC = "catching up"  # Of the `game.noted` that says how far a host has come in past play.

StepKind = Literal[
    "call",  # A tool of the game's, where the clock stands.
    "planned",  # The same, for a plan's executor. The clock is run to it first.
    "reflex",  # The clock is run to it first.
    "wait",  # The clock is run to where it ended, whatever ended it.
    "save",  # Its keys may have closed a window.
    "controls",  # An emulator's, in place of the calls that set them. The clock is run to them first.
]


class CatchUpStep(Value, frozen=True, omit_defaults=True):
    """One thing that was done to the parent's game, and what it must come to again."""

    kind: StepKind
    turn: int
    name: str = ""
    arguments: str = ""
    clock: float | None = None  # After it. Null if no sample was valid then.
    standing: Standing | None = None
    status: ToolStatus = "ok"
    looked: bool = False  # A wait ended with an observation.
    picture_width: int | None = None  # Of the screenshot that a call's pixels were aimed in.
