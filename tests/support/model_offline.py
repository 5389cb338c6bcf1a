"""The stand-in's rules and streams without its sockets, for the many cases that need no HTTP."""

import asyncio
import json

from longplay.producers.models.api import stream
from longplay.producers.models.registry import provider_for
from longplay.schemas.model import ModelSettings, Usage
from longplay.schemas.request import AssistantMessage
from stand_ins.model_server import streams
from stand_ins.model_server.server import APIS
from support.model_conversation import Conversation

_APIS = {"openai": "responses", "anthropic": "messages", "chat": "chat", "openrouter": "openrouter"}


def assembled(model, chunks, content_type="text/event-stream"):
    """What `stream.receive` makes of these chunks."""

    async def arriving():
        for chunk in chunks:
            yield chunk

    assembler = provider_for(ModelSettings(model)).assembler()
    return asyncio.run(stream.receive(arriving(), content_type, assembler))


def reply_to(model, body):
    provider = provider_for(ModelSettings(model))
    assert provider.error_of(body) is None
    return provider.read(body, {})


class Offline(Conversation):
    def __init__(self, name, **settings):
        super().__init__(name, **settings)
        self._reasoned = {}

    def use(self, name, **settings):
        super().use(name, **settings)
        self.name, self.api = name, _APIS[name.partition(":")[0]]

    def accepted(self):
        """The next request's body. Raises RejectedError if the stand-in would reject it."""
        self._prompt()
        return self.body()

    def written(self, say):
        """The stand-in's response to the next request, whole and as events."""
        prompt = self._prompt()
        body = APIS[self.api].write(say, prompt, Usage(5, 4, 0, 3), len(self.messages), self._reasoned)
        return body, streams.of(self.api, body, prompt)

    def answer(self, say):
        return reply_to(self.name, assembled(self.name, self.written(say)[1]))

    def play(self, say):
        reply = self.answer(say)
        self.add(AssistantMessage(reply.text, reply.calls, reply.native))
        return reply

    def _prompt(self):
        body = json.loads(json.dumps(self.body()))
        del body["stream"]
        return APIS[self.api].read(body, self._reasoned)
