"""The HTTP side: routes, keys, the script and the records that tests read."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stand_ins.model_server import decisions, messages, responses, streams
from stand_ins.model_server.chat import Chat
from stand_ins.model_server.prompt import Cache, RejectedError, arguments_text, count, not_json, require
from stand_ins.model_server.steps import Fail, Hang, Raw, Received, Say, Trickle

ROUTES = {
    "/v1/responses": "responses",
    "/v1/decisions": "decisions",
    "/v1/messages": "messages",
    "/v1/chat/completions": "chat",
    "/api/v1/chat/completions": "openrouter",
}
APIS = {
    "responses": responses,
    "decisions": decisions,
    "messages": messages,
    "chat": Chat(False),
    "openrouter": Chat(True),
}
LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
BASES = {
    "openai": "/v1",
    "decisions": "/v1",
    "anthropic": "",
    "chat": "/v1",
    "openrouter": "/api/v1",
}


class ModelServer:
    """Speaks Responses, Decisions, Messages and Chat Completions, and rejects what those APIs reject.

    `script` is a list of steps, one for each accepted request, or a function from a `Received` to a step.
    It streams if the request asks it to. A model's name may choose the rules of `claude` or `vendors`.
    A token is 4 bytes and an image 800 tokens. `requests` holds the accepted requests, `rejections` the
    reason for each of the others, and `delivered` the `Usage` of each `Say` that was written in full.
    """

    key = "sk-stand-in-7f3a9c1e5b2d"
    environment = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"), key)

    def __init__(self, script, context_tokens=None, listener=None):
        self._listener = listener  # A socket to serve on, such as one from another network namespace.
        self.context_tokens = context_tokens
        self.requests = []
        self.rejections = []
        self.outage = None  # The step that every GET meets. The script decides what a request meets.
        self.answers_once = False  # Whether a connection is closed, unannounced, at its second request.
        self._script = script if callable(script) else _in_order(script)
        self._delivered = []
        self._reasoned = {}  # What each call that came with reasoning must come back with.
        self._cache = Cache()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._connections = set()
        self._errors = []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, not self._listener)
        if self._listener:
            self._http.socket.close()
            self._http.socket, self._http.server_port = self._listener, self._listener.getsockname()[1]
        self._http.owner = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def base_url(self, provider):
        return f"http://127.0.0.1:{self._http.server_port}{BASES[provider]}"

    @property
    def delivered(self):
        with self._changed:
            return list(self._delivered)

    def wait_for(self, requests, timeout=120):
        """Blocks until this many requests have been accepted."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= requests, timeout)
        assert arrived, f"{len(self.requests)} of {requests} requests came; rejected: {self.rejections}"

    def _accept(self, api, headers, data):
        self._check_key(api, headers)
        require(headers.get("content-type") == "application/json", "the content type must be JSON")
        try:
            body = json.loads(data, parse_constant=not_json)
            stream = False if api == "decisions" else body.pop("stream", False)
            require(isinstance(stream, bool), "stream must be a boolean")
            require(stream or "stream_options" not in body, "stream_options is only allowed with stream")
            if api == "messages" and "context_management" in body:
                require("context-management" in headers.get("anthropic-beta", ""), "it needs its beta header")
            prompt = APIS[api].read(body, self._reasoned)
            prompt.stream = stream
            prompt.limit = next((body[name] for name in LIMITS if name in body), None)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RejectedError(f"malformed request: {error!r}") from None
        if self.context_tokens is not None and prompt.tokens > self.context_tokens:
            raise APIS[api].overflow(prompt.tokens, self.context_tokens)
        text = "\n".join(prompt.recent)
        received = Received(
            api, headers, data, prompt.model, prompt.tools, text, prompt.tokens, prompt.images, prompt.search
        )
        with self._changed:
            self.requests.append(received)
            self._changed.notify_all()
            return received, prompt, len(self.requests)

    def _check_key(self, api, headers):
        if api == "messages":
            require("anthropic-version" in headers, "the anthropic-version header is required")
        if api == "chat" and "authorization" not in headers:
            return
        given = headers.get("authorization", "").removeprefix("Bearer ") or headers.get("x-api-key")
        if given != self.key:
            raise RejectedError(f"Incorrect API key provided: {given}", 401)

    def _say(self, handler, say, api, prompt, serial):
        written = [say.text, say.reasoning or "", *(name + arguments_text(a) for name, a in say.calls)]
        assert prompt.search or not say.searches, "the request does not allow web search"
        marked_only = prompt.explicit or (api == "openrouter" and APIS[api].claude(prompt.model))
        with self._changed:
            output = prompt.limit if say.stop == "length" and prompt.limit else count("".join(written))
            usage = self._cache.usage(prompt, output if say.output is None else say.output, marked_only)
            body = APIS[api].write(say, prompt, usage, serial, self._reasoned)
            if not say.usage:
                del body["usage"]
        if prompt.stream:
            handler.begin_stream(streams.of(api, body, prompt), say.pace, say.broken)
        with self._changed:  # A client that has the whole reply finds it in `delivered`.
            if prompt.stream:
                handler.end_stream()
            else:
                handler.write(Raw(json.dumps(body).encode()))
            if not say.broken:
                self._delivered.append(usage)


