"""Where a model's HTTP API is, and the key for it."""

import asyncio
import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from longplay.producers.models import failures, lenient_json
from longplay.producers.models.provider import ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings

if TYPE_CHECKING:
    import httpx2

    from longplay.producers.models.api.connection import ApiConnection

MODEL_FACING = False
_LOOK_UP_SECONDS = 15


@dataclass
class Endpoint:
    """An API's checked address and key, and the connection to it, which opens when it is first needed."""

    settings: ModelSettings
    path: str  # Of a request for a reply, after the base URL.
    default_url: str | None
    key_variable: str | None
    sdk: str = "openai"
    official: bool = False  # The SDK's maker runs the API, and may get its settings from the environment.
    key: str = field(default="", repr=False)  # Set by the first `check`.
    _connection: "ApiConnection | None" = None

    def check(self) -> None:
        """Raises UsageError, naming the fix, if no request could be sent."""
        self.base_url()
        self.key = self.key or self._read_key()
        lenient_json.check_extra_body(self.settings.extra_body)

    def base_url(self) -> str:
        url = self.settings.base_url or self.default_url
        example = "such as http://127.0.0.1:8080" + ("" if self.path.startswith("/v1/") else "/v1")
        if url is None:
            raise UsageError(f"{self.settings.name} needs its server's address. Add --base-url, {example}.")
        if re.search(r"[@?#]", url):
            raise UsageError(
                "The base URL is stored with the run, so it cannot hold a user, password or query. "
                "Put the key in an environment variable and name that in api_key_env."
            )
        if not _is_address(url):
            raise UsageError(f"The base URL {url!r} is not an HTTP address. Give one {example}.")
        url = url.rstrip("/")
        for end in (self.path, self.path.rpartition("/")[0]):
            if end and urlsplit(url).path.endswith(end):
                raise UsageError(f"The base URL must not end in {end}. Use {url.removesuffix(end)}.")
        return url

    def failure(self, http: "httpx2.Response", body: Any) -> ProviderError:
        """The failure in a response. `body` is its JSON, or the error in that, or else its text."""
        remedy = f"Check {self.key_variable}." if self.key else "Name the key's variable in api_key_env."
        return failures.from_response(http.status_code, http.headers, body, self.key, remedy)

    async def connection(self) -> "ApiConnection":
        """The open connection. Raises ProviderError."""
        if self._connection is None:
            self._connection = await asyncio.to_thread(self._connect)  # An SDK takes a second to import.
        return self._connection

    async def look_up(self, path: str) -> Any:
        """The JSON of a page that not every server has, or None."""
        connection = await self.connection()
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                response = await connection.fetch(path)
        except (ProviderError, TimeoutError):
            return None
        return lenient_json.loads(response.content) if response.is_success else None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()

    def _connect(self) -> "ApiConnection":
        from longplay.producers.models.api.connection import ApiConnection  # It is slow to import.

        try:
            self.check()
            return ApiConnection(self.sdk, self.base_url(), self.key, self.official)
        except Exception as error:  # Settings, a proxy variable, a certificate file: each needs a person.
            message = f"Cannot set up {self.settings.name}: {failures.redact(str(error), [])}"
            raise ProviderError("fatal", message, free=True) from error

    def _read_key(self) -> str:
        """The key from the environment, or an empty string if the API takes none."""
        if (name := self.key_variable) is None:
            return ""
        # The value is not repeated in this message, as it may be the key itself.
        if name not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise UsageError("api_key_env names no environment variable. Give a name such as MY_API_KEY.")
        if not (key := os.environ.get(name, "").strip()):
            raise UsageError(f"{self.settings.name} needs an API key. Set {name} in the environment.")
        if not re.fullmatch(r"[!-~]+", key):
            raise UsageError(f"{name} holds spaces or characters that no API key has. Copy the key again.")
        return key


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna"), parts.port
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(host) and port != 0 and not re.search(r"[^!-~]", url)
