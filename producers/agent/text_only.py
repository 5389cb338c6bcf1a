"""The guide and the tools as a model without vision gets them: no pixel tool, and no word of a screenshot."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from longplay.producers.agent.guide_editing import SENTENCE_END, names_any, without_sentences
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted, TextOnly
from longplay.schemas.game import ToolSpec

_PICTURE = re.compile(r"screenshot|pixel of", re.IGNORECASE)


def of(start: RunStarted) -> TextOnly | None:
    """The run's texts for a model without vision. None if it has no such model, or its game no pictures.

    Raises UsageError if the scenario cannot be played from text alone.
    """
    blind = next((model for model in start.models if model.is_model and not model.vision), None)
    if not (start.game.pictures and blind):
        return None
    removed = [tool.name for tool in start.game.tools if _needs_vision(tool)]
    tools = tuple(_described(tool, removed) for tool in start.game.tools if tool.name not in removed)
    can_act = any(tool.effect == "acts" and tool.name != "follow_plan" for tool in tools)
    if start.scenario.needs_vision or (removed and not can_act):
        needed = f"needs {', '.join(removed)}, and so " if removed else ""
        raise UsageError(
            f"The scenario {start.scenario.name} of {start.game.title} {needed}needs screenshots, "
            f"which {blind.name} does not get. Play it with a model that has vision, and without --no-vision."
        )
    guide, opening = (_without_pictures(text, removed) for text in (start.game.guide, start.opening))
    return TextOnly(guide, opening, tools)


def _needs_vision(tool: ToolSpec) -> bool:
    """Whether its game says so, or it cannot be called without a place in a picture."""
    required = (tool.parameters["properties"][name] for name in tool.parameters.get("required", ()))
    return tool.needs_vision or tool.pixels or any(map(_is_about_a_picture, required))


def _is_about_a_picture(argument: dict[str, str]) -> bool:
    return bool(_PICTURE.search(argument.get("description", "")))


def _described(tool: ToolSpec, removed: Sequence[str]) -> ToolSpec:
    """The tool without the words and the arguments that concern pictures."""
    properties = tool.parameters.get("properties", {})
    arguments = {name: schema for name, schema in properties.items() if not _is_about_a_picture(schema)}
    purpose, *others = SENTENCE_END.split(tool.description)
    if _PICTURE.search(purpose):
        clauses = [clause for clause in purpose.rstrip(".").split(", ") if not _PICTURE.search(clause)]
        purpose = f"{', '.join(clauses) or tool.name.replace('_', ' ').capitalize()}."
    description = " ".join(filter(None, (purpose, _without_pictures(" ".join(others), removed))))
    return replace(tool, description=description, parameters=tool.parameters | {"properties": arguments})


def _without_pictures(text: str, removed: Sequence[str]) -> str:
    """The text without each sentence that speaks of a screenshot, or names a removed tool in backticks."""
    return without_sentences(text, lambda words: bool(_PICTURE.search(words)) or names_any(words, removed))
