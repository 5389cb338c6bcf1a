"""Long logs, made quickly: a run that was really played, written again with 10 Hz of samples in it."""

import asyncio
import functools
import itertools
import random
from collections.abc import Iterator, Sequence

from msgspec import Raw
from msgspec.structs import replace

from bench import turns
from bench.rig import Home, Rig
from longplay.broker.log import subjects
from longplay.schemas import envelope, events
from longplay.schemas.envelope import Event, Record

EVENT_BYTES = 2500
SAMPLES_A_TURN = 100  # A turn of ten seconds.
_IN_FLIGHT = 200


def sample(number: int) -> events.ReaderSampled:
    """As an event it has about `EVENT_BYTES`: 12 stats, and 30 records that differ from the last sample's."""
    chance = random.Random(number)
    stats: dict[str, float] = {f"good_{n}": chance.randrange(10_000) for n in range(11)}
    units = [
        {
            "kind": chance.choice(("archer", "pikeman", "peasant", "monk")),
            "x": chance.randrange(800),
            "y": chance.randrange(800),
            "health": chance.randrange(101),
            "task": chance.choice(("walking", "working", "waiting")),
            "ours": chance.random() < 0.5,
        }
        for _ in range(30)
    ]
    return events.ReaderSampled("ok", number / 10, False, stats | {"steps": number // 100}, {"units": units})


@functools.cache
def _pool() -> list[Raw]:
    """More bytes than a compressor looks back over."""
    return [envelope.encode_data(sample(number)) for number in range(5003)]


def played(rig: Rig, count: int) -> list[Event]:
    """The story of so many turns of the instant game."""

    async def read(home: Home, run: str) -> list[Event]:
        async with home.connect() as log:
            return await log.read(subjects(run, "story"))

    with rig.home() as home:
        return asyncio.run(read(home, turns.play(home, count)))


def lengthened(
    story: Sequence[Event], last_turn: int, samples: int, size: int = 0
) -> Iterator[tuple[Record, str]]:
    """The story as far as `last_turn`, as if it were killed there, with samples during each call.

    With `size`, each event is padded to so many bytes by a field that readers skip.
    """
    counters, data, at = itertools.count(), itertools.cycle(_pool()), story[0].at
    for event in story:
        record, body = event.record(), event.data
        if isinstance(body, events.TurnStarted) and body.turn > last_turn:
            return
        if isinstance(body, events.GameSaved):  # Its blob is not here.
            continue
        if isinstance(body, events.RunStarted):
            endless = replace(body, rules=replace(body.rules, max_turns=None))
            record = replace(record, data=envelope.encode_data(endless))
        elif (room := size - len(event.line())) > 20:
            record = replace(record, data=Raw(_padded(bytes(record.data), room, event.seq)))
        rows = [(replace(record, at=at), "story")]
        for _ in range(samples if isinstance(body, events.ToolStarted) else 0):
            at += 100
            rows.append((replace(record, kind=events.ReaderSampled.kind, at=at, data=next(data)), "feed"))
        for row, lane in rows:
            yield replace(row, id=f"{row.run}:host:1:{next(counters)}") if row.role == "host" else row, lane


def _padded(data: bytes, size: int, seed: int) -> bytes:
    words = random.Random(seed).choices((b"the", b"granary", b"is", b"full", b"of", b"bread", b"12"), k=size)
    return b'{"note":"%s"%s%s' % (b" ".join(words)[: size - 10], b"," * (data != b"{}"), data[1:])


def store(home: Home, rows: Iterator[tuple[Record, str]]) -> int:
    """Returns the number of events."""

    async def write() -> int:
        count = 0
        async with home.connect() as log:
            while batch := list(itertools.islice(rows, _IN_FLIGHT)):
                await asyncio.gather(*(log.publish(*row) for row in batch))
                count += len(batch)
        return count

    return asyncio.run(write())
