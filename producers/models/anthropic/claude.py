"""How each Claude model thinks, and so what `reasoning_effort` becomes for it."""

import re
from dataclasses import dataclass

from longplay.producers.models.provider import Body
from longplay.producers.models.wire import dig
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

MODEL_FACING = False
_NAME = re.compile(
    r"claude-(?:(?P<family>opus|sonnet|haiku|fable|mythos)-)?"
    r"(?:preview|(?P<major>\d)(?:[-.](?P<minor>\d))?(?!\d))"
)
_ADAPTIVE = {"type": "adaptive", "display": "summarized"}
_SMALLEST_BUDGET = 1024
_BUDGET_SHARES = {"low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.9, "max": 0.9}  # Of the output limit.


@dataclass(frozen=True)
class _Thinking:
    """What a model takes. The defaults are for one that is not known, whose server must judge."""

    by_default: bool = False
    on_a_budget: bool = False  # It has no adaptive thinking.
    off: str | None = "disabled"  # The type of thinking that turns it off, if any does.


def _thinking_of(model: str) -> _Thinking:
    """A change here changes the body of logged requests, so it needs a new WIRE."""
    if not (name := _NAME.search(model)):
        return _Thinking()
    family, version = name["family"], (int(name["major"] or 0), int(name["minor"] or 0))
    if family in ("fable", "mythos"):
        return _Thinking(by_default=True, off=None)
    if (3, 7) <= version <= (4, 5):
        return _Thinking(on_a_budget=True)
    if version[0] != 5:
        return _Thinking()
    if (family, version) == ("sonnet", (5, 5)):
        return _Thinking(by_default=True, off="between_tools")
    if family != "haiku" and version >= (5, 5):
        return _Thinking(by_default=True, off=None)
    return _Thinking(by_default=True)


def is_routed(settings: ModelSettings) -> bool:
    """Whether it is a Claude model at OpenRouter."""
    return settings.provider == "openrouter" and settings.model.lstrip("~").startswith("anthropic/")


def thinking(settings: ModelSettings, wire: int) -> Body:
    """The fields of a Messages request. A model that thinks unasked hides the text unless it is asked for."""
    effort = settings.reasoning_effort
    tailored = wire > 1 and "thinking" not in settings.extra_body
    model = _thinking_of(settings.model) if tailored else _Thinking()
    if effort is None:
        return {"thinking": _ADAPTIVE} if model.by_default else {}
    if effort == "none":
        return {"thinking": {"type": model.off or "disabled"}}
    if model.on_a_budget and effort in _BUDGET_SHARES:
        budget = max(_SMALLEST_BUDGET, int(settings.longest_reply * _BUDGET_SHARES[effort]))
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    return {"thinking": _ADAPTIVE, "output_config": {"effort": effort}}


def is_budgeted(settings: ModelSettings, wire: int) -> bool:
    """Whether it thinks on a fixed budget. It then needs its last thinking back, and does not bind it."""
    if settings.provider == "openrouter":
        return wire > 1 and _thinking_of(settings.model).on_a_budget
    return bool(dig(thinking(settings, wire) | settings.extra_body, "thinking", "type") == "enabled")


def check(settings: ModelSettings) -> None:
    """Raises UsageError for an effort that a Claude model is known to reject."""
    direct = settings.provider == "anthropic" and "thinking" not in settings.extra_body
    routed = is_routed(settings) and "reasoning" not in settings.extra_body
    effort, model = settings.reasoning_effort, _thinking_of(settings.model)
    if effort == "none" and ((direct and model.off is None) or (routed and model.off != "disabled")):
        raise UsageError(f"{settings.name} cannot stop thinking. Use --reasoning-effort low for the least.")
    if direct and model.on_a_budget and effort not in (None, "none"):
        if effort not in _BUDGET_SHARES:
            choices = ", ".join(["none", *_BUDGET_SHARES])
            raise UsageError(f"{settings.name} has no reasoning effort {effort!r}. Use one of {choices}.")
        if settings.longest_reply <= _SMALLEST_BUDGET:
            raise UsageError(
                f"{settings.name} needs {_SMALLEST_BUDGET} tokens for thinking, and more for its reply. "
                "Raise --max-output-tokens, or remove --reasoning-effort."
            )
