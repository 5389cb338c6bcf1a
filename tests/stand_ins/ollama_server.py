"""A stand-in for Ollama 0.24. It rejects what Ollama rejects, and also what Ollama would drop in silence."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIELDS = {
    "model",
    "messages",
    "tools",
    "stream",
    "think",
    "options",
    "format",
    "keep_alive",
    "truncate",
    "shift",
}
OPTIONS = {"num_ctx", "num_predict", "temperature", "top_p", "top_k", "seed", "stop"}
MESSAGE = {"role", "content", "thinking", "images", "tool_calls", "tool_name", "tool_call_id"}


class RefusedError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise RefusedError(message, status)


def lines(*pieces, reason="stop", **counts):
    """A whole stream. A piece is a message's fields, or its text."""
    messages = [piece if isinstance(piece, dict) else {"content": piece} for piece in pieces]
    last = {"message": {"content": ""}, "done": True, "done_reason": reason, **counts}
    return [*({"message": message, "done": False} for message in messages), last]


def call(name, **arguments):
    return {"tool_calls": [{"id": "call_1", "function": {"index": 0, "name": name, "arguments": arguments}}]}


@dataclass
class OllamaServer:
    """Has one model, `m`. `script` gives the lines for a request's body, or raises RefusedError."""

    script: object = lambda body: lines(call("look"))
    capabilities: tuple = ("completion", "tools")
    trained: int = 131_072
    own_window: int = 4096
    loadable: int = 10**6  # The largest window for which it has the memory.
    hides: tuple = ()  # What the template leaves out: roles, and "calls".
    remote: bool = False
    version: str = "0.24.0"
    requests: list = field(default_factory=list)
    loads: list = field(default_factory=list)  # The window of each.

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, path, body):
        """One JSON object, or a list of them for a stream."""
        if path == "/api/version":
            return {"version": self.version}
        if path == "/api/ps":
            return {"models": [{"name": "m:latest", "context_length": window} for window in self.loads[-1:]]}
        require(path in ("/api/show", "/api/chat"), "404 page not found", 404)
        require(body["model"] == "m", f"model '{body['model']}' not found", 404)
        if path == "/api/show":
            info = {"general.architecture": "llama", "llama.context_length": self.trained}
            remote = {"remote_host": "https://cloud.invalid"} if self.remote else {}
            return {"capabilities": self.capabilities, "model_info": info, **remote}
        preview = body.pop("_debug_render_only", False)
        self._check(body)
        window, prompt = self._load(body), self._prompt(body)
        if preview:
            return {"_debug_info": {"rendered_template": prompt}}
        require(len(prompt) // 4 <= window, "the input length exceeds the context length")
        self.requests.append(body)
        counts = {"prompt_eval_count": len(prompt) // 4, "eval_count": 5}
        return [counts | line if line.get("done") else line for line in self.script(body)]

    def _check(self, body):
        require(body.keys() <= FIELDS, f"ignored fields: {body.keys() - FIELDS}")
        require(body["options"].keys() <= OPTIONS, f"ignored options: {body['options'].keys() - OPTIONS}")
        require(body.get("truncate") is False and body.get("shift") is False, "the prompt may be cut")
        require(isinstance(body["options"].get("stop", []), list), 'option "stop" must be of type array', 500)
        require(not body.get("think") or "thinking" in self.capabilities, '"m" does not support thinking')
        require(body["messages"][-1]["role"] == "user", "some templates would show no tools")
        for message in body["messages"]:
            require(
                message.keys() <= MESSAGE and isinstance(message["content"], str), f"bad message: {message}"
            )
            require("[img-0]" not in json.dumps(message), "invalid image index: 0", 500)
            for made in message.get("tool_calls", ()):
                require(isinstance(made["function"]["arguments"], dict), "arguments must be an object")
            if images := message.get("images"):
                require("vision" in self.capabilities, "the picture would be dropped")
                require(message["role"] == "user" and len(images) == 1, "some models would lose a picture")

    def _load(self, body):
        window = min(body["options"].get("num_ctx", self.own_window), self.trained)
        require(window <= self.loadable, "model requires more system memory (9 GiB) than is available", 500)
        if self.loads[-1:] != [window]:
            self.loads.append(window)
        return window

    def _prompt(self, body):
        written = [json.dumps(body.get("tools"))]
        for message in body["messages"]:
            if message["role"] not in self.hides:
                hidden = "calls" in self.hides and message["content"]
                written += [message["content"], "" if hidden else json.dumps(message.get("tool_calls"))]
        return "\n".join(written)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        data, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), 200
        try:
            answer = self.server.owner.answer(self.path, json.loads(data or "{}"))
        except RefusedError as error:
            answer, status = {"error": str(error)}, error.status
        streamed = isinstance(answer, list)
        self.send_response(status)
        self.send_header("Content-Type", "application/x-ndjson" if streamed else "application/json")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for line in answer if streamed else [answer]:
                self.wfile.write(json.dumps(line).encode() + b"\n")

    def do_GET(self):
        self.do_POST()
