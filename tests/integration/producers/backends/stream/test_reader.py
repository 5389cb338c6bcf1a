"""The back end for readers that print JSON lines, with `cat` printing what a test gives it."""

import json
import os
import time
from contextlib import closing

import pytest

from longplay.producers.backends.stream.reader import ReaderSample, StreamReader, query
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from support.cli import wait_for


def gold_of(observation):
    if not isinstance(observation.get("gold"), int):
        raise ValueError("Expected `int` for gold")
    return observation["gold"]


@pytest.fixture
def reader(tmp_path):
    os.mkfifo(tmp_path / "lines")
    messages = []
    stream = StreamReader(
        ["cat", str(tmp_path / "lines")], gold_of, on_message=messages.append, expiry_seconds=600
    )
    stream.messages = messages
    with closing(stream), (tmp_path / "lines").open("wb", buffering=0) as stream.pipe:
        yield stream


def give(reader, line):
    count = reader.lines + 1
    reader.pipe.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
    reader.await_lines(count)


def ok(gold=1, age=0, generation=1, new=(), showing=(), **more):
    at = (time.time() - age) * 1000
    events, shown = ([{"channel": "Bar", "text": text} for text in texts] for texts in (new, showing))
    line = {"status": "ok", "capture_started_unix_ms": at, "captured_unix_ms": at, "generation": generation}
    return line | {"events": events, "observation": {"gold": gold, "visible_messages": shown}} | more


def test_a_line_with_no_envelope_is_the_observation(reader):
    give(reader, {"gold": 7, "unknown": []})

    assert reader.now().seen == 7


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ({"status": "unavailable", "observation": None}, "unavailable"),
        ({"status": "stale"}, "stale"),
        ({"status": "of a later reader", "observation": {"gold": 1}}, "unavailable"),
        ({"status": "ok", "observation": None}, "unavailable"),
        ({"status": "ok", "observation": {"gold": "much"}}, "unavailable"),
        (b'{"status": "ok", "observ', "unavailable"),
        (b"\xff\xfe warning", "unavailable"),
        (b"[1]", "unavailable"),
        (ok(age=601), "stale"),
        (ok(valid_until_unix_ms=1), "stale"),
        (ok(capture_started_unix_ms=1), "stale"),
    ],
)
def test_a_failed_sample_is_unknown_and_never_the_last_good_one(reader, line, status):
    give(reader, ok(5))
    give(reader, line)

    with pytest.raises(UnreadableError) as caught:
        reader.now()
    give(reader, ok(6))

    assert (caught.value.status, reader.now().seen) == (status, 6)


def test_a_sample_expires_though_no_newer_line_comes(reader):
    give(reader, ok(valid_until_unix_ms=time.time() * 1000 + 50))

    def has_expired():
        try:
            reader.now()
        except UnreadableError as error:
            return error.status == "stale"

    wait_for(has_expired)


@pytest.mark.parametrize("status", ["game_exiting", "game_exited", "stream_closed", None])
def test_the_end_of_the_game_or_the_stream_ends_a_wait(reader, status):
    give(reader, ok())
    if status:
        reader.pipe.write(json.dumps({"status": status}).encode() + b"\n")
    else:
        reader.pipe.close()

    with pytest.raises(GameExitedError):
        reader.after(time.monotonic() + 1, timeout=120)


def test_a_sample_captured_before_an_input_confirms_nothing_however_late_it_comes(reader):
    clicked = time.monotonic()
    give(reader, ok(1, age=30))

    with pytest.raises(UnreadableError):
        reader.after(clicked, timeout=0)
    reader.pipe.write(json.dumps(ok(2)).encode() + b"\n")

    assert reader.after(clicked, timeout=120).seen == 2


def test_one_sample_after_a_stall_does_not_end_a_wait_for_an_effect(reader, monkeypatch):
    def until(*golds):
        samples = (ReaderSample(gold, time.monotonic(), 0, 0) for gold in golds)
        monkeypatch.setattr(reader, "after", lambda moment: next(samples))
        return reader.until(bool, seconds=0)

    assert (until(0, 5), until(0, 0, 5)) == (5, None)


def test_a_long_diagnostic_is_passed_on_whole():
    heard, line = [], "field=0 " * 1000 + "multiplayerGame=1"

    with closing(StreamReader(["sh", "-c", 'echo "$0" >&2', line], dict, on_diagnostic=heard.append)):
        assert wait_for(lambda: heard) == [line]


def test_a_message_is_given_once_though_each_generation_announces_it_again(reader):
    give(reader, ok(1, new=[" No wood "], showing=[" No wood "]))
    give(reader, {"status": "unavailable"})
    give(reader, ok(2, generation=2, new=["No wood", "Fire"], showing=["No wood", "Fire"]))
    give(reader, ok(3, generation=2))
    give(reader, ok(4, generation=2, new=["No wood"], showing=["No wood"]))

    assert [message.text for message in reader.messages] == ["No wood", "Fire", "No wood"]


def test_a_capture_that_is_too_slow_to_be_a_sample_still_gives_its_messages(reader):
    give(reader, ok(new=["Fire"], showing=["Fire"], capture_started_unix_ms=1000))

    assert (reader.valid_lines, [message.text for message in reader.messages]) == (0, ["Fire"])


def test_a_reader_gets_no_secrets_and_its_diagnostics_are_passed_on(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    heard = []

    with closing(
        StreamReader(["sh", "-c", 'echo "key=$OPENAI_API_KEY" >&2'], dict, on_diagnostic=heard.append)
    ):
        assert wait_for(lambda: heard) == ["key="]


def test_a_query_takes_the_line_with_its_prefix():
    assert query(["printf", r"{}\nmap: [1, 2]\r\n{}\n"], "map: ", list[int]) == [1, 2]
    with pytest.raises(LongplayError, match="malformed"):
        query(["echo", "map: [1,"], "map: ", list[int])
    with pytest.raises(LongplayError, match="exited with code 1, and printed no map"):
        query(["false"], "map: ", list[int])
    with pytest.raises(UsageError, match="Correct `reader`"):
        query(["no-such-reader"], "map: ", list[int])
