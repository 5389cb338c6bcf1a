"""The queue of runs that wait for a worker, in the scope `_queue`.

These events hold only names. Each worker's own file says what a name means on its machine.
"""

from typing import Annotated, Literal

from msgspec import Meta

from longplay.schemas.base import Count, Positive, Value
from longplay.schemas.endings import Ending
from longplay.schemas.events.body import Body

Dollars = Annotated[float, Meta(ge=0, le=1e12)]
SeedNumber = Annotated[int, Meta(ge=0, lt=2**32)]  # Never text, which a game may put on a command line.
Signature = Annotated[str, Meta(max_length=64)]


class Caps(Value, frozen=True):
    """The limits that the operator sets for the queue."""

    max_cost: Annotated[Positive, Meta(description="USD for one run.")]
    max_turns: Annotated[Count | None, Meta(description="It can only shorten a game's budget.")] = None
    max_waiting: Annotated[Count, Meta(description="The most submissions that may wait.")] = 50
    max_tries: Annotated[Count, Meta(description="Failures after which an entry is given up.")] = 3
    rotation_daily_cost: Annotated[Dollars, Meta(description="USD for the rotation in any 24 hours.")] = 0
    rotation_daily_runs: Annotated[Count, Meta(description="The rotation's runs in any 24 hours.")] = 100


class Offer(Value, frozen=True):
    """The names of the games and models that people may choose from, and the caps."""

    games: tuple[str, ...]
    models: tuple[str, ...]
    caps: Caps


class Order(Value, frozen=True):
    """The description of one run in the queue."""

    game: str
    model: str
    prompt: str  # Its name and version.
    max_cost: Positive
    max_turns: Count | None = None  # It can only shorten the game's own budget.
    seed: SeedNumber | None = None


class Pair(Value, frozen=True):
    """A model and a prompt that the rotation plays a game with."""

    game: str
    model: str
    prompt: str

    @property
    def label(self) -> str:
        return f"{self.game} {self.model} {self.prompt}"


class QueueOffered(Body, frozen=True):
    """The queue's offer was replaced."""

    kind = "queue.offered"
    writers = ("desk",)
    offer: Offer


class QueueSubmitted(Body, frozen=True):
    """A run was submitted.

    It becomes the next entry if the offer allows the order and no entry has the same `nonce`.
    """

    kind = "queue.submitted"
    writers = ("desk",)
    order: Order
    by: Signature = ""
    nonce: Signature = ""  # Chosen by a sender that may send the same submission again.


class QueueCancelled(Body, frozen=True):
    """An entry was withdrawn."""

    kind = "queue.cancelled"
    writers = ("desk",)
    entry: int


class QueueTaken(Body, frozen=True):
    """A worker bid for an entry.

    `take` counts the times that the entry has been taken, from 1. The first bid for each take wins.
    """

    kind = "queue.taken"
    writers = ("worker",)
    entry: int
    take: int


class QueueReleased(Body, frozen=True):
    """A worker's hold on an entry ended.

    Either the holder says so, or a worker that found the holder gone. The first release of a take counts.
    """

    kind = "queue.released"
    writers = ("worker",)
    entry: int
    take: int
    result: Literal["finished", "stopped", "handed_back", "failed"]
    detail: str = ""
    ending: Ending | None = None
    spent: Dollars | None = None  # What the run has spent so far. Null if it never started.


class RotationChanged(Body, frozen=True):
    """A pair joined or left the rotation."""

    kind = "rotation.changed"
    writers = ("desk",)
    pair: Pair
    listed: bool


class RotationTaken(Body, frozen=True):
    """A worker bid for a pair's next round.

    The first bid makes an entry and takes it, if the caps allow.
    """

    kind = "rotation.taken"
    writers = ("worker",)
    pair: Pair
    round: int
    order: Order


class WorkerReported(Body, frozen=True):
    """What a worker can play, and why it declines the rest."""

    kind = "worker.reported"
    writers = ("worker",)
    name: Signature
    games: tuple[str, ...]
    models: tuple[str, ...]
    declined: dict[str, str] = {}  # Reasons, by an entry's number or a pair's label.
