"""How each Claude model thinks, and so what `reasoning_effort` becomes for it."""

import re
from dataclasses import dataclass

from longplay.producers.models.provider import Body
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
class ThinkingTraits:
    """How a model thinks. The defaults are for one that is not known, whose server must judge."""

    by_default: bool = False
    on_a_budget: bool = False  # It has no adaptive thinking.
    off_type: str | None = "disabled"  # The type of thinking that turns it off, if any does.


def traits(model: str) -> ThinkingTraits:
    """A model's traits, by its name. A change here changes logged requests, so it needs a new WIRE."""
    if not (name := _NAME.search(model)):
        return ThinkingTraits()
    family, version = name["family"], (int(name["major"] or 0), int(name["minor"] or 0))
    if family in ("fable", "mythos"):
        return ThinkingTraits(by_default=True, off_type=None)
    if (3, 7) <= version <= (4, 5):
        return ThinkingTraits(on_a_budget=True)
    if version[0] != 5:
        return ThinkingTraits()
    if family == "sonnet" and version == (5, 5):
        return ThinkingTraits(by_default=True, off_type="between_tools")
    if family != "haiku" and version >= (5, 5):
        return ThinkingTraits(by_default=True, off_type=None)
    return ThinkingTraits(by_default=True)


def thinking_fields(settings: ModelSettings, wire: int) -> Body:
    """The fields of a Messages request. A model that thinks unasked hides the text unless it is asked for."""
    effort = settings.reasoning_effort
    tailored = wire > 1 and "thinking" not in settings.extra_body
    model = traits(settings.model) if tailored else ThinkingTraits()
    if effort is None:
        return {"thinking": _ADAPTIVE} if model.by_default else {}
    if effort == "none":
        return {"thinking": {"type": model.off_type or "disabled"}}
    if model.on_a_budget and effort in _BUDGET_SHARES:
        budget = max(_SMALLEST_BUDGET, int(settings.longest_reply * _BUDGET_SHARES[effort]))
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    return {"thinking": _ADAPTIVE, "output_config": {"effort": effort}}


def check_can_stop(settings: ModelSettings, can_stop: bool) -> None:
    """Raises UsageError if the settings ask for no thinking, from a model that cannot stop."""
    if settings.reasoning_effort == "none" and not can_stop:
        raise UsageError(f"{settings.name} cannot stop thinking. Use --reasoning-effort low for the least.")


def check_effort(settings: ModelSettings) -> None:
    """Raises UsageError for an effort that the Messages API is known to reject for this model."""
    effort, model = settings.reasoning_effort, traits(settings.model)
    check_can_stop(settings, model.off_type is not None)
    if not model.on_a_budget or effort in (None, "none"):
        return
    if effort not in _BUDGET_SHARES:
        choices = ", ".join(["none", *_BUDGET_SHARES])
        raise UsageError(f"{settings.name} has no reasoning effort {effort!r}. Use one of {choices}.")
    if settings.longest_reply <= _SMALLEST_BUDGET:
        raise UsageError(
            f"{settings.name} needs {_SMALLEST_BUDGET} tokens for thinking, and more for its reply. "
            "Raise --max-output-tokens, or remove --reasoning-effort."
        )
