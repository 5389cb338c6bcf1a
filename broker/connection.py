"""A connection to a NATS server that has Longplay's two streams, and requests that survive its restarts."""

import asyncio
import contextlib
import logging
import ssl
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec import json
from nats import errors
from nats.js import errors as js_errors

from longplay.broker.wire import Wire
from longplay.schemas.errors import LongplayError, UsageError

EVENTS = "LONGPLAY"
BLOBS = "LONGPLAY_BLOBS"
STORE_FORMAT = "Longplay store, format 1"
_SUBJECTS = {EVENTS: "longplay.>", BLOBS: "longplay-blob.>"}
_NO_STREAM, _NO_REPLICAS = 10059, 10074
_NO_LEADER_YET = (10008, 10118, 10009, 10004)
_STORE_FULL = (10023, 10047, 10077, 10002)

T = TypeVar("T")
logger = logging.getLogger("longplay")


class BrokerUnreachableError(LongplayError):
    """The server did not answer in time. What was sent may or may not have been stored."""


class NotStoredError(LongplayError):
    """The server has certainly not stored what was sent."""


class StoreFullError(NotStoredError):
    """The server has no room."""


class DeniedError(NotStoredError):
    """The server's permissions do not let this user publish to `subject`."""

    def __init__(self, subject: str) -> None:
        super().__init__(f"This NATS user may not publish to {subject}. Use another user's URL.")
        self.subject = subject


class ApiError(LongplayError):
    """The server refused a request."""

    def __init__(self, code: int, description: str) -> None:
        super().__init__(f"The broker refused a request: {description} (error {code}).")
        self.code = code


@dataclass(frozen=True)
class Address:
    """Where a broker is and how to sign in. `url` may list several servers, with commas between."""

    url: str = field(repr=False)  # It may hold a user and a password, or a token.
    credentials: Path | None = None
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    replicas: int | None = None
    pinned: bool = False  # `ca` is the server's own certificate, good under any host name.

    @property
    def servers(self) -> list[str]:
        return [url if "://" in url else f"nats://{url}" for url in map(str.strip, self.url.split(","))]

    def __str__(self) -> str:
        """The hosts and ports, without any password."""
        return ",".join(server.rpartition("@")[2].rpartition("//")[2] for server in self.servers)

    def options(self) -> dict[str, Any]:
        """The client's options for signing in and for TLS. Raises UsageError for a bad address or file."""
        try:
            parts = [urlsplit(server) for server in self.servers]
            if not all(p.scheme in ("nats", "tls") and p.hostname and p.port != 0 for p in parts):
                raise ValueError
        except ValueError:
            raise UsageError(f"{self} is not a NATS address. Write it as nats://HOST:PORT.") from None
        # Permissions can give each user an inbox of its own, so that it cannot read others' replies.
        options: dict[str, Any] = {"inbox_prefix": f"_INBOX.{parts[0].username}"} if parts[0].password else {}
        try:
            if self.credentials:
                self.credentials.read_bytes()
                options["user_credentials"] = str(self.credentials)
            if self.ca or self.certificate or parts[0].scheme == "tls":
                options["tls"] = self._tls_context()
        except OSError as error:
            raise UsageError(
                f"Cannot read a NATS credentials or TLS file: {error}. "
                "Check LONGPLAY_NATS_CREDS, LONGPLAY_NATS_CA, LONGPLAY_NATS_CERT and LONGPLAY_NATS_KEY."
            ) from None
        return options

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca)
        if self.pinned:
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.certificate:
            context.load_cert_chain(self.certificate, self.key)
        return context


