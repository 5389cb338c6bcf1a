"""The settings that `resume` can change, to mend a run that its set-up has stopped."""

from msgspec import Struct
from msgspec.structs import replace

from longplay.ops.run.define import models_of
from longplay.producers.agent import context_budget, text_only
from longplay.producers.agent.model_caller import Limits
from longplay.producers.models import registry
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunResumed, RunStarted
from longplay.schemas.model import ModelSettings

_MOST_TOKENS = 10**12


class ResumeOverrides(Struct, frozen=True):
    """The changes that a person asks for. They apply to the model and to its fallback."""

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

    async def as_event(self, start: RunStarted) -> RunResumed:
        """An event with what really changes. Raises UsageError if the run could not be played so."""
        models = [model for model in models_of(start) if model.is_model]
        timeout, context, output = self.request_timeout, self.context_tokens, self.max_output_tokens
        if not models and (output or self.no_vision):
            raise UsageError(
                f"{start.model.name} is not a model. Remove --max-output-tokens and --no-vision."
            )
        resumed = RunResumed(
            request_timeout=None if timeout == start.rules.retry.request_timeout else timeout,
            context_tokens=None if context == start.rules.context.context_tokens else context,
            max_output_tokens=None if all(model.longest_reply == output for model in models) else output,
            no_vision=self.no_vision and any(model.vision for model in models),
        )
        amended, windows = resumed.amended(start), {}
        for model in models_of(amended):
            window = await self._window(model, amended.rules.context.context_tokens)
            if window and window != model.window:
                windows[model.name] = window
        resumed = replace(
            resumed, windows=windows, text_only=text_only.of(amended) if resumed.no_vision else None
        )
        if resumed.context_tokens or resumed.max_output_tokens or resumed.windows:
            context_budget.check_budget(resumed.amended(start))
        return resumed

    async def _window(self, model: ModelSettings, context_tokens: int) -> int | None:
        """The model's window from now on. A context that a person chooses replaces the one that was known."""
        if not self.context_tokens:
            return model.window or await registry.window_for(model, context_tokens, False)
        if asked := await registry.window_for(replace(model, window=None), context_tokens, True):
            return asked
        return max(model.window, context_tokens + model.longest_reply) if model.window else None
