"""Plans and reflexes in a run, with the toy farm."""

import json

import pytest
from msgspec.structs import replace

from longplay.producers.game import UnreadableError
from longplay.producers.host.hosted_game import HostedGame
from stand_ins.toy_farm import POND, ROCK, FarmGame
from support.plans import WEEDING, plant
from support.runs import calls, wait
from support.written import eventually

FARM = {"kind": FarmGame, "plan_mode": True, "game": {"speed": 200}, "game_seconds": 10**6, "max_turns": 1}


def follow(steps=(), emergencies=(), seconds=10**5):
    return calls(("follow_plan", {"seconds": seconds, "steps": steps, "emergencies": emergencies}))


def decided(played):
    return [
        (call.by, call.name, json.loads(call.arguments).get("plot"))
        for call in played.of("tool.called")
        if call.is_hosts
    ]


def test_steps_are_saved_up_for_in_order_and_reported(play):
    late = [{"path": "clock", "op": ">=", "value": 10**6}]
    steps = [plant(0, reason="Near the house."), plant(ROCK), plant(POND), plant(1, when=late), plant(2)]

    played = play([follow(steps)], **FARM, reflexes=False, plan_patience_seconds=100)

    made = [call for call in decided(played) if call[2] != ROCK]
    assert made == [("executor", "plant", 0), ("executor", "raft", POND), ("executor", "plant", POND)]
    assert played.of("tool.called")[2].reason == "Near the house."
    assert not any("with -" in result.text for result in played.of("tool.finished"))
    (result,), (ended,) = played.results, played.of("plan.ended")
    assert result.status == "partial"
    assert ended.reason == "It could do nothing for 100 game seconds."
    assert ended.items[0].waited["gold"] >= 20
    for words in (
        "Step 1, plant plot=0: done, waited",
        "That is rock.",
        "for clock >= 1e+06",
        "Step 5, plant plot=2: not reached",
    ):
        assert words in result.text
    assert played.card.assists == ["plan mode"]
    assert played.card.assisted_calls == {"executor": len(decided(played))}
    assert played.card.tool_calls == 1


def test_an_emergency_comes_first_a_lost_plant_is_replaced_and_a_new_phase_hands_back(play):
    async def meddle(stage):
        await stage.until("tool.finished", lambda result: result.text.startswith("Planted"))
        await stage.until("reader.sampled", lambda sample: sample.state["plants"] and not sample.paused)
        stage.switch("weeds")
        await stage.until("tool.finished", lambda result: result.text == "Weeded.")
        stage.switch("storm")
        await stage.until("tool.finished", lambda result: result.text.startswith("Planted"), count=2)
        stage.switch("shop")

    played = play(
        [follow([plant(0)], [WEEDING])], meddle, **FARM, reflexes=False, plan_patience_seconds=10**5
    )

    assert [call[1:] for call in decided(played)][:3] == [("plant", 0), ("weed", 2), ("plant", 0)]
    assert played.of("plan.ended")[0].reason == "The game is now in the phase shop."


@pytest.mark.parametrize("real_time", [False, True])
def test_no_two_deciders_interleave_and_each_input_has_an_acknowledged_call(play, real_time):
    script = [follow([plant(0), plant(1), plant(2)]), calls("dig", wait(30))]

    played = play(script, **FARM | {"max_turns": 2, "game": {"speed": 50}}, real_time=real_time)

    by = {call.call_id: call.by for call in played.of("tool.called")}
    open_calls, senders = [], []
    for event in played.events:
        if event.kind == "tool.started":
            open_calls.append(event.data.call_id)
        elif event.kind == "tool.finished":
            assert open_calls.pop() == event.data.call_id
        elif event.kind == "input.sent":
            assert event.data.call_id == open_calls[-1]
            senders.append((by[event.data.call_id], event.data.input.detail.partition(" ")[0]))
    assert set(senders) == {("executor", "plant"), ("reflex", "pick"), ("model", "")}
    assert played.results[0].status == "ok"
    assert played.card.assists == ["plan mode", "the reflex pick"]
    assert "Picked" not in played.server.requests[-1].data.decode()


def test_the_executors_call_waits_for_the_focus_in_a_paused_game(play):
    async def meddle(stage):
        stage.switch("held")
        await eventually(lambda: stage.journal)
        stage.switch("unfocused")
        stage.switch("held", on=False)
        dug = await stage.until("tool.finished", lambda result: result.text.startswith("Dug"))
        assert not dug.standing.paused
        await stage.until("reader.sampled", lambda now: now.paused and now.clock >= dug.standing.clock)
        assert stage.journal == ["first"]
        stage.switch("unfocused", on=False)

    first = {"tool": "dig", "arguments": {"mark": "first", "hold": "held"}}
    second = {"tool": "dig", "arguments": {"mark": "second"}}
    running = {"game": {"speed": 1, "acts_paused": False}, "min_turn_seconds": 0}

    played = play([follow([first, second])], meddle, **FARM | running, reflexes=False)

    assert [item.times for item in played.of("plan.ended")[0].items] == [1, 1]
    assert {result.status for result in played.of("tool.finished")} == {"ok"}


def test_a_plan_ends_on_the_budget(play):
    played = play([follow([plant(0), plant(1)])], **FARM | {"game_seconds": 15}, reflexes=False)

    assert (played.card.ending, played.card.game_seconds) == ("budget_used", 15)
    assert decided(played) == []


def test_a_host_that_dies_in_a_plan_repeats_none_of_its_calls(play):
    async def meddle(stage):
        stage.switch("held")
        await eventually(lambda: stage.journal)
        await stage.kill_game()
        await stage.until("game.opened", count=2)
        meddle.stage = stage

    held = {"tool": "dig", "arguments": {"mark": "once", "hold": "held"}}
    played = play([follow([held, plant(0)])], meddle, **FARM, reflexes=False)

    assert meddle.stage.journal == ["once"]
    assert [r.status for r in played.of("tool.finished") if "settle" not in r.call_id][:2] == [
        "interrupted"
    ] * 2


@pytest.mark.parametrize(("switch", "tries"), [("shop", range(1)), ("bare", range(1, 5))])
def test_a_reflex_keeps_to_its_phase_and_rests_when_it_has_no_effect(play, tmp_path, switch, tries):
    (tmp_path / "switches").mkdir()
    (tmp_path / "switches" / switch).touch()

    played = play([calls(wait(100))], **FARM | {"game": {"speed": 100}})

    assert played.card.game_seconds >= 100
    assert len(decided(played)) in tries


def test_a_plan_that_is_cut_short_by_the_reader_still_reports(play, monkeypatch):
    def now(hosted):
        if hosted.session.plants:
            raise UnreadableError("torn", "Two reads differed.")
        return hosted.session.read()

    monkeypatch.setattr(HostedGame, "now", now)
    played = play([follow([plant(0), plant(1)])], **FARM, reflexes=False)

    assert played.of("plan.ended")[0].reason.endswith("Two reads differed.")
    assert "Step 1, plant plot=0: done" in played.results[0].text


def test_a_host_with_an_assist_that_the_run_does_not_list_is_refused(play):
    class Helped(FarmGame):
        assists = ()

        def describe(self):
            return replace(super().describe(), assists=self.assists)

    async def meddle(stage):
        stage.game.assists = ("game speed 0.1 times normal",)

    played = play([], meddle, **FARM | {"kind": Helped})

    assert played.card.ending == "host_failed"
    assert "game speed 0.1 times normal" in played.of("game.closed")[0].reason
