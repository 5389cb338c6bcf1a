"""The examples in a run's log: each reply that is worth training on, with the conversation that it saw."""

import asyncio
import base64
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.producers.models import registry
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.chat.provider import ChatProvider
from longplay.producers.models.provider import Body
from longplay.projections.context import Context
from longplay.projections.metered import DamagedBodyError, MeteredBodies
from longplay.projections.undone import UndonePlay
from longplay.replay.training import bodies, conversation, tools
from longplay.replay.training.conversation import ChatMessage, Conversation, Image, UnreadableError
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.model import ModelSettings, is_scripted

OnTurn = Callable[[], None]
_Sent = Callable[[], tuple[str, Body]]  # It gives a request's path and body.
_OF_PLAY = ("prepare", "play", "handoff", "metered")


class DamagedRunError(LongplayError):
    """A log does not give the requests that were sent."""


@dataclass(frozen=True)
class Example:
    """A reply, and all that its model had been shown."""

    context: Conversation
    reply: ChatMessage
    turn: int
    model: str

    def without_reasoning(self) -> "Example":
        messages = [replace(message, reasoning="") for message in self.context.messages]
        reply = replace(self.reply, reasoning="")
        return Example(replace(self.context, messages=messages), reply, self.turn, self.model)


def why_no_examples(start: events.RunStarted) -> str | None:
    """Why a run of this kind has no examples, if it cannot have any."""
    if start.imported:
        return f"it was imported from {start.imported}, whose logs do not hold the requests"
    if start.model.is_agent and not start.model.metered:
        return "an outside agent played without the meter, so its requests are unknown"
    if start.model.provider == "person" and start.game.clock:
        return "a person played in the game's own window, so the log has none of their moves"
    if start.script:
        return f"it only makes the calls of {start.model.model} again"
    if start.model.provider == "decisions":
        return "its model chose among options, and wrote no replies"
    return None


class _Requests:
    """What gives each request of a log again, whoever played."""

    def __init__(self) -> None:
        self.context, self.metered = Context(), MeteredBodies()

    def apply(self, event: Event) -> None:
        self.context.apply(event)
        self.metered.apply(event.data)

    def check(self, asked: events.ModelRequested) -> None:
        try:
            if asked.metered:
                digest = self.metered.digest(asked.metered)
            else:
                digest = self.context.request_of(asked).digest()
        except DamagedBodyError:
            digest = None
        if digest != asked.hash:
            raise DamagedRunError(f"The request of turn {asked.turn} is not the one that the log gives.")


@dataclass(frozen=True)
class CheckedLog:
    """What must be known of a whole log before its first example."""

    undone_turns: set[int]
    stale_requests: set[str]  # The game was rolled back before their replies could be played.
    events: int  # A run that is resumed meanwhile is read no further.


async def check(source: Source, on_turn: OnTurn) -> CheckedLog:
    """Compares each request with its logged hash, and finds the undone turns. Raises DamagedRunError."""
    requests, undone, count = _Requests(), UndonePlay(), 0
    unplayed, stale = set[str](), set[str]()
    async for event in source.events("story"):
        count += 1
        requests.apply(event)
        undone.apply(event)
        match event.data:
            case events.ModelRequested() as asked:
                requests.check(asked)
                if asked.purpose == "play":
                    unplayed = {event.id}
            case events.ToolCalled(by="model") | events.TurnEnded():
                unplayed = set()
            case events.GameOpened(rolled_back=True):
                stale |= unplayed
            case events.TurnStarted():
                on_turn()
    return CheckedLog(undone.turns, stale, count)


@dataclass
class ExampleReader:
    """Reads the examples of one run. `left_out` counts the other replies, by the reason."""

    source: Source
    log: CheckedLog
    with_pictures: bool = True
    left_out: Counter[str] = field(default_factory=Counter)
    pictures: dict[Image, Picture] = field(default_factory=dict)  # What each `Image` so far stands for.
    _requests: _Requests = field(default_factory=_Requests)

    async def examples(self, on_turn: OnTurn) -> AsyncIterator[Example]:
        unanswered: dict[str, _Sent] = {}
        count = 0
        async for event in self.source.events("story"):
            if (count := count + 1) > self.log.events:
                break
            self._requests.apply(event)
            match event.data:
                case events.TurnStarted():
                    on_turn()
                case events.ModelRequested() as asked if asked.purpose in _OF_PLAY:
                    unanswered[event.id] = self._sent(asked)
                case events.ModelFailed(request=request):
                    unanswered.pop(request, None)
                case events.ModelReplied() as replied:
                    if example := self._example(replied, unanswered.pop(replied.request, None)):
                        yield example
                    await asyncio.sleep(0)  # A long context takes a while, and Ctrl-C must get through.

    def _example(self, replied: events.ModelReplied, sent: _Sent | None) -> Example | None:
        try:
            if reason := self._why_not(replied):
                raise UnreadableError(reason)
            if sent is None:
                raise UnreadableError("the log lacks their request")
            path, body = sent()
            seen = bodies.read(path, body)
            reply = tools.with_full_calls(conversation.of_reply(replied.reply), body)
            if not all(image in self.pictures for image in seen.images):
                raise UnreadableError(bodies.NO_PICTURE)
            if seen.images and not self.with_pictures:
                raise UnreadableError("their model saw pictures")
        except UnreadableError as error:
            self.left_out[str(error)] += 1
            return None
        return Example(seen, reply, replied.turn, replied.model)

    def _why_not(self, replied: events.ModelReplied) -> str | None:
        if replied.purpose not in _OF_PLAY:
            return "they answer a probe or a debriefing"
        if replied.reply.status != "ok" or not (replied.kept or replied.purpose == "metered"):
            return "they were cut off, empty or otherwise not used in play"
        if replied.turn in self.log.undone_turns or replied.request in self.log.stale_requests:
            return "a rollback undid their turn"
        if conversation.has_malformed_arguments(replied.reply):
            return "their arguments are malformed"
        return None

    def _sent(self, asked: events.ModelRequested) -> _Sent:
        """What gives the request later, when the context has moved on."""
        if metered := asked.metered:
            return lambda: (metered.path, self._metered_body(metered))
        request = self._requests.context.request_of(asked)
        provider = self._provider(self._requests.context.capacity(asked.fallback).model)
        return lambda: (provider.path, provider.render(request, self._names(request.pictures())))

    def _provider(self, model: ModelSettings) -> ApiProvider:
        """What wrote the model's requests. A player with no API gets the body of a plain chat server."""
        if issubclass(registry.class_of(model), ApiProvider):
            provider = registry.provider_for(model)
            assert isinstance(provider, ApiProvider)
            return provider
        ignores_pictures = is_scripted(model.name) and not self.with_pictures
        return ChatProvider(ModelSettings("chat:any", vision=model.vision and not ignores_pictures))

    def _metered_body(self, metered: events.MeteredRequest) -> Body:
        attached = self._requests.metered.attachments(metered)
        files = {one.blob.sha256: b"file" for one in attached}
        files |= self._names(one.picture for one in attached if one.picture)
        try:
            return self._requests.metered.body(metered, files)
        except DamagedBodyError:
            raise UnreadableError("their request is no JSON object") from None

    def _names(self, pictures: Iterable[Picture]) -> dict[str, bytes]:
        """Each picture's hash in place of its bytes, so that no body is large."""
        names = {}
        for picture in pictures:
            name = names[picture.blob.sha256] = picture.blob.sha256.encode()
            self.pictures[Image(base64.b64encode(name).decode())] = picture
        return names
