"""What Stronghold's tools share: their arguments' types, checks of those, and tidying up afterwards."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from longplay.producers.game import Arguments, InputBlockedError, Result, Tool, ToolError, UnreadableError
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.tool_functions import ToolDecorator, encode, tool
from longplay.schemas.errors import unknown

Coordinate = Annotated[int, Meta(ge=0, le=799)]
Name = Annotated[str, Meta(min_length=1, max_length=40)]
CUT_SHORT = (ToolError, InputBlockedError, UnreadableError)  # What may stop a tool half way.


def acting_tool(**options: Any) -> ToolDecorator:
    """As `tool`, for one that acts. However it ends, it leaves no panel or mode for a later click to hit."""
    return lambda function: _tidying(tool("acts", **options)(function))


def _tidying(untidy: Tool) -> Tool:
    def run(session: StrongholdSession, given: Arguments) -> Result:
        result = untidy.call(session, given)
        if result.status != "invalid":
            with suppress(*CUT_SHORT):  # The result stands, and the next tool tidies first.
                session.ui.tidy()
        return result

    return replace(untidy, run=run)


def partly_done(summary: dict[str, Any], error: Exception) -> Result:
    """The result of a tool that had done what `summary` says when the error stopped it."""
    remedy = error.result.remedy if isinstance(error, ToolError) else TRY_AGAIN
    return Result("partial", encode(summary | {"stopped": str(error)}), remedy)


def one_of(what: str, name: str, names: Collection[str]) -> str:
    """The name as it is listed, from any case and with spaces or hyphens."""
    plain = name.strip().lower().replace(" ", "_").replace("-", "_")
    if plain not in names:
        raise ToolError("invalid", str(unknown(what, name, names)), "Use a name from the guide.")
    return plain


def on_map(session: StrongholdSession, x: int, y: int) -> Tile:
    """The tile, or a refusal if it is off the map."""
    if (x, y) not in session.maps.world_map:
        raise ToolError("refused", f"Tile [{x}, {y}] is off the map.", "Take a tile from map_overview.")
    return x, y


def known(value: int | None, what: str) -> int:
    """The value, or a refusal if the reader does not give it."""
    if value is None:
        raise ToolError("refused", f"The reader does not give {what}, so nothing was tried.", TRY_AGAIN)
    return value
