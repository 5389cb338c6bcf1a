"""A conversation with one provider, grown as the agent grows it."""

import asyncio
import hashlib
import io

import pytest
from msgspec.structs import replace
from PIL import Image

from longplay.producers.models.provider import ProviderError
from longplay.producers.models.registry import provider_for
from longplay.schemas.base import Blob, Picture
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import WIRE, AssistantMessage, OfferedTool, Request, ResultMessage, UserMessage

MOVE = OfferedTool(
    "move",
    "Moves the ship.",
    {"type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}}, "required": ["x"]},
)
LOOK = OfferedTool("look", "Shows the map.", {"type": "object", "properties": {}})


class Conversation:
    def __init__(self, name, server=None, **settings):
        self.server = server
        self.system = "You play a game."
        self.tools = (MOVE, LOOK)
        self.messages = [UserMessage("The guide."), UserMessage("Turn 1.")]
        self.images = {}
        self.use(name, **settings)

    def use(self, name, **settings):
        if self.server:
            settings.setdefault("base_url", self.server.base_url(name.partition(":")[0]))
        self.provider = provider_for(ModelSettings(name, **settings))

    def picture(self, colour="red"):
        Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
        digest = hashlib.sha256(data := file.getvalue()).hexdigest()
        self.images[digest] = data
        return Picture(Blob(digest, len(data)), "image/png", 8, 8)

    def body(self):
        request = Request(self.system, self.tools, tuple(self.messages), "run-1", pinned=1, wire=WIRE)
        return self.provider.render(request, self.images)

    async def send(self):
        try:
            return await self.provider.send(self.body(), "run-1", lambda: None)
        finally:
            await self.provider.close()

    def ask(self):
        return asyncio.run(self.send())

    def turn(self, result="Done.", pictures=()):
        """Asks, then adds the reply, a result for each call and the next turn's message."""
        reply = self.ask()
        self.add(AssistantMessage(reply.text, reply.calls, reply.native), result, pictures)
        return reply

    def add(self, message, result="Done.", pictures=()):
        results = [ResultMessage(call.id, call.name, result, pictures) for call in message.calls]
        self.messages += [message, *results, UserMessage("Next turn.")]

    def rebase(self):
        self.messages = [
            replace(message, rebased=True) if isinstance(message, AssistantMessage) else message
            for message in self.messages
        ]


def failure(conversation):
    """The error that the conversation's next request meets."""
    with pytest.raises(ProviderError) as raised:
        conversation.ask()
    assert str(raised.value).isprintable()
    return raised.value
