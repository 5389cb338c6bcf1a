"""A model's context window, as its server or the price list gives it."""

import asyncio
from typing import Any, NamedTuple
from urllib.parse import quote

from longplay.producers.models import prices, wire
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.provider import ProviderError
from longplay.producers.models.registry import SERVICES
from longplay.schemas.model import ModelSettings

_SECONDS = 15
_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")  # vLLM's is the first.


class Window(NamedTuple):
    tokens: int
    source: str


async def find(model: ModelSettings, ask: bool) -> Window | None:
    """None if nothing tells. With `ask`, the server comes first. An Ollama model must have been fitted."""
    if model.provider == "ollama":
        return _window(model.window, "Ollama")
    if ask and model.provider in SERVICES:
        server = _Server(model, SERVICES[model.provider])
        try:
            if window := await server.window():
                return window
        finally:
            await server.close()
    return _window(prices.listed_window(model), "the price list")


class _Server(ApiProvider):
    async def window(self) -> Window | None:
        """llama.cpp's /props comes first, as its list of models lacks the window that it runs with."""
        model = self._settings.model
        if self._settings.base_url:
            properties = await self._get(f"{self._base_url().removesuffix('/v1')}/props")
            if window := _window(wire.dig(properties, "default_generation_settings", "n_ctx"), "llama.cpp"):
                return window
        if self._service.sdk == "anthropic":
            described = await self._get(f"/v1/models/{quote(model, safe='')}")
            return _window(wire.dig(described, "max_input_tokens"), "the Models API")
        listed = wire.dig(await self._get("/models"), "data")
        entries = {
            str(wire.dig(entry, "id")): entry for entry in (listed if isinstance(listed, list) else ())
        }
        entry = entries.get(model) or entries.get(model.partition(":")[0])  # OpenRouter's `:nitro` and such.
        windows = (_window(wire.dig(entry, name), "the server's list of models") for name in _FIELDS)
        return next(filter(None, windows), None)

    async def _get(self, path: str) -> Any:
        """The JSON there, or None: no server has all of these pages."""
        await self.warm_up()
        assert self._connection
        try:
            async with asyncio.timeout(_SECONDS):
                response = await self._connection.get(path)
            return wire.loads(response.content) if response.is_success else None
        except (ProviderError, TimeoutError, ValueError):
            return None


def _window(tokens: Any, source: str) -> Window | None:
    return Window(tokens, source) if type(tokens) is int and tokens > 0 else None
