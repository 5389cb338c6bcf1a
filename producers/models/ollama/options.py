"""The fields of an Ollama request that come from the model's settings."""

from typing import Any

from longplay.producers.models.lenient_json import dig, present, token_count
from longplay.producers.models.provider import Body
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

MODEL_FACING = False

# Ollama reads these only inside `options`, and ignores them at the top level, where other APIs have them.
_OPTIONS = frozenset(
    """
    frequency_penalty main_gpu min_p num_batch num_gpu num_keep num_thread presence_penalty repeat_last_n
    repeat_penalty seed stop temperature top_k top_p typical_p use_mmap
    """.split()  # noqa: SIM905
)
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_TRANSLATED = {*_OPTIONS, *_OUTPUT_LIMITS, "num_ctx", "reasoning", "reasoning_effort", "response_format"}
_NO_CUTS = {"truncate": False, "shift": False}


def check(settings: ModelSettings) -> None:
    """Raises UsageError for an `extra_body` that Ollama would misread, or that would let it cut a prompt."""
    extra = settings.extra_body
    if not isinstance(extra.get("options", {}), dict):
        raise UsageError("`options` in extra_body must be a table, such as options = { top_k = 20 }.")
    for name in _NO_CUTS:
        if extra.get(name):
            raise UsageError(f"With `{name}`, Ollama drops parts of a prompt. Remove it from extra_body.")
    for name in ("num_ctx", *_OUTPUT_LIMITS):
        given = _given(settings, name)
        if given is not None and not token_count(given):
            raise UsageError(f"`{name}` in extra_body must be a whole number of tokens above 0.")


def given_window(settings: ModelSettings) -> int | None:
    """The window that the settings hold, under Longplay's name or else Ollama's."""
    tokens: int | None = settings.window or _given(settings, "num_ctx")
    return tokens


def given_output_limit(settings: ModelSettings) -> int | None:
    """The output limit that `extra_body` holds, under any API's name."""
    return max(filter(None, (_given(settings, name) for name in _OUTPUT_LIMITS)), default=None)


def fields(settings: ModelSettings) -> Body:
    """All of a request but its messages and tools."""
    extra = settings.extra_body
    options = present(temperature=settings.temperature)
    options |= {name: value for name, value in extra.items() if name in _OPTIONS}
    options |= extra.get("options", {})
    options |= present(num_ctx=given_window(settings), num_predict=settings.longest_reply)
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    effort = dig(extra, "reasoning", "effort") or extra.get("reasoning_effort") or settings.reasoning_effort
    usual = present(
        model=settings.model,
        stream=True,
        think=False if effort == "none" else effort,
        format=_format(extra.get("response_format")),
    )
    passed = {name: value for name, value in extra.items() if name not in _TRANSLATED}
    return usual | passed | {"options": options} | _NO_CUTS


def _given(settings: ModelSettings, name: str) -> Any:
    """A value of `extra_body`, from its `options` or else from its top level."""
    inner = dig(settings.extra_body, "options", name)
    return settings.extra_body.get(name) if inner is None else inner


def _format(response_format: Any) -> Any:
    if dig(response_format, "type") == "json_object":
        return "json"
    return dig(response_format, "json_schema", "schema")
