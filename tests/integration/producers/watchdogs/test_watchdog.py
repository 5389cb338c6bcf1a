"""Each watchdog, live, against a game that is made to misbehave."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from stand_ins.model_server import Hang
from support.runs import calls, wait

DIG = calls("dig")


def trips(played):
    return [(trip.rule, trip.action) for trip in played.of("watchdog.tripped")]


@pytest.mark.parametrize(("switch", "reason"), [("black", "is black"), ("small", "320x200, not 640x400")])
def test_no_model_is_called_on_a_bad_frame_and_play_goes_on_after_it(play, switch, reason):
    held_reply = Hang(then=calls(wait(10)))

    async def meddle(stage):
        await stage.until("model.requested")
        await stage.until("host.checked")
        stage.switch(switch)
        held_reply.event.set()
        await stage.until("host.checked", lambda check: check.bad_frame, count=2)
        await stage.until("watchdog.tripped")
        assert len(stage.server.requests) == 1
        stage.switch(switch, on=False)

    played = play([held_reply, DIG], meddle, max_turns=2)

    assert (trips(played), played.card.valid) == ([("bad_frame", "hold")], True)
    assert reason in played.of("watchdog.tripped")[0].reason
    assert {result.picture.width for result in played.of("tool.finished") if result.picture} == {640}
    kinds = [event.kind for event in played.events]
    assert "model.requested" not in kinds[kinds.index("watchdog.tripped") : kinds.index("watchdog.cleared")]


def test_a_frame_that_stays_black_ends_the_run(play):
    async def meddle(stage):
        stage.switch("black")

    played = play([], meddle, bad_frame_seconds=1.5)

    assert trips(played)[-1] == ("bad_frame", "end")
    assert (played.card.ending, played.card.valid, played.card.requests) == ("watchdog", False, 0)


@pytest.mark.parametrize("options", [{"max_restarts": 0}, {"game": {"restores": "never"}}], ids=str)
def test_a_dead_game_ends_the_run_as_invalid_with_its_last_valid_score(play, options):
    async def meddle(stage):
        await stage.until("model.requested", count=2)
        await stage.kill_game()

    played = play([DIG, Hang()], meddle, **options)

    card = played.card
    assert (card.ending, card.outcome, card.valid) == ("game_died", "infrastructure", False)
    assert card.invalid_reasons == ["game_died: The toy has exited."]
    assert (card.score, card.score_basis) == (10, "last_valid_sample")
    assert played.of("reader.sampled")[-1].status == "exited"


@pytest.mark.parametrize(
    ("switch", "said"), [("torn", "torn: Two reads differed."), ("silent", "it is silent")]
)
def test_a_reader_without_valid_samples_ends_the_run_as_invalid(play, switch, said):
    async def meddle(stage):
        await stage.until("model.requested")
        stage.switch(switch)

    played = play([Hang()], meddle, reader_silent_seconds=2, max_restarts=0)

    assert (trips(played)[-1], played.card.valid) == (("reader_stale", "end"), False)
    assert said in played.card.invalid_reasons[0]
    assert all(
        (s.stats, s.clock, s.paused) == ({}, None, None)
        for s in played.of("reader.sampled")
        if s.status != "ok"
    )


def test_a_host_that_goes_silent_is_waited_for_and_then_given_up(play):
    async def meddle(stage):
        await stage.until("model.requested")
        await stage.kill("host")

    played = play([Hang()], meddle, reader_silent_seconds=1, host_absent_seconds=4)

    assert trips(played)[-2:] == [("host_silent", "hold"), ("host_silent", "end")]
    assert "reader has gone silent" in played.card.invalid_reasons[0]


def test_a_stuck_clock_restarts_the_game(play):
    async def meddle(stage):
        stage.switch("stuck")
        await stage.until("game.closed")
        stage.switch("stuck", on=False)

    played = play(lambda received: calls(wait(100)), meddle, clock_stuck_seconds=1)

    assert trips(played)[0] == ("clock_stuck", "restart")
    assert [result.status for result in played.results] == ["interrupted", "ok"]
    assert (played.card.ending, played.card.rollbacks) == ("budget_used", 1)


def test_a_stall_is_an_alert_and_then_a_restart_from_the_checkpoint(play):
    async def meddle(stage):
        stage.switch("slow")
        await stage.until("game.closed")
        stage.switch("slow", on=False)

    script = [DIG, calls(("dig", {"hold": "slow", "mark": "stalls"})), DIG]
    played = play(script, meddle, stall_seconds=2, checkpoint_seconds=1e-9, max_turns=3)

    assert trips(played)[:2] == [("stall", "alert"), ("stall", "restart")]
    assert "stall" in [cleared.rule for cleared in played.of("watchdog.cleared")]
    assert (played.card.score, played.card.rollbacks, played.card.valid) == (20, 1, True)


def test_an_action_that_repeats_to_no_effect_is_pointed_out(play):
    held_reply = Hang(then=calls("survey"))

    async def meddle(stage):
        await stage.until("watchdog.tripped")
        held_reply.event.set()

    useless = ("dig", {"gold": "x"})
    played = play(
        [calls("dig", "dig", "dig", useless, useless, useless), held_reply, DIG],
        meddle,
        max_repeats=3,
        max_turns=3,
    )

    assert trips(played) == [("repeating", "alert")]
    assert "The same dig call had no effect 3 times in a row." in played.server.requests[2].last_text


def test_play_goes_on_after_another_program_took_the_memory_for_a_while(play, monkeypatch):
    held_reply, memory = Hang(then=DIG), SimpleNamespace(available=2**33)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)

    async def meddle(stage):
        await stage.until("model.requested")
        memory.available = 2**20
        await stage.until("watchdog.tripped")
        held_reply.event.set()
        await stage.until("host.checked", lambda check: check.free_mb == 1, count=2)
        assert len(stage.server.requests) == 1
        memory.available = 2**33

    played = play([held_reply, DIG], meddle, max_turns=2)

    assert (trips(played), played.card.score, played.card.valid) == ([("memory", "hold")], 20, True)


def test_the_memory_guard_closes_the_game_and_scores_the_last_valid_sample(play):
    played = play(lambda received: Hang(), min_free_mb=10**9, host_absent_seconds=1.5)

    assert trips(played) == [("memory", "hold"), ("memory", "end")]
    assert (played.card.score, played.card.score_basis, played.card.valid) == (0, "last_valid_sample", False)
    with pytest.raises(ProcessLookupError):
        os.kill(played.of("reader.sampled")[0].state["pid"], 0)


@pytest.mark.parametrize("cause", ["focus", "stop control"])
def test_no_input_is_sent_without_focus_or_under_the_local_stop(play, cause):
    held_reply = Hang(then=DIG)

    async def meddle(stage):
        file = stage.switches / "unfocused" if cause == "focus" else stage.machine.stop_file
        await stage.until("model.requested")
        file.touch()
        held_reply.event.set()
        await asyncio.gather(
            stage.until("tool.called", lambda call: call.by == "model"), stage.until("watchdog.tripped")
        )
        assert stage.journal == []
        file.unlink()

    played = play([held_reply], meddle, max_turns=1)

    assert (trips(played), played.card.score) == ([("input_blocked", "hold")], 10)


@pytest.mark.parametrize("call", [wait(10**5), "dig"], ids=["in a wait", "after an action"])
def test_the_host_pauses_by_itself_when_the_agent_is_gone(play, call):
    async def meddle(stage):
        stage.switch("slow")
        await stage.until("reader.sampled", lambda sample: not sample.paused)
        await stage.kill("agent")
        stage.switch("slow", on=False)
        await stage.until("game.paused")
        stage.game.speed = 10**5
        stage.begin("agent")

    script = [calls(("dig", {"hold": "slow"}) if call == "dig" else call)]
    played = play(script, meddle, game={"speed": 0.1, "acts_paused": False}, game_seconds=10**5, max_turns=1)

    assert [result.status for result in played.results] == ["ok"], (
        "the wait goes on as if nothing had happened"
    )
    assert played.card.valid
