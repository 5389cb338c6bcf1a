"""What the agent needs from a model provider."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, runtime_checkable

from longplay.schemas.errors import LongplayError
from longplay.schemas.model import Reply, Usage
from longplay.schemas.request import Request

Body = dict[str, Any]
Images = Mapping[str, bytes]  # By SHA-256.
Heartbeat = Callable[[], None]  # Called whenever a part of a response arrives.
FailureKind = Literal["transient", "rejected", "overflow", "truncated", "fatal"]


class ProviderError(LongplayError):
    """A request that brought no reply. The message is one line and holds no key.

    The kind is only what the response shows. The agent decides with the run's history, and by experiment.

    - `transient`: the server is away, busy or broken, and is worth waiting for.
    - `rejected`: it refuses this request. That may pass, if it has answered before.
    - `overflow`: it refuses this request, and says that the request is too large.
    - `truncated`: it replied, but may have dropped a part of the prompt. Only the agent can tell.
    - `fatal`: no retry can help, as with an empty balance.

    `may_be_size` means that a smaller request might pass, as it always might after an `overflow`.
    `free` means that the provider cannot have charged: it refused the request, or was never reached.
    """

    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        may_be_size: bool = False,
        free: bool = False,
        reached: bool = True,
        timed_out: bool = False,
        retry_after: float | None = None,
        usage: Usage | None = None,
        billed_usd: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.may_be_size = may_be_size or kind == "overflow"
        self.free = free
        self.reached = reached
        self.timed_out = timed_out
        self.retry_after = retry_after
        self.usage = usage
        self.billed_usd = billed_usd


class Provider(Protocol):
    """One model. Making one needs no key and imports no SDK, so that old requests can be shown anywhere."""

    def check(self) -> None:
        """Raises UsageError, naming the fix, if a request could not be sent: no key, no address."""

    def render(self, request: Request, images: Images) -> Body:
        """The JSON body exactly as `send` puts it on the wire. Pure."""

    async def warm_up(self) -> None:
        """Loads what `send` needs, so that no deadline or latency includes that. Raises ProviderError."""

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        """One attempt, with no retry and no time limit of its own: the caller cancels it.

        Raises ProviderError and nothing else, whatever the server sends.
        """

    async def close(self) -> None: ...


@runtime_checkable
class Served(Protocol):
    """A provider whose server can be asked, at no cost, whether it is there."""

    async def is_there(self) -> bool:
        """It has no time limit of its own."""
