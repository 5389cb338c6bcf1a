"""The queue of runs that wait for a worker, in the scope `_queue`.

These events hold names alone. What a name means is known only to each worker's own machine.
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
    max_cost: Positive  # USD for one run.
    max_turns: Count | None = None
    max_waiting: Count = 50
    max_tries: Count = 3
    rotation_daily_cost: Dollars = 0
    rotation_daily_runs: Count = 100


class Offer(Value, frozen=True):
    games: tuple[str, ...]
    models: tuple[str, ...]
    caps: Caps


class Order(Value, frozen=True):
    """One run, as the queue knows it."""

    game: str
    model: str
    prompt: str  # With its version.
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
    """What the operator lets people pick from. It replaces the offer before."""

    kind = "queue.offered"
    writers = ("desk",)
    offer: Offer


class QueueSubmitted(Body, frozen=True):
    """Makes the next entry, if the offer allows the order and no entry has its `nonce`."""

    kind = "queue.submitted"
    writers = ("desk",)
    order: Order
    by: Signature = ""
    nonce: Signature = ""  # Chosen by a sender that may send the same submission again.


class QueueCancelled(Body, frozen=True):
    kind = "queue.cancelled"
    writers = ("desk",)
    entry: int


class QueueTaken(Body, frozen=True):
    """A worker bids for a waiting entry. The first bid for each `take`, counted from 1, wins."""

    kind = "queue.taken"
    writers = ("worker",)
    entry: int
    take: int


class QueueReleased(Body, frozen=True):
    """A take is over. Its holder says so, or a worker that found the holder gone. The first one counts."""

    kind = "queue.released"
    writers = ("worker",)
    entry: int
    take: int
    result: Literal["finished", "stopped", "handed_back", "failed"]
    detail: str = ""
    ending: Ending | None = None
    spent: Dollars | None = None  # By the run so far. Null if it never started.


class RotationChanged(Body, frozen=True):
    """A pair joins the rotation, or leaves it."""

    kind = "rotation.changed"
    writers = ("desk",)
    pair: Pair
    listed: bool


class RotationTaken(Body, frozen=True):
    """A worker bids for a pair's next round. The first bid makes an entry and takes it, within the caps."""

    kind = "rotation.taken"
    writers = ("worker",)
    pair: Pair
    round: int
    order: Order


class WorkerReported(Body, frozen=True):
    """What a worker has, and why it leaves entries (by number) and pairs (by label) to others."""

    kind = "worker.reported"
    writers = ("worker",)
    name: Signature
    games: tuple[str, ...]
    models: tuple[str, ...]
    declined: dict[str, str] = {}
