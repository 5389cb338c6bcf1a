"""What one metered request costs, and the most that it can cost before its reply says."""

import re
from typing import Any

from msgspec.structs import astuple, replace

from longplay.producers.agent.outside.meter import tools
from longplay.producers.agent.outside.meter.apis import CHAT
from longplay.producers.models import price_list, registry
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.lenient_json import dig, list_at, token_count
from longplay.producers.models.provider import Body, Provider
from longplay.schemas.model import OUTPUT_LIMITS, ModelSettings, Prices, Usage

_ORDINARY_TIERS = (None, "auto", "default", "standard", "standard_only", "on_demand")
# The types of tool that cost only tokens, or that the agent runs itself.
_WITHOUT_FEE = re.compile(
    r"None|function|custom|namespace|local_shell|apply_patch|mcp(_toolset)?|clock"
    r"|(bash|text_editor|computer|memory|web_fetch|tool_search)(_\w+)?"
)
_SEARCH = re.compile(r"web_search(_\d+(_\d+)*)?")
# These fields bring in another model, a fee, or tokens at another price.
_UNPRICED_FIELDS = ("container", "fallbacks", "models", "prompt", "audio", "web_search_options", "plugins")
_HELD_BY_THE_SERVER = (("previous_response_id",), ("conversation",), ("thread", "previous_message_id"))
_LONGEST_REPLY = 128_000  # Tokens, for a request that sets no limit.
_LARGEST_WINDOW = 1_000_000  # Tokens, for a model whose window is not listed.
_MOST_SEARCHES = 20  # For a request that sets no limit.
_HOUR_CACHE_WRITE = 2  # Anthropic's price for a cache of an hour, over that of input.
_US_ONLY = 1.1  # Anthropic's price for inference in the US alone, over the usual.


