import asyncio
import json

import pytest

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run.fork import prepare_fork
from longplay.replay import fork
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Parent
from stand_ins.model_server import ModelServer, Say
from support.cli import TOY
from support.runs import Stage, wait

EVERY_CALL = 1e-9
BY_SAVES = {"repeats": False}


def digs(request):
    if "end your reply with BEGIN" in request.last_text:
        return Say("I shall dig. BEGIN")
    return Say("Digging.", [("set_goal", {"slot": "long", "text": "Gold"}), ("dig", {}), wait(10)], "Hm.")


@pytest.fixture
def forked(play, broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    def run(turn, script=digs, change=lambda server: {}, reference=TOY, **flags):
        """The parent, before and after, its checkpoints' turns, and the fork."""

        options = flags["game"] if isinstance(flags.get("game"), dict) else {}

        async def main():
            with ModelServer(script) as server:
                async with connect(broker) as log:
                    parent = Stage(log, tmp_path, server, **{"max_turns": 4} | flags)
                    await parent.start()
                    before, home = await parent.end(), Home()
                    LaunchConfig(reference, options).save(home.run_folder(parent.run))
                    points = await fork.checkpoints(LoggedRun(log, parent.run))
                    child = Stage(log, tmp_path, server, game=flags.get("game"))
                    await child.start(
                        prepared=await prepare_fork(home, log, parent.run, turn, change(server))
                    )
                    played = await child.end()
                    assert (await parent.end()).events == before.events
                    return before, [point.turn for point in points], played

        return asyncio.run(main())

    return run


def test_a_fork_sends_the_parents_own_request_and_comes_to_the_same_result(forked):
    parent, turns, child = forked(
        3, provider="anthropic", checkpoint_seconds=EVERY_CALL, prepare_tries=1, price="1,1"
    )

    assert turns[:4] == [1, 2, 3, 4]
    theirs, ours = (request.body for request in (parent.server.requests[3], parent.server.requests[5]))
    assert ours["messages"] == theirs["messages"]
    assert child.card.parent == Parent(parent.run, 3, mid_turn=False, clock=20)
    assert (child.card.score, child.card.game_seconds) == (parent.card.score, parent.card.game_seconds)
    assert (child.card.turns, child.card.requests, child.card.restores) == (2, 2, 0)
    assert 0 < child.card.cost_usd < parent.card.cost_usd
    assert child.card.assists == ["a fork of another run"]


def test_another_model_goes_on_without_the_parents_reasoning_or_pictures(forked):
    def change(server):
        return {"model": "openai:other", "base_url": server.base_url("openai"), "vision": False}

    parent, _, child = forked(4, change=change, provider="anthropic", checkpoint_seconds=EVERY_CALL)

    request = parent.server.requests[-1]
    assert (request.api, request.images) == ("responses", 0)
    assert request.data.count(b"Digging.") == 3
    assert "Long-term goal: Gold" in request.last_text
    assert (child.card.model, child.card.score) == ("openai:other", 40)


def test_without_a_later_save_it_begins_at_the_start(forked):
    _, turns, child = forked(3, game=BY_SAVES)

    assert turns == [1]
    assert (child.card.parent.turn, child.card.turns, child.card.score) == (1, 4, 40)


def test_a_save_within_a_turn_leaves_the_rest_of_its_calls_unmade(forked, monkeypatch):
    from longplay.producers.host.call_server import CallServer

    saving = CallServer._checkpoint

    async def first_dig_only(server, forced):
        if server.follower.view.save is None:
            await saving(server, forced)

    monkeypatch.setattr(CallServer, "_checkpoint", first_dig_only)

    parent, turns, child = forked(2, game=BY_SAVES, checkpoint_seconds=EVERY_CALL, max_turns=2)

    assert turns == [1, 2]
    assert child.card.parent == Parent(parent.run, 1, mid_turn=True, clock=0)
    text = parent.server.requests[2].last_text
    assert "branched before this call" in text
    assert json.dumps({"gold": 10, "clock": 0.0}) in text
    assert (child.card.turns, child.card.score) == (2, 30)


def test_a_terminal_game_forks_at_any_turn_and_a_baseline_keeps_its_memory(forked):
    from longplay.producers.games.trek import GAME

    parent, turns, child = forked(
        5, reference="trek", game=GAME, model="baseline:script", seed=3, max_turns=7
    )

    assert turns == [1, 2, 3, 4, 5, 6, 7]
    assert [result.text for result in child.results] == [result.text for result in parent.results][
        -len(child.results) :
    ]
    assert (child.card.turns, child.card.stats) == (3, parent.card.stats)


def test_a_turn_that_was_not_played_is_refused(forked):
    with pytest.raises(UsageError, match=r"cannot be forked at turn 9\. Choose one from 1 to 4"):
        forked(9)


def test_a_budget_that_the_parent_has_used_up_is_refused(forked):
    with pytest.raises(UsageError, match="after 20"):
        forked(3, change=lambda server: {"game_seconds": 15}, checkpoint_seconds=EVERY_CALL)
