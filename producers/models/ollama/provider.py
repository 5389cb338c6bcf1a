"""The Ollama provider: /api/chat, and how its replies are read."""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Any

from longplay.producers.models import parts
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.api.stream import Assembler
from longplay.producers.models.chat import reasoning
from longplay.producers.models.chat.messages import read_call
from longplay.producers.models.chat.provider import ChatProvider
from longplay.producers.models.lenient_json import dig
from longplay.producers.models.ollama import messages, server, setup
from longplay.producers.models.parts import Part, ShapeError, Stop, Text, Thought
from longplay.producers.models.provider import Body, Heartbeat, Images, ProviderError
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

_MOST_REPEATS = 30  # Past this many of one token in a row, Ollama ends the stream with no last line.
_SILENT_TOKENS = 8  # A reply that says nothing may still count its stop token and empty thinking tags.


class OllamaAssembler(Assembler):
    """Joins a stream's lines into the body that Ollama sends when it does not stream."""

    def __init__(self) -> None:
        self._last: Body = {}
        self._pieces: dict[str, list[str]] = {"content": [], "thinking": []}
        self._calls: list[Any] = []
        self._recent: deque[str] = deque(maxlen=_MOST_REPEATS)

    def add(self, event: Any) -> None:
        if not isinstance(message := dig(event, "message"), dict):
            self._last, self.closed = {"error": dig(event, "error") or event}, True
            return
        written = ""
        for name, pieces in self._pieces.items():
            if isinstance(piece := message.get(name), str):
                pieces.append(piece)
                written += piece
        self._recent.append(written.strip())
        if calls := message.get("tool_calls"):
            self._calls += calls if isinstance(calls, list) else [calls]
        self._last, self.closed = event, event.get("done") is True

    def whole(self) -> Body | None:
        if self.closed:
            ending = self._last
        elif len(self._recent) == _MOST_REPEATS and len(set(self._recent)) == 1:
            ending = {"done": True, "done_reason": "repeating"}
        else:
            return None
        texts = {name: "".join(pieces) for name, pieces in self._pieces.items()}
        return ending | {"message": texts | {"tool_calls": self._calls}}


class OllamaProvider(ApiProvider):
    path = server.CHAT_PATH
    assembler = OllamaAssembler
    reads_gifs = False
    fits_to_server = True
    endpoint: server.OllamaEndpoint

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.endpoint = server.OllamaEndpoint(settings)
        self._text_apart: bool | None = None  # See `messages.APART`. None until the server is asked.

    async def fit(self, context_tokens: int, stated: Collection[str]) -> ModelSettings:
        return await setup.fit(self.settings, context_tokens, stated)

    async def window_for(self, context_tokens: int, chosen: bool) -> int | None:
        return await setup.window_for(self.settings, context_tokens, chosen)

    async def reported_window(self) -> tuple[int, str] | None:
        return (self.settings.window, "Ollama") if self.settings.window else None

    def write(self, request: Request, images: Images) -> Body:
        return messages.write(self.settings, request, images)

    def render(self, request: Request, images: Images) -> Body:
        if request.wire == 1:  # Those requests went to Ollama's OpenAI-style API.
            return ChatProvider(self.settings).render(request, images)
        return self.write(request, images)  # It has translated `extra_body` already.

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        abilities = await self.endpoint.abilities()
        if "vision" not in abilities.capabilities and any("images" in one for one in body["messages"]):
            message = f"{self.settings.name} cannot see, and Ollama would drop the pictures. Use --no-vision."
            raise ProviderError("fatal", message, free=True)
        if self._text_apart is None and not abilities.is_cloud:
            self._text_apart = bool(server.REPLY_WORDS & await self.endpoint.load(self.settings.window))
        return await super().send(body, session, heartbeat)

    def parts_of(self, response: Body, sent: Body) -> Iterator[Part]:
        message = response.get("message")
        if not isinstance(message, dict):
            raise ShapeError("message", message)
        thinking, text = message.get("thinking") or "", message.get("content") or ""
        calls = message.get("tool_calls") or []
        if not (isinstance(thinking, str) and isinstance(text, str) and isinstance(calls, list)):
            raise ShapeError("message", message)
        if thinking:
            yield Thought({"reasoning": thinking}, thinking)  # The name that it has in runs of wire 1.
        tagged, text = reasoning.in_tags(text)  # Ollama leaves these where a template does not name them.
        if tagged:
            yield tagged
        yield Text(text, {messages.APART: True} if self._text_apart else {})
        for call in calls:
            yield read_call(call, {})

    def stop_of(self, response: Body, sent: Body) -> Stop:
        """Raises an `overflow` if the window, and not the output limit, ended the reply."""
        usage = self.usage_of(response)
        if response.get("done_reason") == "length":
            if usage and _filled_window(usage, sent["options"]):
                message = f"Ollama's window was full after {usage.prompt} tokens in and {usage.output} out."
                raise ProviderError("overflow", message, usage=usage)
            return parts.CUT_OFF
        if response.get("done_reason") == "repeating":
            return "malformed", "The reply repeated one token until Ollama stopped it."
        shown = any(dig(response, "message", name) for name in ("content", "thinking", "tool_calls"))
        if usage and usage.output > _SILENT_TOKENS and not shown:
            detail = f"Ollama could not read the reply's {usage.output} tokens as a call to a tool."
            return "malformed", detail
        return parts.FINISHED

    def usage_of(self, response: Any) -> Usage | None:
        """Ollama does not say how much of a prompt came from its cache."""
        return parts.make_usage(dig(response, "prompt_eval_count"), 0, 0, dig(response, "eval_count") or 0)

    def error_of(self, response: Any) -> Any:
        if stated := dig(response, "error"):
            return stated
        return None if dig(response, "done") is True else response


def _filled_window(usage: Usage, options: Body) -> bool:
    if usage.output >= options["num_predict"]:
        return False
    window = options.get("num_ctx")
    return window is None or usage.prompt + usage.output >= window - _SILENT_TOKENS
