"""Runs of an environment: what a crash leaves of them, and what `verify` finds in their logs."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.replay.steps import StepReplay
from stand_ins.model_server import Hang
from stand_ins.toy_cliff import CliffGame
from support.environments import replayed, walk
from support.runs import calls

FATAL = calls(("sequence", {"actions": ["walk", "jump"]}))
SCRIPT = [walk(3), walk(2), FATAL]


def forged(events, kind, change, number=-1):
    target = [event for event in events if event.kind == kind][number]
    return [replace(event, data=change(event.data)) if event is target else event for event in events]


def gold_of(steps):
    episode = CliffGame().begin(None, 1)
    return sum(episode.step(1) for _ in range(steps))


def test_a_host_that_is_killed_in_a_fatal_call_does_not_undo_the_death(play):
    game = CliffGame({7: ["hold"]})

    async def meddle(stage):
        await asyncio.to_thread(game.holding.wait)
        await stage.kill("host")
        game.released.set()
        stage.begin("host")

    played = play([*SCRIPT, walk(50)], meddle, game=game)

    card = played.card
    assert (card.ending, card.valid, card.score) == ("game_over", True, gold_of(6))
    assert (card.restores, card.rollbacks, card.tool_results) == (1, 0, {"ok": 3})
    assert replayed(played.events) == (None, 7)

    def fewer(stepped):
        return replace(stepped, actions=stepped.actions[:3], rewards=stepped.rewards[:3])

    def other(stepped):
        return replace(stepped, actions=(0, *stepped.actions[1:]))

    for change, problem in ((fewer, "came back at step 3, and had reached 5"), (other, "other actions")):
        assert problem in replayed(forged(played.events, "environment.stepped", change, number=2))[0]


def test_an_error_that_passes_leaves_no_trace_in_play(play):
    card = play(SCRIPT, game=CliffGame({5: [OSError("busy")]})).card

    assert (card.valid, card.score, card.restores, card.tool_results) == (True, gold_of(6), 1, {"ok": 3})


def test_an_action_that_always_breaks_the_environment_earns_no_other_try(play):
    played = play([*SCRIPT, walk(50)], game=CliffGame({7: [KeyError("wheel")] * 9}), max_restarts=1)

    assert (played.card.ending, played.card.valid) == ("game_died", False)
    assert "broke after step 6 (KeyError: 'wheel')" in played.card.detail
    assert len(played.server.requests) == 3


def test_a_restore_that_differs_only_in_what_is_hidden_is_refused(play):
    game = CliffGame()

    async def meddle(stage):
        await asyncio.to_thread(stage.server.wait_for, 2)
        await stage.kill("host")
        game.hidden = 1
        stage.begin("host")

    card = play([walk(3), Hang()], meddle, game=game).card

    assert (card.ending, card.valid) == ("host_failed", False)
    assert "after input 1" in card.detail


def with_stats(**stats):
    return lambda result: replace(
        result, standing=replace(result.standing, stats=result.standing.stats | stats)
    )


def first_step(**fields):
    return lambda stepped: replace(
        stepped, **{name: (value, *getattr(stepped, name)[1:]) for name, value in fields.items()}
    )


def test_each_kind_of_forgery_is_found(play):
    events = play(SCRIPT, game=CliffGame()).events
    forgeries = [
        ("tool.finished", with_stats(gold=9999), f"gold is {gold_of(6):g}, and was logged as 9999"),
        ("tool.finished", lambda one: replace(one, digest="0" * 16), "observation has another hash"),
        (
            "tool.finished",
            lambda one: replace(one, standing=replace(one.standing, game_over=False)),
            "game_over is True",
        ),
        (
            "reader.sampled",
            lambda one: replace(one, stats={"gold": 1}),
            "steps is 7, and was logged as absent",
        ),
        ("environment.reset", lambda one: replace(one, digest="0" * 16), "Step 0 is the first"),
        ("environment.stepped", first_step(rewards=500.0), "Step 6 is the first"),
        ("environment.stepped", first_step(actions=-1), "Step 6 cannot be played: -1 is no action"),
        ("environment.stepped", first_step(actions=2, rewards=0.0), "ends at step 6 on replay"),
        ("environment.stepped", lambda one: replace(one, after=2), "do not follow step 5"),
        ("run.started", lambda one: replace(one, seed=2), "Step 1 is the first"),
    ]
    without_steps = [event for event in events if not event.kind.startswith("environment.")]

    assert replayed(events) == (None, 7)
    assert "Step 0 is the first" in replayed(without_steps)[0]
    for kind, change, problem in forgeries:
        assert problem in replayed(forged(events, kind, change))[0], problem

    unplayed = StepReplay(next(event.data for event in events if event.kind == "run.started"))
    for event in forged(events, "tool.finished", with_stats(reward=9999)):
        unplayed.take(event)
    assert "reward is 9999, and the logged rewards add up to" in unplayed.unearned_reward()


@pytest.mark.parametrize("baseline", ["idle", "random"])
def test_the_baselines_play(play, baseline):
    card = play([], game=CliffGame(), model=f"baseline:{baseline}", max_turns=2).card

    assert card.valid and set(card.tool_results) == {"ok"}
    assert (card.stats["steps"] == 200) == (baseline == "idle")