def _in_order(steps):
    remaining = iter(steps)

    def script(received):
        if (step := next(remaining, None)) is None:
            raise RejectedError("the script has no more steps")
        return step

    return script


def _chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _is_used = False

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.owner = self.server.owner
        self.owner._connections.add(self.connection)
        try:
            super().handle()
        except ConnectionError:
            pass  # The client hung up, as one that was cancelled or killed does.
        except Exception as error:  # noqa: BLE001 - A script's mistake is raised in the test's own thread.
            self.owner._errors.append(error)
        finally:
            self.owner._connections.discard(self.connection)

    def do_GET(self):
        if (step := self.owner.outage) is not None:
            return self.perform(step, "chat", None, 0)
        return self.write(Raw(b'{"data": []}', 200 if self.path.endswith("/v1/models") else 404))

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionError
        if self._is_used and self.owner.answers_once:
            raise ConnectionError
        self._is_used = True
        api = ROUTES.get(self.path.replace("messages?beta=true", "messages"))
        try:
            if api is None:
                raise RejectedError(f"no such path: {self.path}", 404)
            headers = {name.lower(): value for name, value in self.headers.items()}
            received, prompt, serial = self.owner._accept(api, headers, data)
            step = self.owner._script(received)
        except RejectedError as error:
            self.owner.rejections.append(str(error))
            self.fail(api or "chat", Fail(error.status, code=error.code, message=str(error)))
        else:
            self.perform(step, api, prompt, serial)

    def perform(self, step, api, prompt, serial):
        match step:
            case Say():
                self.owner._say(self, step, api, prompt, serial)
            case Fail(status=200) if prompt and prompt.stream:
                self.begin_stream(streams.of_error(api, APIS[api].error(200, step.code, step.message)))
                self.end_stream()
            case Fail():
                self.fail(api, step)
            case Raw():
                self.write(step)
            case Trickle():
                self.trickle(step)
            case Hang():
                while not step.event.wait(0.05) and not self.owner._closing.is_set():
                    pass
                if step.then is None or self.owner._closing.is_set():
                    raise ConnectionError
                self.perform(step.then, api, prompt, serial)
            case _:
                raise TypeError(f"{step!r} is not a step")

    def fail(self, api, step):
        headers = {} if step.retry_after is None else {"Retry-After": step.retry_after}
        body = APIS[api].error(step.status, step.code, step.message)
        self.write(Raw(json.dumps(body).encode(), step.status, headers))

    def write(self, raw):
        self.send_response(raw.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(raw.data)}
        for name, value in {**usual, **raw.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(raw.data)
        if "Content-Length" in raw.headers:
            self.close_connection = True

    def begin_stream(self, events, pace=0, broken=False):
        """Writes all but the last event."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        *first, self._last_event = events[: len(events) // 2] if broken else events
        for data in first if pace else [b"".join(first)]:
            self.wfile.write(_chunk(data) if data else b"")
            if self.owner._closing.wait(pace):
                raise ConnectionError

    def end_stream(self):
        self.wfile.write(_chunk(self._last_event) + _chunk(b""))

    def trickle(self, step):
        self.write(Raw(b" ", headers={"Content-Length": 10**6}))
        step.started.set()
        try:
            while not self.owner._closing.wait(step.interval):
                self.wfile.write(b" ")
        except ConnectionError:
            step.dropped.set()
