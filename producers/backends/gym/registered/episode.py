"""An episode of any Gymnasium environment, shown by its observations and its renderings."""

import os
from typing import Any

import numpy as np
from PIL import Image

from longplay.producers.backends.gym.actions import Actions
from longplay.producers.backends.gym.episode import Episode, Transition, breaking
from longplay.producers.backends.gym.registered import words
from longplay.producers.backends.gym.registered.making import Recipe, is_minigrid, printing_aside
from longplay.producers.backends.gym.registered.spaces import actions_of
from longplay.schemas.base import Stats
from longplay.schemas.events import EnvAction

_LONG_SIDE = 640  # A smaller picture is enlarged by a whole factor, up to this.
# So that pygame needs no display, and leaves the process's signals alone.
_HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "SDL_NO_SIGNAL_HANDLERS": "1"}


class GymEpisode(Episode):
    """One episode. The player never gets `info`, which often holds what an agent is not to see."""

    def __init__(self, recipe: Recipe, seed: int | None) -> None:
        with printing_aside():
            env = recipe.make()
            self.actions: Actions = actions_of(env, recipe.options.get("action_names"))
            with breaking("as it was reset"):
                observation, info = env.reset(seed=seed)
        super().__init__(env, observation, info)
        self.limit: int = env.spec.max_episode_steps
        self._space = env.action_space
        self._size: tuple[int, int] | None = None
        self._is_minigrid = is_minigrid(type(env.unwrapped)) and self._has_own_observations
        if self._is_minigrid:
            self.limit = min(self.limit, env.unwrapped.max_steps)

    def transition(self, action: EnvAction) -> Transition:
        if isinstance(action, int):
            return self.env.step(action)  # type: ignore[no-any-return]
        array = np.array(action, self._space.dtype).reshape(self._space.shape)
        return self.env.step(array)  # type: ignore[no-any-return]

    def takes(self, action: EnvAction) -> bool:
        return self.actions.takes(action)

    def stats(self) -> Stats:
        return super().stats() | {
            "terminated": int(self.terminated),
            "truncated": int(self.truncated),
            "unfinished": int(not self.over),
            "unplayed": 0 if self.over else 1 - self.steps / self.limit,
        }

    def text(self) -> str:
        reward = f"Total reward: {words.number(self.total_reward)}."
        return "\n".join(filter(None, (f"{self._head()} {reward}", self._observed(), self._terminal())))

    def screen(self) -> str:
        """The texts and the rendering. An environment that draws nothing has its observation as a screen."""
        texts = [words.line(*part) for part in words.parts(self.observation) if isinstance(part[1], str)]
        terminal = self._terminal()
        shown = [*texts, terminal] if terminal or self.has_picture else [self._observed()]
        return "\n".join(filter(None, (self._head(), *shown)))

    def ansi(self) -> str:
        inner, mode = self.env.unwrapped, self.env.render_mode
        if mode is None or "ansi" not in self.env.metadata.get("render_modes", ()):
            return ""
        with breaking("as it was drawn"):
            inner.render_mode = "ansi"  # It has one mode at a time, and most read that as they draw.
            try:
                drawn = self.env.render()
            finally:
                inner.render_mode = mode
        drawn = drawn.getvalue() if hasattr(drawn, "getvalue") else drawn
        return drawn if isinstance(drawn, str) else ""

    @property
    def has_picture(self) -> bool:
        return self.env.render_mode == "rgb_array" or self._observed_pixels() is not None

    def picture(self) -> Image.Image | None:
        """The observation if that is a picture, since a rendering may show more. Else the rendering."""
        if not self.has_picture:
            return None
        pixels = self._observed_pixels()
        with breaking("as it was drawn"):
            if pixels is None:
                os.environ.update(_HEADLESS | dict(os.environ))
                pixels = self.env.render()
            image = Image.fromarray(np.asarray(pixels, np.uint8)).convert("RGB")
        scale = max(1, _LONG_SIDE // max(image.size))
        self._size = self._size or (image.width * scale, image.height * scale)
        return image.resize(self._size, Image.Resampling.NEAREST)

    def untold(self) -> list[str]:
        """The names of the parts of the observation that `text` leaves out."""
        return [name for name, value in words.parts(self.observation) if not words.can_be_told(value)]

    @property
    def _has_own_observations(self) -> bool:
        """Whether no wrapper has changed them."""
        return self.env.observation_space is self.env.unwrapped.observation_space

    def _head(self) -> str:
        if self.terminated:
            return f"The episode ended at step {self.steps}."
        return f"Step {self.steps} of at most {self.limit}." + " The episode was cut off." * self.truncated

    def _observed(self) -> str:
        observation, inner = self.observation, self.env.unwrapped
        if self._is_minigrid and set(observation) == {"image", "direction", "mission"} and not self.untold():
            return words.minigrid(observation)
        lines = [words.line(*part) for part in words.parts(observation) if words.can_be_told(part[1])]
        if type(inner).__module__ == "gymnasium.envs.toy_text.taxi" and self._has_own_observations:
            lines.append(words.taxi(inner, observation))
        return "\n".join(lines)

    def _terminal(self) -> str:
        return words.plain(self.ansi())

    def _observed_pixels(self) -> Any:
        found = (words.as_pixels(value) for _, value in words.parts(self.observation))
        return next((pixels for pixels in found if pixels is not None), None)
