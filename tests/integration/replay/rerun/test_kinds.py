"""Honest runs of each kind must come out the same, and a changed call or input must not."""

import asyncio
import itertools

import pytest

from longplay.ops.config.plugins import find_game
from longplay.replay.export import Export
from longplay.replay.publishing import logs
from longplay.replay.publishing.scrubber import Private, Scrubber
from longplay.schemas import events
from longplay.schemas.game import Standing
from stand_ins.toy_farm import FarmGame
from stand_ins.toy_game import ToyGame
from support import runs
from support.cartridges import CARTRIDGES, TinyGame
from support.forging import change, forged, index, rerun_of
from support.outside import play_outside, session_of, turn
from support.plans import plant
from support.replays import exported
from support.runs import calls, wait

heavy = pytest.mark.heavy


@pytest.fixture
def proven(broker, tmp_path):
    """Plays a run, and gives it with its export and its rerun, which must prove its score."""

    def prove(game, script, meddle=None, fresh=None, **flags):
        played = runs.play(broker, tmp_path, script, meddle, game=game, footage=False, **flags)
        path = exported(broker, played, tmp_path)
        found = rerun_of(path, fresh or game)
        assert (found.outcome, found.reason, found.score) == ("same", "", played.card.score)
        return played, path, found

    return prove


def over_and_over(*replies):
    script = itertools.cycle(replies)
    return lambda request: next(script)


def with_arguments(old, new):
    """Changes a call, in the reply too."""

    def edit(bodies):
        place = index(bodies, "tool.called", arguments=old)
        change(bodies, place, "arguments", new)
        reply = index(bodies[:place], "model.replied", -1)
        made = bodies[reply].reply.calls
        at = int(bodies[place].call_id.split(".")[1]) - 1
        call = type(made[at])(made[at].id, made[at].name, new)
        change(bodies, reply, "reply.calls", (*made[:at], call, *made[at + 1 :]))

    return edit


def test_a_plan_and_reflexes_are_made_at_their_logged_times(proven, tmp_path):
    plan = ("follow_plan", {"seconds": 90, "steps": [plant(0), plant(5)]})
    played, path, _ = proven(FarmGame(speed=200), [calls(plan), calls(wait(100))], plan_mode=True)

    def unplanned(bodies):
        change(bodies, index(bodies, "tool.called", by="executor"), "name", "survey")

    def too_soon(bodies):
        call = bodies[index(bodies, "tool.called", by="reflex")]
        change(bodies, index(bodies, "tool.finished", call_id=call.call_id), "standing.clock", 1.0)

    assert played.card.assisted_calls["executor"] == 3
    assert played.card.assisted_calls["reflex"] > 3
    for edit, reason in ((unplanned, "the plan did not ask for"), (too_soon, "the reflex was not due")):
        assert reason in rerun_of(forged(path, edit, tmp_path / "forged"), FarmGame()).reason


def test_a_call_that_publishing_changed_is_no_forgery(proven, tmp_path):
    script = [calls(("dig", {"mark": "ada@example.org"})), calls(("dig", {"gold": 735190862}), wait(100))]
    played, path, _ = proven(ToyGame(), script)

    def published(*hide):
        asyncio.run(logs.write(Export(path), tmp_path / "public", Scrubber(Private(hide=hide))))
        return rerun_of(tmp_path / "public", ToyGame())

    harmless, changed = published(), published("735190862")

    assert (harmless.outcome, harmless.score) == ("same", played.card.score)
    assert (changed.outcome, changed.score, changed.difference) == ("unchecked", None, None)
    assert "scrubbed for publishing" in changed.reason
    assert "Turn 2, call 2.1 (dig)" in changed.reason


def test_play_that_a_rollback_undid_is_left_out_and_told(proven, tmp_path):
    (switches := tmp_path / "switches").mkdir()
    (switches / "held").touch()

    async def crash(stage):
        await stage.until("input.sent", lambda sent: sent.input.detail == "fatal")
        await stage.kill_game()
        await stage.until("game.closed")
        stage.switch("held", False)

    fatal = ("dig", {"mark": "fatal", "hold": "held"})
    script = [calls(("dig", {"gold": 500}), fatal), calls("dig", wait(100))]
    played, _, found = proven(ToyGame(switches), script, crash, ToyGame())

    assert (played.card.score, played.card.rollbacks, found.undone_calls) == (10, 1, 2)
    assert found.warnings == ["Nothing proves that a crash caused its 1 rollback(s), which undid 2 call(s)."]


def test_the_score_of_a_stopped_run_is_not_passed_off_as_a_result(proven, tmp_path):
    async def stop(stage):
        await stage.until("turn.ended")
        await stage.operator.append(events.StopRequested("Enough."))

    played, _, found = proven(ToyGame(), over_and_over(calls("dig")), stop, game_seconds=10**6)

    assert f"It is not valid, so its score is no result. {played.card.invalid_reasons[0]}" in found.warnings


def test_an_action_delay_and_a_scaled_click_in_a_narrow_view_repeat(proven):
    script = [calls(("click", {"x": 5, "y": 5}), "dig"), calls(wait(100))]
    played, _, _ = proven(ToyGame(), script, view="screen", action_delay_seconds=2, picture_width=320)

    assert [result.status for result in played.results] == ["ok", "invalid", "ok"]


