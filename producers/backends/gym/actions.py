"""The actions that an environment takes, and the three tools by which a player makes them."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from longplay.producers.backends.gym.session import EnvironmentSession, episode_tool
from longplay.producers.game import Arguments, Move, Result, Seen, Tool, ToolError
from longplay.schemas.events import EnvAction
from longplay.schemas.game import PlainMove
from longplay.schemas.text import one_line

MOST_REPEATS = 1000
MOST_IN_A_SEQUENCE = 50
_MOST_LISTED = 64  # More choices than these are a range of numbers.
_MOST_MOVES = 1024
_IDLE_NAMES = ("noop", "no_op", "wait", "stay", "idle")


class Choices(msgspec.Struct, frozen=True, tag=True):
    """One of `count` actions, which are numbered from `start` and may have names."""

    count: int
    start: int = 0
    names: tuple[str, ...] = ()

    @property
    def annotation(self) -> Any:
        if self.names or self.count <= _MOST_LISTED:
            return Literal[tuple(self._options)]
        return Annotated[int, Meta(ge=self.start, le=self.start + self.count - 1)]

    @property
    def idle(self) -> int | str:
        """The action that is named for doing nothing, or else number 0, or else the first."""
        if self.names:
            return next((name for name in self.names if name.lower() in _IDLE_NAMES), self.names[0])
        return 0 if self.takes(0) else self.start

    def every(self) -> Sequence[Any]:
        """Each action as a player gives it. Empty if there are too many."""
        return self._options if self.count <= _MOST_MOVES else ()

    def logged(self, given: Any) -> EnvAction:
        """A player's action as it is logged."""
        return self.start + self.names.index(given) if self.names else int(given)

    def takes(self, action: EnvAction) -> bool:
        return isinstance(action, int) and self.start <= action < self.start + self.count

    @property
    def _options(self) -> Sequence[int | str]:
        return self.names or range(self.start, self.start + self.count)


class Numbers(msgspec.Struct, frozen=True, tag=True):
    """An action that is a list of numbers, each within its bounds. A bound of None is no bound."""

    bounds: tuple[tuple[int | float | None, int | float | None], ...]
    whole: bool

    @property
    def annotation(self) -> Any:
        size, number = len(self.bounds), int if self.whole else float
        items = tuple[number, ...]  # type: ignore[valid-type]
        return Annotated[items, Meta(min_length=size, max_length=size, description=self._in_words())]

    @property
    def idle(self) -> tuple[float, ...]:
        """The action that is nearest to all zeros."""
        return tuple(min(max(0, low), high) for low, high in self._limits)

    def every(self) -> Sequence[Any]:
        """Each action as a player gives it. Empty if they are no closed set, or too many."""
        if not self.whole or math.prod(high - low + 1 for low, high in self._limits) > _MOST_MOVES:
            return ()
        ranges = (range(int(low), int(high) + 1) for low, high in self._limits)
        return [list(action) for action in itertools.product(*ranges)]

    def logged(self, given: Any) -> EnvAction:
        """A player's action as it is logged. One that is out of bounds is refused, not clipped."""
        if not self.takes(action := tuple(given)):
            raise ToolError("invalid", f"The action {list(action)} is out of bounds.", self._in_words())
        return action

    def takes(self, action: EnvAction) -> bool:
        if not isinstance(action, tuple) or len(action) != len(self.bounds):
            return False
        return all(
            low <= number <= high and abs(number) < math.inf and (isinstance(number, int) or not self.whole)
            for number, (low, high) in zip(action, self._limits, strict=True)
        )

    @property
    def _limits(self) -> list[tuple[float, float]]:
        return [
            (-math.inf if low is None else low, math.inf if high is None else high)
            for low, high in self.bounds
        ]

    def _in_words(self) -> str:
        ranges = [f"{low} to {high}" for low, high in self._limits]
        if len(set(ranges)) == 1:
            return f"Each number is from {ranges[0]}."
        return f"The numbers' ranges, in order: {', '.join(ranges)}."


Actions = Choices | Numbers


@functools.cache
def action_tools(actions: Actions) -> tuple[Tool, ...]:
    """The tools `act`, `repeat` and `sequence`."""

    def tool(name: str, description: str, fields: list[Any], listed: Any) -> Tool:
        namespace = {"__doc__": description}
        arguments: Any = msgspec.defstruct(name, fields, bases=(Arguments,), namespace=namespace, frozen=True)
        return episode_tool(name, arguments, lambda session, given: _play(session, actions, *listed(given)))

    action = actions.annotation
    times = Annotated[int, Meta(ge=1, le=MOST_REPEATS)]
    several = Annotated[list[action], Meta(min_length=1, max_length=MOST_IN_A_SEQUENCE)]  # type: ignore[valid-type]
    return (
        tool("act", "Make one step.", [("action", action)], lambda given: ([given.action], 1)),
        tool(
            "repeat",
            "Make several steps with the same action. You are shown only the state after the last.",
            [("times", times), ("action", action, actions.idle)],
            lambda given: ([given.action], given.times),
        ),
        tool(
            "sequence",
            "Make a step with each action in turn. You are shown only the state after the last.",
            [("actions", several)],
            lambda given: (given.actions, 1),
        ),
    )


def moves(actions: Actions) -> tuple[PlainMove, ...]:
    """What `GameSpec.moves` holds for these actions."""
    return tuple(("act", {"action": action}) for action in actions.every())


def idle(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """The player of `baseline:idle`, which leaves the action at its default. A fork may be given `times`."""
    return Move("Doing nothing.", [("repeat", {"times": 100} | memory)])


def _play(session: EnvironmentSession[Any], actions: Actions, given: Sequence[Any], times: int) -> Result:
    episode, wanted = session.episode, [actions.logged(action) for action in given] * times
    label = one_line(", ".join(map(str, given)), 80) + (f" x{times}" if times > 1 else "")
    made = session.step(wanted, label, episode.interruption)
    if episode.over:
        return session.shown()
    reason = episode.interruption()
    head = f"Stopped after {made} of {len(wanted)} steps. {reason}" if made < len(wanted) else ""
    return session.shown(head, halt=reason)
