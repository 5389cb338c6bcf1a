"""One request on its way to the provider, and the response on its way back. Nothing here is retried."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any

from longplay.producers.agent.outside.meter import apis
from longplay.producers.agent.outside.meter.relay import KeyFilter, Relay, UsageFilter, error_without_key
from longplay.producers.agent.outside.meter.request import BilledRequest
from longplay.producers.models.api import stream
from longplay.producers.models.api.endpoint import Endpoint
from longplay.producers.models.lenient_json import loads
from longplay.producers.models.provider import ProviderError
from longplay.schemas.model import Reply
from longplay.schemas.rules import RetryRules

if TYPE_CHECKING:
    import httpx2

_SLOWEST_TOKENS_A_SECOND = 2
_FINISH_SECONDS = 0.25  # For the end of a stream whose last event has come.


class Exchange:
    """Sends a billed request. A stream goes to the relay as it comes, and any other response is kept `whole`.

    `response` is the JSON that came, as far as it could be read.
    """

    def __init__(self, request: BilledRequest, endpoint: Endpoint, relay: Relay, rules: RetryRules) -> None:
        self._request, self._endpoint, self._relay, self._rules = request, endpoint, relay, rules
        self._filters: list[KeyFilter | UsageFilter] = [KeyFilter(endpoint.key)]
        if request.hides_usage:
            self._filters.append(UsageFilter())
        self._deadline = asyncio.timeout(None)
        self._end = self._silence = 0.0
        self._is_read = False  # The response has ended in good order.
        self.whole: tuple[int, dict[str, str], bytes] | None = None
        self.response: Any = None

    async def run(self, target: str, headers: Mapping[str, str]) -> Reply | ProviderError:
        writing = self._request.reader.settings.max_output_tokens / _SLOWEST_TOKENS_A_SECOND
        longest = self._rules.request_timeout or self._rules.silence_timeout + writing
        is_watched = self._request.streams and not self._rules.request_timeout
        self._silence = self._rules.silence_timeout if is_watched else longest
        self._end = asyncio.get_running_loop().time() + longest
        try:
            async with self._deadline:
                self._heartbeat()
                http = await self._send(target, headers)
            return self._request.reader.reply_in(http, self.response, self._request.body)
        except TimeoutError:
            message = f"The server sent nothing for {self._silence:g} s."
            if self._deadline.when() == self._end:
                message = f"No whole reply came within {longest:g} s."
            return ProviderError("transient", message, timed_out=True)
        except ProviderError as error:
            return error

    def finish(self, failure: str | None, status: int) -> None:
        """Gives the agent what it has not had yet. That is the `failure`, if no response states it."""
        relay, api = self._relay, self._request.api
        if self.whole:
            status, headers, content = self.whole
            relay.begin(status, headers)
            relay.send(content)
        elif not relay.begun.is_set():
            relay.begin(status, {"content-type": "application/json"})
            relay.send(apis.error_body(api is apis.MESSAGES, status, f"Longplay's meter: {failure}"))
        elif failure and not self._is_read:
            relay.send(apis.error_event(api, f"Longplay's meter: {failure}"))

    async def _send(self, target: str, headers: Mapping[str, str]) -> "httpx2.Response":
        connection, key = await self._endpoint.connection(), self._endpoint.key
        async with connection.opened(target, self._request.cut.content, headers) as http:
            self._heartbeat()
            if http.is_success and self._request.streams:
                self._relay.begin(http.status_code, passed_headers(http, key))
                await self._read_stream(http)
            else:
                content = await stream.read(http.aiter_bytes(), stream.MAX_STREAM_BYTES)
                self.whole = whole_response(http, content, key)
                self.response = loads(content, otherwise=content.decode(errors="replace"))
        return http

    async def _read_stream(self, http: "httpx2.Response") -> None:
        assembler = self._request.api.assembler
        assert assembler
        chunks = self._passed_on(http.aiter_bytes())
        try:
            self.response = await stream.receive(chunks, http.headers.get("content-type", ""), assembler())
        except ValueError:  # The meter cannot read it, but the agent may.
            async for _ in chunks:
                pass
            raise
        self._is_read = True
        with contextlib.suppress(Exception):  # The reply is whole, whatever becomes of the connection.
            async with asyncio.timeout(_FINISH_SECONDS):
                async for _ in chunks:
                    pass
        self._pass_on(b"", is_last=True)

    async def _passed_on(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks:
            if (size := size + len(chunk)) > stream.MAX_STREAM_BYTES:
                raise stream.TooLargeError(stream.MAX_STREAM_BYTES)
            self._pass_on(chunk)
            self._heartbeat()
            await asyncio.sleep(0)  # The agent is sent it before it is parsed.
            yield chunk
        self._pass_on(b"", is_last=True)
        self._is_read = True

    def _pass_on(self, chunk: bytes, is_last: bool = False) -> None:
        for one in self._filters:
            chunk = one.passed(chunk, is_last)
        self._relay.send(chunk)

    def _heartbeat(self) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(min(self._end, asyncio.get_running_loop().time() + self._silence))


def refuses_usage(error: ProviderError) -> bool:
    """Whether a server has refused a request for asking for its usage."""
    return (
        error.free
        and error.kind == "rejected"
        and bool(re.search("stream_options|include_usage", str(error)))
    )


def passed_headers(http: "httpx2.Response", key: str) -> dict[str, str]:
    kept = apis.response_headers(http.headers)
    return {name: KeyFilter(key).passed(value.encode(), True).decode() for name, value in kept.items()}


def whole_response(http: "httpx2.Response", content: bytes, key: str) -> tuple[int, dict[str, str], bytes]:
    """The status, the headers and the body that the agent gets. It is never told where a redirect leads."""
    clean = KeyFilter(key).passed(content, True) if http.is_success else error_without_key(content, key)
    return http.status_code, passed_headers(http, key), clean
