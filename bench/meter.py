"""What the meter adds to a stream, beside the same stream without it, and its memory over many requests."""

import json
import shlex
import statistics
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psutil

from bench.rig import HERE, Rig, Row, require
from bench.turns import GAME

_STREAMS, _CHUNKS, _PACE_SECONDS = 20, 20, 0.01
_REQUESTS = 3000


class _Provider(BaseHTTPRequestHandler):
    """Streams chunks that each say when they were sent."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Server"

    def do_POST(self) -> None:
        count = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["max_tokens"]
        if count == 1:
            self.server.note_short_request()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for at in range(count):
            time.sleep(_PACE_SECONDS if at else 0)
            choice = {"delta": {"content": f"{time.monotonic()} "}, "finish_reason": None}
            self._send({"choices": [choice]})
        usage = {"prompt_tokens": 1, "completion_tokens": count}
        self._send({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, event: object) -> None:
        data = f"data: {json.dumps(event)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    """The provider. It notes the memory of the meter's process, half way and at the last short request."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Provider)
        self.megabytes: list[float] = []
        self._requests = 0

    def note_short_request(self) -> None:
        self._requests += 1
        if self._requests in (_REQUESTS // 2, _REQUESTS):
            children = psutil.Process().children(recursive=True)
            (role,) = (one for one in children if one.cmdline()[-2:] == ["agent", "m"])
            self.megabytes.append(role.memory_info().rss / 1e6)


def _played(rig: Rig, provider: str) -> Any:
    """The figures of `streaming_agent.py`, which asks the provider through the meter and directly."""
    with rig.home() as home:
        counts = map(str, (_STREAMS * rig.repeats, _CHUNKS, _REQUESTS))
        agent = [sys.executable, str(HERE / "streaming_agent.py"), provider, *counts]
        model = ["--agent-model", "chat:bench", "--base-url", provider, "--price", "1,1"]
        home.longplay(
            "run", GAME, "-m", f"agent:{shlex.join(agent)}", *model, "--max-turns", 1, "--run-id", "m"
        )
        printed = (home.folder / "agents" / "m" / "output.log").read_text(encoding="utf-8")
        checked = json.loads(home.longplay("verify", "m", "--json"))
    require(
        checked["ok"] and checked["requests"] == _STREAMS * rig.repeats + _REQUESTS, f"verify gave {checked}"
    )
    return json.loads(next(line for line in printed.splitlines() if line.startswith('{"metered"')))


def measure(rig: Rig) -> list[Row]:
    with _Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = _played(rig, f"http://127.0.0.1:{server.server_port}/v1")
        server.shutdown()

    def row(measure: str, name: str, slack_ms: float, note: str) -> Row:
        ours, direct = (1000 * statistics.median(found[side][name]) for side in ("metered", "direct"))
        return Row(measure, "ms", ours, "direct", direct, 1, slack_ms, note=note)

    early, late = server.megabytes
    return [
        row("The meter: time to the first chunk", "first", 25, "100 kB of history, which is logged first"),
        row(
            "The meter: each later chunk's delay", "delays", 2, "from the server's write to the client's read"
        ),
        Row(f"The meter: memory after {_REQUESTS:,} requests", "MB", late, "after half", early, 1.05),
    ]
