"""From a command's arguments to the keys of a run's settings."""

from collections.abc import Mapping
from typing import Any

from longplay.ops.config.settings import KEYS, ModelChoice, parse_assignments
from longplay.schemas.rules import Rules

# As arguments, `game` names the game and `name` a host. As keys, they mean other things.
_SAME_NAMES = {*KEYS, *Rules.__struct_fields__, *ModelChoice.__struct_fields__} - {"game", "name"}
_LONGEST_NUMBER = 19


def settings_flags(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The `flags` for `settings.load`, out of all of a command's arguments by name, such as its `locals()`.

    An argument with the name of a setting sets that. Those that were not given, and all others, are left out.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    flags = {name: value for name, value in given.items() if name in _SAME_NAMES}
    if "seed" in given:
        flags["seed"] = _seed(given["seed"])
    if "guide_image" in given:
        flags["guide_images"] = given["guide_image"]
    if "rule" in given:
        flags["rules"] = parse_assignments(given["rule"])
    if "game_option" in given:
        flags["game"] = parse_assignments(given["game_option"])
    return flags


def _seed(text: str) -> int | str:
    """A seed is a number only if it reads the same as one: 7 is, and 007 is text."""
    is_number = text.isdecimal() and len(text) <= _LONGEST_NUMBER and str(int(text)) == text
    return int(text) if is_number else text
