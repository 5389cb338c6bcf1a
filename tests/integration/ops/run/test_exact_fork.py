import asyncio
import functools
import logging
import re
import threading
import time

import pytest

from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.display.progress import show_progress
from longplay.ops.run.fork import prepare_fork, warn_if_elsewhere
from longplay.producers.role_follower import RoleFollower
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import fork
from longplay.schemas.events import Parent, StopRequested
from stand_ins import toy_inn
from stand_ins.toy_farm import Farm
from stand_ins.toy_game import ToyGame
from stand_ins.toy_inn import Inn, InnGame
from stand_ins.toy_mine import Mine
from support.cli import TOY
from support.forks import in_family, play_from
from support.runs import calls, wait

PLAN = {
    "seconds": 25,
    "steps": [{"tool": "plant", "arguments": {"plot": 1}, "reason": "Once it is paid for."}],
}
REPLIES = [
    calls(("look_at", {"plot": 2}), wait(30, stat="gold", at_least=7)),
    calls(("follow_plan", PLAN)),
    calls(("look_at", {"plot": 1})),  # Its message stays unread, and it counts as a turn that only reads.
    calls(("look_at", {"plot": 3})),
    calls("dig", wait(3)),
]
RULES = {"max_turns": 5, "plan_mode": True, "free_reading_replies": 1, "action_delay_seconds": 1}
BY_SAVES = LaunchConfig(TOY, {"repeats": False})


def by_turn(request):
    return REPLIES[int(re.findall(r"Turn (\d+) of", request.last_text)[-1]) - 1]


