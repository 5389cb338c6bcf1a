"""A broker for the fault tests, and what must hold of a run after any fault."""

import asyncio
import contextlib
import math
import threading
from collections import Counter

import msgspec
import pytest

from longplay.broker.log import connect, subjects
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.consumers.catalog import scorecards
from longplay.consumers.tables.tables import Tables
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.verify import verify
from longplay.schemas.epochs import EpochFilter
from support.cli import wait_for
from support.raw_log import read_raw


def address_of(cli):
    with EmbeddedServer(cli.home / "broker") as server:
        return server.address


def url_of(cli, user):
    return (cli.home / "broker" / f"{user}.env").read_text().strip().partition("=")[2]


def start_broker(cli, *flags):
    broker = cli.start("broker", *flags)
    wait_for(lambda: broker.out.read_text() or broker.poll())
    assert broker.poll() is None, broker.err.read_text()
    return broker


class Witness:
    """Follows the log through the faults. What the server delivered to it, the server had acknowledged."""

    def __init__(self, cli, address=None):
        self.address, self.seen = address or address_of(cli), []
        self._done = False

    async def _follow(self):
        async with (
            connect(self.address, math.inf) as log,
            contextlib.aclosing(log.raw_batches(subjects("run"), follow=True)) as batches,
        ):
            async for batch in batches:
                self.seen += batch
                if self._done and (not batch or self.seen[-1].seq >= await log.last_seq()):
                    return

    def __enter__(self):
        self._thread = threading.Thread(target=lambda: asyncio.run(self._follow()), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._done = True
        self._thread.join(30)


async def check_run(cli, card, model_server, witness, journal):
    """For the run `run`, priced at 3,15,0.3,3.75. Returns figures for the docs."""
    assert (card["outcome"], card["valid"], model_server.rejections) == ("completed", True, [])
    async with connect(witness.address) as log:
        source = LoggedRun(log, "run")
        events = await read_raw(log, subjects("run"))
        assert (await verify(source)).problems == []
        assert msgspec.to_builtins((await source.fold(ScorecardFold())).result()) == card
        await _check_projections(cli, log, card)

    assert [event.id for event in witness.seen] == [event.id for event in events][: len(witness.seen)]
    assert "run.finished" in [event.kind for event in witness.seen]
    assert [name for name, count in Counter(event.id for event in events).items() if count > 1] == []
    events = list(filter(EpochFilter().admits, events))
    _check_inputs(events, journal)
    _check_cost(events, card, model_server)
    return {
        "events": len(events),
        "inputs": len(journal),
        "interrupted": card["tool_results"].get("interrupted", 0),
        "rollbacks": card["rollbacks"],
        "requests": card["requests"],
        "unpriced": card["unpriced_requests"],
    }


async def _check_projections(cli, log, card):
    """What followed the run through its faults equals a fresh replay."""
    (followed,) = (cli.home / "derived").iterdir()
    assert msgspec.to_builtins(await scorecards(log, followed, {})) == [card]
    for table in ("events", "runs"):
        query = f"SELECT count(*), bit_xor(hash(t::VARCHAR)) FROM {table} AS t"
        assert await Tables(log, followed, {}).query(query) == await Tables(
            log, cli.folder / "fresh", {}
        ).query(query)


def _check_inputs(events, journal):
    assert [mark for mark, count in Counter(journal).items() if count > 1] == [], (
        "the game got an input twice"
    )
    marks = {
        event.data.call_id: msgspec.json.decode(event.data.arguments)["mark"]
        for event in events
        if event.kind == "tool.called" and event.data.name == "dig"
    }
    started = {marks.get(event.data.call_id) for event in events if event.kind == "tool.started"}
    done = {marks.get(e.data.call_id) for e in events if e.kind == "tool.finished" and e.data.status == "ok"}
    assert done - {None} <= set(journal) <= started


def _check_cost(events, card, server):
    """A reply that the server wrote to a dying agent is never read. It must then be disclosed as unpriced."""
    replies = Counter(event.data.reply.usage for event in events if event.kind == "model.replied")
    delivered = Counter(server.delivered)
    assert replies <= delivered
    assert (delivered - replies).total() <= card["unpriced_requests"]
    assert len(server.requests) <= card["requests"] == replies.total() + card["unpriced_requests"]
    cost = sum(
        3 * u.input + 15 * u.output + 0.3 * u.cache_read + 3.75 * u.cache_write for u in replies.elements()
    )
    assert card["cost_usd"] == pytest.approx(cost / 1e6)
