"""The CPU that a turn costs, over all processes and the server."""

import functools
import itertools
import json

from bench.rig import (
    HERE,
    INSPECT,
    Home,
    Rig,
    Row,
    children_cpu,
    cpu_of,
    memory_row,
    output,
    peak_memory,
    require,
)

GAME = HERE / "instant_game.py"
_TURNS, _MANY, _CONTEXT = 1000, 10_000, 20


def play(home: Home, turns: int, **options: object) -> str:
    """A turn is three messages. An eviction leaves `_CONTEXT` turns, so no later request has fewer."""
    rules = {"max_messages": 3 * _CONTEXT * 5 // 4}
    words = [f"--rule={name}={value}" for name, value in rules.items()]
    words += [f"--game-option={name}={json.dumps(value)}" for name, value in options.items()]
    card = json.loads(
        home.longplay("run", GAME, "-m", "baseline:script", "--max-turns", turns, "--json", *words)
    )
    require((card["valid"], card["turns"], card["score"]) == (True, turns, turns), str(card))
    return str(card["run"])


def _ours(rig: Rig, turns: int) -> float:
    with rig.home() as home:
        before = cpu_of(server := home.server)
        return children_cpu(lambda: play(home, turns)) + cpu_of(server) - before


def inspect_cpu(rig: Rig, turns: int) -> float:
    command = [
        INSPECT / "python",
        HERE / "inspect_side.py",
        "react",
        rig.folder / f"inspect-{turns}",
        turns,
        _CONTEXT,
    ]
    return children_cpu(lambda: output(command))


def _tenths(rig: Rig) -> tuple[float, float, str]:
    """The last; the cheaper of the first two, as the first holds the warming up; and each process's part."""
    with rig.home() as home:
        path = home.folder / "marks.json"
        play(home, _MANY + 1, marks=str(path), every=_MANY // 10, server=home.server.pid)
        marks = json.loads(path.read_text(encoding="utf-8"))
    tenths = [(sum(b.values()) - sum(a.values())) * 10_000 / _MANY for a, b in itertools.pairwise(marks)]
    parts = (f"{name} {(marks[-1][name] - used) * 1000 / _MANY:.2f}" for name, used in marks[0].items())
    return tenths[-1], min(tenths[:2]), ", ".join(parts)


def measure(rig: Rig) -> list[Row]:
    """Each side's start and end are taken out, as the cost of a run of only `_CONTEXT` turns."""
    sides = [
        functools.partial(side, rig, n)
        for side in (_ours, inspect_cpu)
        for n in (_TURNS + _CONTEXT, _CONTEXT)
    ]
    ours, our_start, theirs, their_start = rig.medians(*sides)
    with peak_memory() as peaks:
        tenths = sorted((_tenths(rig) for _ in range(rig.repeats)), key=lambda pair: pair[0] / pair[1])
    last, first, parts = tenths[len(tenths) // 2]
    return [
        Row(
            "CPU a turn, 1,000 turns",
            "ms",
            (ours - our_start) * 1000 / _TURNS,
            "Inspect's react()",
            (theirs - their_start) * 1000 / _TURNS,
            1 / 3,
            note=f"a run's start and end add {our_start:.1f} s, and {their_start:.1f} s in Inspect",
        ),
        Row(
            "CPU a turn, last tenth of 10,000",
            "ms",
            last,
            "first or second tenth",
            first,
            1.2,
            note=f"ms over all: {parts}",
        ),
        memory_row("10,000 turns", peaks),
    ]
