"""`longplay notify`, as a user runs it."""

import io
import signal
import socket

import av
import pytest
from PIL import Image

from stand_ins.model_server import Hang, ModelServer
from stand_ins.webhook import SECRET, attached
from support.cli import TOY, wait_for
from support.runs import calls, wait


@pytest.mark.heavy
def test_a_real_run_brings_a_status_with_a_screenshot_and_a_recap_with_a_clip(cli, hook):
    cli.env["LONGPLAY_NOTIFY"] = hook.url
    notify = cli.start("notify", "--status-minutes", 0.01, "--clip")
    wait_for(lambda: "Notifying URL 1 (JSON)." in notify.err.read_text() or notify.poll() is not None)
    script = [calls(text="BEGIN"), calls("dig", text="@everyone"), held := Hang(then=calls(wait(100)))]
    with ModelServer(script) as model:
        run = cli.start(
            *("run", TOY, "--run-id", "real", "--model", "chat:stand-in", "--max-turns", 2, "--json"),
            *("--base-url", model.base_url("chat")),
        )
        model.wait_for(3)
        status = wait_for(lambda: hook.find("real status: turn 2, score 10"))
        assert len(model.requests) == 3
        held.event.set()
        cli.finish(run)
    assert "Last said: (at)everyone" in status["message"]
    red, _, blue = Image.open(io.BytesIO(attached(status))).getpixel((10, 10))
    assert red > 200 > blue  # The toy's gold.
    recap = wait_for(lambda: hook.find("real finished"))
    with av.open(io.BytesIO(attached(recap))) as clip:
        assert [stream.type for stream in clip.streams if stream.type != "data"] == ["video"]
        assert 0 < clip.duration / av.time_base <= 21
    notify.send_signal(signal.SIGTERM)
    assert notify.wait(60) == 0
    files = [notify.out, notify.err, *(path for path in cli.home.rglob("*") if path.is_file())]
    assert [path for path in files if SECRET in str(path) or SECRET.encode() in path.read_bytes()] == []


def test_a_test_message_reports_on_each_url(cli, hook):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"json://me:{SECRET}@127.0.0.1:{closed.getsockname()[1]}/{SECRET}"
        done = cli("notify", "--test", "--to", dead, "--to", hook.url, code=1)
    assert done.stdout.splitlines() == [
        "URL 1 (JSON) did not get the message: it cannot be reached, or does not answer.",
        "URL 2 (JSON) got the message.",
    ]
    assert (done.stderr, hook.titles) == ("", ["Longplay: a test"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "Set LONGPLAY_NOTIFY"),
        (("--to", f"slack://{SECRET}"), "URL 1 is not one that Apprise can use"),
        ((f"nothing://{SECRET}",), "Put --to before each URL"),
        (("--status-minutes", "nan"), "must be 0 or more"),
    ],
)
def test_a_mistake_is_one_line_without_the_secret(cli, words, cause):
    (line,) = cli("notify", *words, code=2).stderr.splitlines()
    assert cause in line
    assert SECRET not in line
