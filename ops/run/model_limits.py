"""A run's settings, completed with what only the servers of its models can tell."""

import functools
import logging

from msgspec.structs import asdict, replace

from longplay.ops.config.settings import ModelChoice, Settings
from longplay.producers.models import registry
from longplay.schemas.events import RunStarted
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules


async def fit(settings: Settings, context_tokens: int) -> Settings:
    """The settings, fitted to the models' servers. Raises UsageError for a model that cannot play."""
    fallback = settings.fallback
    if fallback:  # It is asked first, so that the main model stays loaded.
        fallback = await fit_one(settings, "fallback", fallback, context_tokens)
    model = await fit_one(settings, "model", settings.model, context_tokens)
    return replace(settings, model=model, fallback=fallback)


async def fit_one(settings: Settings, table: str, choice: ModelChoice, context_tokens: int) -> ModelChoice:
    """Fits `choice`, which is the settings' `model` or `fallback`, as `table` says."""
    if not registry.class_of(choice).fits_to_server:
        return choice
    stated = {name.partition(".")[2] for name in settings.stated if name.startswith((f"{table}.", "rules."))}
    if settings.guide_images:
        stated.add("vision")
    fitted = await registry.provider_for(choice).fit(context_tokens, stated)
    window = f"a window of {fitted.window:,} tokens" if fitted.window else "the server's own window"
    blind = " It cannot see, so it gets text alone." if choice.vision and not fitted.vision else ""
    _say_once(f"{fitted.name} plays with {window}, and replies of up to {fitted.longest_reply:,}.{blind}")
    return ModelChoice(**asdict(fitted))


@functools.cache
def _say_once(words: str) -> None:
    """Logs a text only once, since a series prepares the same model for each of its runs."""
    logging.getLogger("longplay").warning("%s", words)


def with_windows_of(start: RunStarted, settings: Settings) -> Settings:
    """The settings with the windows that a run was given, so that further runs get the same."""
    fallback = settings.fallback
    if fallback and start.fallback:
        fallback = replace(fallback, window=start.fallback.window)
    return replace(settings, model=replace(settings.model, window=start.model.window), fallback=fallback)


def for_a_fork(settings: Settings, parent: RunStarted) -> Settings:
    """A fork's settings, which are all copied from its parent, with those marked that a user chose."""
    stated = set(settings.stated)
    models = {"model": settings.model, "fallback": settings.fallback}
    for table, model in models.items():
        inherited = getattr(parent, table)
        is_inherited = model and inherited and model.name == inherited.name
        if not (model and is_inherited and registry.class_of(model).fits_to_server):
            continue
        if "rules.context_tokens" in settings.stated:
            models[table] = replace(model, window=None)
        if inherited.window is None and model.max_output_tokens == ModelSettings("").max_output_tokens:
            stated.discard(f"{table}.max_output_tokens")  # The parent is from before Ollama was asked.
    if parent.rules.context.context_tokens != Rules().context.context_tokens:
        stated.add("rules.context_tokens")
    return replace(settings, **models, stated=frozenset(stated))


def as_given(model: ModelSettings) -> ModelSettings:
    """The model without what `fit` may choose differently on another machine, or on another day."""
    if not registry.class_of(model).fits_to_server:
        return model
    usual = ModelSettings(model.name)
    return replace(model, window=None, vision=usual.vision, max_output_tokens=usual.max_output_tokens)
