"""Texts with {expressions} in them. A doubled brace stands for itself."""

import re

from longplay.schemas.expressions import Scope, attempt, evaluate

_SLOT = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


def slots(template: str) -> list[str]:
    """The expressions between braces."""
    return [match[1] for match in _SLOT.finditer(template) if match[1] is not None]


def wording(template: str) -> str:
    """The text without its {expressions}."""
    return _SLOT.sub(lambda match: match[0][0] if match[1] is None else "", template)


def fill(template: str, scope: Scope, missing: str | None = "unknown") -> str:
    """The text with each {expression} worked out. With no word for a `missing` value, raises UnknownError."""

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        found = evaluate(match[1], scope) if missing is None else attempt(match[1], scope)
        return str(missing if found is None else found)

    return _SLOT.sub(value, template)
