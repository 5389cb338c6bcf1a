"""The APIs that the meter speaks: their routes, the headers that pass, and the shape of their errors."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from longplay.producers.models.anthropic import AnthropicProvider
from longplay.producers.models.api.provider import ApiProvider
from longplay.producers.models.chat.provider import ChatProvider
from longplay.producers.models.openai import OpenAIProvider
from longplay.schemas.errors import LongplayError

Api = type[ApiProvider]  # The provider that knows an API's JSON.
MESSAGES, RESPONSES, CHAT = AnthropicProvider, OpenAIProvider, ChatProvider

# For each provider that can be metered: what follows its base URL before a route, and the APIs that it has.
PROVIDERS: dict[str, tuple[str, tuple[Api, ...]]] = {
    "openai": ("", (RESPONSES, CHAT)),
    "anthropic": ("/v1", (MESSAGES,)),
    "chat": ("", (CHAT, RESPONSES, MESSAGES)),
    "openrouter": ("", (CHAT, RESPONSES, MESSAGES)),
    "ollama": ("/v1", (CHAT, RESPONSES, MESSAGES)),
}
_BILLED: dict[str, Api] = {
    "/messages": MESSAGES,
    "/responses": RESPONSES,
    "/responses/compact": RESPONSES,
    "/chat/completions": CHAT,
}
_FREE: dict[str, Api] = {"/messages/count_tokens": MESSAGES, "/responses/input_tokens": RESPONSES}
_MODELS = re.compile(r"/models(/\w[\w.:@-]{0,199}){0,2}", re.ASCII)
_QUERY = ("beta", "limit", "after_id", "before_id", "client_version")
_REQUEST_HEADERS = (
    *("anthropic-beta", "anthropic-version", "openai-beta"),
    *("user-agent", "session_id", "session-id", "x-session-id"),
)
_RESPONSE_HEADERS = re.compile(
    r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|(x|anthropic)-ratelimit-[\w-]+"
    r"|openai-(model|version|processing-ms)"
)
_ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 413: "request_too_large"}


class RefusedError(LongplayError):
    """The meter does not forward a request. The agent gets the message, with this HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Route(NamedTuple):
    """A route that the meter forwards. One with no `api` is free."""

    path: str  # After `/v1`.
    api: Api | None


def route_of(provider: str, method: str, path: str) -> Route:
    """The route that a request asks for. Raises RefusedError for any that is not on the list."""
    short, (_, apis) = path.removeprefix("/v1"), PROVIDERS[provider]
    if method == "GET" and _MODELS.fullmatch(short):
        return Route(short, None)
    if method == "POST" and (_BILLED.get(short) or _FREE.get(short)) in apis:
        return Route(short, _BILLED.get(short))
    offered = ", ".join(f"/v1{known}" for known, api in _BILLED.items() if api in apis)
    raise RefusedError(
        f"Longplay's meter does not forward {method} {path[:100]!r}. "
        f"This run's provider is {provider}, so send a POST to {offered}.",
        404,
    )


def target(provider: str, route: Route, query: Iterable[tuple[str, str]]) -> str:
    """Where a request goes, after the provider's base URL."""
    kept = urlencode([(name, value) for name, value in query if name in _QUERY])
    return PROVIDERS[provider][0] + route.path + (f"?{kept}" if kept else "")


def request_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of the agent's headers that the provider gets. None of them is a credential."""
    kept = {name: headers[name] for name in _REQUEST_HEADERS if name in headers}
    if bad := next((name for name, value in kept.items() if not re.fullmatch(r"[ -~]*", value)), None):
        raise RefusedError(f"The header {bad} must be printable ASCII.")
    return kept


def response_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of the provider's headers that the agent gets."""
    named = ((name, value) for name, value in headers.items() if _RESPONSE_HEADERS.fullmatch(name))
    return {name: value for name, value in named if value.isascii()}


def error_body(is_anthropic: bool, status: int, message: str) -> bytes:
    """An error of the meter's own, as Anthropic's API or else OpenAI's would send it."""
    kind = "api_error" if status >= 500 else _ERROR_TYPES.get(status, "invalid_request_error")
    if is_anthropic:
        return json.dumps({"type": "error", "error": {"type": kind, "message": message}}).encode()
    return json.dumps({"error": {"message": message, "type": kind, "param": None, "code": None}}).encode()


def error_event(api: Api, message: str) -> bytes:
    """The event that tells a client that its stream has broken. It first ends any event that was begun."""
    error = {"type": "api_error", "code": "server_error", "message": message}
    if api is CHAT:
        return b"\n\ndata: %s\n\n" % json.dumps({"error": error}).encode()
    return b"\n\nevent: error\ndata: %s\n\n" % json.dumps(error | {"type": "error", "error": error}).encode()


def is_anthropics(path: str, headers: Mapping[str, str]) -> bool:
    """Whether a request's sender expects errors in Anthropic's shape."""
    return "anthropic-version" in headers or path.removeprefix("/v1").startswith("/messages")
