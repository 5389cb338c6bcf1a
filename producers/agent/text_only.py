"""The guide and the tools as a model without vision gets them: no pixel tool, and no word of a screenshot."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from longplay.schemas.events import RunStarted, TextOnly
from longplay.schemas.game import ToolSpec

_PICTURE = re.compile(r"screenshot|pixel of", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.) +")  # The number of a list's item ends none.


def of(start: RunStarted) -> TextOnly | None:
    """None if the game has no pictures, or if every model of the run sees them."""
    models = [model for model in (start.model, start.fallback) if model and model.is_model]
    if not start.game.pictures or all(model.vision for model in models):
        return None
    removed = [tool.name for tool in start.game.tools if _needs_vision(tool)]
    tools = tuple(_described(tool, removed) for tool in start.game.tools if tool.name not in removed)
    guide, opening = (_without_pictures(text, removed) for text in (start.game.guide, start.opening))
    return TextOnly(guide, opening, tools)


def _needs_vision(tool: ToolSpec) -> bool:
    """It takes pixels, or its first sentence says that it is for a picture. `observe` has text too."""
    for_a_picture = _PICTURE.search(_SENTENCE_END.split(tool.description)[0])
    return tool.pixels or bool(for_a_picture and tool.name != "observe")


def _described(tool: ToolSpec, removed: Sequence[str]) -> ToolSpec:
    """The tool without the sentences and the optional arguments that concern pictures."""
    required = tool.parameters.get("required", ())
    arguments = {
        name: schema
        for name, schema in tool.parameters.get("properties", {}).items()
        if name in required or not _PICTURE.search(schema.get("description", ""))
    }
    return replace(
        tool,
        description=_without_pictures(tool.description, removed) or "Look at the game.",
        parameters=tool.parameters | {"properties": arguments},
    )


def _without_pictures(text: str, removed: Sequence[str]) -> str:
    """The text without each sentence that speaks of a screenshot, or names a removed tool in backticks."""

    def holds(sentence: str) -> bool:
        return not (_PICTURE.search(sentence) or any(f"`{name}`" in sentence for name in removed))

    lines = []
    for line in text.splitlines():
        kept = " ".join(filter(holds, _SENTENCE_END.split(line)))
        if kept or not line:
            lines.append(kept)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
