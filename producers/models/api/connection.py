"""Requests through an official SDK. Importing this module imports the HTTP library."""

import asyncio
import contextlib
import importlib
import json
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from longplay.broker.system.network import is_loopback
from longplay.producers.models.api import stream
from longplay.producers.models.failures import redact
from longplay.producers.models.provider import Body, Heartbeat, ProviderError

MODEL_FACING = False
_CLIENTS = {"openai": "AsyncOpenAI", "anthropic": "AsyncAnthropic"}
_NEUTRAL_HEADERS = (
    *("host", "accept", "content-type", "content-length", "user-agent"),
    *("x-session-id", "session_id", "session-id", "anthropic-version", "anthropic-beta", "openai-beta"),
)
_NEVER_REACHED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_FINISH_SECONDS = 0.25


class ApiConnection:
    """A connection to one API, whose every failure is a ProviderError.

    `official` says that the SDK's maker runs the API, and may get the SDK's settings from the environment.
    """

    def __init__(self, sdk: str, base_url: str, key: str, official: bool) -> None:
        self._sdk = importlib.import_module(sdk)
        self._base_url = base_url
        self._key = key
        is_local = is_loopback(urlsplit(base_url).hostname or "")  # There, a proxy could not reach it.
        options: dict[str, Any] = {"follow_redirects": False, "trust_env": not is_local}
        if base_url.startswith("http:"):
            # llama.cpp closes a connection after a stream without saying so, and the next request on it
            # would fail. Without TLS, a new connection costs next to nothing.
            options["limits"] = httpx2.Limits(max_keepalive_connections=0)
            if is_local:
                options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Certificates are slow to load.
        network = self._sdk.DefaultAsyncHttpxClient(**options)
        transport = _CredentialFilter(network, key, official)
        self._client = getattr(self._sdk, _CLIENTS[sdk])(
            api_key=key or "none",  # Given no key, the SDK would look for its own in the environment.
            base_url=base_url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),
            http_client=httpx2.AsyncClient(transport=transport, trust_env=False),
        )

    async def fetch(self, path: str, body: Body | None = None) -> httpx2.Response:
        """The whole response to a GET, or to a POST of `body`, whatever its status."""
        async with self.opened(path, body, {}) as response:
            content = await stream.read(response.aiter_bytes())
        headers: Any = [pair for pair in response.headers.raw if not pair[0].lower().startswith(b"content-")]
        return httpx2.Response(response.status_code, headers=headers, content=content)

    async def exchange(
        self,
        path: str,
        body: Body,
        headers: Mapping[str, str],
        heartbeat: Heartbeat,
        assembler: type[stream.Assembler] | None,
    ) -> tuple[httpx2.Response, Any]:
        """A POST's response, for its status and headers, and its body as JSON or else as text."""
        async with self.opened(path, body, headers) as response:
            heartbeat()
            chunks = _with_heartbeat(response.aiter_bytes(), heartbeat)
            content_type = response.headers.get("content-type", "")
            answer = await stream.receive(chunks, content_type, assembler() if assembler else None)
            await _finish(chunks)
        return response, answer

    @contextlib.asynccontextmanager
    async def opened(
        self, path: str, body: Body | bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[httpx2.Response]:
        """The response with its body unread. A failure to get it or to read it becomes a ProviderError."""
        try:
            async with contextlib.aclosing(await self._request(path, body, headers)) as response:
                yield response
        except ProviderError:
            raise
        except Exception as error:  # The SDKs wrap the HTTP library's errors, but not all of TLS's.
            cause = self._cause(error)
            unreached = isinstance(cause, _NEVER_REACHED)
            what = "Cannot reach" if unreached else "No complete response from"
            message = f"{what} {self._base_url}: {redact(str(cause) or type(cause).__name__, [self._key])}"
            raise ProviderError("transient", message, free=unreached, reached=not unreached) from error

    async def _request(self, path: str, body: Body | bytes | None, headers: Mapping[str, str]) -> Any:
        """The response, whatever its status. The SDK gets the body as bytes, so that it changes nothing."""
        raw = {"cast_to": httpx2.Response, "stream": True, "options": {"headers": headers}}
        try:
            if body is None:
                return await self._client.get(path, **raw)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            return await self._client.post(path, content=content, **raw)
        except Exception as error:
            if isinstance(cause := self._cause(error), _StatusError):
                return cause.response
            raise

    def _cause(self, error: Exception) -> BaseException:
        cause = error.__cause__
        return cause if cause and isinstance(error, self._sdk.APIConnectionError) else error

    async def close(self) -> None:
        await self._client.close()


class _StatusError(httpx2.TransportError):
    """Carries an error response past the SDK, whose own parsing raises on some bodies."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.response: httpx2.Response = response


class _CredentialFilter(httpx2.AsyncBaseTransport):
    """Keeps one provider's credentials from another."""

    def __init__(self, network: httpx2.AsyncClient, key: str, official: bool) -> None:
        self._network, self._key, self._official = network, key, official

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not self._official:
            kept = {name: value for name, value in request.headers.items() if name in _NEUTRAL_HEADERS}
            if self._key:
                kept["authorization"] = f"Bearer {self._key}"
            request.headers = httpx2.Headers(kept)
        request.headers["accept-encoding"] = "identity"
        response = await self._network.send(request, stream=True)
        if not response.is_success:
            raise _StatusError(response)
        return response

    async def aclose(self) -> None:
        await self._network.aclose()


async def _with_heartbeat(chunks: AsyncIterator[bytes], heartbeat: Heartbeat) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        heartbeat()
        yield chunk


async def _finish(chunks: AsyncIterator[bytes]) -> None:
    """Reads on to the response's end, if that is near, so that its connection can be used again."""
    with contextlib.suppress(TimeoutError, httpx2.HTTPError, OSError):  # The reply is already whole.
        async with asyncio.timeout(_FINISH_SECONDS):
            async for _ in chunks:
                pass
