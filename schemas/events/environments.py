"""An environment's actions and rewards. Steps count from the episode's start."""

from longplay.schemas.events.body import Body

EnvAction = int | tuple[int | float, ...]  # One of a set, or a number for each of its parts.


class EnvironmentReset(Body, frozen=True):
    """A fresh environment began its episode.

    `digest` is a hash of its first observation. After a restore, the steps so far are logged again.
    """

    kind = "environment.reset"
    writers = ("host",)
    digest: str


class EnvironmentStepped(Body, frozen=True):
    """An environment took actions, and gave a reward for each.

    They came `after` that many steps. `digest` is a hash of the last observation, unless more steps follow.
    """

    kind = "environment.stepped"
    writers = ("host",)
    after: int
    actions: tuple[EnvAction, ...]
    rewards: tuple[float, ...]
    digest: str | None = None
