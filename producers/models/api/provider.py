"""The base of every provider that speaks JSON over HTTP."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from msgspec.structs import replace

from longplay.producers.models import failures, parts
from longplay.producers.models.api import search, stream
from longplay.producers.models.api.endpoint import Endpoint
from longplay.producers.models.lenient_json import dig, list_at, token_count, without
from longplay.producers.models.provider import Body, Heartbeat, Images, Provider, ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

if TYPE_CHECKING:
    import httpx2

# Where a list of models may give a window. The first is vLLM's.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
_GATEWAY_ERRORS = (408, 502, 503, 504, 520, 521, 522, 523, 524)


class ApiProvider(Provider):
    """Sends requests, and tells replies from errors. A subclass says where its API is, and knows its JSON.

    The abstract methods do no I/O, and must take any JSON that a server might send.
    """

    path: str  # Of a request for a reply, after the base URL.
    reply_field: str  # The list that a response has if it is a reply.
    default_url: str | None = None
    models_path = "/models"
    sdk = "openai"
    official = False  # The SDK's maker runs the API.
    session_header: str | None = None
    assembler: type[stream.Assembler] | None = None  # None if the API cannot stream.
    web_search: search.WebSearch | None = None

    def __init__(self, settings: ModelSettings) -> None:
        if " " in settings.model:
            raise UsageError(f"The model {settings.name!r} has a space in its name. Remove it.")
        super().__init__(settings)
        key_variable = settings.api_key_env or self.key_variable
        self.endpoint = Endpoint(settings, self.path, self.default_url, key_variable, self.sdk, self.official)

    # The API's JSON

    @abstractmethod
    def write(self, request: Request, images: Images) -> Body:
        """The request's body, before the user's `extra_body` is added."""

    @abstractmethod
    def parts_of(self, response: Body, sent: Body) -> Iterable[parts.Part]:
        """The reasoning, text and calls of a reply, in order. Iterating may raise `parts.ShapeError`."""

    @abstractmethod
    def stop_of(self, response: Body, sent: Body) -> parts.Stop:
        """Why a reply ended."""

    @abstractmethod
    def usage_of(self, response: Any) -> Usage | None:
        """The tokens that a reply or an error reports."""

    def bill_of(self, response: Any) -> float | None:
        """The USD that a reply or an error reports."""
        return None

    def error_of(self, response: Any) -> Any:
        """What went wrong, if a response with the status 200 is not a reply. Otherwise None."""
        if stated := dig(response, "error"):
            return stated
        return None if isinstance(dig(response, self.reply_field), list) else response

    def read(self, response: Body, sent: Body) -> Reply:
        """The reply in a response that has no error."""
        found, stop = self.parts_of(response, sent), self.stop_of(response, sent)
        usage, billed_usd = self.usage_of(response), self.bill_of(response)
        return parts.make_reply(self.settings.name, found, stop, usage, billed_usd)

    # The provider's interface

    def check(self) -> None:
        self.endpoint.check()
        if self.settings.extra_body.get("stream") and self.assembler is None:
            raise UsageError(f"{self.settings.name} cannot stream. Remove `stream` from extra_body.")

    def can_search(self) -> bool:
        return self.web_search is not None

    def render(self, request: Request, images: Images) -> Body:
        body = self.write(request, images) | self.settings.extra_body
        if request.wire > 1 and not (body.get("stream") and body.get("stream_options")):
            body.pop("stream_options", None)
        if request.wire > 1 and not (body.get("tools") or request.search):  # Servers reject these then.
            body = without(body, "tool_choice", "parallel_tool_calls")
        if request.search and self.web_search:
            body |= self.web_search.fields
        return body

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        if self.web_search and body.get("tools") == self.web_search.fields["tools"]:
            return await self.web_search.answer(self, body, lambda one: self._post(one, session, heartbeat))
        _, reply = await self._post(body, session, heartbeat)
        return reply

    async def reported_window(self) -> tuple[int, str] | None:
        """llama.cpp's /props comes first, as its list of models lacks the window that it runs with."""
        if self.settings.base_url:
            properties = await self.endpoint.look_up(f"{self.endpoint.base_url().removesuffix('/v1')}/props")
            if tokens := token_count(dig(properties, "default_generation_settings", "n_ctx")):
                return tokens, "llama.cpp"
        return await self._listed_window()

    async def _listed_window(self) -> tuple[int, str] | None:
        model, listed = self.settings.model, await self.endpoint.look_up(self.models_path)
        entries = {str(dig(entry, "id")): entry for entry in list_at(listed, "data")}
        entry = entries.get(model) or entries.get(model.partition(":")[0])  # OpenRouter's `:nitro` and such.
        for name in _WINDOW_FIELDS:
            if tokens := token_count(dig(entry, name)):
                return tokens, "the server's list of models"
        return None

    async def is_there(self) -> bool:
        """Whether a GET reaches the server itself, and not only a gateway. Any status of its own will do."""
        connection = await self.endpoint.connection()
        try:
            return (await connection.fetch(self.models_path)).status_code not in _GATEWAY_ERRORS
        except ProviderError:
            return False

    async def warm_up(self) -> None:
        await self.endpoint.connection()

    async def close(self) -> None:
        await self.endpoint.close()

    async def _post(self, body: Body, session: str, heartbeat: Heartbeat) -> search.Exchange:
        """One request's response as JSON, and the reply in it. Raises ProviderError."""
        connection = await self.endpoint.connection()
        headers = {self.session_header: quote(session)} if self.session_header else {}
        http, response = await connection.exchange(self.path, body, headers, heartbeat, self.assembler)
        try:
            reply = self.reply_in(http, response, body)
        except ProviderError as error:
            if error.kind == "rejected" and (advice := _streaming_advice(body, error.message)):
                error.message += f" {advice}"
            raise
        is_error = not http.is_success or self.error_of(response) is not None  # It reports a malformed call.
        return {} if is_error else response, reply

    def reply_in(self, http: "httpx2.Response", response: Any, sent: Body) -> Reply:
        """The reply in a response's JSON, or in its text. Raises ProviderError if there is none."""
        key = self.endpoint.key
        if http.is_success and not (isinstance(response, dict) and response):
            text = response if isinstance(response, str) else json.dumps(response)
            shown = failures.redact(text, [key]) or "(no body)"
            raise ProviderError("transient", f"The response is not a reply in JSON: {shown}")
        problem = self.error_of(response) if http.is_success else response
        if http.is_success and problem is None:
            reply = self.read(response, sent)
            return replace(reply, detail=failures.redact(reply.detail, [key]))
        usage, billed_usd = self.usage_of(response), self.bill_of(response)
        if malformed := failures.malformed_call(http.status_code, problem, key):
            return replace(malformed, usage=usage, billed_usd=billed_usd)
        error = self.endpoint.failure(http, problem)
        error.usage, error.billed_usd = usage, billed_usd
        if usage or billed_usd:
            error.free = False
        raise error


def _streaming_advice(body: Body, message: str) -> str:
    """The remedy, if a server's refusal names a field that asks for a stream."""
    if "stream_options" in body and re.search("stream_options|include_usage", message):
        return "Set `stream_options = false` in extra_body."
    if body.get("stream") and re.search(r"\bstream(ing)?\b", message, re.IGNORECASE):
        return "If this server cannot stream, set `stream = false` in extra_body."
    return ""
