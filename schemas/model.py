"""Models, their prices and their replies, in terms that hold for every provider."""

from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from longplay.schemas.base import Count, Value

Rate = Annotated[float, Meta(ge=0, le=1e9)]
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Usage(Value, frozen=True):
    """Tokens. `input` is uncached input alone; `output` includes reasoning."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Rates(Value, frozen=True):
    """USD for a million tokens, for requests whose prompt has more than `above` tokens."""

    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate
    above: int = 0


class Prices(Value, frozen=True):
    """A model's rates, from the shortest prompts to the longest."""

    source: str
    tiers: Annotated[tuple[Rates, ...], Meta(min_length=1)]

    def cost(self, usage: Usage) -> float:
        rates = next((tier for tier in reversed(self.tiers) if usage.prompt > tier.above), self.tiers[0])
        return (
            usage.input * rates.input
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
        ) / 1e6


class ModelSettings(Value, frozen=True):
    """All that shapes a request to one model. Never a key."""

    name: str  # PROVIDER:NAME
    base_url: str | None = None
    api_key_env: str | None = None  # The variable that holds the key, if not the provider's usual one.
    vision: bool = True
    reasoning_effort: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_output_tokens: Count = 8192
    extra_body: dict[str, Any] = {}  # Merged into the top level of each request.
    prices: Prices | None = None
    window: Count | None = None  # Tokens for a prompt and its reply together, where that is known.

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    @property
    def is_model(self) -> bool:
        return is_model(self.name)

    @property
    def is_free(self) -> bool:
        """Known to cost nothing."""
        if not self.is_model:
            return True
        return self.prices is not None and not any(
            tier.input or tier.output or tier.cache_read or tier.cache_write for tier in self.prices.tiers
        )

    @property
    def longest_reply(self) -> int:
        """In tokens. `extra_body` may set the limit under an API's own name."""
        given = (self.extra_body.get(name) for name in _OUTPUT_LIMITS)
        return max((n for n in given if isinstance(n, int) and n > 0), default=self.max_output_tokens)

    def with_longest_reply(self, tokens: int) -> "ModelSettings":
        limits = {name: tokens for name in _OUTPUT_LIMITS if name in self.extra_body}
        return replace(self, max_output_tokens=tokens, extra_body=self.extra_body | limits)

    @property
    def writes(self) -> bool:
        """Whether it can prepare, write a handoff and be debriefed."""
        return self.is_model and self.provider != "decisions"


def is_baseline(name: str) -> bool:
    return name.startswith("baseline:")


def is_model(name: str) -> bool:
    return name.partition(":")[0] not in ("baseline", "person")


class Call(Value, frozen=True):
    """A tool call as the model wrote it. `arguments` stays text, so that malformed JSON survives."""

    id: str
    name: str
    arguments: str


class Native(Value, frozen=True):
    """What a provider wants back unchanged: reasoning items, signatures, their order.

    `json` is ASCII JSON text, which holds any string or number exactly. Only `model` is sent it.
    """

    model: str
    json: str


ReplyStatus = Literal["ok", "empty", "cut_off", "refused", "malformed"]


class Reply(Value, frozen=True):
    """What a model returned. Only an `ok` reply enters the context or becomes a move."""

    status: ReplyStatus = "ok"
    text: str = ""
    reasoning: str = ""  # For people to read. What goes back to the model is in `native`.
    calls: tuple[Call, ...] = ()
    native: Native | None = None
    usage: Usage | None = None
    billed_usd: float | None = None
    detail: str = ""  # Why the status is not `ok`.
