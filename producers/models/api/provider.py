"""The provider for every HTTP API: a service says where it is, and a dialect how it speaks."""

import asyncio
import json
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote, urlsplit

import msgspec

from longplay.producers.models import failures, wire
from longplay.producers.models.anthropic import claude
from longplay.producers.models.api import search, stream
from longplay.producers.models.provider import Body, Heartbeat, Images, ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import Request

if TYPE_CHECKING:
    from longplay.producers.models.api.connection import Connection


class Dialect(Protocol):
    """A module that knows one API's JSON, and does no I/O."""

    PATH: str

    def render(self, settings: ModelSettings, request: Request, images: Images) -> Body: ...

    def assembler(self) -> stream.Assembler | None:
        """A new one, for one response's events or lines of JSON. None if the API cannot stream."""

    def usage(self, settings: ModelSettings, body: Any) -> tuple[Usage | None, float | None]:
        """The tokens and the billed USD that any response reports."""

    def error(self, body: Any) -> Any:
        """What went wrong, if a response with the status 200 is not a reply."""

    def read(self, settings: ModelSettings, body: Body, sent: Body) -> Reply: ...


@dataclass(frozen=True)
class Service:
    dialect: Dialect
    sdk: str
    base_url: str | None = None
    key_variable: str | None = None
    session_header: str | None = None
    own: bool = False  # The SDK's maker runs it.
    web: search.Search | None = None


