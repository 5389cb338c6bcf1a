"""Fixtures and events for the tests of the consumers, most of which read every run in a log."""

import asyncio
import itertools

import pytest

from longplay.broker.connection import BLOBS, EVENTS
from longplay.broker.log import connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.schemas import envelope
from stand_ins.webhook import Webhook

_counter = itertools.count(1)


def story(run, *bodies, at=0):
    """The bodies as events of one run, for a fold that needs no broker."""
    for body in bodies:
        seq = next(_counter)
        data = envelope.encode_data(body)
        record = envelope.Record(f"{run}:agent:1:{seq}", run, "agent", body.kind, body.v, at, data)
        yield envelope.decode(record, seq, body.lane)


def fold(view, *stories):
    for event in itertools.chain(*stories):
        view.apply(event)
    return view


async def replace_log(log):
    """Gives the broker new, empty streams, as if it had lost its store."""
    for stream in (EVENTS, BLOBS):
        await log._connection.api(f"STREAM.DELETE.{stream}")
        await log._connection._ensure(stream)


@pytest.fixture(scope="session")
def reused_server(tmp_path_factory):
    with EmbeddedServer(tmp_path_factory.mktemp("reused")) as server:
        yield server


@pytest.fixture
def on_log(reused_server):
    """A decorator that runs a coroutine function there and then, on a log that holds nothing."""

    async def main(test):
        async with connect(reused_server.address) as log:
            await replace_log(log)
            await test(log)

    return lambda test: asyncio.run(main(test))


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server
