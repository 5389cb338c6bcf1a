"""What a script is told about a request, and what it can answer."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Received:
    """An accepted request. `api` is a key of `server.APIS`; header names are lower case."""

    api: str
    headers: dict
    data: bytes = field(repr=False)
    model: str
    tools: list
    last_text: str  # The text of the messages since the last reply.
    tokens: int
    images: int
    search: bool = False  # It allows the provider's web search.

    @property
    def body(self):
        return json.loads(self.data)


@dataclass(frozen=True)
class Say:
    """A reply. A call is (name, arguments), with arguments as a dict or as the text that the model wrote.

    `stop` is None, "length" or "refusal". `cost` is what OpenRouter bills, by default $1 a million tokens.
    `ids` replaces the ids of the calls, and `usage=False` leaves the usage out. A "length" stop reports
    as many output tokens as the request allowed, unless `output` gives the count.
    A stream waits `pace` seconds after each event, and a `broken` one ends quietly half way.
    A request that allows web search can be answered with `searches` that find `sources`, which the text
    cites if `cites`; Anthropic's can `stop` with "pause". Decisions takes its choices from the first call's
    arguments, and refuses each question that they leave out.
    """

    text: str = ""
    calls: Sequence = ()
    reasoning: str | None = None
    stop: str | None = None
    cost: float | None = None
    ids: Sequence | None = None
    usage: bool = True
    searches: int = 0
    sources: Sequence = ()
    cites: bool = True
    output: int | None = None
    pace: float = 0
    broken: bool = False


@dataclass(frozen=True)
class Fail:
    """An error in the API's own shape. With status 200, it is an error inside a success."""

    status: int
    retry_after: float | str | None = None
    code: str | int | None = None
    message: str = "The script says so."


@dataclass(frozen=True)
class Raw:
    """These bytes as the body. A `Content-Length` header that promises more breaks the connection."""

    data: bytes
    status: int = 200
    headers: Mapping = field(default_factory=dict)


@dataclass(frozen=True)
class Trickle:
    """A space every `interval` seconds, without end. `dropped` is set once the client has hung up."""

    interval: float = 0.02
    started: threading.Event = field(default_factory=threading.Event)
    dropped: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Hang:
    """Silence until the test sets `event`; then the step `then`, or else a dropped connection."""

    event: threading.Event = field(default_factory=threading.Event)
    then: object = None