class Connection:
    """A connection whose requests keep trying for `patience` seconds, which may be infinite."""

    def __init__(self, address: Address, patience: float) -> None:
        self.address = address
        self.patience = patience
        self.client = Wire()
        self.reconnects = 0
        self.reconnected_at = -float("inf")
        self._last_error: Exception | None = None
        self._denied: set[str] = set()

    async def open(self) -> None:
        # With reconnecting on, the client retries a first connection for ever, even with a wrong password.
        try:
            await self.client.connect(
                self.address.servers,
                error_cb=self._on_error,
                reconnected_cb=self._on_reconnect,
                max_reconnect_attempts=1,
                reconnect_time_wait=0.2,  # type: ignore[arg-type]
                connect_timeout=5,
                ping_interval=3,
                max_outstanding_pings=3,
                pending_size=0,  # Nothing waits in the client for a reconnect: each caller decides.
                **self.address.options(),
            )
        except (OSError, errors.Error, TimeoutError, ValueError) as error:
            cause = self._last_error or error
            remedy = (
                "Name its certificate or authority in LONGPLAY_NATS_CA, and use a host name that it lists."
                if isinstance(cause, ssl.SSLCertVerificationError)
                else "Check the address and credentials, and that the server runs."
            )
            raise BrokerUnreachableError(
                f"Cannot connect to NATS at {self.address}: {str(cause) or type(cause).__name__}. {remedy}"
            ) from None
        self.client.options["max_reconnect_attempts"] = -1
        try:
            await self.client.expect_replies()
            for stream in _SUBJECTS:
                await self._ensure(stream)
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        # Closing flushes, which fails on a dead link. Every append was acknowledged, so nothing is lost.
        with contextlib.suppress(OSError, errors.Error, TimeoutError):
            await asyncio.wait_for(self.client.close(), 2)

    async def _on_error(self, error: Exception) -> None:
        self._last_error = error
        if "permissions violation" in str(error).lower():
            self._denied.add(str(error).lower())
        logger.debug("NATS: %r", error)

    def denies(self, subject: str) -> bool:
        """Whether the server has said that this user may not use the subject."""
        return any(f'"{subject.lower()}"' in denial for denial in self._denied)

    async def _on_reconnect(self) -> None:
        self.reconnects += 1
        self.reconnected_at = time.monotonic()
        self.client.read_small()

    async def retry(
        self, subject: str, attempt: Callable[[], Awaitable[T]], patience: float | None = None
    ) -> T:
        """Repeats a request that is safe to repeat until the server answers it."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + (self.patience if patience is None else patience)
        while True:
            try:
                return await attempt()
            except ApiError as error:
                if error.code not in _NO_LEADER_YET:
                    raise
                cause: Exception = error
            except (errors.Error, js_errors.Error, OSError, TimeoutError) as error:
                cause = error
            if self.denies(subject):
                raise DeniedError(subject)
            if self.client.is_closed or loop.time() >= deadline:
                raise BrokerUnreachableError(
                    f"NATS at {self.address} does not answer ({self._last_error or cause}). "
                    "Check that it runs, with JetStream on."
                )
            await asyncio.sleep(0.1)

    async def ask(
        self,
        subject: str,
        payload: bytes,
        headers: dict[str, str] | None = None,
        patience: float | None = None,
    ) -> dict[str, Any]:
        """A JetStream request or an acknowledged publish, repeated until it is answered."""
        return await self.retry(subject, lambda: self.ask_once(subject, payload, headers), patience)

    async def ask_once(
        self, subject: str, payload: bytes, headers: dict[str, str] | None = None, timeout: float = 2
    ) -> dict[str, Any]:
        answer: dict[str, Any] = json.decode(await self.client.call(subject, payload, timeout, headers))
        if error := answer.get("error"):
            if error.get("err_code") in _STORE_FULL:
                raise StoreFullError(
                    f"The broker's store is full ({error['description']}). "
                    "Free space with `longplay archive RUN`, or raise the store's limit."
                )
            raise ApiError(error.get("err_code", 0), error["description"])
        return answer

    async def api(self, action: str, **request: Any) -> dict[str, Any]:
        """A request of JetStream's API, such as `STREAM.INFO.NAME`."""
        return await self.ask(f"$JS.API.{action}", json.encode(request) if request else b"")

    async def _ensure(self, stream: str) -> None:
        """Creates the stream if it is missing, and refuses one whose settings could lose events."""
        if not self.client.has_jetstream:
            raise UsageError(f"NATS at {self.address} has JetStream off. Start it with -js, or omit --nats.")
        try:
            info = await self.api(f"STREAM.INFO.{stream}")
        except ApiError as error:
            if error.code != _NO_STREAM:
                raise
            info = await self._create(stream)
        config, lost = info["config"], info["state"].get("lost") or {}
        if lost.get("msgs"):
            logger.warning(
                "NATS at %s has lost %d messages of %s to damage. Check your runs with `longplay verify`.",
                *(self.address, len(lost["msgs"]), stream),
            )
        if config.get("description") != STORE_FORMAT:
            raise UsageError(
                f"The stream {stream} is {config.get('description')!r}, not {STORE_FORMAT!r}. "
                "Upgrade Longplay, or use another server."
            )
        if config["discard"] != "new" or config["retention"] != "limits" or config["max_age"]:
            raise UsageError(
                f"The stream {stream} would delete events. Set discard=new, retention=limits and no max_age."
            )
        if self.address.replicas not in (None, config["num_replicas"]):
            raise UsageError(
                f"The stream {stream} has {config['num_replicas']} replicas, not {self.address.replicas}. "
                "Change the stream, or unset LONGPLAY_NATS_REPLICAS."
            )
        self._check_replicas(config["num_replicas"])

    def _check_replicas(self, replicas: int) -> None:
        version = self.client.connected_server_version
        if replicas > 1 and (version.major, version.minor) < (2, 11):
            raise UsageError(
                f"NATS {version.major}.{version.minor} cannot replicate Longplay's streams safely: "
                "on a cluster it can let two writers win one conditional append, so two agents could "
                "play one run. Use NATS 2.11 or later, or one replica."
            )

    async def _create(self, stream: str) -> dict[str, Any]:
        replicas = self.address.replicas or 1
        self._check_replicas(replicas)
        try:
            return await self.api(
                f"STREAM.CREATE.{stream}",
                name=stream,
                description=STORE_FORMAT,
                subjects=[_SUBJECTS[stream]],
                storage="file",
                discard="new",  # By default a full stream silently drops its oldest messages.
                allow_direct=stream == BLOBS,
                num_replicas=replicas,
            )
        except ApiError as error:
            if error.code == _NO_REPLICAS:
                raise UsageError("Replicas need a NATS cluster. Unset LONGPLAY_NATS_REPLICAS.") from None
            raise
