"""A provider's own web search: what turns it on, and the answer, sources and bill that come of it."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import astuple, replace

from longplay.producers.models import prices
from longplay.producers.models.provider import Body
from longplay.producers.models.wire import dig
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.text import encodable

_MAX_SEARCHES = 5  # For each response.
MAX_RESPONSES = 4  # For one answer, from a provider that pauses.
_MAX_SOURCES = 20


@dataclass(frozen=True)
class Search:
    fields: Body  # For the request.
    searches: Callable[[Body], Any]  # How many a response is charged for.
    cited: Callable[[Body], Iterator[Any]]
    found: Callable[[Body], Iterator[Any]] = lambda response: iter(())

    def is_on(self, body: Body) -> bool:
        return bool(body.get("tools") == self.fields["tools"])


def _each(value: Any, *path: str) -> Iterator[Any]:
    """What lies at the path, through every list on the way."""
    if isinstance(value, list):
        for item in value:
            yield from _each(item, *path)
    elif not path:
        yield value
    elif isinstance(value, dict) and path[0] in value:
        yield from _each(value[path[0]], *path[1:])


def _responses_searches(response: Body) -> int:
    """Opening a page and looking within it are calls too, but are not charged."""
    calls = (item for item in _each(response, "output") if dig(item, "type") == "web_search_call")
    return sum(dig(call, "action", "type") in ("search", None) for call in calls)


def _messages_searches(response: Body) -> Any:
    counted = dig(response, "usage", "server_tool_use", "web_search_requests")
    return 0 if counted is None and "server_tool_use" not in _each(response, "content", "type") else counted


RESPONSES = Search(
    {
        "tools": [{"type": "web_search"}],
        "max_tool_calls": _MAX_SEARCHES,
        "include": ["web_search_call.action.sources"],
    },
    _responses_searches,
    lambda response: _each(response, "output", "content", "annotations", "url"),
    lambda response: _each(response, "output", "action", "sources", "url"),
)
MESSAGES = Search(
    {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": _MAX_SEARCHES}]},
    _messages_searches,
    lambda response: _each(response, "content", "citations", "url"),
    lambda response: _each(response, "content", "content", "url"),
)
OPENROUTER = Search(
    {"tools": [{"type": "openrouter:web_search", "parameters": {"max_uses": _MAX_SEARCHES}}]},
    lambda response: None,  # Its own bill has them.
    lambda response: _each(response, "choices", "message", "annotations", "url_citation", "url"),
)


def resumed(body: Body, response: Body) -> Body | None:
    """The request that makes Anthropic go on from a response that it paused."""
    if response.get("stop_reason") != "pause_turn":
        return None
    return body | {"messages": [*body["messages"], {"role": "assistant", "content": response["content"]}]}


def bill(
    settings: ModelSettings, search: Search, legs: Sequence[tuple[Body, Reply]]
) -> tuple[Usage | None, float | None]:
    """The tokens and the USD of these responses, searches included.

    Tokens that have a price are left out if the searches have none, or they would pass for the whole cost.
    """
    usages = [reply.usage for _, reply in legs if reply.usage]
    usage = Usage(*map(sum, zip(*map(astuple, usages), strict=True))) if len(usages) == len(legs) else None
    costs = [_cost(settings, search, *leg) for leg in legs]
    if None in costs:
        return None if settings.prices else usage, None
    return usage, sum(filter(None, costs))


def _cost(settings: ModelSettings, search: Search, response: Body, reply: Reply) -> float | None:
    if reply.billed_usd is not None:
        return reply.billed_usd
    count = search.searches(response)
    if not (settings.prices and reply.usage and type(count) is int and 0 <= count < 10**6):
        return None
    each = prices.of_search(settings) if count else 0
    return None if each is None else settings.prices.cost(reply.usage) + count * each


def answer(settings: ModelSettings, search: Search, legs: Sequence[tuple[Body, Reply]]) -> Reply:
    """One reply of plain text, which any model can be shown: the answer, then its sources."""
    text = "\n".join(filter(None, (_text(*leg) for leg in legs))).strip()
    for label, addresses in (("Sources", search.cited), ("Pages found", search.found)):
        given = (url for response, _ in legs for url in addresses(response) if isinstance(url, str))
        urls = [url for url in dict.fromkeys(given) if re.fullmatch(r"https?://\S{1,2000}", url)]
        if text and urls:
            text += "\n".join([f"\n\n{label}:", *urls[:_MAX_SOURCES]])
            break
    usage, usd = bill(settings, search, legs)
    reasoning = "\n".join(filter(None, (reply.reasoning for _, reply in legs)))
    return replace(
        legs[-1][1], text=encodable(text), reasoning=reasoning, native=None, usage=usage, billed_usd=usd
    )


def _text(response: Body, reply: Reply) -> str:
    """Anthropic splits a sentence into blocks wherever a citation begins or ends."""
    if "content" not in response or reply.status == "malformed":
        return reply.text
    runs = itertools.groupby(_each(response, "content"), lambda block: dig(block, "type") == "text")
    return "\n".join("".join(str(dig(b, "text")) for b in blocks) for is_text, blocks in runs if is_text)
