"""An outside agent under the referee, on the toy game with a real broker and host."""

import asyncio
import functools

import pytest

from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunFinished
from support.outside import play_outside, session_of, turn

LEAVE = RunFinished("agent_left", "Bye.")
AMPLE_SECONDS = 10**7  # In real time, the toy game uses up its own budget in 20 ms.


def dig(mark, **more):
    return ("dig", {"mark": mark, **more})


@pytest.fixture
def outside(broker, tmp_path):
    return functools.partial(play_outside, broker, tmp_path)


def test_a_call_is_a_turn_and_the_referee_lets_its_time_pass(outside):
    results = []

    async def agent(stage):
        async with session_of(stage) as session:
            await session.join("python", "none")
            briefing = await session.briefing()
            assert "Dig for gold." in briefing.text and "Get rich." in briefing.text
            assert briefing.story[-1].startswith("Turn 1 of 3.") and len(briefing.images) == 1
            while not session.done:
                results.append(await session.play(turn(dig("a")), "For gold."))
            results.append(await session.play(turn(dig("late"))))
        assert stage.journal == ["a"] * 3

    played = outside(agent, max_turns=3)

    assert played.clocks == [8, 16, 24]
    assert results[0].text == 'Dug 10; paused=True.\n\n{"gold": 10, "clock": 8.0}'
    assert results[0].next_turn.startswith("Turn 2 of 3. Time left: 92 game seconds.")
    assert [(one.status, one.done) for one in results] == [("ok", False)] * 2 + [
        ("ok", True),
        ("refused", True),
    ]
    assert results[-1].next_turn.startswith("The run has ended: turn_cap. Score: 30.")
    card = played.card
    assert (card.valid, card.score, card.turns, card.model) == (True, 30, 3, "agent:tester")
    assert (card.agent.name, card.agent.via, card.agent.confinement) == ("tester", ("python",), "none")


def test_an_agent_is_told_that_the_budget_which_it_used_was_game_time(outside):
    results = []

    async def agent(stage):
        async with session_of(stage) as session:
            await session.join("python", "none")
            await session.briefing()
            results.append(await session.play(turn(dig("a"))))

    outside(agent, game_seconds=8)

    assert results[0].next_turn.startswith("The run has ended: budget_used. Its game time has run out. Score")


