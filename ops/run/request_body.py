"""A past request: finding it in a log, and the JSON that its provider was sent."""

import msgspec

from longplay.broker.source import Source
from longplay.producers.models.provider import Body, Images
from longplay.producers.models.registry import provider_for
from longplay.projections.context import Context, as_sent
from longplay.schemas.errors import UsageError
from longplay.schemas.events import ModelRequested, RunStarted
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request


async def request_of_turn(source: Source, turn: int) -> tuple[Request, ModelSettings]:
    """The turn's last request, which is the one that was answered, and the model that it went to."""
    context, start = Context(), None
    found, turns, lowest = None, 0, 0
    async for event in source.events("story"):
        context.apply(event)
        match event.data:
            case RunStarted() if start is None:
                start = event.data
            case ModelRequested(purpose="play") as asked if start:
                turns, lowest = asked.turn, lowest or asked.turn
                if asked.turn == turn:
                    found = as_sent(context, start, asked)
                elif found:
                    break
    if found is None:
        have = f"Choose one from {lowest} to {turns}." if turns else "It has made no request yet."
        raise UsageError(f"Run {source.run} has no turn {turn}. {have}")
    return found


def body_of(request: Request, model: ModelSettings, images: Images) -> Body:
    """The JSON that was sent. A baseline is sent none, so its body is the provider-neutral request."""
    if not model.is_model:
        body: Body = msgspec.to_builtins(request)
        return body
    return provider_for(model).render(request, images)
