"""Forks with every role in one event loop, and the comparison of a fork with its parent."""

import asyncio

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.run.fork import prepare_fork
from longplay.ops.run.installed import installed_for
from longplay.replay import fork
from longplay.replay.rerun.proof import rerun
from longplay.replay.verify import verify
from stand_ins.model_server import ModelServer
from support.runs import Stage


class Family:
    """Runs of one game and their forks. `make_game(switches)` gives the game that `launch` names."""

    def __init__(self, log, folder, server, launch, make_game):
        self.log, self.server = log, server
        self._folder, self._launch, self._make_game = folder, launch, make_game

    def stage(self, **flags):
        stage = Stage(
            self.log, self._folder, self.server, self._make_game(self._folder / "switches"), **flags
        )
        self._launch.save(Home().run_folder(stage.run))
        return stage

    async def start(self, **flags):
        stage = self.stage(**{"footage": False} | flags)
        await stage.start()
        return stage

    async def play(self, **flags):
        return await (await self.start(**flags)).end()

    async def prepare(self, parent, turn, **flags):
        return await prepare_fork(Home(), self.log, parent.run, turn, flags)

    async def fork(self, parent, turn, **flags):
        stage = self.stage()
        await stage.start(prepared=await self.prepare(parent, turn, **flags))
        return await stage.end()

    async def check(self, played):
        """Asserts that a run is valid, and that its inputs and calls give the same when played again."""
        game, source = self._make_game(self._folder / "switches"), LoggedRun(self.log, played.run)
        game.origin = self._launch.find().origin

        async def find_run(run):
            return LoggedRun(self.log, run)

        found = await rerun(source, lambda start: installed_for(start, lambda name: game), find_run)
        problems = (await verify(source, find_game=lambda name: game)).problems
        assert found.outcome == "same", found.reason
        assert played.card.valid or not played.of("run.started")[0].scenario.score.is_kept, (
            played.card.invalid_reasons
        )
        assert not problems, problems

    async def exact_turns(self, parent):
        return await fork.exact_turns(LoggedRun(self.log, parent.run))


def in_family(broker, folder, launch, make_game, script, work):
    """The result of `work(family)`. The caller has set LONGPLAY_HOME."""

    async def main():
        async with connect(broker) as log:
            return await work(Family(log, folder, server, launch, make_game))

    with ModelServer(script) as server:
        return asyncio.run(main())


def play_from(played, turn):
    """All that the player was told from that turn's start on, with the clock and stats after each call."""
    told, has_begun = [], False
    for event in played.events:
        has_begun = has_begun or (event.kind == "turn.started" and event.data.turn == turn)
        if has_begun and event.kind == "turn.started":
            told.append(event.data.text)
        elif has_begun and event.kind == "tool.finished":
            told.append((event.data.status, event.data.text, event.data.standing))
    assert told
    return told
