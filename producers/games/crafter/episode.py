"""An episode of Crafter that repeats from its seed, and that is drawn large without changing it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from longplay.producers.backends.gym.episode import Episode, Transition
from longplay.producers.games.crafter import view
from longplay.schemas.base import Stats
from longplay.schemas.events import EnvAction

_PICTURE_SIZE = (576, 576)  # Each of its 16-pixel tiles is four times as large.
_CREATURES = {"plant-ripe": "ripe_plant"}


def _balance_in_order(env: Any, chunk: Any, things: Iterable[Any]) -> None:
    """Crafter picks the creature to remove by its place in a set, which follows memory addresses."""
    type(env)._balance_chunk(env, chunk, sorted(things, key=lambda thing: thing.pos.tolist()))


class CrafterEpisode(Episode):
    def __init__(self, seed: int, limit: int) -> None:
        import crafter

        env = crafter.Env(length=limit, seed=seed)
        env._balance_chunk = partial(_balance_in_order, env)
        super().__init__(env, env.reset())
        self._limit, self._player, self._world = limit, env._player, env._world
        self._interruption = ""

    def transition(self, action: EnvAction) -> Transition:
        player = self._player
        health, was_asleep = player.health, player.sleeping
        observation, reward, done, info = self.env.step(action)
        self._interruption = ""
        if player.health < health:
            self._interruption = "You were hurt."
        elif was_asleep and not player.sleeping:
            self._interruption = "You woke up."
        return observation, reward, player.health <= 0, done and player.health > 0, info

    def takes(self, action: EnvAction) -> bool:
        return isinstance(action, int) and 0 <= action < self.env.action_space.n

    def interruption(self) -> str:
        return self._interruption

    def stats(self) -> Stats:
        unlocked = {name: min(count, 1) for name, count in self._player.achievements.items()}
        held = {name: int(count) for name, count in self._player.inventory.items()}
        return {"achievements": sum(unlocked.values())} | super().stats() | held | unlocked

    def hashed(self) -> Any:
        """All that the observation is drawn from. Its pixels could differ by a machine's rounding."""
        things = [(thing.texture, thing.pos.tolist(), thing.health) for thing in self._world.objects]
        return self._world._mat_map, things, self._player.inventory, self._world.random.get_state()

    def text(self) -> str:
        player = self._player
        x, y = player.pos.tolist()
        scene = view.Scene(
            tiles={(right, down): self._tile((x + right, y + down)) for right, down in view.PLACES},
            facing=player.facing,
            asleep=player.sleeping,
            daylight=self._world.daylight,
            inventory=player.inventory,
            unlocked=[name for name, count in player.achievements.items() if count],
        )
        return f"{self.screen()}\n{view.in_words(scene)}"

    def screen(self) -> str:
        return f"Step {self.steps} of {self._limit}." + " You died." * self.terminated

    def picture(self) -> Image.Image:
        chance = self._world.random
        self._world.random = np.random.RandomState(self.steps)  # The night's noise would use up the world's.
        try:
            return Image.fromarray(self.env.render(_PICTURE_SIZE))
        finally:
            self._world.random = chance

    def close(self) -> None:
        """Crafter holds nothing but memory."""

    def _tile(self, place: tuple[int, int]) -> str:
        material, thing = self._world[place]
        if thing is None:
            return material or "edge"
        if thing is self._player:
            return "you"
        return str(_CREATURES.get(thing.texture, thing.texture)).replace("-", "_")