@pytest.fixture
def family(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    def run(work, make_game=InnGame, launch=None, script=by_turn):
        return in_family(broker, tmp_path, launch or LaunchConfig(toy_inn.__file__), make_game, script, work)

    return run


def test_a_game_that_repeats_is_forked_at_every_turn_with_all_that_no_save_holds(family):
    async def work(runs):
        parent = await runs.play(checkpoint_seconds=1e-9, **RULES)
        forks = [await runs.fork(parent, turn) for turn in range(1, 6)]
        return parent, await runs.exact_turns(parent), forks

    parent, turns, forks = family(work)

    assert {call.by for call in parent.of("tool.called")} == {"model", "harness", "executor", "reflex"}
    assert turns == [1, 2, 3, 4, 5]
    for turn, child in enumerate(forks, 1):
        assert child.card.valid
        assert child.card.parent == Parent(parent.run, turn, False, clock=[0, *parent.clocks][turn - 1])
        assert play_from(child, turn) == play_from(parent, turn)
        assert {call.turn for call in child.of("tool.called") if call.by != "harness"} == set(range(turn, 6))


def test_a_fork_that_does_not_arrive_at_its_parents_state_never_plays(family):
    async def work(runs):
        parent, stage = await runs.play(**RULES | {"max_turns": 3}), runs.stage()
        stage.switch("bare")
        await stage.start(prepared=await runs.prepare(parent, 3))
        return await stage.end()

    child = family(work)

    assert (child.card.valid, child.card.ending, child.of("turn.started")) == (False, "host_failed", [])
    cause = "After `pick` of turn 2 was made again, it is failed, and was ok; fruit is 1, and was 0."
    assert cause in child.of("run.finished")[0].detail
    assert "--from-save" in child.of("run.finished")[0].detail


def test_a_game_with_quick_saves_is_saved_at_the_start_of_every_turn(family):
    class Quick(ToyGame):
        quick_saves = True

    async def work(runs):
        parent = await runs.play(model="baseline:script", max_turns=3)
        return parent, await runs.exact_turns(parent), await runs.fork(parent, 3)

    parent, turns, child = family(work, functools.partial(Quick, repeats=False), BY_SAVES)

    assert (turns, len(parent.of("game.saved"))) == ([1, 2, 3], 2)
    assert play_from(child, 3) == play_from(parent, 3)


def test_a_new_game_is_never_labelled_with_a_later_turn(family):
    async def work(runs):
        parent = await runs.play(max_turns=2)
        return await fork.checkpoints(LoggedRun(runs.log, parent.run))

    points = family(work, lambda switches: Mine(seeded=False), script=[calls("survey")] * 2)

    assert [(point.turn, point.exact) for point in points] == [(1, False)]


NO_NEARER_SAVE = "the run has no nearer save. For more choice, lower `checkpoint_seconds` in new runs."


def test_a_fork_that_starts_elsewhere_says_where_and_why(family, caplog):
    async def work(runs):
        parent = await runs.play(model="baseline:script", max_turns=2)
        from_save = await prepare_fork(Home(), runs.log, parent.run, 2, from_save=True)
        return [await runs.prepare(parent, 1), await runs.prepare(parent, 2), from_save]

    with caplog.at_level(logging.WARNING, "longplay"):
        for prepared in family(work, functools.partial(ToyGame, repeats=False), BY_SAVES):
            warn_if_elsewhere(prepared)

    assert [message for message in caplog.messages if message.startswith("You asked")] == [
        f"You asked for turn 2, and the fork starts at turn 1, after 0 game seconds. "
        f"{why}, and {NO_NEARER_SAVE}"
        for why in ("Toy does not repeat", "You asked for a save")
    ]


@pytest.mark.heavy
def test_a_fork_of_play_in_real_time_says_where_it_starts_if_the_game_ran_on_until_its_save(family):
    async def work(runs):
        parent = await runs.play(
            model="baseline:script", real_time=True, checkpoint_seconds=1e-9, max_turns=4, game_seconds=1e6
        )
        points = await fork.checkpoints(LoggedRun(runs.log, parent.run))
        return parent, [(point, await runs.prepare(parent, point.turn)) for point in points[:4]]

    parent, forks = family(work, ToyGame, LaunchConfig(TOY), [])

    for point, prepared in forks:
        is_the_turns_start = point.whole and point.clock == [0, *parent.clocks][point.turn - 1]
        assert ("Play in real time does not repeat" not in prepared.warning) == is_the_turns_start
    assert any(prepared.warning for _, prepared in forks)


@pytest.mark.heavy
def test_a_run_that_does_not_repeat_past_a_step_is_forked_from_a_save_even_after_a_kill(family):
    async def work(runs):
        parent, stage = await runs.play(**RULES, checkpoint_seconds=1e-9), runs.stage()
        stage.switch("bare")
        prepared = await prepare_fork(Home(), runs.log, parent.run, 3, from_save=True)
        await stage.start(prepared=prepared)
        rest = await fork.rest_of_opening(runs.log, {}, "killed", prepared.start)
        return parent, prepared, rest, await stage.end()

    parent, prepared, rest, child = family(work)

    assert child.card.valid
    assert child.of("game.opened")[0].standing.clock == child.card.parent.clock == parent.clocks[1]
    assert (rest, rest[-1].catch_up) == (prepared.inherited, ())
    assert (prepared.warning, child.card.parent.from_save) == ("", True)


@pytest.mark.heavy
def test_the_time_of_catching_up_is_not_the_players(family):
    delay = []

    class Late(InnGame):
        def open(self, launch):
            time.sleep(sum(delay))
            return super().open(launch)

    async def work(runs):
        parent = await runs.play(model="baseline:script", max_turns=3)
        delay.append(8)
        return await runs.fork(parent, 3, real_seconds=6)

    child = family(work, Late)

    assert (child.card.ending, child.card.valid) == ("turn_cap", True)
    assert child.card.real_seconds < 6


@pytest.mark.heavy
def test_a_fork_of_a_fork_is_exact_and_can_be_proven(family):
    async def work(runs):
        parent = await runs.play(checkpoint_seconds=1e-9, **RULES)
        grandchild = await runs.fork(await runs.fork(parent, 2), 4)
        await runs.check(grandchild)
        return parent, grandchild

    parent, grandchild = family(work)

    assert play_from(grandchild, 4) == play_from(parent, 4)


@pytest.mark.heavy
def test_other_rules_hold_only_from_the_forks_first_turn(family):
    async def work(runs):
        parent = await runs.play(**RULES)
        return parent, await runs.fork(parent, 3, reflexes=False, plan_mode=False, real_time=True)

    parent, child = family(work)

    assert child.of("game.opened")[0].standing == parent.results[2].standing


class Dying(InnGame):
    """Each time that the clock passes the next of `deaths`, the game exits."""

    deaths = []

    def open(self, launch):
        inn = Inn(self, launch)
        advance = inn.advance

        def advance_or_die(to, stop):
            advance(to, stop)
            if self.deaths and inn.clock >= self.deaths[0]:
                self.deaths.pop(0)
                inn.process.kill()
                inn.process.wait()

        inn.advance = advance_or_die
        return inn


@pytest.mark.heavy
@pytest.mark.parametrize("checkpoint_seconds", [0, 1e-9])
def test_turns_before_and_after_a_rollback_begin_as_the_parents_did(family, monkeypatch, checkpoint_seconds):
    monkeypatch.setattr(Dying, "deaths", [45])

    async def work(runs):
        parent = await runs.play(model="baseline:script", checkpoint_seconds=checkpoint_seconds)
        forks = {turn: await runs.fork(parent, turn) for turn in await runs.exact_turns(parent)}
        for child in forks.values():
            await runs.check(child)
        return parent, forks

    parent, forks = family(work, Dying)

    assert (parent.card.rollbacks, len(forks)) == (1, parent.card.turns)
    for turn, child in forks.items():
        assert (
            child.of("game.opened")[0].standing.clock
            == child.card.parent.clock
            == [0, *parent.clocks][turn - 1]
        )
        assert child.card.stats == parent.card.stats


@pytest.mark.heavy
@pytest.mark.parametrize("dies_at", [25, 65], ids=["as it catches up", "later"])
def test_a_fork_whose_game_dies_goes_back_no_further_than_its_start(family, monkeypatch, dies_at):
    async def work(runs):
        parent = await runs.play(model="baseline:script")
        monkeypatch.setattr(Dying, "deaths", [dies_at])
        await runs.check(child := await runs.fork(parent, 3))
        return parent, child

    parent, child = family(work, Dying)

    assert (len(child.of("game.closed")), child.card.stats["gold"]) == (1, parent.card.stats["gold"])
    assert {opened.standing.clock for opened in child.of("game.opened")} == {40}


@pytest.mark.heavy
def test_a_fork_says_how_far_it_has_caught_up_and_can_be_stopped_meanwhile(family, capsys):
    is_slow = threading.Event()

    class Slow(InnGame):
        def open(self, launch):
            inn = Inn(self, launch)
            if is_slow.is_set():
                inn.advance = lambda to, stop: Farm.advance(inn, to, stop)
                self.speed = 0.1
            return inn

    async def work(runs):
        parent, stage = await runs.play(model="baseline:script"), runs.stage()
        is_slow.set()
        await stage.start(prepared=await runs.prepare(parent, 5))
        async with RoleFollower(runs.log, stage.run, ScorecardFold).following() as follower:
            showing = asyncio.create_task(show_progress(follower))
            note = await stage.until("game.noted")
            await stage.operator.append(StopRequested("Enough."))
            child = await stage.end()
            await showing
        return note, child

    note, child = family(work, Slow)

    assert note.topic == "catching up"
    assert (
        "Making the play so far again: {done} of {total} steps".format(**note.details)
        in capsys.readouterr().err
    )
    assert 0 < note.details["done"] < note.details["total"]
    assert (child.card.ending, child.of("game.opened")) == ("stopped", [])
