"""`python -m bench.anchors [--seeds N] GAME[/SCENARIO]...` measures floors and references, and writes them.

The floor is the higher mean of `baseline:idle` and `baseline:random`, and the reference is the mean of
`baseline:script`, if that is above it. They go to `anchors.json` in the game's folder. The name `starter`
measures the starter suite, and writes its file.
"""

import argparse
import asyncio
import json
import re
import statistics
import sys
import tempfile
import tomllib
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from bench.rig import require
from longplay.broker.log import Log, connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.ops.config import plugins, settings
from longplay.ops.run import define
from longplay.producers import anchors
from longplay.producers.agent.agent import run_agent
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.host import HostPaths, run_host
from longplay.producers.host.tool_runner import describe
from longplay.producers.models import baseline
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.game import Anchor
from longplay.schemas.model import IDLE, RANDOM, SCRIPT, ModelSettings
from longplay.schemas.rules import Rules

STARTER = Path(__file__).parent.parent / "ops" / "series" / "starter.toml"
_BOT = "MiniGrid's BabyAI bot"


@dataclass
class Task:
    """A scenario, with the rules that differ from its own."""

    name: str
    scenario: str | None
    rules: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.game = plugins.configured_game(self.name, {})
        self.spec = describe(self.game)

    @property
    def baselines(self) -> list[str]:
        names = (IDLE, RANDOM, SCRIPT)
        return [name for name in names if baseline.exists(ModelSettings(name), self.spec, self.game)]

    def score(self, player: str, seed: int) -> float:
        """The score of a whole run. Its host and its agent share this process, which saves starting them."""
        with tempfile.TemporaryDirectory() as folder, EmbeddedServer(Path(folder, "broker")) as server:

            async def connected() -> float:
                async with connect(server.address, patience=300) as log:
                    return await self._play(log, Path(folder), player, seed)

            return asyncio.run(connected())

    async def _play(self, log: Log, folder: Path, player: str, seed: int) -> float:
        flags = {"model": player, "scenario": self.scenario, "seed": seed if self.spec.seeded else None}
        chosen = settings.load(None, flags | self.rules | {"footage": False})
        start, _ = define.plan(chosen, self.spec, self.game, DEFAULT_PROMPT, None)
        run = uuid.uuid4().hex[:8]
        await (await log.claim(run, "supervisor")).append(start)
        ended_in_order, _ = await asyncio.gather(
            run_host(log, run, self.game, HostPaths(folder / run, folder / "input-blocked")),
            run_agent(log, run, lambda model: define.provider_for(model, start.game, self.game, start.seed)),
        )
        card = (await LoggedRun(log, run).fold(ScorecardFold())).result()
        require(ended_in_order and card.valid, f"{player} on seed {seed}: {card.invalid_reasons}")
        return card.score

    def scores(self, seeds: int) -> dict[str, list[float]]:
        """Each baseline's scores on the seeds from 1 on."""
        found = {name: [self.score(name, seed) for seed in range(1, seeds + 1)] for name in self.baselines}
        if self.name.startswith("gym:BabyAI-"):
            found[_BOT] = [
                _bot_reward(self.name, seed, self.rules["max_turns"]) for seed in range(1, seeds + 1)
            ]
        print(f"{self.name} {self.scenario or ''}: {found}", file=sys.stderr)
        return found


def _bot_reward(game: str, seed: int, steps: int) -> float:
    """The reward of the expert that comes with BabyAI, at one step a turn. It reads the level's own plan."""
    import gymnasium
    from minigrid.utils.baby_ai_bot import BabyAIBot

    with gymnasium.make(game.removeprefix("gym:")) as env:
        env.reset(seed=seed)
        bot = BabyAIBot(env)
        for _ in range(steps):
            _, reward, terminated, truncated, _ = env.step(bot.replan())
            if terminated or truncated:
                return float(reward)
    return 0.0


def anchors_from(scores: Mapping[str, Sequence[float]], seeded: bool) -> tuple[Anchor | None, Anchor | None]:
    """The floor and the reference that these scores give."""

    def best(names: Sequence[str]) -> Anchor | None:
        means = {name: round(statistics.fmean(scores[name]), 3) for name in names if name in scores}
        if not means:
            return None
        name = max(means, key=means.__getitem__)
        over = f"seeds 1 to {len(scores[name])}" if seeded else f"{len(scores[name])} runs"
        return Anchor(means[name], f"{name}, mean of {over}")

    floor, reference = best((IDLE, RANDOM)), best((SCRIPT, _BOT))
    return floor, None if floor and reference and reference.value <= floor.value else reference


def measure_game(name: str, only: str, seeds: int) -> None:
    spec = Task(name, None).spec
    scenarios = [scenario for scenario in spec.scenarios if only in ("", scenario.name)]
    require(scenarios, f"{name} has no scenario {only}")
    for scenario in scenarios:
        scores = Task(name, scenario.name).scores(seeds)
        conditions = anchors.conditions_of(spec, scenario)
        entry = anchors.Measured(conditions, *anchors_from(scores, spec.seeded), spec.build, scores)
        known = anchors.measured(name) | {scenario.name: entry}
        kept = {one.name: known[one.name] for one in spec.scenarios if one.name in known}
        anchors.file_of(name).write_text(_as_json(kept), encoding="utf-8")


def _as_json(entries: Mapping[str, anchors.Measured]) -> str:
    """JSON with a line for each field of an entry."""
    tables = []
    for scenario, entry in msgspec.to_builtins(entries).items():
        lines = ",\n".join(f'    "{key}": {json.dumps(value)}' for key, value in entry.items())
        tables.append(f'  "{scenario}": {{\n{lines}\n  }}')
    return "{\n" + ",\n".join(tables) + "\n}\n"


def starter_tasks() -> list[Task]:
    tasks = []
    for table in tomllib.loads(STARTER.read_text(encoding="utf-8"))["games"]:
        rules = {name: value for name, value in table.items() if name in Rules.__struct_fields__}
        tasks.append(Task(table["name"], table.get("scenarios", [None])[0], rules))
    return tasks


def measure_starter(seeds: int) -> None:
    found = [anchor for task in starter_tasks() for anchor in anchors_from(task.scores(seeds), True)]
    require(all(found), "a game of the starter suite has no reference above its floor")
    tables = (f'{{ value = {anchor.value}, source = "{anchor.source}" }}' for anchor in found)
    text = STARTER.read_text(encoding="utf-8")
    text = re.sub(r"(?m)^(floor|reference) = .*", lambda line: f"{line[1]} = {next(tables)}", text)
    STARTER.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.anchors", description=__doc__)
    parser.add_argument("names", nargs="+", metavar="GAME[/SCENARIO]")
    parser.add_argument("--seeds", type=int, default=10, help="play the seeds from 1 to this")
    options = parser.parse_args()
    for name in options.names:
        if name == "starter":
            measure_starter(options.seeds)
        else:
            game, _, scenario = name.partition("/")
            measure_game(game, scenario, options.seeds)


if __name__ == "__main__":
    main()
