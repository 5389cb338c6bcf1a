"""Milestones and highest values in real play: through a crash, into a fork, and in SQL."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run.fork import prepare_fork
from longplay.schemas.game import Milestone, Score
from stand_ins.model_server import Hang, ModelServer
from stand_ins.toy_game import ToyGame
from support.runs import Stage, calls, wait

STONES = (
    Milestone("first", "gold >= 10"),
    Milestone("second", "gold >= 20"),
    Milestone("last", "gold >= 30"),
)


class Marked(ToyGame):
    """The toy, scored by the most food that it has had, which only falls, and by its most gold."""

    def configured(self, options):
        return Marked(**options)

    def describe(self):
        spec = super().describe()
        score = Score("The most.", {"max(food)": 1, "max(gold)": 1})
        return replace(spec, scenarios=(replace(spec.scenarios[0], score=score, milestones=STONES),))


GAME = Marked()


@pytest.mark.heavy
def test_what_a_crash_undid_is_reached_again_later_or_not_at_all(play):
    held_reply = Hang(then=calls(wait(10)))

    async def meddle(stage):
        await stage.until("model.requested", count=2)
        await stage.kill_game()
        await stage.until("game.opened", count=2)
        held_reply.event.set()

    script = [calls("dig", "dig", wait(10)), held_reply, calls("dig", wait(10))]
    played = play(script, meddle, kind=Marked, checkpoint_seconds=0, max_turns=3, price="1,1")

    card, (first, second, _) = played.card, played.card.milestones
    assert (card.rollbacks, card.score, second.reached) == (1, 1010, False)
    assert (first.turn, first.cost_usd) == (3, card.cost_usd)
    assert 0 < first.real_seconds <= card.real_seconds


def test_a_fork_takes_what_its_parent_had_reached_before_its_turn(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    async def main():
        with ModelServer(lambda request: calls("dig", wait(10))) as server:
            async with connect(broker) as log:
                parent = Stage(log, tmp_path, server, kind=Marked, max_turns=3, checkpoint_seconds=1e-9)
                await parent.start()
                whole, home = (await parent.end()).card, Home()
                LaunchConfig(__file__).save(home.run_folder(parent.run))
                child = Stage(log, tmp_path, server, kind=Marked)
                await child.start(prepared=await prepare_fork(home, log, parent.run, 3))
                return whole, (await child.end()).card

    parent, fork = asyncio.run(main())

    assert [(one.turn, one.inherited) for one in fork.milestones] == [(1, True), (2, True), (3, False)]
    assert [one.game_seconds for one in fork.milestones] == [one.game_seconds for one in parent.milestones]
    assert fork.score == parent.score == 1030
