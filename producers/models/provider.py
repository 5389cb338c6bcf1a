"""What the agent needs from a model provider."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, runtime_checkable

from longplay.schemas.errors import LongplayError
from longplay.schemas.model import Reply, Usage
from longplay.schemas.request import Request

Body = dict[str, Any]
Images = Mapping[str, bytes]  # By SHA-256.


class ProviderError(LongplayError):
    """A request that brought no reply. The message is one line and holds no key.

    `transient` is worth another try, `overflow` needs a shorter context, and `fatal` (a bad key, an
    empty balance, a request that the API rejects) needs a person. `free` means that the provider
    cannot have charged: it refused the request, or was never reached.
    """

    def __init__(
        self,
        kind: Literal["transient", "overflow", "fatal"],
        message: str,
        *,
        free: bool = False,
        reached: bool = True,
        timed_out: bool = False,
        retry_after: float | None = None,
        usage: Usage | None = None,
        billed_usd: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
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

    async def send(self, body: Body, session: str) -> Reply:
        """One attempt, with no retry and no time limit of its own: the caller cancels it.

        Raises ProviderError and nothing else, whatever the server sends.
        """

    async def close(self) -> None: ...


@runtime_checkable
class Served(Protocol):
    """A provider whose server can be asked, at no cost, whether it is there."""

    async def is_there(self) -> bool:
        """It has no time limit of its own."""
