"""A series' `--base-url` and `--price`, each of which is for one `--model`, as MODEL=VALUE, or for all."""

import re
from typing import Any

from longplay.ops.config.settings import Table
from longplay.schemas.errors import UsageError

_FLAGS = {"base_url": "--base-url", "price": "--price"}
_FOR_A_MODEL = re.compile(r"(?!\w+://)[^=]+=")  # An address may hold "=" in its query.


def apply(table: Table, given: dict[str, Any]) -> None:
    """Moves them out of `given`: to their model's entry there, or over the values in the file's table."""
    names = given.get("models", ())
    own: dict[str, Table] = {name: {} for name in names}
    for key, flag in _FLAGS.items():
        for name, value in _by_model(flag, given.pop(key, ()), list(own)).items():
            if name:
                own[name][key] = value
                continue
            table[key] = value
            if isinstance(table.get("model"), dict):
                table["model"].pop(key, None)
    if names:
        given["models"] = [{"name": name} | own[name] for name in names]


def _by_model(flag: str, texts: list[str], names: list[str]) -> dict[str, str]:
    """A flag's values by their model's name, which is empty for the value that all share."""
    values = {}
    for text in texts:
        name = max((one for one in names if text.startswith(f"{one}=")), key=len, default="")
        if not name and _FOR_A_MODEL.match(text):
            raise UsageError(
                f"{flag} is given for {text.partition('=')[0]}, which no --model names. Correct it."
            )
        if name in values:
            raise UsageError(
                f"{flag} is given twice for {name or 'all models'}. Write {flag} MODEL=VALUE for each."
            )
        values[name] = text.removeprefix(f"{name}=") if name else text
    return values
