"""What the APIs share: a prompt as a chain of blocks, common checks, and the cache."""

import base64
import binascii
import hashlib
import importlib
import json
import re
from collections.abc import Iterator
from functools import cache

import pydantic

from longplay.schemas.model import Usage
from stand_ins.model_server import tool_schema

IMAGE_TOKENS = 800
LOOKBACK = 20
MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class RejectedError(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status, self.code = status, code


def require(condition, message):
    if not condition:
        raise RejectedError(message)


def fields(value, required, optional=""):
    """Rejects an object that lacks one of the `required` names, or has a name in neither list."""
    require(isinstance(value, dict), f"expected an object with {required}")
    for name in required.split():
        require(name in value, f"missing field {name!r}")
    for name in value.keys() - {*required.split(), *optional.split()}:
        raise RejectedError(f"unknown field {name!r}")


def sdk_type(module, name, value):
    """Rejects a value that the SDK's request type does not describe, unknown fields included."""
    try:
        parsed = _plain(_adapter(module, name).validate_python(value))
    except pydantic.ValidationError as error:
        raise RejectedError(f"not a {name}: {error}") from None
    require(
        json.dumps(parsed, sort_keys=True) == json.dumps(value, sort_keys=True), f"unknown field in {name}"
    )


@cache
def _adapter(module, name):
    return pydantic.TypeAdapter(getattr(importlib.import_module(module), name))


def _plain(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [*map(_plain, value)] if isinstance(value, list | Iterator) else value


def matches(pattern, value, what):
    require(isinstance(value, str) and re.fullmatch(pattern, value), f"bad {what}: {value!r}")


def tool_name(name):
    matches(r"[A-Za-z0-9_-]{1,64}", name, "tool name")


def in_range(body, name, low, high):
    value = body.get(name, low)
    require(isinstance(value, int | float) and low <= value <= high, f"{name} is out of range")


def not_json(constant):
    raise RejectedError(f"{constant} is not JSON")


def sign(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def count(text):
    return len(text.encode(errors="surrogatepass")) // 4 + 1


def arguments_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Prompt:
    """The blocks of one request, in the order in which the model reads them."""

    def __init__(self, model):
        self.model = model
        self.tools = []
        self.portable = True  # Its schemas must suit every provider. Those of an agent program need not.
        self.namespaced = {}  # How a call names each tool that is in a namespace.
        self.free_form = set()  # The tools that take any text.
        self.digest = sign(model)  # Of all blocks so far.
        self.tokens = 0
        self.limit = None  # Of output tokens.
        self.stream = False
        self.stream_usage = False  # A Chat Completions stream ends with the usage.
        self.display = "summarized"  # See `claude.shown`.
        self.images = 0
        self.thoughts = 0
        self.budgeted = False  # Thinking has a fixed budget, as on the Claude models that do not bind it.
        self.search = False
        self.explicit = False  # It is cached only at the marks.
        self.prefixes = []  # (digest, tokens) after each block.
        self.marks = []  # Indexes into `prefixes`.
        self.recent = []
        self.open_calls = []
        self.call_ids = set()

    def add(self, kind, text, tokens=None):
        data = f"{self.digest}\0{kind}\0{text}".encode(errors="surrogatepass")
        self.digest = hashlib.sha256(data).hexdigest()
        self.tokens += count(text) + 2 if tokens is None else tokens
        self.prefixes.append((self.digest, self.tokens))

    def mark(self, block):
        if "cache_control" in block:
            fields(block["cache_control"], "type", "ttl")
            self.marks.append(len(self.prefixes) - 1)
            require(len(self.marks) <= 4, "more than 4 blocks with cache_control")

    def tool(self, name, description, schema):
        tool_name(name)
        require(name not in self.tools, "tool names must be unique")
        require(schema.get("type") == "object", "a tool's schema must have the type object")
        problems = list(tool_schema.problems(schema) if self.portable else tool_schema.invalidities(schema))
        require(not problems, f"the schema of {name} is not supported: {'; '.join(problems)}")
        self.tools.append(name)
        self.add("tool", json.dumps([name, description, schema]))

    def text(self, role, text):
        require(isinstance(text, str), "text must be a string")
        require(not re.search("[\ud800-\udfff]", text), "text holds a lone surrogate")
        self.add(role, text)
        if role == "assistant":
            self.recent = []
        elif role != "system":
            self.recent.append(text)

    def image(self, media_type, data):
        try:
            start = base64.b64decode(data, validate=True)[:4]
        except binascii.Error:
            raise RejectedError("an image is not base64") from None
        require(media_type in MAGIC and start.startswith(MAGIC[media_type]), "an image is not of its type")
        self.images += 1
        self.add("image", data, IMAGE_TOKENS)

    def image_url(self, url):
        head, comma, data = url.partition(";base64,")
        require(comma and head.startswith("data:"), "an image is not a data URL")
        self.image(head.removeprefix("data:"), data)

    def call(self, call_id, name, arguments):
        tool_name(name)
        require(call_id not in self.call_ids, f"call ids must be unique: {call_id!r}")
        self.call_ids.add(call_id)
        self.open_calls.append(call_id)
        self.add("call", f"{call_id} {name} {arguments}")
        self.recent = []

    def reasoning_left_out(self):
        """The last reply lacks reasoning that is still valid. A request may only leave out all of it."""
        require(not self.thoughts and not self.budgeted, "the last reply lacks its reasoning")

    def result(self, call_id):
        require(call_id in self.open_calls, f"a result without its call: {call_id!r}")
        self.open_calls.remove(call_id)
        self.add("result", call_id)

    def all_answered(self):
        require(not self.open_calls, f"calls without a result: {self.open_calls}")


class Cache:
    """Prefix caching: automatic, or, for Claude, only at the marks."""

    def __init__(self):
        self.stored = set()

    def usage(self, prompt, output, marked_only):
        if marked_only:
            seen = [p for at in prompt.marks for p in prompt.prefixes[max(0, at - LOOKBACK) : at + 1]]
            written = [prompt.prefixes[at] for at in prompt.marks]
        else:
            seen = written = prompt.prefixes
        read = max((tokens for digest, tokens in seen if digest in self.stored), default=0)
        write = written[-1][1] - read if marked_only and written else 0
        self.stored.update(digest for digest, _ in written)
        return Usage(prompt.tokens - read - write, read, write, output)
