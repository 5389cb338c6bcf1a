"""From a model's name to its provider."""

from longplay.producers.models import chat, messages, responses
from longplay.producers.models.api import ApiProvider, Service
from longplay.producers.models.command import CommandProvider
from longplay.producers.models.provider import Provider
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.model import ModelSettings

SERVICES = {
    "openai": Service(responses, "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Service(messages, "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "chat": Service(chat, "openai"),
    "openrouter": Service(
        chat, "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "x-session-id"
    ),
    "ollama": Service(chat, "openai", "http://127.0.0.1:11434/v1"),
}


def provider_for(settings: ModelSettings) -> Provider:
    """Raises UsageError for a name that is not PROVIDER:NAME. `check` finds what else is missing."""
    if settings.model.strip() and settings.name.isprintable():
        if settings.provider == "command":
            return CommandProvider(settings)
        if settings.provider in SERVICES:
            if " " in settings.model:
                raise UsageError(f"The model {settings.name!r} has a space in its name. Remove it.")
            return ApiProvider(settings, SERVICES[settings.provider])
    choices = [*(f"{name}:NAME" for name in SERVICES), "command:PROGRAM", "baseline:idle", "baseline:script"]
    raise unknown("model", settings.name, choices)
