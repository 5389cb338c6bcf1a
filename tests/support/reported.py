"""Whole runs as lists of events, with no broker, for reports on results that play cannot give on demand."""

import asyncio
import itertools
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.consumers.report import run_summary
from longplay.consumers.report.report import build
from longplay.schemas import envelope, events
from longplay.schemas.game import Standing, Win
from longplay.schemas.model import ModelSettings
from support import written

_numbers = itertools.count(1)


@dataclass
class Story(Source):
    """A run's story lane, from the bodies of its events."""

    run: str
    bodies: list
    at: int

    async def blob(self, blob):
        raise KeyError(blob)

    async def raw_batches(self, lane=None, follow=False):
        records = (
            envelope.Record(
                f"{self.run}:agent:1:{n - 1}",
                self.run,
                "agent",
                body.kind,
                1,
                self.at + n * 1000,
                envelope.encode_data(body),
            )
            for n, body in enumerate(self.bodies, 1)
        )
        yield [envelope.decode(record, seq, "story") for seq, record in enumerate(records, 1)]


def turn(gold, clock, model=written.MODEL, cost=0.25, latency_ms=700, age_ms=None, number=1, **reply):
    standing = Standing(clock, True, {"gold": gold, "men": 3})
    return [
        events.TurnStarted(number, ""),
        events.ModelRequested(1, "play", model, "", 0),
        written.replied(cost=cost, latency_ms=latency_ms, model=model, **reply),
        events.ToolCalled("call", 1, "dig", "{}", "model"),
        events.ToolFinished("call", "ok", "", standing=standing, age_ms=age_ms),
    ]


def story(model="chat:a", seed=1, gold=10, *, run=None, seconds=50, ending="budget_used", **more):
    """One turn that ends with this much gold, unless `turns` are given. 100 gold wins.

    `game`, `scenario`, `settings` and `start` each hold fields that differ from the toy's.
    """
    start, number = written.started(), next(_numbers)
    start = replace(
        start,
        **{
            "seed": seed,
            "model": ModelSettings(model, **more.pop("settings", {})),
            "game": replace(start.game, **more.pop("game", {})),
            "scenario": replace(start.scenario, **{"win": Win("gold", 100)} | more.pop("scenario", {})),
        }
        | more.pop("start", {}),
    )
    end = [events.RunFinished(ending, more.pop("detail", "")), *more.pop("after", [])] if ending else []
    first = start.parent.turn if start.parent else 1
    turns = more.pop("turns", None) or turn(gold, seconds, model, number=first, **more)
    opened = events.GameOpened(Standing(0, True, {"gold": 0, "men": 3}))
    forked = [events.RunForked((), (), events.Memory(), (), (), True)] if start.parent else []
    return Story(run or f"run-{number}", [start, *forked, opened, *turns, *end], number * 10**6)


def member(entry, episode=1, attempt=1, series="s", **start):
    return {"series": events.Membership(series, entry, episode, attempt), **start}


def report_of(*stories, scoring=None, **options):
    async def read():
        return [await run_summary.read(each, True, scoring) for each in stories]

    return build(asyncio.run(read()), scored_again=scoring is not None, **options)


def rows_of(*stories, **options):
    """By label, from a report that must have one group."""
    (group,) = report_of(*stories, **options).groups
    return {row.label: row for row in group.rows}
