"""The table of providers, and the way from a model's name to its provider."""

from collections.abc import Sequence
from pkgutil import resolve_name

from longplay.producers.models.provider import Provider
from longplay.schemas.errors import unknown
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import ModelSettings

MODEL_FACING = False

# What a user writes before the colon of a model's name, and its class within this package.
_CLASSES = {
    "openai": "openai.OpenAIProvider",
    "anthropic": "anthropic.AnthropicProvider",
    "chat": "chat.provider.ChatProvider",
    "openrouter": "openrouter.OpenRouterProvider",
    "ollama": "ollama.provider.OllamaProvider",
    "decisions": "decisions.DecisionsProvider",
    "command": "command.CommandProvider",
}
PROVIDERS: dict[str, type[Provider]] = {
    name: resolve_name(f"{__package__}.{path}") for name, path in _CLASSES.items()
}
MODULES = tuple(provider.__module__ for provider in PROVIDERS.values())


def provider_for(settings: ModelSettings) -> Provider:
    """Raises UsageError for a name that is not PROVIDER:NAME. `Provider.check` finds what else is missing."""
    if settings.provider in PROVIDERS and settings.model.strip() and settings.name.isprintable():
        return PROVIDERS[settings.provider](settings)
    models = [f"{name}:{provider.name_form}" for name, provider in PROVIDERS.items()]
    raise unknown(
        "model",
        settings.name,
        [*models, "baseline:idle", "baseline:script", "person:NAME", "agent:COMMAND", "rerun:RUN"],
    )


def class_of(settings: ModelSettings) -> type[Provider]:
    """The class that holds the facts of a model's provider. Any other player has those of the base class."""
    return PROVIDERS.get(settings.provider) or Provider


async def window_for(model: ModelSettings, context_tokens: int, chosen: bool) -> int | None:
    """The window to ask the model's server for, or None if it takes no such request. Raises UsageError.

    `chosen` says that the user set `context_tokens`. A `model.window` is kept as far as the model allows:
    pass None there to have one chosen.
    """
    if not class_of(model).fits_to_server:
        return None
    return await provider_for(model).window_for(context_tokens, chosen)


def can_search(settings: ModelSettings) -> bool:
    return settings.is_model and provider_for(settings).can_search()


def check_tools(settings: ModelSettings, tools: Sequence[ToolSpec]) -> None:
    if settings.is_model:
        provider_for(settings).check_tools(tools)
