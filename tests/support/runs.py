"""Runs with every role as a task of one event loop: a real broker and real HTTP, with no process to start."""

import asyncio
import contextlib
import dataclasses
import os
import signal
import uuid

from longplay.broker.log import connect, subjects
from longplay.broker.source import LoggedRun
from longplay.ops.config import settings
from longplay.ops.run import define
from longplay.producers.agent.agent import run_agent
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.agent.rerun_player import run_rerun
from longplay.producers.host.host import HostPaths, run_host
from longplay.producers.host.tool_runner import describe
from longplay.producers.watchdogs.watchdog import run_watchdog
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.verify import verify
from stand_ins.model_server import ModelServer, Say
from stand_ins.toy_game import ToyGame
from support.raw_log import read_raw


def calls(*pairs, text="Playing."):
    """A reply. A bare name is a call without arguments."""
    return Say(text, [(pair, {}) if isinstance(pair, str) else pair for pair in pairs])


def wait(seconds, **until):
    return ("wait", {"seconds": seconds, **until})


@dataclasses.dataclass
class Played:
    run: str
    events: list
    card: object
    server: ModelServer

    def of(self, kind):
        return [event.data for event in self.events if event.kind == kind]

    @property
    def results(self):
        """Of the model's own calls."""
        made = {call.call_id for call in self.of("tool.called") if call.by == "model"}
        return [result for result in self.of("tool.finished") if result.call_id in made]

    @property
    def clocks(self):
        """The game's clock at the end of each turn, from turn 1."""
        clock, ends = None, []
        for event in self.events:
            if event.kind == "tool.finished" and event.data.standing:
                clock = event.data.standing.clock
            elif event.kind == "turn.ended":
                ends.append(clock)
        return ends[1:]


class Stage:
    """One run. Tests that meddle in it use `start`, `until` and `end`; `play` does it all."""

    def __init__(
        self, log, folder, server, game=None, provider="chat", name="stand-in", kind=ToyGame, **flags
    ):
        self.log, self.server, self.run = log, server, uuid.uuid4().hex[:8]
        self.host_log = log
        self.switches = folder / "switches"
        self.switches.mkdir(exist_ok=True)
        self.game = game if hasattr(game, "describe") else kind(self.switches, **game or {})
        self.machine = HostPaths(folder / self.run, folder / "input-blocked")
        model = {"model": f"{provider}:{name}", "base_url": server.base_url(provider)}
        self.flags = (
            ({} if "model" in flags else model) | {"prepare_tries": 0, "retry_delays": [0, 0]} | flags
        )
        if isinstance(fallback := flags.get("fallback"), dict):
            self.flags["fallback"] = {"base_url": model["base_url"]} | fallback
        self.tasks = {}

    async def start(self, *roles, prepared=None):
        if prepared:
            self.plan, blobs = prepared.start, prepared.blobs
            self.game.origin = prepared.launch.find().origin
        else:
            self.plan, blobs = define.plan(
                settings.load(None, self.flags), describe(self.game), self.game, DEFAULT_PROMPT, None
            )
        self.operator = await self.log.claim(self.run, "supervisor")
        for blob in blobs:
            await self.log.blobs.put(self.run, blob)
        for body in (self.plan, *(prepared.inherited if prepared else ())):
            await self.operator.append(body)
        for role in roles or ("host", "agent", "watchdog"):
            self.begin(role)

    def begin(self, role):
        def provider(model):
            return define.provider_for(model, self.plan.game, self.game, self.plan.seed)

        async def host():
            while not await run_host(self.host_log, self.run, self.game, self.machine):
                pass

        roles = {
            "host": host,
            "agent": lambda: (
                run_rerun(self.log, self.run) if self.plan.script else run_agent(self.log, self.run, provider)
            ),
            "watchdog": lambda: run_watchdog(self.log, self.run),
        }
        self.tasks[role] = asyncio.create_task(roles[role]())

    async def kill(self, role):
        (task := self.tasks.pop(role)).cancel()
        await asyncio.wait([task])

    async def until(self, kind, matches=lambda data: True, count=1):
        """The data of the count-th matching event."""
        async with contextlib.aclosing(
            self.log.raw_batches(subjects(self.run, kind=kind), follow=True)
        ) as batches:
            async for batch in batches:
                for task in self.tasks.values():
                    if task.done():
                        task.result()
                for event in batch:
                    if matches(event.data) and (count := count - 1) == 0:
                        return event.data
        raise AssertionError

    async def kill_game(self):
        sample = await self.log.last(subjects(self.run, kind="reader.sampled"))
        os.kill(sample.data.state["pid"], signal.SIGKILL)

    def switch(self, name, on=True):
        (self.switches / name).touch() if on else (self.switches / name).unlink()

    @property
    def journal(self):
        path = self.switches / "journal"
        return path.read_text().splitlines() if path.exists() else []

    async def end(self):
        """Waits for the roles to end. Every run must verify, and no request may have been rejected."""
        await asyncio.gather(*self.tasks.values())
        source = LoggedRun(self.log, self.run)
        assert (await verify(source)).problems == []
        assert self.server.context_tokens or self.server.rejections == [], self.server.rejections
        card = (await source.fold(ScorecardFold())).result()
        events = await read_raw(self.log, subjects(self.run))
        for event in events:  # Tests write all sorts as the supervisor.
            assert event.role not in self.tasks or event.role in event.data.writers, event
        return Played(self.run, events, card, self.server)


def play(address, folder, script, meddle=None, window=None, host_address=None, **options):
    """`script` is for the model, and `window` is its context limit. `meddle(stage)` runs beside the run.

    The host signs in with `host_address`, as it would from another machine.
    """

    async def main():
        with ModelServer(script, window) as server:
            async with connect(address) as log, connect(host_address or address) as host_log:
                stage = Stage(log, folder, server, **options)
                stage.host_log = host_log
                await stage.start()
                if meddle:
                    await meddle(stage)
                return await stage.end()

    return asyncio.run(main())
