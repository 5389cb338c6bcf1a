"""One POST through an official SDK. Importing this module imports the HTTP library."""

import importlib
import ipaddress
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from longplay.producers.models.failures import redact
from longplay.producers.models.provider import ProviderError
from longplay.producers.models.wire import MAX_RESPONSE_BYTES

_CLIENTS = {"openai": "AsyncOpenAI", "anthropic": "AsyncAnthropic"}
_NEUTRAL_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent", "x-session-id")
_NEVER_REACHED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_GATEWAY_ERRORS = (408, 502, 503, 504, 520, 521, 522, 523, 524)


class Connection:
    """`own` says that the SDK's maker runs the API, and may get the SDK's settings from the environment."""

    def __init__(self, sdk: str, base_url: str, key: str, *, own: bool) -> None:
        self._sdk = importlib.import_module(sdk)
        self._base_url = base_url
        self.key = key
        network = self._sdk.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not _local(base_url))
        self._client = getattr(self._sdk, _CLIENTS[sdk])(
            api_key=key or "none",  # Given no key, the SDK would look for its own in the environment.
            base_url=base_url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),
            http_client=httpx2.AsyncClient(transport=_Guard(network, key, own), trust_env=False),
        )

    async def post(self, path: str, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        """The whole response, whatever its status. The SDK gets bytes, so that it changes nothing."""
        options = {"headers": headers}
        try:
            response: httpx2.Response = await self._client.post(
                path, content=content, cast_to=httpx2.Response, options=options
            )
        except Exception as error:  # The SDKs wrap the HTTP library's errors, but not all of TLS's.
            wrapped = isinstance(error, self._sdk.APIConnectionError)
            cause: BaseException = error.__cause__ if wrapped and error.__cause__ else error
            if isinstance(cause, _Refused):
                return cause.response
            unreached = isinstance(cause, _NEVER_REACHED)
            what = "Cannot reach" if unreached else "No complete response from"
            reason = redact(str(cause) or type(cause).__name__, [self.key])
            raise ProviderError(
                "transient", f"{what} {self._base_url}: {reason}", free=unreached, reached=not unreached
            ) from error
        return response

    async def answers(self, path: str) -> bool:
        """Whether a GET reaches the server itself, and not only a gateway. Any status of its own will do."""
        try:
            await self._client.get(path, cast_to=httpx2.Response)
        except Exception as error:  # noqa: BLE001 - As in `post`, and every one of them means no answer.
            cause = error if isinstance(error, _Refused) else error.__cause__
            return isinstance(cause, _Refused) and cause.response.status_code not in _GATEWAY_ERRORS
        return True

    async def close(self) -> None:
        await self._client.close()


class _Refused(httpx2.TransportError):
    """Carries an error response past the SDK, whose own parsing raises on some bodies."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.response: httpx2.Response = response


class _Guard(httpx2.AsyncBaseTransport):
    """Keeps one provider's credentials from another, and bounds the size of a response."""

    def __init__(self, network: httpx2.AsyncClient, key: str, own: bool) -> None:
        self._network, self._key, self._own = network, key, own

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not self._own:
            kept = {name: value for name, value in request.headers.items() if name in _NEUTRAL_HEADERS}
            request.headers = httpx2.Headers(
                kept | ({"authorization": f"Bearer {self._key}"} if self._key else {})
            )
        request.headers["accept-encoding"] = "identity"
        streamed = await self._network.send(request, stream=True)
        content = bytearray()
        try:
            async for chunk in streamed.aiter_bytes():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise httpx2.ReadError(f"it is larger than {MAX_RESPONSE_BYTES // 2**20} MiB")
        finally:
            await streamed.aclose()
        headers: Any = [pair for pair in streamed.headers.raw if not pair[0].lower().startswith(b"content-")]
        response = httpx2.Response(streamed.status_code, headers=headers, content=bytes(content))
        if not response.is_success:
            raise _Refused(response)
        return response

    async def aclose(self) -> None:
        await self._network.aclose()


def _local(base_url: str) -> bool:
    """Whether the server is on this machine, where a proxy from the environment could not reach it."""
    host = urlsplit(base_url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
