"""`openrouter:NAME`: Chat Completions, with OpenRouter's bills and search, and its ways with Claude."""

from typing import Any

from longplay.producers.models import claude
from longplay.producers.models.api import search
from longplay.producers.models.chat.provider import ChatProvider
from longplay.producers.models.lenient_json import dig, present
from longplay.producers.models.openai import cache_key
from longplay.producers.models.parts import dollars
from longplay.producers.models.provider import Body
from longplay.schemas.request import Request


class OpenRouterSearch(search.WebSearch):
    """Its searches need no count, since a response's bill includes them."""

    fields = {"tools": [{"type": "openrouter:web_search", "parameters": {"max_uses": search.MAX_SEARCHES}}]}
    sources = {"Sources": ("choices", "message", "annotations", "url_citation", "url")}


class OpenRouterProvider(ChatProvider):
    default_url = "https://openrouter.ai/api/v1"
    key_variable = "OPENROUTER_API_KEY"
    price_list = "openrouter"
    sends_bills = True
    session_header = "x-session-id"
    web_search = OpenRouterSearch()
    is_gateway = True

    def is_claude(self) -> bool:
        return self.settings.model.lstrip("~").startswith("anthropic/")

    def check(self) -> None:
        super().check()
        if self.is_claude() and "reasoning" not in self.settings.extra_body:
            claude.check_can_stop(self.settings, claude.traits(self.settings.model).off_type == "disabled")

    def options(self, request: Request) -> Body:
        reasoning = present(effort=self.settings.reasoning_effort)
        options: Body = {"reasoning": reasoning, "prompt_cache_key": cache_key(request.session)}
        if request.wire > 1:
            # Left on, it cuts the middle out of a prompt that is too long, and says nothing.
            options["plugins"] = [{"id": "context-compression", "enabled": False}]
        return options

    def bill_of(self, response: Any) -> float | None:
        counts = dig(response, "usage")
        billed = dollars(dig(counts, "cost"))
        if billed is None or not dig(counts, "is_byok"):
            return billed
        # With one's own key, `cost` is only the fee.
        upstream = dollars(dig(counts, "cost_details", "upstream_inference_cost"))
        return None if upstream is None else billed + upstream
