"""Gymnasium's action spaces as `Actions`, with the names that the environment gives them."""

import enum
import math
from typing import Any

import numpy as np

from longplay.producers.backends.gym.actions import Actions, Choices, Numbers
from longplay.schemas.errors import UsageError
from longplay.schemas.text import one_line

MODEL_FACING = False
_MOST_NUMBERS = 32
_MOST_NAMES = 256


def actions_of(env: Any, names: Any = None) -> Actions:
    """An environment's actions. `names` are the user's. Raises UsageError for what no model can give."""
    from gymnasium import spaces

    space = env.action_space
    if isinstance(space, spaces.Discrete):
        count = int(space.n)
        if names is not None and not _are_names(names, count):
            raise UsageError(f"action_names must be a list of {count} different texts, one for each action.")
        return Choices(count, int(space.start), tuple(names or _own_names(env, count)))
    if names is not None:
        raise UsageError("action_names is only for a Discrete action space. Remove it.")
    is_list = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box)
    if not (is_list and 0 < math.prod(space.shape) <= _MOST_NUMBERS):
        raise UsageError(
            f"Longplay cannot play the action space {one_line(str(space), 120)}. It takes Discrete, and "
            f"MultiDiscrete, MultiBinary or Box with up to {_MOST_NUMBERS} numbers. "
            "Register the environment with an ActionWrapper."
        )
    low, high = (map(_bound, np.ravel(bounds)) for bounds in _bounds(space))
    return Numbers(tuple(zip(low, high, strict=True)), whole=space.dtype.kind != "f")


def _bounds(space: Any) -> tuple[Any, Any]:
    from gymnasium import spaces

    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, int), np.ones(space.shape, int)
    return space.low, space.high


def _bound(number: Any) -> int | float | None:
    """A bound as its author wrote it: 0.7, where 32 bits hold 0.699999988."""
    if number.dtype.kind != "f":
        return int(number)
    return float(str(number)) if np.isfinite(number) else None


def _own_names(env: Any, count: int) -> list[str]:
    """The names in the places where environments keep them, unless a wrapper has changed the actions."""
    inner = env.unwrapped
    if inner.action_space is not env.action_space:
        return []
    found = [getattr(inner, "action_names", None)]
    if hasattr(inner, "get_action_meanings"):
        found.append(inner.get_action_meanings())
    if isinstance(members := getattr(inner, "actions", None), type) and issubclass(members, enum.Enum):
        by_value, start = {member.value: member.name for member in members}, int(inner.action_space.start)
        found.append([by_value.get(start + number) for number in range(min(count, _MOST_NAMES))])
    return next((list(names or ()) for names in found if _are_names(names, count)), [])


def _are_names(names: Any, count: int) -> bool:
    if not (isinstance(names, list | tuple) and len(names) == count <= _MOST_NAMES):
        return False
    return all(isinstance(name, str) and name.strip() for name in names) and len(set(names)) == count
