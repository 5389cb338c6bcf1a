"""Made-up runs and odds whose right answers can be worked out by hand."""

import asyncio
import random

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.run import odds_file
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.win_probability import Position
from longplay.replay import export
from longplay.replay.odds.histories import HistoryStep, RunHistory
from longplay.schemas import envelope, events
from longplay.schemas.game import Standing, Win
from longplay.schemas.model import ModelSettings
from longplay.schemas.odds import Odds
from longplay.schemas.rules import Rules
from stand_ins.toy_game import ToyGame
from support.written import FINISHED, started, write_run

RICH = Win("gold", at_least=100)


class Winnable(ToyGame):
    def describe(self):
        spec = super().describe()
        return replace(spec, scenarios=(replace(spec.scenarios[0], win=RICH),))


def odds_at(path, game="toy", scenario="mine", win=RICH, intercept=0, time=0, **weights):
    odds_file.save(path, Odds(1, game, (scenario,), win, intercept, time, weights))
    return str(path)


def event(body, role="host", run="a"):
    record = envelope.Record(f"{run}:{role}:1:1", run, role, body.kind, 1, 0, envelope.encode_data(body))
    return envelope.decode(record, 1, body.lane)


def start(**fields):
    spec = Winnable().describe()
    return replace(started(), game=spec, scenario=spec.scenarios[0], **fields)


def history(run, won, stats, seed=None, parent=None, **card):
    """A position every 10 game seconds, each of which takes a real second and costs a cent."""
    begun = start(seed=run if seed is None else seed, parent=parent and events.Parent(parent, 1))
    fold = ScorecardFold()
    fold.apply(event(begun, "supervisor", run))
    steps = [HistoryStep(Position(10 * at, one), at, at / 100) for at, one in enumerate(stats)]
    totals = {"game_seconds": 10 * len(steps), "real_seconds": len(steps), "cost_usd": len(steps) / 100}
    return RunHistory(begun, replace(fold.result(), won=won, **totals | card), steps)


def walks(count, length=12, seed=1):
    """Gold takes a random walk, and a run is won if it ends above where it began. `luck` means nothing."""
    chance, found = random.Random(seed), []
    for number in range(count):
        gold = [100.0]
        for _ in range(length):
            gold.append(gold[-1] + chance.gauss(0, 10))
        stats = [{"gold": value, "luck": chance.random(), "rank": 1} for value in gold[:-1]]
        found.append(history(f"run{number}", gold[-1] >= 100, stats))
    return found


def course(gain, begun, ending=FINISHED, detour=()):
    """Gold changes by `gain` each second, from 100."""
    samples = [events.ReaderSampled("ok", t, False, {"gold": 100 + gain * t}) for t in range(0, 100, 10)]
    last = events.ToolFinished("1", "ok", "", standing=Standing(100, True, {"gold": 100 + gain * 100}))
    return [begun, *samples[:2], *detour, *samples[2:], last, ending]


@pytest.fixture(scope="module")
def exported_runs(broker, tmp_path_factory):
    """The exports of twelve runs to learn from, and of five that must be left out."""
    folder = tmp_path_factory.mktemp("exports")
    runs = {f"run{n}": course(n - 5.5, start(seed=n)) for n in range(12)}
    undone = [events.ReaderSampled("ok", 70, False, {"gold": 0})]
    undone += [events.GameOpened(Standing(20, True, {"gold": 110}), restored=True, rolled_back=True)]
    runs["run6"] = course(0.5, start(seed=6), detour=undone)
    runs["spared"] = course(1, start(rules=Rules(abandon_below=0.1)))
    runs["cut"] = course(-1, start(rules=Rules(abandon_below=0.1)), events.RunFinished("abandoned"))
    runs["broken"] = course(1, start(), events.RunFinished("game_died"))
    runs["idle"] = course(0, start(model=ModelSettings("baseline:idle")))
    runs["other"] = course(1, replace(start(), game=replace(start().game, name="other")))

    async def write():
        async with connect(broker) as log:
            for run, bodies in runs.items():
                await write_run(log, f"odds-{run}", *bodies)
                await export.write(LoggedRun(log, f"odds-{run}"), folder / f"{run}.longplay")
                await log.remove(f"odds-{run}")

    asyncio.run(write())
    return sorted(map(str, folder.iterdir()))