class ApiProvider:
    def __init__(self, settings: ModelSettings, service: Service) -> None:
        self._settings = settings
        self._service = service
        self._key_variable = settings.api_key_env or service.key_variable
        self._connection: Connection | None = None

    def check(self) -> None:
        self._base_url()
        self._key()
        wire.check_extra_body(self._settings.extra_body)
        tuned = self._settings.temperature is not None or self._settings.reasoning_effort
        if tuned and self._settings.provider == "decisions":
            raise UsageError(f"{self._settings.name} has no temperature or reasoning_effort. Remove them.")
        if self._settings.extra_body.get("stream") and self._service.dialect.assembler() is None:
            raise UsageError(f"{self._settings.name} cannot stream. Remove `stream` from extra_body.")
        claude.check(self._settings)

    def render(self, request: Request, images: Images) -> Body:
        body = self._service.dialect.render(self._settings, request, images) | self._settings.extra_body
        if request.wire > 1 and not (body.get("stream") and body.get("stream_options")):
            body.pop("stream_options", None)
        if request.wire > 1 and not (body.get("tools") or request.search):  # Servers reject these then.
            body = wire.without(body, "tool_choice", "parallel_tool_calls")
        return body | self._service.web.fields if request.search and self._service.web else body

    async def warm_up(self) -> None:
        if self._connection is None:
            self._connection = await asyncio.to_thread(self._connect)  # An SDK takes a second to import.

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        await self.warm_up()
        if (web := self._service.web) and web.is_on(body):
            return await self._search(web, body, session, heartbeat)
        return (await self._post(body, session, heartbeat))[1]

    async def is_there(self) -> bool:
        await self.warm_up()
        assert self._connection
        return await self._connection.answers("/v1/models" if self._service.sdk == "anthropic" else "/models")

    async def _search(self, web: search.Search, first: Body, session: str, heartbeat: Heartbeat) -> Reply:
        """One answer, from as many responses as it takes. If one fails, those before it are still paid."""
        legs: list[tuple[Body, Reply]] = []
        body: Body | None = first
        while body and len(legs) < search.MAX_RESPONSES:
            try:
                legs.append(await self._post(body, session, heartbeat))
            except ProviderError as error:
                # Nothing says how many searches a failed response had made.
                paid = search.bill(self._settings, web, legs) if legs and error.free else None
                error.usage, error.billed_usd = paid or (None, error.billed_usd)
                error.free = error.free and not legs
                raise
            body = search.resumed(body, legs[-1][0])
        return search.answer(self._settings, web, legs)

    async def _post(self, body: Body, session: str, heartbeat: Heartbeat) -> tuple[Body, Reply]:
        assert self._connection
        dialect, key = self._service.dialect, self._connection.key
        headers = {self._service.session_header: quote(session)} if self._service.session_header else {}
        response, answer = await self._connection.exchange(
            dialect.PATH, json.dumps(body).encode(), headers, heartbeat, dialect.assembler()
        )
        if isinstance(answer, stream.Unfinished):
            if answer.stray is None:
                raise ProviderError("transient", "The reply's stream ended before the reply did.")
            answer = {"error": answer.stray}
        if response.is_success and not (isinstance(answer, dict) and answer):
            shown = (
                failures.redact(answer if isinstance(answer, str) else json.dumps(answer), [key])
                or "(no body)"
            )
            raise ProviderError("transient", f"The response is not a reply in JSON: {shown}")
        problem = dialect.error(answer) if response.is_success else answer
        if response.is_success and problem is None:
            reply = dialect.read(self._settings, answer, body)
            return answer, msgspec.structs.replace(reply, detail=failures.redact(reply.detail, [key]))
        usage, billed_usd = dialect.usage(self._settings, answer)
        if fumbled := failures.fumbled_call(response.status_code, problem):
            detail = failures.redact(fumbled.detail, [key])
            return {}, msgspec.structs.replace(fumbled, detail=detail, usage=usage, billed_usd=billed_usd)
        remedy = f"Check {self._key_variable}." if key else "Name the key's variable in api_key_env."
        error = failures.from_response(response.status_code, response.headers, problem, key, remedy)
        error.usage, error.billed_usd = usage, billed_usd
        if error.kind == "rejected" and (advice := _streaming_advice(body, str(error))):
            error.args = (f"{error} {advice}",)
        error.free = error.free and not (error.usage or error.billed_usd)
        raise error

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()

    def _connect(self) -> "Connection":
        from longplay.producers.models.api.connection import Connection

        sdk = self._service.sdk
        try:
            self.check()
            return Connection(sdk, self._base_url(), self._key(), own=self._service.own)
        except Exception as error:  # Settings, a proxy variable, a certificate file: each needs a person.
            message = f"Cannot set up {self._settings.name}: {failures.redact(str(error), [])}"
            raise ProviderError("fatal", message, free=True) from error

    def _key(self) -> str:
        if (name := self._key_variable) is None:
            return ""
        # The value is not repeated in this message, as it may be the key itself.
        if name not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise UsageError("api_key_env names no environment variable. Give a name such as MY_API_KEY.")
        if not (key := os.environ.get(name, "").strip()):
            raise UsageError(f"{self._settings.name} needs an API key. Set {name} in the environment.")
        if not re.fullmatch(r"[!-~]+", key):
            raise UsageError(f"{name} holds spaces or characters that no API key has. Copy the key again.")
        return key

    def _base_url(self) -> str:
        url = self._settings.base_url or self._service.base_url
        example = "such as http://127.0.0.1:8080" + ("" if self._service.sdk == "anthropic" else "/v1")
        if url is None:
            raise UsageError(f"{self._settings.name} needs its server's address. Add --base-url, {example}.")
        if re.search(r"[@?#]", url):
            raise UsageError(
                "The base URL is stored with the run, so it cannot hold a user, password or query. "
                "Put the key in an environment variable and name that in api_key_env."
            )
        if not _is_address(url):
            raise UsageError(f"The base URL {url!r} is not an HTTP address. Give one {example}.")
        url = url.rstrip("/")
        for end in (self._service.dialect.PATH, self._service.dialect.PATH.rpartition("/")[0]):
            if end and urlsplit(url).path.endswith(end):
                raise UsageError(f"The base URL must not end in {end}. Use {url.removesuffix(end)}.")
        return url


def _streaming_advice(body: Body, message: str) -> str:
    """The remedy, if a server's refusal names a field that asks for a stream."""
    if "stream_options" in body and re.search("stream_options|include_usage", message):
        return "Set `stream_options = false` in extra_body."
    if body.get("stream") and re.search(r"\bstream(ing)?\b", message, re.IGNORECASE):
        return "If this server cannot stream, set `stream = false` in extra_body."
    return ""


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        return (
            parts.scheme in ("http", "https")
            and bool(host)
            and parts.port != 0
            and not re.search(r"[^!-~]", url)
        )
    except ValueError:
        return False
