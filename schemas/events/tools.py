"""Tool calls, their results, and the memory that some of them change."""

from typing import Literal

from longplay.schemas.base import Picture, Value
from longplay.schemas.events.body import Body
from longplay.schemas.game import Standing, ToolStatus

Decider = Literal["model", "harness", "executor", "reflex"]


class Step(Value, frozen=True):
    """One step of the plan that a model keeps with `set_plan`."""

    text: str
    done: bool = False


class Memory(Value, frozen=True):
    """The goals, plan and notebook that a model keeps outside its history."""

    long_goal: str = ""
    short_goal: str = ""
    plan: tuple[Step, ...] = ()
    notebook: str = ""
    revision: int = 0
    edited_turn: int = 0


class ToolCalled(Body, frozen=True):
    """A tool call, and who decided on it."""

    kind = "tool.called"
    writers = ("agent", "host")
    call_id: str
    turn: int
    name: str
    arguments: str  # JSON text, as the model wrote it.
    by: Decider
    to: Literal["host", "agent"] = "host"  # The role that carries it out.
    not_before: float = 0  # A wait does not end before the game's clock reads this.
    reason: str = ""  # The plan's reason for an executor's call.
    decided_at: float | None = None  # With an action delay in paused play: the game's clock at the reply.
    scrubbed: bool = False  # `longplay publish` changed its name or arguments.

    @property
    def is_hosts(self) -> bool:
        """Whether the host decided on it. Such a call may lie within another, and is not in the context."""
        return self.by in ("executor", "reflex")


class Settle(Value, frozen=True):
    """The arguments of `settle`, the harness's own tool: run the clock to `to`, pause, and perhaps look."""

    to: float | None = None
    observe: bool = False
    picture: bool = False
    save: bool = False
    run_on: bool = False  # In real time, the game is left running.
    seconds: float = 0  # In place of `to`: run the clock for this long, from wherever it is.


class ToolStarted(Body, frozen=True):
    """A call is about to send its first input.

    The event is stored before that input. A started call is never run again, except in a game that was
    restored to the state just before it: an environment, or a terminal game, to see whether it ended there.
    """

    kind = "tool.started"
    writers = ("host",)
    call_id: str


class ToolFinished(Body, frozen=True):
    """A call's result.

    `standing` comes from a sample taken after the call, and is null if none was valid.
    """

    kind = "tool.finished"
    writers = ("agent", "host")
    call_id: str
    status: ToolStatus
    text: str
    remedy: str = ""
    picture: Picture | None = None
    ansi: str = ""  # A terminal game's screen, in colour.
    standing: Standing | None = None
    memory: Memory | None = None  # The whole memory, if the call changed it.
    age_ms: int | None = None  # In real time or with a delay: from the model's last sight to this action.
    halt: str = ""  # Why the reply's later actions must not follow, although the status is `ok`.
    digest: str = ""  # A hash of the game's state after the call, if the game gives one.


class PlanItem(Value, frozen=True):
    """What came of one step of a plan, or of one call that an emergency rule asked for."""

    tool: str
    arguments: str
    emergency: bool
    times: int  # How often the call succeeded.
    stood: bool  # Its effect was seen in the game, whatever caused it.
    waited: dict[str, float]  # Game seconds, by what was lacking.
    problem: str

    @property
    def managed(self) -> bool:
        return self.times > 0 or self.stood


class PlanEnded(Body, frozen=True):
    """What came of each step of a plan.

    `reason` says why the executor handed back to the model.
    """

    kind = "plan.ended"
    writers = ("host",)
    call_id: str
    reason: str
    items: tuple[PlanItem, ...]
