"""The built-in projections by name, and two ways through a run: as it is played, and request by request."""

from collections.abc import AsyncIterator

from longplay.broker.source import Source
from longplay.projections.context import Context, as_sent
from longplay.projections.fold import Projection
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request

BUILT_IN: dict[str, type[Projection]] = {
    "scorecard": ScorecardFold,
    "context": Context,
    "watchdogs": WatchdogReplay,
    "overlay": Overlay,
}


async def requests(
    source: Source,
) -> AsyncIterator[tuple[Event, events.ModelRequested, Context, events.RunStarted]]:
    """Each request event, with the context as it then stood."""
    context, start = Context(), None
    async for event in source.events("story"):
        context.apply(event)
        if isinstance(event.data, events.RunStarted):
            start = start or event.data
        elif isinstance(event.data, events.ModelRequested) and start:
            yield event, event.data, context, start


async def request_of_turn(source: Source, turn: int) -> tuple[Request, ModelSettings]:
    """The turn's last request, which is the one that was answered, and the model that it went to."""
    found, turns, lowest = None, 0, 0
    async for _, asked, context, start in requests(source):
        if asked.purpose == "play":
            turns, lowest = asked.turn, lowest or asked.turn
            if asked.turn == turn:
                found = as_sent(context, start, asked)
            elif found:
                break
    if found is None:
        have = f"Choose one from {lowest} to {turns}." if turns else "It has made no request yet."
        raise UsageError(f"Run {source.run} has no turn {turn}. {have}")
    return found