class Tariff:
    """The prices that hold for one request. `reader` knows its API, and is named for its model."""

    def __init__(self, configured: ModelSettings, reader: ApiProvider, body: Body) -> None:
        self._configured, self._reader, self._body = configured, reader, body
        self._is_configured = reader.settings.name == configured.name
        self._is_free = self._is_configured and configured.is_free
        self._kinds = [_kind_of(tool) for tool in tools.offered(body)]
        self._may_search = any(map(_SEARCH.fullmatch, self._kinds))
        self._prices = self._prices_at(body)
        self.unpriced = None if self._is_free else self._unpriced()  # Why no price gives its cost.

    def worst_case(self, prompt_tokens: int) -> float | None:
        """The most USD for a prompt of about this size, or None if no price bounds it."""
        if self._is_free:
            return 0
        if self.unpriced or self._prices is None:
            return None
        body, searches = self._body, 0
        if self._may_search:
            limits = [body.get("max_tool_calls"), *(dig(tool, "max_uses") for tool in tools.offered(body))]
            searches = next(filter(None, map(token_count, limits)), _MOST_SEARCHES)
        if searches or any(dig(body, *path) for path in _HELD_BY_THE_SERVER):
            prompt_tokens = max(prompt_tokens, price_list.window(self._listed({})) or _LARGEST_WINDOW)
        output = longest_reply(body) * (token_count(body.get("n")) or 1)
        reached = [tier for tier in self._prices.tiers if tier.above <= prompt_tokens] or self._prices.tiers
        rate = max(max(one.input * self._write_factor(), one.cache_read, one.cache_write) for one in reached)
        usd = (prompt_tokens * rate + output * max(one.output for one in reached)) / 1e6
        return usd * _region_factor(body) + searches * (self._search_price() or 0)

    def usage(self, response: Any) -> Usage | None:
        """All the tokens that a response reports."""
        steps = [self._reader.usage_of({"usage": counts}) for counts in _steps(response)]
        known = [astuple(usage) for usage in steps if usage]
        return Usage(*map(sum, zip(*known, strict=True))) if known and len(known) == len(steps) else None

    def cost(self, response: Any) -> float | None:
        """The USD of a response by the prices, or None if they do not tell."""
        if self._is_free:
            return 0
        stated = {name: dig(response, name) or dig(response, "usage", name) for name in price_list.TIERING}
        prices = self._prices_at(self._body | {name: tier for name, tier in stated.items() if tier})
        if self.unpriced or prices is None:
            return None
        costs = [self._step_cost(prices, counts) for counts in _steps(response)]
        fees = self._search_fees(response)
        if not costs or None in costs or fees is None:
            return None
        region = max(_region_factor(self._body), _region_factor(dig(response, "usage")))
        return sum(filter(None, costs)) * region + fees

    def _step_cost(self, prices: Prices, counts: Any) -> float | None:
        usage = self._reader.usage_of({"usage": counts})
        has_audio = any(
            dig(counts, f"{side}_tokens_details", "audio_tokens") for side in ("prompt", "completion")
        )
        if usage is None or has_audio:
            return None
        for_an_hour = token_count(dig(counts, "cache_creation", "ephemeral_1h_input_tokens")) or 0
        rates = prices.rates_for(usage.prompt)
        more = max(0, rates.input * _HOUR_CACHE_WRITE - rates.cache_write)
        return prices.cost(usage) + min(for_an_hour, usage.cache_write) * more / 1e6

    def _search_fees(self, response: Any) -> float | None:
        if not (self._may_search and self._reader.web_search):
            return 0
        count = self._reader.web_search.count(response)
        if not (type(count) is int and 0 <= count < 10**6):
            return None
        return count * (self._search_price() or 0)

    def _search_price(self) -> float | None:
        return price_list.search_price(self._listed({}))

    def _write_factor(self) -> float:
        """Over the price of input, the most that writing to the cache can cost beside the listed rate."""
        return _HOUR_CACHE_WRITE if self._reader.sdk == "anthropic" else 1

    def _prices_at(self, fields: Body) -> Prices | None:
        """The prices at the service tier and the speed that these fields name."""
        tiers = {name: fields[name] for name in price_list.TIERING if fields.get(name) not in _ORDINARY_TIERS}
        if self._is_configured and not tiers:
            return self._configured.prices
        listed = self._listed(tiers)
        return price_list.token_prices(listed) if price_list.has_tiers(listed) else None

    def _listed(self, tiers: Body) -> Provider:
        """The request's model, as the price list is asked about it."""
        return registry.provider_for(replace(self._reader.settings, extra_body=tiers))

    def _unpriced(self) -> str | None:
        body, name = self._body, self._reader.settings.name
        if self._prices is None:
            tiers = (
                str(body[tier])[:40] for tier in price_list.TIERING if body.get(tier) not in _ORDINARY_TIERS
            )
            return " at the tier ".join([f"the model {name}", *tiers])
        for kind in self._kinds:
            is_priced = _SEARCH.fullmatch(kind) and type(self._reader) is not CHAT and self._search_price()
            if not (is_priced or _WITHOUT_FEE.fullmatch(kind)):
                return f"the tool {kind[:100]}"
        if body.get("inference_geo") not in (None, "global", "us"):
            return "that inference_geo"
        if dig(body, "prompt_cache_options", "ttl") not in (None, "30m"):
            return "that ttl of the cache"
        if re.search("-search|:online", name):
            return f"the searches of {name}"
        used = (field for field in _UNPRICED_FIELDS if body.get(field) not in (None, []))
        return next((f"the field {field}" for field in used), None)


def longest_reply(body: Body) -> int:
    """A request's output limit in tokens."""
    return max(filter(None, (token_count(body.get(name)) for name in OUTPUT_LIMITS)), default=_LONGEST_REPLY)


def _kind_of(tool: Any) -> str:
    """A tool's type. A shell costs nothing unless it runs in the provider's container."""
    kind = str(dig(tool, "type"))
    return "local_shell" if kind == "shell" and dig(tool, "environment", "type") in (None, "local") else kind


def _steps(response: Any) -> list[Any]:
    """The counts of each step that is billed. Anthropic leaves some steps out of a response's own."""
    iterations = list_at(response, "usage", "iterations")
    steps = [step for step in iterations if dig(step, "type") in ("compaction", "advisor_message")]
    counts = dig(response, "usage")
    only_compacted = steps and not any(dig(counts, name) for name in ("input_tokens", "output_tokens"))
    return steps if only_compacted else [counts, *steps]


def _region_factor(fields: Any) -> float:
    return _US_ONLY if dig(fields, "inference_geo") == "us" else 1
