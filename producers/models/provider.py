"""The interface of a model provider, and the error that it raises."""
# ruff: noqa: B027 - A method with an empty body is a step that most providers do not need.

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from longplay.schemas.errors import LongplayError
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

Body = dict[str, Any]
Images = Mapping[str, bytes]  # By SHA-256.
Heartbeat = Callable[[], None]  # Called whenever a part of a response arrives.
FailureKind = Literal["transient", "rejected", "overflow", "truncated", "fatal"]


@dataclass(eq=False)
class ProviderError(LongplayError):
    """A request that brought no reply. The message is one line and holds no key.

    The kind is only what the response shows. The agent decides with the run's history, and by experiment.

    - `transient`: the server is away, busy or broken, and is worth waiting for.
    - `rejected`: it refuses this request. That may pass, if it has answered before.
    - `overflow`: it refuses this request, and says that the request is too large.
    - `truncated`: it replied, but may have dropped a part of the prompt. Only the agent can tell.
    - `fatal`: no retry can help, as with an empty balance.
    """

    kind: FailureKind
    message: str
    _: KW_ONLY
    may_be_size: bool = False  # A smaller request might pass, as it always might after an `overflow`.
    free: bool = False  # The provider cannot have charged: it refused the request, or was never reached.
    reached: bool = True
    refuses_key: bool = False
    timed_out: bool = False
    retry_after: float | None = None
    usage: Usage | None = None
    billed_usd: float | None = None

    def __post_init__(self) -> None:
        if self.kind == "overflow":
            self.may_be_size = True

    def __str__(self) -> str:
        return self.message


class Provider(ABC):
    """One model of one provider. A subclass must write `render` and `send`.

    Making one needs no key and imports no SDK, so that old requests can be shown anywhere.
    """

    name_form = "NAME"  # What follows the colon in the name of its models.
    key_variable: str | None = None  # The usual environment variable of its API key.
    price_list: str | None = None  # Its id in the data of genai-prices.
    bills_output = True
    sends_bills = False  # Its replies can say what they cost, so a cost cap needs no price.
    reads_gifs = True
    fits_to_server = False  # It has `fit` and `window_for`, so a model's limits and price are known late.

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    @abstractmethod
    def render(self, request: Request, images: Images) -> Body:
        """The JSON body exactly as `send` sends it. It does no I/O."""

    @abstractmethod
    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        """Makes one attempt, with no retry and no time limit of its own: the caller cancels it.

        Raises ProviderError and nothing else, whatever the server sends.
        """

    def check(self) -> None:
        """Raises UsageError, naming the fix, if a request could not be sent: no key, no address."""

    def check_tools(self, tools: Sequence[ToolSpec]) -> None:
        """Raises UsageError if the model could not play with these tools."""

    def can_search(self) -> bool:
        """Whether `Request.search` has any effect."""
        return False

    async def fit(self, context_tokens: int, stated: Collection[str]) -> ModelSettings:
        """The settings, completed before play with what the server says of the model. Raises UsageError.

        `stated` names those of `vision`, `max_output_tokens` and `context_tokens` that the user set.
        """
        return self.settings

    async def window_for(self, context_tokens: int, chosen: bool) -> int | None:
        """The window that `fit` would choose, for a run whose other settings stand."""
        return None

    async def reported_window(self) -> tuple[int, str] | None:
        """The model's context window as its server gives it, and the name of that source."""
        return None

    async def is_there(self) -> bool:
        """Whether the server answers, as far as can be learned at no cost. It has no time limit."""
        return True

    async def warm_up(self) -> None:
        """Loads what `send` needs, so that no deadline or latency includes that. Raises ProviderError."""

    async def close(self) -> None:
        """Frees what `warm_up` and `send` have opened."""
