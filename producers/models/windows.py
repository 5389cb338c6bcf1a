"""A model's context window, as its server or the price list gives it."""

from typing import NamedTuple

from longplay.producers.models import price_list, registry
from longplay.schemas.model import ModelSettings


class ContextWindow(NamedTuple):
    tokens: int
    source: str


async def find(model: ModelSettings, ask: bool) -> ContextWindow | None:
    """The window, or None if nothing tells. With `ask`, the server comes first.

    A model whose provider `fits_to_server` must have been fitted, and then needs no request.
    """
    provider = registry.provider_for(model)
    try:
        if (ask or provider.fits_to_server) and (reported := await provider.reported_window()):
            return ContextWindow(*reported)
    finally:
        await provider.close()
    listed = price_list.window(provider)
    return ContextWindow(listed, "the price list") if listed else None
