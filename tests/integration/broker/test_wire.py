"""The short path beside nats-py's parser, and the checks that are written for speed."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nats.protocol.parser import Parser

from longplay.broker.connection import Address
from longplay.broker.log import connect, subjects
from longplay.broker.wire import Splitter
from longplay.schemas.events import ReaderSampled
from support.servers import Server

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
payloads = st.lists(st.sampled_from([b"\r\n", b"PING\r\n", b"MSG a 1 3\r\n", b"x", b" "])).map(b"".join)


def message(sid, reply, headers, payload):
    sizes = [len(headers), len(headers + payload)] if headers else [len(payload)]
    words = ["HMSG" if headers else "MSG", "a.b", sid, reply, *sizes]
    return " ".join(map(str, words)).encode() + b"\r\n" + headers + payload + b"\r\n"


frames = st.sampled_from([b"PING\r\n", b"PONG\r\n", b"+OK\r\n"]) | st.builds(
    message,
    st.sampled_from([1, 2]),
    st.sampled_from(["", "$JS.ACK.x"]),
    st.sampled_from([b"", b"NATS/1.0 404 No Messages\r\n\r\n"]),
    payloads,
)


class Recorder:
    """Stands where the client does."""

    def __init__(self):
        self.heard = []

    def take(self, subject, reply, headers, payload):
        self.heard.append((1, subject, reply, payload, headers or None))

    async def _process_msg(self, *parts):
        self.heard.append(parts)

    async def _process_ping(self):
        self.heard.append("ping")

    async def _process_pong(self):
        self.heard.append("pong")


@quick
@given(st.lists(frames).map(b"".join), st.integers(1, 90))
def test_however_the_stream_is_cut_it_gives_what_the_clients_own_parser_does(stream, size):
    async def parse():
        await Parser(theirs).parse(stream)
        splitter = Splitter(ours, {b"1": ours.take})
        for start in range(0, len(stream), size):
            await splitter.parse(stream[start : start + size])

    ours, theirs = Recorder(), Recorder()
    asyncio.run(parse())
    assert ours.heard == theirs.heard


def test_a_follower_that_lets_events_gather_and_skips_states_gets_each_once(broker):
    async def write(log):
        writer = await log.claim("gathered", "host")
        for number in range(700):
            await writer.append(ReaderSampled("ok", number, state={"number": number}))

    async def follow(log):
        seen, select = [], subjects("gathered", "feed")
        async with contextlib.aclosing(
            log.raw_batches(select, follow=True, pace=0.01, states=False)
        ) as batches:
            while len(seen) < 700:
                seen += await anext(batches)
        return seen

    async def main():
        async with connect(broker) as log:
            return (await asyncio.gather(follow(log), write(log)))[0]

    seen = asyncio.run(main())
    assert [event.data.clock for event in seen] == list(range(700))
    assert json.loads(bytes(seen[5].raw))["state"] == {"number": 5}


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_a_frozen_server_is_left_for_another_though_bytes_for_it_are_unsent(tmp_path, tls):
    certificate, key, config = tmp_path / "cert.pem", tmp_path / "key.pem", {}
    if tls:
        make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        config = {"tls": {"cert_file": str(certificate), "key_file": str(key)}}

    def connecting(*servers):
        return connect(Address(",".join(one.url for one in servers), ca=certificate if tls else None), 20)

    async def main(servers):
        async with connecting(*servers) as log:
            client = log._connection.client
            (frozen,) = (server for server in servers if server.port == client.connected_url.port)
            client.options["connect_timeout"] = 1  # It may try the frozen one first.
            frozen.process.send_signal(signal.SIGSTOP)
            os.waitpid(frozen.process.pid, os.WUNTRACED)
            while not client._socket.get_write_buffer_size():
                await client.publish("filling", bytes(2**19))
            await client._process_op_err(TimeoutError())  # As unanswered pings do, after 12 s.
            await log.claim("run", "host")
            assert client.connected_url.port != frozen.port

    async def prepare(server):
        async with connecting(server):
            pass

    with Server(tmp_path / "one", **config) as one, Server(tmp_path / "other", **config) as other:
        for server in (one, other):
            asyncio.run(prepare(server))
        asyncio.run(main([one, other]))