def test_an_agent_that_skips_the_briefing_gets_the_first_view_before_its_result(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            result = await session.play(turn(dig("a"), "observe"))
            assert result.text.index('"gold": 0') < result.text.index("Dug") < result.text.index('"gold": 10')
            assert result.images == (
                *result.earlier_images,
                *result.calls[1].images,
                *result.observation_images,
            )
            assert len(result.earlier_images) == 1

    outside(agent, max_turns=1)


def test_what_longplay_did_not_see_is_unknown(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.play(turn("observe"))

    card = outside(agent, max_turns=1, agent_model="some-model").card

    assert card.model == "agent:tester with some-model"
    unseen = (card.cost_usd, card.spent_usd, card.requests, card.tokens.input, card.compactions)
    assert (*unseen, card.agent.other_tools) == (None,) * 6


def test_a_batch_is_one_turn_under_the_rules_for_a_reply(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            many = await session.play(turn(dig("a"), dig("b"), dig("c"), "survey"))
            bad = await session.play(turn(dig("d", gold="much"), dig("e")))
            assert [call.status for call in many.calls] == ["ok", "ok", "refused", "ok"]
            assert [call.status for call in bad.calls] == ["invalid", "refused"]
            assert (many.status, bad.status, stage.journal) == ("refused", "invalid", ["a", "b"])

    assert outside(agent, max_turns=2, max_actions=2).card.turns == 2


def test_invalid_calls_end_the_run_as_the_players_failure(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            while not session.done:
                assert (await session.play([("fly", "{not json")])).status == "invalid"

    card = outside(agent, max_invalid_inputs=3).card
    assert (card.ending, card.valid, card.turns) == ("invalid_inputs", True, 3)


def test_parallel_calls_are_each_played_once_in_order(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            marks = ["a", "b", "b", "c"]
            results = await asyncio.gather(*(session.play(turn(dig(mark))) for mark in marks))
            assert stage.journal == marks
            assert [one.next_turn[:6] for one in results] == ["Turn 2", "Turn 3", "Turn 4", "The ru"]

    outside(agent, max_turns=4)


def test_a_key_is_played_once_even_after_a_kill(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            first, second = await asyncio.gather(*(session.play(turn(dig("a")), key="k") for _ in range(2)))
            assert (first.repeated, second.repeated, second.calls) == (False, True, first.calls)
            with pytest.raises(UsageError, match="other calls, in turn 1"):
                await session.play(turn(dig("b")), key="k")
        async with session_of(stage) as session:
            assert (await session.play(turn(dig("a")), key="k")).repeated
            assert not (await session.play(turn(dig("a")), key="other")).repeated
        assert stage.journal == ["a", "a"]

    outside(agent, max_turns=2)


async def abandon_in_mid_call(stage, session, mark):
    """Gives up on a call whose input has been sent. The call is held open by the switch `slow`."""
    stage.switch("slow")
    playing = asyncio.create_task(session.play(turn(dig(mark, hold="slow"))))
    await stage.until("input.sent", lambda sent: sent.input.detail == mark)
    playing.cancel()
    await asyncio.wait([playing])


@pytest.mark.parametrize("killed", [False, True])
def test_a_call_whose_result_was_lost_is_not_played_again(outside, killed):
    async def retry(stage, session):
        stage.switch("slow", on=False)
        again = await session.play(turn(dig("a", hold="slow")))
        assert (again.repeated, again.status, stage.journal) == (True, "ok", ["a"])
        assert "nothing was played again" in again.text
        assert not (await session.play(turn(dig("a", hold="slow")))).repeated

    async def agent(stage):
        async with session_of(stage) as session:
            await abandon_in_mid_call(stage, session, "a")
            if not killed:
                return await retry(stage, session)
        async with session_of(stage) as session:
            return await retry(stage, session)

    assert outside(agent, max_turns=2).card.score == 20


def test_a_lost_result_comes_with_the_next_one(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await abandon_in_mid_call(stage, session, "a")
            stage.switch("slow", on=False)
            assert "turn 1 may not have reached you" in (await session.play(turn("survey"))).text
            assert "may not have reached" not in (await session.play(turn("survey"))).text

    outside(agent, max_turns=3)


def test_a_request_that_is_given_up_before_its_turn_is_never_played(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            stage.switch("slow")
            first = asyncio.create_task(session.play(turn(dig("a", hold="slow"))))
            second = asyncio.create_task(session.play(turn(dig("b"))))
            await stage.until("input.sent")
            second.cancel()
            stage.switch("slow", on=False)
            await first
            await session.play(turn(dig("c")))
        assert stage.journal == ["a", "c"]

    outside(agent, max_turns=2)


def test_no_move_is_played_in_a_restored_game_that_the_agent_has_not_seen(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.play(turn(dig("a")))
            await stage.kill_game()
            await stage.until("game.opened", lambda opened: opened.rolled_back)
            await session.log.until(lambda: session.log.state.turn.rolled_back)
            blind, queued = await asyncio.gather(session.play(turn(dig("b"))), session.play(turn(dig("c"))))
            assert (blind.status, queued.status) == ("refused", "refused")
            assert '"gold": 0' in blind.text
            await session.play(turn(dig("d")))
        assert stage.journal == ["a", "d"]

    assert outside(agent, max_turns=3).card.rollbacks == 1


def test_the_briefing_shows_a_restored_game_so_that_no_turn_is_lost(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.play(turn(dig("a")), "My reason.")
            await session.note("My note.")
            await stage.kill_game()
            await session.log.until(lambda: session.log.state.turn.rolled_back)
            await session.log.until(lambda: not session.log.state.must_look)
            story = (await session.briefing()).story
            assert 'You: My reason.\ndig({"mark": "a"})' in story and "Your note: My note." in story
            assert story[-1] == '{"gold": 0, "clock": 0.0}'
            assert (await session.play(turn(dig("b")))).status == "ok"

    outside(agent, max_turns=2)


def test_silence_ends_the_run_as_not_valid_and_is_no_stall(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.until_done()
            assert (await session.play(turn(dig("late")))).status == "refused"

    card = outside(agent, agent_silence_seconds=1.5, stall_seconds=0.5).card
    assert (card.ending, card.valid, card.watchdog_trips) == ("agent_silent", False, 0)


def test_in_real_time_the_game_runs_from_the_first_call_until_the_agent_leaves(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.join("python", "none")
            await session.briefing()
            await stage.until("reader.sampled", count=3)
            assert await session.clock() == 0
            await session.play(turn("observe"))
            await stage.until("reader.sampled", lambda sample: (sample.clock or 0) > 1)
            await session.leave("Bye.")
            await stage.until("reader.sampled", lambda sample: sample.paused and sample.clock > 1)
            await session.stop(LEAVE)

    card = outside(agent, real_time=True, game={"speed": 5}, game_seconds=10_000).card
    assert (card.ending, card.outcome) == ("agent_left", "stopped")


def test_a_stop_in_mid_call_answers_that_call(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            waiting = asyncio.create_task(session.play(turn(("wait", {"seconds": 5000}), "survey")))
            await stage.until("tool.started", lambda started: started.call_id == "1.1")
            await stage.operator.append(events.StopRequested("Enough."))
            result = await waiting
            assert [call.status for call in result.calls] == ["partial", "interrupted"]
            assert result.done and "may resume" in result.next_turn

    outside(agent, game={"speed": 1}, game_seconds=10_000)


@pytest.mark.parametrize(
    "calls, reason",
    [([], ""), ([("dig", "{}")] * 257, ""), ([("dig", "x" * 2**20)], ""), (turn("dig"), "x" * 2**17)],
    ids=["none", "many", "long", "wordy"],
)
def test_a_request_past_a_limit_costs_no_turn(outside, calls, reason):
    async def agent(stage):
        async with session_of(stage) as session:
            with pytest.raises(UsageError):
                await session.play(calls, reason)
            with pytest.raises(UsageError, match="has not ended"):
                await session.scorecard()
            assert (await session.play([("dig", '{"mark": "\ud800"}')], "\ud800")).done

    assert outside(agent, max_turns=1).card.tool_calls == 1


@pytest.mark.parametrize("real_time", [False, True])
def test_an_agent_that_leaves_between_moves_has_no_valid_result_in_real_time(outside, real_time):
    async def agent(stage):
        async with session_of(stage) as session:
            while not session.done:
                await session.join("http", "none")
                await session.play(turn("observe"))
                await session.leave("Until my next move.")

    card = outside(agent, real_time=real_time, max_turns=3, game_seconds=AMPLE_SECONDS).card
    assert (card.ending, card.valid) == ("turn_cap", not real_time)
    assert card.valid or "left 2 times" in card.invalid_reasons[0]


def test_a_call_that_is_dropped_and_sent_again_leaves_a_run_in_real_time_valid(outside):
    async def agent(stage):
        async with session_of(stage) as session:
            await session.join("http", "none")
            await abandon_in_mid_call(stage, session, "a")
            await session.leave("It dropped a call.")
            stage.switch("slow", on=False)
            await session.join("http", "none")
            assert (await session.play(turn(dig("a", hold="slow")))).repeated
            await session.play(turn("observe"))

    card = outside(agent, real_time=True, max_turns=2, game_seconds=AMPLE_SECONDS).card
    assert (card.ending, card.valid) == ("turn_cap", True)
