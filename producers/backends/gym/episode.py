"""One episode of an environment: its steps, and what it shows. It knows no thread and no log."""

import contextlib
import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from longplay.producers.game import GameExitedError, Reading
from longplay.schemas.base import Stats
from longplay.schemas.events import EnvAction
from longplay.schemas.text import one_line

if TYPE_CHECKING:
    from PIL.Image import Image

Transition = tuple[Any, Any, Any, Any, Any]  # Observation, reward, terminated, truncated and info.


class StepError(GameExitedError):
    """The environment broke, so that its state and its score are unknown.

    The host then restores it and makes the same call again. If it keeps breaking, the run is not valid.
    """


@contextlib.contextmanager
def breaking(when: str) -> Iterator[None]:
    """Turns an error in an environment's own code into a StepError."""
    try:
        yield
    except StepError:
        raise
    except Exception as error:
        raise _broke(when, error) from error


def cause_of(error: BaseException) -> str:
    """An error in an environment's code, as one sentence."""
    return f"{type(error).__name__}: {one_line(str(error), 400).rstrip('.')}."


def _broke(when: str, error: Exception) -> StepError:
    return StepError(f"The environment broke {when} ({type(error).__name__}: {one_line(str(error), 300)}).")


class Episode(ABC):
    """An environment that has been seeded and reset, with the `observation` that this gave.

    The same actions must lead to the same observations and stats. So change an episode only in `transition`
    and `after_step`, never in a tool or in a method that shows it: `verify` plays the actions with no tool.
    """

    def __init__(self, env: Any, observation: Any, info: Any = None) -> None:
        self.env, self.observation, self.info = env, observation, info or {}
        self.steps = 0
        self.total_reward = 0.0
        self.terminated = self.truncated = False

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated

    def step(self, action: EnvAction) -> float:
        """Makes one step, and returns its reward. Raises StepError if the environment breaks."""
        try:  # `breaking` would take as long as a quick environment's step.
            self.observation, given, terminated, truncated, self.info = self.transition(action)
            self.terminated, self.truncated, reward = bool(terminated), bool(truncated), float(given)
            self.steps += 1
            self.total_reward += reward
            self.after_step()
        except Exception as error:
            raise _broke(f"after step {self.steps}", error) from error
        if not math.isfinite(self.total_reward):
            raise StepError(f"The environment gave the reward {reward} in step {self.steps}.")
        return reward

    def takes(self, action: EnvAction) -> bool:
        """Whether a player could have made an action, which `verify` asks of those in a log."""
        return True

    def transition(self, action: EnvAction) -> Transition:
        """Gives the environment an action, as that is logged."""
        transition: Transition = self.env.step(action)
        return transition

    def after_step(self) -> None:  # noqa: B027
        """Notes what later stats or texts need of a step, such as its message. It must be quick."""

    def stats(self) -> Stats:
        """The numbers that can be scored. Give plain `int` and `float`, and leave out what is unknown."""
        return {"steps": self.steps, "reward": self.total_reward}

    def reading(self) -> Reading:
        with breaking("as its stats were read"):
            return Reading(self.stats(), {"step": self.steps}, game_over=self.over)

    def interruption(self) -> str:
        """Why the last step ends a `repeat` or a `sequence`, if it does. Every view is told."""
        return ""

    @abstractmethod
    def text(self) -> str:
        """The state in words, for the views `state` and `full`."""

    def screen(self) -> str | None:
        """The text that is on the game's screen, for the view `screen`. None if it has only a picture."""
        return None

    def ansi(self) -> str:
        """A terminal's screen in colour, for people."""
        return ""

    def picture(self) -> "Image | None":
        """The picture, always of one size. None if the game has none."""
        return None

    def hashed(self) -> Any:
        """What stands for the state in `digest`: arrays, numbers and texts, in any dicts and sequences."""
        return self.observation

    def digest(self) -> str:
        """A hash of where the episode stands, by which a restore and a replay are checked."""
        digest = hashlib.sha256()
        _feed(digest, (self.steps, self.total_reward, self.terminated, self.truncated, self.hashed()))
        return digest.hexdigest()[:16]

    def close(self) -> None:
        self.env.close()


def _feed(digest: "hashlib._Hash", value: Any) -> None:
    """Adds a value to a hash, in a way that no address, order of keys or version of NumPy changes."""
    if isinstance(value, Mapping):
        _feed(digest, sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, list | tuple):
        digest.update(b"[%d]" % len(value))
        for item in value:
            _feed(digest, item)
    elif not hasattr(value, "dtype"):
        digest.update(f"{value!a},".encode())
    elif value.shape and not value.dtype.hasobject:
        digest.update(f"{value.dtype.str}{value.shape}".encode() + value.tobytes())
    else:
        _feed(digest, value.tolist())
