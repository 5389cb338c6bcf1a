"""What the tools share."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta

from longplay.producers.game import Arguments, InputBlockedError, Result, Tool, UnreadableError
from longplay.producers.games.stronghold.interface import TRY_AGAIN, SetbackError
from longplay.producers.games.stronghold.observation import Tile
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.schemas.errors import unknown

Coordinate = Annotated[int, Meta(ge=0, le=799)]
Name = Annotated[str, Meta(min_length=1, max_length=40)]
CUT_SHORT = (SetbackError, InputBlockedError, UnreadableError)


def tool(
    name: str,
    arguments: type[Arguments],
    run: Callable[[StrongholdSession, Any], Result],
    effect: Literal["reads", "acts"] = "acts",
    **more: Any,
) -> Tool:
    """A setback becomes its result. One that acts leaves no panel or mode open for a later click to hit."""

    def guarded(session: StrongholdSession, given: Arguments) -> Result:
        try:
            result = run(session, given)
        except SetbackError as setback:
            result = Result(setback.status, str(setback), setback.remedy)
        if effect == "acts" and result.status != "invalid":
            with suppress(*CUT_SHORT):  # The result stands, and the next tool tidies first.
                session.screen.tidy()
        return result

    return Tool(name, arguments, guarded, effect, **more)


def one_of(what: str, name: str, known: Iterable[str]) -> str:
    """The name as it is listed, from any case and with spaces or hyphens."""
    plain, names = name.strip().lower().replace(" ", "_").replace("-", "_"), list(known)
    if plain not in names:
        raise SetbackError("invalid", str(unknown(what, name, names)), "Use a name from the guide.")
    return plain


def on_map(session: StrongholdSession, x: int, y: int) -> Tile:
    if (x, y) not in session.surveyor.atlas:
        raise SetbackError("refused", f"Tile [{x}, {y}] is off the map.", "Take a tile from map_overview.")
    return x, y


def known(value: int | None, what: str) -> int:
    if value is None:
        raise SetbackError("refused", f"The reader does not give {what}, so nothing was tried.", TRY_AGAIN)
    return value


def remedy_of(error: Exception) -> str:
    return error.remedy if isinstance(error, SetbackError) else TRY_AGAIN
