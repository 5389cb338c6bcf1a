"""The server's access checks, and the headers that keep other sites away from its pages."""

import hashlib
import hmac
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longplay.broker.system.network import is_loopback

_CHANGE_HEADER = "X-Longplay"  # Another site's page cannot add it without a preflight, which is refused.
_READING = ("GET", "HEAD")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_COOKIE = f"Path=/; HttpOnly; SameSite=Lax; Max-Age={30 * 24 * 3600}"
_NEEDS_TOKEN = (
    "This server needs its token. Open the link that `longplay serve` prints, "
    "add ?token=TOKEN to the address, or send it as a Bearer token."
)
_NEEDS_HEADER = f"A request that changes something needs the header {_CHANGE_HEADER}."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    """Who may ask what. Every request needs the token, unless it is local and reads one of `open_paths`."""

    token: str = field(repr=False)
    read_only: bool = False
    open_paths: frozenset[str] = frozenset()


def _is_local(request: Request) -> bool:
    """Whether it is from this machine: not through a proxy, nor from a site whose name points here."""
    if any(name in request.headers for name in _PROXY_HEADERS):
        return False
    name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    return request.client is not None and is_loopback(request.client.host) and is_loopback(name)


def refuse_other_sites(request: Request) -> Response | None:
    """The refusal of a request that a page of another site has made, or else None."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    malformed = PlainTextResponse("The Host or Origin header is malformed.", 400)
    try:
        target = urlsplit(f"//{host}")
        source = None if origin is None else urlsplit(origin).netloc
    except ValueError:
        return malformed
    if target.username is not None:
        return malformed
    if source not in (None, host):
        return PlainTextResponse("This server does not answer other sites' pages.", 403)
    return None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class AccessMiddleware:
    """The checks before every route. A route may set its own value for one of the headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._digest = _digest(access.token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # Browsers share a host's cookies between its ports, and spectators get a port of their own.
        cookie = f"longplay-{scope['server'][1]}"
        refusal = (
            refuse_other_sites(request)
            or self._refuse_change(request)
            or self._refuse_stranger(request, cookie)
        )
        signs_in = not refusal and self._matches(_digest(request.query_params.get("token", "")))

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if signs_in:
                    headers.append("Set-Cookie", f"{cookie}={self._digest}; {_COOKIE}")
            await send(message)

        await (refusal or self._app)(scope, receive, send_guarded)

    def _matches(self, digest: str) -> bool:
        return hmac.compare_digest(digest.encode(errors="replace"), self._digest.encode())

    def _refuse_stranger(self, request: Request, cookie: str) -> Response | None:
        """Refuses a request with no token. The cookie only reads: a program on another port may get it."""
        reads = request.method in _READING
        if reads and request.scope["path"] in self._access.open_paths and _is_local(request):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = request.query_params.get("token", bearer if scheme.lower() == "bearer" else None)
        if token is not None:
            admitted = self._matches(_digest(token))
        else:
            admitted = reads and self._matches(request.cookies.get(cookie, ""))
        return None if admitted else PlainTextResponse(_NEEDS_TOKEN, 401, {"WWW-Authenticate": "Bearer"})

    def _refuse_change(self, request: Request) -> Response | None:
        if request.method in _READING:
            return None
        if self._access.read_only:
            return PlainTextResponse("This server is read-only.", 403)
        if _CHANGE_HEADER not in request.headers:
            return PlainTextResponse(_NEEDS_HEADER, 403)
        return None
