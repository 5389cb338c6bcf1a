"""The client of `routes.py`: a session that another process serves."""

import contextlib
import time
from typing import Any, TypeVar

import httpx2
import msgspec

from longplay.broker.system.network import is_loopback
from longplay.ops.config.tokens import meter_key
from longplay.ops.outside.meter_address import client_arguments
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.outside import Briefing, TurnResult
from longplay.schemas.text import encodable, one_line

T = TypeVar("T")

_RETRY_SECONDS = 0.5


class RemoteSession:
    """A run's session at an address. Once it has answered, a server that goes away is waited for.

    A turn is sent again with the same key, so it is played once.
    """

    def __init__(self, url: str, token: str, patience: float = 120) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise UsageError("`url` is no HTTP address. Give the one that `longplay mcp --port` prints.")
        token = token or address.params.get("token", "")
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise UsageError("The server needs its token. Give it as `token`, or set LONGPLAY_AGENT_TOKEN.")
        self._url = address.copy_with(path=address.path.rstrip("/").removesuffix("/mcp"), query=None)
        self._client = httpx2.Client(
            base_url=self._url,
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx2.Timeout(None, connect=30),
            trust_env=not is_loopback(address.host),
        )
        self._patience, self._has_answered = patience, False
        self._scorecard: Scorecard | None = None
        self.done = False
        self._meter_key = meter_key(token.strip())
        self.meter: dict[str, Any] = {}  # Known after the briefing.

    def briefing(self) -> Briefing:
        briefing = self._ask("briefing", None, Briefing)
        self.done = briefing.done
        if provider := msgspec.json.decode(self._post("meter", None)):
            self.meter = client_arguments(str(self._url).rstrip("/"), self._meter_key, provider)
        return briefing

    def play(self, calls: list[tuple[str, str]], reason: str, key: str) -> TurnResult:
        storable = [(encodable(name), encodable(arguments)) for name, arguments in calls]
        result = self._ask("play", {"calls": storable, "reason": encodable(reason), "key": key}, TurnResult)
        self.done = result.done
        return result

    def note(self, text: str) -> None:
        self._post("note", {"text": encodable(text)})

    def scorecard(self) -> Scorecard:
        if self._scorecard is None and self._client.is_closed:
            raise UsageError("The run was left with no scorecard at hand. Use `longplay score` at its home.")
        self._scorecard = self._scorecard or self._ask("scorecard", None, Scorecard)
        return self._scorecard

    def close(self) -> None:
        """Hangs up. An ended run's scorecard is fetched first, since its server will soon be gone."""
        self._patience = 0
        if self._has_answered and not self._client.is_closed:
            with contextlib.suppress(LongplayError):  # A server that has gone has left the game paused.
                if self.done:
                    self.scorecard()
                else:
                    self._post("leave", None)
        self._client.close()

    def _ask(self, method: str, body: Any, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._post(method, body), type=kind)
        except msgspec.DecodeError as error:
            message = (
                f"{self._url} does not answer as this Longplay expects ({error}). Use one version on both."
            )
            raise LongplayError(message) from None

    def _post(self, method: str, body: Any) -> bytes:
        response = self._response(method, msgspec.json.encode(body))
        if response.is_success:
            self._has_answered = True
            return response.content
        if response.status_code == 400:
            raise UsageError(response.text)
        if response.status_code in (401, 404):
            raise UsageError(
                f"{self._url} refused that. Give the address and token that `longplay mcp` prints."
            )
        raise LongplayError(one_line(response.text) or f"{self._url} answered {response.status_code}.")

    def _response(self, method: str, content: bytes) -> httpx2.Response:
        lost_at = None
        while True:
            try:
                return self._client.post(f"/agent/{method}", content=content)
            except httpx2.TransportError as error:
                lost_at = lost_at or time.monotonic()
                if not self._has_answered or time.monotonic() > lost_at + self._patience:
                    message = f"Cannot reach {self._url}: {error}. Start `longplay mcp --port` there."
                    raise LongplayError(message) from None
            time.sleep(_RETRY_SECONDS)
