"""A provider's own web search: what turns it on, and the answer, sources and bill that come of it."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import astuple, replace

from longplay.producers.models import price_list
from longplay.producers.models.provider import Body, Provider, ProviderError
from longplay.schemas.model import Reply, Usage
from longplay.schemas.text import encodable

MAX_SEARCHES = 5  # For each response.
MAX_RESPONSES = 4  # For one answer, from a provider that pauses.
_MAX_SOURCES = 20

Exchange = tuple[Body, Reply]  # A response's JSON, and the reply in it.


def each(value: Any, *path: str) -> Iterator[Any]:
    """What lies at the path, through every list on the way."""
    if isinstance(value, list):
        for item in value:
            yield from each(item, *path)
    elif not path:
        yield value
    elif isinstance(value, dict) and path[0] in value:
        yield from each(value[path[0]], *path[1:])


class WebSearch:
    """One API's web search. A subclass gives the fields, and overrides what its API does differently."""

    fields: Body  # Added to a request, they turn it on.
    sources: dict[str, tuple[str, ...]]  # Headings, and the path to the addresses of each. The best is first.

    def count(self, response: Body) -> Any:
        """How many searches a response is charged for, if it says."""
        return None

    def continuation(self, sent: Body, response: Body) -> Body | None:
        """The next request, if the provider paused its response."""
        return None

    def text(self, response: Body, reply: Reply) -> str:
        return reply.text

    async def answer(
        self, provider: Provider, first: Body, post: Callable[[Body], Awaitable[Exchange]]
    ) -> Reply:
        """One answer, from as many responses as it takes. If one fails, those before it are still paid."""
        done: list[Exchange] = []
        body: Body | None = first
        while body and len(done) < MAX_RESPONSES:
            try:
                response, reply = await post(body)
            except ProviderError as error:
                error.usage = None  # Nothing says how many searches a failed response had made.
                if done and error.free:
                    error.usage, error.billed_usd = self._bill(provider, done)
                    error.free = False
                raise
            done.append((response, reply))
            body = self.continuation(body, response)
        return self.joined(provider, done)

    def joined(self, provider: Provider, exchanges: Sequence[Exchange]) -> Reply:
        """One reply of plain text, which any model can be shown: the answer, then its sources."""
        text = "\n".join(filter(None, (self.text(*exchange) for exchange in exchanges))).strip()
        responses = [response for response, _ in exchanges]
        for heading, path in self.sources.items():
            given = dict.fromkeys(url for url in each(responses, *path) if isinstance(url, str))
            urls = [url for url in given if re.fullmatch(r"https?://\S{1,2000}", url)]
            if text and urls:
                text += "\n".join([f"\n\n{heading}:", *urls[:_MAX_SOURCES]])
                break
        usage, usd = self._bill(provider, exchanges)
        reasoning = "\n".join(reply.reasoning for _, reply in exchanges if reply.reasoning)
        text, last = encodable(text), exchanges[-1][1]
        return replace(last, text=text, reasoning=reasoning, native=None, usage=usage, billed_usd=usd)

    def _bill(self, provider: Provider, exchanges: Sequence[Exchange]) -> tuple[Usage | None, float | None]:
        """The tokens and the USD of these responses, searches included.

        Priced tokens are left out if the searches have no price, or they would pass for the whole cost.
        """
        counts = [astuple(reply.usage) for _, reply in exchanges if reply.usage]
        usage = Usage(*map(sum, zip(*counts, strict=True))) if len(counts) == len(exchanges) else None
        costs = [self._cost(provider, *exchange) for exchange in exchanges]
        if None not in costs:
            return usage, sum(filter(None, costs))
        return (None, None) if provider.settings.prices else (usage, None)

    def _cost(self, provider: Provider, response: Body, reply: Reply) -> float | None:
        if reply.billed_usd is not None:
            return reply.billed_usd
        prices, count = provider.settings.prices, self.count(response)
        if not (prices and reply.usage and type(count) is int and 0 <= count < 10**6):
            return None
        price = price_list.search_price(provider) if count else 0
        return None if price is None else prices.cost(reply.usage) + count * price
