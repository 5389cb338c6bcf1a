"""The settings that `resume` can change, to mend a run that its set-up has stopped."""

from msgspec import Struct
from msgspec.structs import replace

from longplay.producers.agent import context_budget, text_only
from longplay.producers.agent.model_caller import Limits
from longplay.producers.models import registry
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

_MOST_TOKENS = 10**12


class ResumeOverrides(Struct, frozen=True):
    """What a person asks for. It applies to the model and to its fallback."""

    request_timeout: float | None = None
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    no_vision: bool = False

    def check(self) -> None:
        Limits(request_timeout=self.request_timeout).check()
        flags = {"--context-tokens": self.context_tokens, "--max-output-tokens": self.max_output_tokens}
        for flag, tokens in flags.items():
            if tokens is not None and not 0 < tokens <= _MOST_TOKENS:
                raise UsageError(f"{flag} must be a number of tokens above 0, and up to 1e12.")


async def changes(start: events.RunStarted, asked: ResumeOverrides) -> events.RunResumed:
    """What really changes, as an event's fields. Raises UsageError if the run could not be played so."""
    models = [model for model in (start.model, start.fallback) if model and model.is_model]
    timeout, context, output = asked.request_timeout, asked.context_tokens, asked.max_output_tokens
    if not models and (output or asked.no_vision):
        raise UsageError(f"{start.model.name} is not a model. Remove --max-output-tokens and --no-vision.")
    resumed = events.RunResumed(
        request_timeout=None if timeout == start.rules.retry.request_timeout else timeout,
        context_tokens=None if context == start.rules.context.context_tokens else context,
        max_output_tokens=None if all(model.longest_reply == output for model in models) else output,
        no_vision=asked.no_vision and any(model.vision for model in models),
    )
    amended, windows = resumed.amended(start), {}
    for model in filter(None, (amended.model, amended.fallback)):
        if (
            window := await _window(model, amended.rules.context.context_tokens, bool(context))
        ) != model.window:
            windows[model.name] = window
    told = text_only.of(amended) if resumed.no_vision else None
    resumed = replace(resumed, windows={name: size for name, size in windows.items() if size}, text_only=told)
    if resumed.context_tokens or resumed.max_output_tokens or resumed.windows:
        context_budget.check_budget(resumed.amended(start))
    return resumed


async def _window(model: ModelSettings, context_tokens: int, chosen: bool) -> int | None:
    """A context that a person chooses now replaces the window that was known."""
    if not chosen:
        return model.window or await registry.window_for(model, context_tokens, chosen)
    asked = await registry.window_for(replace(model, window=None), context_tokens, chosen)
    return asked or (model.window and max(model.window, context_tokens + model.longest_reply))
