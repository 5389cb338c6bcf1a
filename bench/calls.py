"""The time that a call through `longplay.play` adds to the game's own."""

import json
import shlex
import statistics
import sys
import timeit

from bench.instant_game import Step, Walk
from bench.rig import HERE, Rig, Row, output, require
from bench.turns import GAME

_CALLS = 1000
_TARGET_MS = 10


def _calls_ms(rig: Rig, started: bool) -> list[float]:
    """Each call's time. An agent that Longplay has `started` makes its calls over HTTP."""
    with rig.home() as home:
        agent = [sys.executable, str(HERE / "calling_agent.py")]
        if started:
            result = home.folder / "agents" / "calls" / "work" / "calls.json"
            model = f"agent:{shlex.join([*agent, result.name, str(_CALLS)])}"
            home.longplay("run", GAME, "-m", model, "--max-turns", _CALLS, "--run-id", "calls")
        else:
            result = home.folder / "calls.json"
            output([*agent, result, _CALLS, GAME], home.environment)
        seconds = json.loads(result.read_text(encoding="utf-8"))
    require(len(seconds) == _CALLS, f"{len(seconds)} calls were made")
    return [1000 * one for one in seconds]


def _row(rig: Rig, measure: str, started: bool) -> Row:
    walk = Walk(0)
    own_ms = timeit.timeit(lambda: walk.step(Step(1)), number=_CALLS) * 1000 / _CALLS
    runs = sorted((_calls_ms(rig, started) for _ in range(rig.repeats)), key=statistics.median)
    calls = runs[len(runs) // 2]
    slow = statistics.quantiles(calls, n=20)[-1]
    note = f"mean {statistics.mean(calls):.1f} ms, 95th percentile {slow:.1f} ms"
    return Row(measure, "ms", statistics.median(calls), "the game's own", own_ms, 1, _TARGET_MS, note=note)


def measure(rig: Rig) -> list[Row]:
    return [
        _row(rig, "A call through play", started=False),
        _row(rig, "The same from agent:COMMAND", started=True),
    ]
