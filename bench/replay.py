"""The CPU that reading a log costs: into the scorecard, and into tables."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import msgspec

from bench import logs, turns
from bench.rig import HERE, INSPECT, Home, Rig, Row, cpu_of, output, own_cpu, require
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.tables.tables import Tables
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.schemas.envelope import Event

_TURNS, _SAMPLED_TURNS = 3000, 400


class _Line(msgspec.Struct):
    """The least that can be called decoding: `data` is only skipped."""

    seq: int
    id: str
    run: str
    role: str
    kind: str
    v: int
    at: int
    data: msgspec.Raw


def _decode(path: Path) -> None:
    decode = msgspec.json.Decoder(_Line).decode
    with path.open("rb") as file:
        for line in file:
            decode(line)


def _with_log(home: Home, work: Callable[[Log], Awaitable[object]]) -> float:
    async def main() -> float:
        async with home.connect() as log:
            began = time.process_time()
            await work(log)
            return time.process_time() - began

    return asyncio.run(main())


async def _score(source: Source, played: int) -> None:
    card = (await source.fold(ScorecardFold())).result()
    require(card and card.turns == played, f"the scorecard is {card}")


def _scorecard(rig: Rig, home: Home, run: str, played: int, count: int, what: str, aims: bool) -> list[Row]:
    packed, lines, server = home.folder / "run.longplay", home.folder / "run.jsonl", home.server
    _with_log(home, lambda log: export.write(LoggedRun(log, run), packed))
    with lines.open("wb") as file:
        file.writelines(event.line() for event in export.Export(packed).stored())
    before = cpu_of(server)
    broker, exported, plain = (
        seconds * 1e6 / count
        for seconds in rig.medians(
            lambda: _with_log(home, lambda log: _score(LoggedRun(log, run), played)),
            lambda: own_cpu(lambda: asyncio.run(_score(export.Export(packed), played))),
            lambda: own_cpu(lambda: _decode(lines)),
        )
    )
    note = (
        f"{count:,} events of {lines.stat().st_size / count:,.0f} bytes; "
        f"the server adds {(cpu_of(server) - before) * 1e6 / count / rig.repeats:.1f} µs"
    )
    against = "msgspec on JSON Lines"
    return [
        Row(
            f"Scorecard from the broker, {what}", "µs", broker, against, plain, 5 if aims else None, note=note
        ),
        Row(f"Scorecard from an export, {what}", "µs", exported, against, plain, 2 if aims else None),
    ]


def _tables(rig: Rig, home: Home, count: int) -> Row:
    async def fill(log: Log) -> None:
        _, rows = await Tables(log, home.folder / "tables", {}).query("SELECT count(*) FROM events")
        require(rows == [(count,)], f"the table has {rows} of {count} events")

    def ours() -> float:
        shutil.rmtree(home.folder / "tables", ignore_errors=True)
        return _with_log(home, fill) / count

    turns.inspect_cpu(rig, 1000)
    command = [INSPECT / "python", HERE / "inspect_side.py", "table", rig.folder / "inspect-1000"]
    seconds, theirs = rig.medians(ours, lambda: float(output(command)))
    return Row(
        "A log into tables, an event", "µs", seconds * 1e6, "Inspect's events_df", theirs * 1e6, 1 / 10
    )


def measure(rig: Rig) -> list[Row]:
    """A scorecard skips samples, so the targets are for a log with none, of which it reads every event."""
    story: Sequence[Event] = logs.played(rig, _TURNS + 1)
    run = story[0].run
    with rig.home() as home:
        count = logs.store(home, logs.lengthened(story, _SAMPLED_TURNS, logs.SAMPLES_A_TURN))
        rows = _scorecard(rig, home, run, _SAMPLED_TURNS, count, "an event of a run at 10 Hz", aims=False)
        tables = _tables(rig, home, count)
    with rig.home() as home:
        count = logs.store(home, logs.lengthened(story, _TURNS, 0, logs.EVENT_BYTES))
        rows[:0] = _scorecard(rig, home, run, _TURNS, count, "a 2.5 KB event", aims=True)
    return [*rows, tables]
