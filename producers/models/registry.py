"""From a model's name to its provider."""

from collections.abc import Sequence

from longplay.producers.models import decisions
from longplay.producers.models import openai as responses
from longplay.producers.models.anthropic import provider as messages
from longplay.producers.models.api import search
from longplay.producers.models.api.provider import ApiProvider, Service
from longplay.producers.models.chat import provider as chat
from longplay.producers.models.command.provider import CommandProvider
from longplay.producers.models.ollama import provider as ollama
from longplay.producers.models.ollama import setup
from longplay.producers.models.provider import Provider
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import ToolSpec
from longplay.schemas.model import ModelSettings

_OPENAI = ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY")
SERVICES = {
    "openai": Service(responses, *_OPENAI, own=True, web=search.RESPONSES),
    "anthropic": Service(
        messages, "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", own=True, web=search.MESSAGES
    ),
    "chat": Service(chat, "openai"),
    "openrouter": Service(
        chat,
        "openai",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "x-session-id",
        web=search.OPENROUTER,
    ),
    "ollama": ollama.SERVICE,
    "decisions": Service(decisions, *_OPENAI, own=True),
}


def provider_for(settings: ModelSettings) -> Provider:
    """Raises UsageError for a name that is not PROVIDER:NAME. `check` finds what else is missing."""
    if settings.model.strip() and settings.name.isprintable():
        if settings.provider == "command":
            return CommandProvider(settings)
        if settings.provider in SERVICES:
            if " " in settings.model:
                raise UsageError(f"The model {settings.name!r} has a space in its name. Remove it.")
            if settings.provider == "ollama":
                return ollama.OllamaProvider(settings)
            return ApiProvider(settings, SERVICES[settings.provider])
    others = ("command:PROGRAM", "baseline:idle", "baseline:script", "person:NAME")
    raise unknown("model", settings.name, [*(f"{name}:NAME" for name in SERVICES), *others])


async def window_for(model: ModelSettings, context_tokens: int, chosen: bool) -> int | None:
    """The window to ask Ollama for, and None for any other provider. Raises UsageError.

    `chosen` says that the user set `context_tokens`. A `model.window` is kept as far as the model allows:
    pass None there to have one chosen.
    """
    return await setup.window_for(model, context_tokens, chosen) if model.provider == "ollama" else None


def can_search(settings: ModelSettings) -> bool:
    """Whether `Request.search` has any effect."""
    return settings.provider in SERVICES and SERVICES[settings.provider].web is not None


def check_tools(settings: ModelSettings, tools: Sequence[ToolSpec]) -> None:
    """Raises UsageError if the model could not play with these tools."""
    if settings.provider == "decisions":
        decisions.questions(settings, tools)
