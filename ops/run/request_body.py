"""A past request: finding it in a log, and the JSON that its provider was sent."""

import msgspec

from longplay.broker.source import Source
from longplay.producers.models.provider import Body, Images
from longplay.producers.models.registry import provider_for
from longplay.projections.context import Context, as_sent
from longplay.projections.metered import MeteredBodies
from longplay.schemas.errors import UsageError
from longplay.schemas.events import ModelRequested, RunStarted
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request


async def body_of_turn(source: Source, turn: int) -> Body:
    """The JSON of a turn's last request, whoever played. Raises UsageError if there is none."""
    start = await _start_of(source)
    if start and start.model.is_agent:
        if not start.model.metered:
            raise UsageError(
                f"An outside agent played run {source.run} without the meter, so its requests are unknown. "
                "See `longplay manual meter`."
            )
        return await metered_body(source, turn)
    request, model = await request_of_turn(source, turn)
    images = {picture.blob.sha256: await source.blob(picture.blob) for picture in request.pictures()}
    return body_of(request, model, images)


async def metered_body(source: Source, turn: int, request: str | None = None) -> Body:
    """The JSON that the meter forwarded: the turn's last, or that of its `model.requested` with this id."""
    bodies, found, turns = MeteredBodies(), None, set[int]()
    async for event in source.events("story"):
        if isinstance(asked := event.data, ModelRequested) and asked.metered:
            if found and asked.turn > turn:
                break
            bodies.apply(asked)
            turns.add(asked.turn)
            if asked.turn == turn and request in (None, event.id):
                found = asked.metered
    if found is None:
        nearest = min(turns, key=lambda other: abs(other - turn), default=None)
        have = "None has come through the meter." if nearest is None else f"The nearest is in turn {nearest}."
        raise UsageError(f"Run {source.run} has no metered request in turn {turn}. {have}")
    files = {one.blob.sha256: await source.blob(one.blob) for one in bodies.attachments(found)}
    return bodies.body(found, files)


async def _start_of(source: Source) -> RunStarted | None:
    async for event in source.events("story"):
        if isinstance(event.data, RunStarted):
            return event.data
    return None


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
