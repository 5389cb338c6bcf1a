"""Who may ask the server what, and the headers that keep its pages to themselves."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_CHANGE_HEADER = "X-Longplay"  # Another site's page cannot add it without a preflight, which is refused.
_READING = ("GET", "HEAD")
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
    """Without a token, only requests that name this machine's loopback are answered."""

    token: str | None = field(default=None, repr=False)
    read_only: bool = False


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Guard:
    """Stands before every route. A route may set its own value for one of the headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._digest = access.token and _digest(access.token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # Browsers share a host's cookies between its ports, and spectators get a port of their own.
        cookie = f"longplay-{scope['server'][1]}"
        refusal = self._from_elsewhere(request) or self._stranger(request, cookie) or self._change(request)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if self._digest and not refusal and "token" in request.query_params:
                    headers.append("Set-Cookie", f"{cookie}={self._digest}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        await (refusal or self._app)(scope, receive, send_guarded)

    def _from_elsewhere(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            name, source = urlsplit(f"//{host}").hostname or "", origin and urlsplit(origin).netloc
        except ValueError:
            return PlainTextResponse("The Host or Origin header is malformed.", 400)
        if "@" in host or not (self._digest or is_loopback(name)):
            return PlainTextResponse("Without a token, this server answers only to localhost.", 403)
        if source not in (None, host):
            return PlainTextResponse("This server does not answer other sites' pages.", 403)
        return None

    def _stranger(self, request: Request, cookie: str) -> Response | None:
        if not self._digest:
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = request.query_params.get("token", bearer if scheme.lower() == "bearer" else None)
        offered = request.cookies.get(cookie, "") if token is None else _digest(token)
        if hmac.compare_digest(offered.encode(errors="replace"), self._digest.encode()):
            return None
        text = "This server needs its token. Add ?token=TOKEN to the address, or send it as a Bearer token."
        return PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})

    def _change(self, request: Request) -> Response | None:
        if request.method in _READING:
            return None
        if self._access.read_only:
            return PlainTextResponse("This server is read-only.", 403)
        if _CHANGE_HEADER not in request.headers:
            return PlainTextResponse(
                f"A request that changes something needs the header {_CHANGE_HEADER}.", 403
            )
        return None
