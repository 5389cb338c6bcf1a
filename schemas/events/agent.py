"""The agent's events: turns, requests, replies and changes to the context."""

from typing import Annotated, Literal

from msgspec import Meta

from longplay.schemas.base import Count, Value
from longplay.schemas.events.body import Body
from longplay.schemas.events.metered import MeteredRequest
from longplay.schemas.model import Reply, Usage

Purpose = Literal["prepare", "play", "handoff", "probe", "research", "reflection", "interview", "metered"]
DEBRIEFING: tuple[Purpose, ...] = ("research", "reflection", "interview")  # These follow `run.finished`.
CutKind = Literal["evict", "prune", "clip"]
MOST_FILLER = 4 * 10**6  # The most tokens of filler that a probe may have.


class Probe(Value, frozen=True):
    """A request that only tests a server: the context after some cuts, or `filler` meaningless tokens."""

    cuts: tuple[tuple[CutKind, int], ...] = ()
    filler: Annotated[int, Meta(ge=0, le=MOST_FILLER)] | None = None
    tools: bool = False  # Whether filler comes with the run's tools.


class Shortening(Value, frozen=True):
    """The cuts that fit one request to a fallback's smaller window. The context itself stays whole."""

    cuts: tuple[tuple[CutKind, int], ...] = ()
    note: str = ""  # The text that stands in place of the evicted exchanges.


class TurnStarted(Body, frozen=True):
    """A turn began, and the model is told `text`."""

    kind = "turn.started"
    writers = ("agent",)
    turn: int
    text: str
    only: tuple[str, ...] | None = None  # If set, the model is offered only these tools.
    nudged: bool = False


class TurnEnded(Body, frozen=True):
    """A turn's calls are done.

    Turn 0 is the preparation and the first observation.
    """

    kind = "turn.ended"
    writers = ("agent",)
    turn: int


class ModelRequested(Body, frozen=True):
    """A request is about to be sent.

    `hash` covers the request that the context projection builds at this point of the log.
    """

    kind = "model.requested"
    writers = ("agent",)
    turn: int
    purpose: Purpose
    model: str
    hash: str
    estimated_tokens: int
    fallback: bool = False
    ask: str = ""  # A last message, which joins the history only with a kept reply.
    bare: bool = False  # It is sent without tools and pictures.
    resealed: bool = False  # `longplay publish` scrubbed its text, and made the hash anew.
    wire: int = 1  # The version of how the provider wrote the body.
    probe: Probe | None = None
    shortening: Shortening | None = None
    metered: MeteredRequest | None = None  # An outside agent's own request, which `hash` then covers.


class ModelReplied(Body, frozen=True):
    """The model replied.

    `request` is the id of the `model.requested` event. Only a `kept` reply is acted on.
    """

    kind = "model.replied"
    writers = ("agent",)
    request: str
    turn: int
    purpose: Purpose
    model: str
    reply: Reply
    kept: bool
    cost_usd: float | None
    latency_ms: int
    recovered_from: str | None = None  # The text as written, if the reply's calls were found in it.


class ModelFailed(Body, frozen=True):
    """A request brought no usable reply.

    Its cost is null if the provider may have charged an unknown sum.
    """

    kind = "model.failed"
    writers = ("agent",)
    request: str
    turn: int
    model: str
    error: Literal["transient", "rejected", "overflow", "truncated", "fatal", "cut"]
    message: str
    cost_usd: float | None
    usage: Usage | None = None
    reply: Reply | None = None  # A reply that a cut prompt or a full window may have spoiled.


class OutageBegan(Body, frozen=True):
    """The retries ran out, and the agent waits for the provider."""

    kind = "outage.began"
    writers = ("agent",)
    reason: str


class OutageEnded(Body, frozen=True):
    """The provider answers again."""

    kind = "outage.ended"
    writers = ("agent",)


class ContextCompacted(Body, frozen=True):
    """The history was replaced by the model's handoff.

    `text` holds the handoff, and the last exchange is kept too.
    """

    kind = "context.compacted"
    writers = ("agent",)
    text: str
    look: bool = True  # A fresh observation follows.


class ContextEvicted(Body, frozen=True):
    """The oldest exchanges left the history.

    What remains is `text` and the newest `keep` exchanges.
    """

    kind = "context.evicted"
    writers = ("agent",)
    text: str
    keep: int


class ContextPruned(Body, frozen=True):
    """Older screenshots left the history.

    The newest `keep` remain.
    """

    kind = "context.pruned"
    writers = ("agent",)
    keep: int


class ContextClipped(Body, frozen=True):
    """Long texts in the history were shortened.

    Each text that is not pinned is cut to about `max_bytes`.
    """

    kind = "context.clipped"
    writers = ("agent",)
    max_bytes: int


class ContextLimited(Body, frozen=True):
    """A probe found the most that a server accepts.

    The limit holds for this many `replies`, or for good if that is null.
    """

    kind = "context.limited"
    writers = ("agent",)
    fallback: bool
    reason: str
    tokens: Count | None = None
    pictures: Count | None = None
    replies: int | None = None


class UsageDismissed(Body, frozen=True):
    """A probe found that a server's token counts are meaningless."""

    kind = "usage.dismissed"
    writers = ("agent",)
    fallback: bool
    reason: str
