"""What the meter reads from a request, and what it takes out of a response."""

import gzip
import sys
import zlib

import pytest

from longplay.ops.outside.checks import check_agent
from longplay.producers.agent.outside.meter import apis, bodies
from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.agent.outside.meter.relay import KeyFilter, UsageFilter
from longplay.producers.agent.outside.meter.tools import other_tools
from longplay.schemas.errors import UsageError
from longplay.schemas.events import MAX_REQUEST_BYTES
from longplay.schemas.model import ModelSettings


def zstd(content):
    if sys.version_info >= (3, 14):
        from compression.zstd import compress
    else:
        from backports.zstd import compress
    return compress(content)


@pytest.mark.parametrize(
    ("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstd)]
)
def test_a_compressed_body_is_read_within_the_limit(encoding, compress):
    assert bodies.read(compress(b'{"a": 1}'), encoding) == {"a": 1}
    for content, status in ((compress(b" " * (MAX_REQUEST_BYTES + 9)), 413), (b"rubbish", 400)):
        with pytest.raises(RefusedError) as refused:
            bodies.read(content, encoding)
        assert refused.value.status == status


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"\xff{}", b'{"a": NaN}', b'{"a": 1e999}', b"[" * 10**5, b'{"a":' * 200 + b"1" + b"}" * 200],
    ids=lambda content: repr(content[:12]),
)
def test_a_body_that_is_no_json_object_is_refused(content):
    with pytest.raises(RefusedError, match="JSON"):
        bodies.read(content, "")


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/v1/embeddings"),
        ("POST", "/v1/messages"),
        ("POST", "/v1/models"),
        ("GET", "/v1/responses"),
        ("DELETE", "/v1/models/mine"),
        ("GET", "/v1/models/../files"),
        ("GET", "/v1/models/a?b"),
        ("GET", "/v1/models\n"),
        ("POST", "/v1/responses/../batches"),
    ],
)
def test_a_route_that_is_not_on_the_list_is_refused(method, path):
    with pytest.raises(RefusedError, match="/v1/responses, /v1/responses/compact, /v1/chat/completions"):
        apis.route_of("openai", method, path)


@pytest.mark.parametrize("model", ["decisions:gpt-x", "command:llm", "nobody:x"])
def test_a_provider_without_these_apis_cannot_be_metered(model):
    with pytest.raises(UsageError, match="cannot forward"):
        check_agent(ModelSettings("agent:", agent_model=model))


def named(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    ("body", "others"),
    [
        ({"tools": named("dig", "batch", "note", "briefing", "Bash")}, ("Bash",)),
        ({"tools": [{"type": "function", "function": {"name": name}} for name in ("dig", "ls")]}, ("ls",)),
        ({"tools": named("mcp__longplay__dig", "mcp__longplay__note", "wait")}, ("wait",)),
        ({"tools": named("mcp__game__dig", "mcp__game__wait", "mcp__files__dig")}, ("mcp__files__dig",)),
        ({"tools": named("mcp__files__dig")}, ("mcp__files__dig",)),
        ({"tools": named("mcp__longplay__dig", "mcp__longplay__shell")}, ("mcp__longplay__shell",)),
        (
            {
                "tools": [{"type": "namespace", "name": "mcp__longplay", "tools": named("dig")}],
                "input": [{"tools": [{"type": "namespace", "name": "os", "tools": named("run")}]}],
            },
            ("os__run",),
        ),
        (
            {"tools": [{"type": "web_search"}, {"type": "bash_20250124", "name": "dig"}]},
            ("web_search", "dig"),
        ),
        ({"web_search_options": {}, "mcp_servers": named("wiki")}, ("web_search", "wiki")),
        ({"tools": "none", "input": "Hello."}, ()),
    ],
)
def test_tools_that_are_not_longplays_are_named(body, others):
    assert other_tools(body, ["dig", "wait"]) == others


def filtered(one, data, cut):
    return one.passed(data[:cut]) + one.passed(data[cut:]) + one.passed(b"", is_last=True)


def test_the_key_and_the_usage_are_taken_out_wherever_a_chunk_ends():
    text = b'data: {"choices":[{"delta":{"content":"usage of secret-key"}}],"usage":null}\n\n'
    data = text + b'data: {"choices":[],"usage":{"prompt_tokens":1}}\n\ndata: [DONE]'
    for cut in range(len(data)):
        assert filtered(KeyFilter("secret-key"), data, cut) == data.replace(b"secret-key", b"[key]")
        assert filtered(UsageFilter(), data, cut) == text + b"\ndata: [DONE]"
    assert KeyFilter("none").passed(b"none is left") == b"none is left"
