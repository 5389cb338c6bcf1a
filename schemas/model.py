"""Models, their prices and their replies, in terms that hold for every provider."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from longplay.schemas.base import Count, Value

Rate = Annotated[float, Meta(ge=0, le=1e9)]
Temperature = Annotated[float, Meta(ge=0, le=2)]
OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Usage(Value, frozen=True):
    """The tokens that one request used. `input` is only uncached input, and `output` includes reasoning."""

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

    def rates_for(self, prompt_tokens: int) -> Rates:
        """The highest tier that a prompt reaches."""
        reached = [tier for tier in self.tiers if prompt_tokens > tier.above]
        return reached[-1] if reached else self.tiers[0]

    def cost(self, usage: Usage) -> float:
        """The cost of one request in USD."""
        rates = self.rates_for(usage.prompt)
        return (
            usage.input * rates.input
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
        ) / 1e6


class ModelSettings(Value, frozen=True):
    """The settings that shape the requests to one model. They are stored, so they never hold a key."""

    name: Annotated[str, Meta(description="`PROVIDER:NAME`.")]
    base_url: Annotated[str | None, Meta(description="The server, if not the provider's own.")] = None
    api_key_env: Annotated[str | None, Meta(description="Another variable that holds the key.")] = None
    vision: Annotated[bool, Meta(description="The model is sent pictures.")] = True
    reasoning_effort: Annotated[str | None, Meta(description="Such as `low` or `high`.")] = None
    temperature: Annotated[Temperature | None, Meta(description="From 0 to 2.")] = None
    max_output_tokens: Annotated[Count, Meta(description="The longest reply, with its reasoning.")] = 8192
    extra_body: Annotated[dict[str, Any], Meta(description="More fields for each request.")] = {}
    prices: Prices | None = None  # Filled in before play, from a price list or the user's `price`.
    window: Annotated[Count | None, Meta(description="Tokens for a prompt and its reply together.")] = None
    agent: Annotated[str | None, Meta(description="An outside agent's name in results.")] = None
    agent_model: Annotated[str | None, Meta(description="Its model: `PROVIDER:NAME` is metered.")] = None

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
    def is_agent(self) -> bool:
        """Whether the player is an outside agent. Its `model` is the command that starts it, if any."""
        return self.provider == "agent"

    @property
    def connects(self) -> bool:
        """Whether the player is an outside agent that Longplay does not start."""
        return self.name == CONNECTED

    @property
    def metered(self) -> "ModelSettings | None":
        """The model to whose provider the meter forwards an outside agent's requests, if there is one."""
        if not (self.is_agent and self.agent_model and ":" in self.agent_model):
            return None
        return replace(self, name=self.agent_model, agent=None, agent_model=None)

    @property
    def agent_name(self) -> str:
        """An outside agent's name. Without one of its own, that is its command."""
        return self.agent or without_folders(self.name).removeprefix("agent:")

    @property
    def label(self) -> str:
        """The player's name in results. That of an outside agent names its model too."""
        if not self.is_agent:
            return self.name
        agent = f"agent:{self.agent_name}"
        return f"{agent} with {self.agent_model}" if self.agent_model else agent

    @property
    def is_free(self) -> bool:
        """Whether the player is known to cost nothing."""
        if not self.is_model:
            return True
        if self.prices is None:
            return False
        tiers = self.prices.tiers
        return not any(tier.input or tier.output or tier.cache_read or tier.cache_write for tier in tiers)

    @property
    def longest_reply(self) -> int:
        """The output limit in tokens, which `extra_body` may override under an API's own name."""
        given = (self.extra_body.get(name) for name in OUTPUT_LIMITS)
        limits = [limit for limit in given if isinstance(limit, int) and limit > 0]
        return max(limits, default=self.max_output_tokens)

    def with_longest_reply(self, tokens: int) -> "ModelSettings":
        """These settings with another output limit, also wherever `extra_body` sets one."""
        limits = {name: tokens for name in OUTPUT_LIMITS if name in self.extra_body}
        return replace(self, max_output_tokens=tokens, extra_body=self.extra_body | limits)

    @property
    def writes(self) -> bool:
        """Whether it can prepare, write a handoff and be debriefed."""
        return self.is_model and self.provider not in ("decisions", "agent")


RANDOM, SCRIPT = "baseline:random", "baseline:script"
IDLE = "baseline:idle"  # The player that does nothing.
CONNECTED = "agent:"  # An outside agent that comes through `longplay.play` or `longplay mcp`.


def without_folders(model: str) -> str:
    """A model's name with no folders in it. A command, or a local server's model, may be named by a path."""
    return re.sub(r"""(?<=[\s:="'])(?:~|[A-Za-z]:)?[/\\](?:\S*[/\\])?""", "", model)


def is_baseline(name: str) -> bool:
    return name.startswith("baseline:")


def is_rerun(name: str) -> bool:
    """Whether the player makes another run's calls, so that its result is no new evidence."""
    return name.startswith("rerun:")


def is_scripted(name: str) -> bool:
    """Whether the player keeps its memory in its replies, and goes back with its game after a crash."""
    return name.partition(":")[0] in ("baseline", "rerun")


def is_model(name: str) -> bool:
    """Whether the player of this name is a language model, and not a script or a person."""
    return name.partition(":")[0] not in ("baseline", "rerun", "person")


class Call(Value, frozen=True):
    """A tool call as the model wrote it. `arguments` stays text, so that malformed JSON survives."""

    id: str
    name: str
    arguments: str


class Native(Value, frozen=True):
    """The parts of a reply that its provider wants back unchanged, such as reasoning and signatures.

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