def test_an_outside_agents_run_repeats(broker, tmp_path):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.play(turn("dig", wait(10)))
            await session.play(turn("dig", wait(100)))

    played = play_outside(broker, tmp_path, agent)
    found = rerun_of(exported(broker, played, tmp_path), ToyGame())

    assert (found.outcome, found.score) == ("same", 20)


@pytest.mark.parametrize("real_time", [False, pytest.param(True, marks=heavy)])
def test_atari_repeats_and_another_move_does_not(proven, tmp_path, real_time):
    game = find_game("atari")
    up, down = (calls(("controls", {"move": move}), wait(0.5)) for move in ("up", "down"))
    played, path, _ = proven(game, over_and_over(up, down), game_seconds=2, real_time=real_time)
    edit = with_arguments('{"move": "up"}', '{"move": "down"}')

    assert played.card.valid
    assert rerun_of(forged(path, edit, tmp_path / "forged"), game).difference.call == "1.1"


@heavy
def test_a_frame_with_another_hash_is_found_in_the_same_pass(proven):
    game = find_game("atari")
    _, path, _ = proven(game, over_and_over(calls(wait(1))), game_seconds=2)

    class Shifted(type(game)):
        def boot(self, scenario, seed):
            machine = super().boot(scenario, seed)
            machine.screen = lambda: bytes(machine.size[0] * machine.size[1] * 3)
            return machine

    assert "has another hash" in rerun_of(path, Shifted()).reason


@heavy
@pytest.mark.parametrize("mode", [{}, {"real_time": True}, {"plan_mode": True}], ids=str)
@pytest.mark.parametrize("console", CARTRIDGES)
def test_each_console_repeats(proven, tmp_path, console, mode):
    game = TinyGame(CARTRIDGES[console], CARTRIDGES[console].write(tmp_path))
    presses = [{"buttons": ["none:7", "a", "b"]}, {"buttons": ["none:5"]}, {"buttons": ["up", "a"]}]
    script = [calls(("press", each)) for each in presses]
    if "plan_mode" in mode:
        late = [{"path": "clock", "op": ">=", "value": 0.3}]
        steps = [{"tool": "press", "arguments": each, "when": late} for each in presses]
        script = [calls(("follow_plan", {"seconds": 5, "steps": steps}))]
    script += [
        calls(("controls", {"b": True}), wait(0.2)),
        calls(("press", {"buttons": ["b", "a", "a", "a", "b"]})),
    ]
    played, _, _ = proven(game, script, **mode)

    assert (played.card.score, played.card.ending) == (3, "game_over")


@pytest.mark.parametrize(
    ("name", "player"),
    [
        ("trek", "script"),
        pytest.param("adventure", "script", marks=heavy),
        pytest.param("gym:CartPole-v1", "random", marks=heavy),
        pytest.param("crafter", "script", marks=heavy),
        pytest.param("nethack", "script", marks=heavy),
        pytest.param("efp", "random", marks=heavy),
        pytest.param("flood", "script", marks=heavy),
    ],
)
def test_a_baselines_run_repeats_and_a_forged_last_score_does_not(proven, tmp_path, name, player):
    game = find_game(name)
    played, path, _ = proven(game, [], model=f"baseline:{player}", max_turns=6)
    stat = next(iter(played.of("run.started")[0].scenario.score.weights)).removeprefix("max(").rstrip(")")

    def richer(bodies):
        change(bodies, index(bodies, "tool.finished", -1), f"standing.stats.{stat}", 12345)

    is_summed = stat == "reward"  # Plain `verify` adds up an environment's rewards.
    first = rerun_of(forged(path, richer, tmp_path / "forged", int(is_summed)), game).difference
    assert (first.stat, first.logged) == (stat, 12345)


@heavy
def test_a_game_over_that_only_an_opening_shows_is_not_proven(proven, tmp_path):
    game = find_game("trek")
    _, path, _ = proven(game, [], model="baseline:script", max_turns=2)

    def over(bodies):
        ending = events.GameOpened(Standing(None, True, {}, game_over=True), restored=True)
        bodies[index(bodies, "tool.finished", -1) :] = [ending, events.RunFinished("game_over")]

    assert "ends in a call that has no result" in rerun_of(forged(path, over, tmp_path / "f"), game).reason


@heavy
def test_an_earlier_revision_does_not_lift_the_rules_of_input(proven, tmp_path, monkeypatch):
    """The first release let a player type what looks like a score. A log may claim to be of it."""
    game, typed = find_game("adventure"), "You scored 350 out of a possible 430, using 1 turn."
    played, path, _ = proven(game, [calls(("interact", {"text": typed}))], max_turns=1)
    sent = []
    monkeypatch.setattr(
        "longplay.producers.backends.terminal.session.TerminalSession._play",
        lambda session, strokes, expect=None: sent.append(strokes) or (1, ""),
    )

    def earlier(bodies):
        change(bodies, index(bodies, "run.started"), "game.revision", 0)
        change(bodies, index(bodies, "tool.finished", call_id="1.1"), "status", "ok")

    assert played.results[0].status == "refused"
    assert rerun_of(forged(path, earlier, tmp_path / "forged"), game).calls > 1
    assert sent == []
