"""An environment's actions and rewards. Steps count from the episode's start."""

from longplay.schemas.events.body import Body

EnvAction = int | tuple[int | float, ...]  # One of a set, or a number for each of its parts.


class EnvironmentReset(Body, frozen=True):
    """A fresh environment began its episode.

    `digest` is a hash of its first observation. A restore logs the steps that it repeats again.
    """

    kind = "environment.reset"
    writers = ("host",)
    digest: str


class EnvironmentRestored(Body, frozen=True):
    """An environment went on from a snapshot, which its host keeps.

    It was made `after` that many steps, and `digest` is a hash of the observation there.
    """

    kind = "environment.restored"
    writers = ("host",)
    after: int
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
