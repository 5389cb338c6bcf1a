"""The base class of every event's data, and the lanes and roles."""

from typing import ClassVar, Literal, get_args

from longplay.schemas.base import Value

Lane = Literal["story", "feed"]
# The roles of Longplay's own processes. `desk` is the stored name of whoever edits the queue.
OwnRole = Literal[
    "supervisor", "host", "agent", "watchdog", "operator", "series", "desk", "worker", "import", "store"
]


class Body(Value, frozen=True):
    """The `data` of an event. Each subclass is one kind, and its summary is printed in the manual."""

    kind: ClassVar[str]
    # The roles that write it. It has no default, since the broker's permissions are made from it.
    writers: ClassVar[tuple[OwnRole, ...]]
    v: ClassVar[int] = 1
    lane: ClassVar[Lane] = "story"


class Unknown(Value, frozen=True):
    """Stands for the `data` of a kind or version that this release does not know."""


class EpochClaimed(Body, frozen=True):
    """A process took over a role.

    Whatever older epochs of that role write from here on is ignored.
    """

    kind = "epoch.claimed"
    writers = get_args(OwnRole)
    token: str  # Random, so that a claimant can tell its own claim from a rival's.
