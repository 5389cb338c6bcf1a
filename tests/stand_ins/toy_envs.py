"""Gymnasium environments with each kind of space and of fault. Importing this registers `Toy-v0`."""

import os
import random
import string

import gymnasium
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "discrete": spaces.Discrete(3, start=-1),
    "many": spaces.Discrete(5000),
    "multi": spaces.MultiDiscrete([2, 3], start=[0, 5]),
    "binary": spaces.MultiBinary([2, 2]),
    "box": spaces.Box(np.float32([-0.7, 0.5]), np.float32([0.7, np.inf])),
    "wide": spaces.Box(0, 1, (100,)),
    "text": spaces.Text(5),
}
_SHARED = []  # State that no copy of an environment has.


class Toy(gymnasium.Env):
    """Add up your actions. See [the rules](rules.md).

    ## Arguments
    For programmers.

    ## Rewards
    The sum of each action.
    """

    def __init__(self, actions="discrete", shows="words", fault=None, cost=0, penalty=0, **unused):
        self.action_space = ACTIONS[actions]
        self.observation_space = {
            "words": spaces.Dict(
                {"goal": spaces.Text(20, charset=string.printable), "at": spaces.Box(-1e9, 1e9, (2,))}
            ),
            "pixels": spaces.Box(0, 255, (3, 40, 50), np.uint8),
            "floats": spaces.Box(0, 1, (100, 100)),
        }[shows]
        self._shows, self._fault, self._cost = shows, fault, cost
        self._penalty = penalty  # It ends the episode in step 10.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        print("A new game.")
        self._at = np.float32([self.np_random.integers(1000), 0])
        self._steps = 0
        _SHARED.clear()
        if self._fault == "generator":
            self._later = (step for step in ())
        if self._fault == "hash":
            self._at[0] = hash("a word") % 100_000
        return self._observation(), {"secret": 4321}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self._fault == "exit":
            os._exit(7)
        if self._fault == "raise":
            raise KeyError("wheel")
        self._at[1] += np.sum(action)
        reward = np.nan if self._fault == "nan" else np.sum(action) - self._cost
        self._steps += 1
        _SHARED.append(action)
        self._at[0] += {"chance": random.random(), "global": len(_SHARED)}.get(self._fault, 0)
        ends = bool(self._penalty) and self._steps == 10
        return self._observation(), reward - ends * self._penalty, ends, False, {"secret": 4321}

    def _observation(self):
        if self._shows == "words":
            return {"goal": "count up", "at": self._at.copy()}
        return np.zeros(self.observation_space.shape, self.observation_space.dtype)


gymnasium.register("Toy-v0", Toy, max_episode_steps=20)
