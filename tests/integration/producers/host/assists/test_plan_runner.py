import itertools
import json
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace

from longplay.producers.game import Arguments, Outlook, Reading, Result, Tool, UnreadableError
from longplay.producers.host.assists import plans
from longplay.producers.host.assists.executor import Executor, PlannedCall
from longplay.producers.host.assists.plans import Condition, Plan, plan_mistake
from longplay.producers.host.assists.reflexes import Reflexes
from longplay.producers.host.hosted_game import HostedGame
from stand_ins.toy_farm import POND, ROCK, FarmGame
from support.runs import calls, wait
from support.written import eventually

FARM = {"kind": FarmGame, "plan_mode": True, "game": {"speed": 200}, "game_seconds": 10**6, "max_turns": 1}
TOOLS = {tool.name: tool for tool in FarmGame.tools}


def plant(plot, **more):
    return {"tool": "plant", "arguments": {"plot": plot}, **more}


def follow(steps=(), emergencies=(), seconds=10**5):
    return calls(("follow_plan", {"seconds": seconds, "steps": steps, "emergencies": emergencies}))


WEEDING = {
    "for_each": "state.plots",
    "when": [{"path": "item.weedy", "op": "=", "value": True}],
    "tool": "weed",
    "arguments": {"plot": "item.plot"},
}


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


def reading(clock=0, gold=0, weedy=False, plants=()):
    state = {"plants": list(plants), "rafts": [], "plots": [{"plot": 2, "weedy": weedy}], "sky": "blue"}
    return Reading({"gold": gold}, state, clock)


def parsed(**plan):
    return msgspec.convert({"seconds": 1000} | plan, Plan)


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"steps": [{"tool": "plnt"}]}, "Step 1: Unknown tool 'plnt'. Did you mean 'plant'?"),
        ({"steps": [plant(0), plant("left")]}, "Step 2: Bad arguments"),
        ({"steps": [plant(0, when=[{"path": "__import__('os')", "op": "=", "value": 1}])]}, "leads nowhere"),
        ({"steps": [plant(0, when=[{"path": "gold", "op": ">", "value": "lots"}])]}, "gold is a number"),
        ({"steps": [plant(0, when=[{"path": "state.sky", "op": "=", "value": 1}])]}, "state.sky is a text"),
        ({"steps": [plant(0, when=[{"path": "state", "op": "=", "value": 1}])]}, "state is a record"),
        ({"emergencies": [plant(0)]}, "Emergency 1: it has no condition"),
        ({"emergencies": [WEEDING | {"for_each": "gold"}]}, "'gold' leads nowhere"),
        ({"emergencies": [WEEDING | {"arguments": {"plot": "item.row"}}]}, "'item.row' leads nowhere"),
    ],
)
def test_a_wrong_plan_is_refused_whole(plan, words):
    result = plan_mistake(parsed(**plan), TOOLS, reading())

    assert result.status == "invalid"
    assert words in result.text


def test_an_empty_plan_lists_the_paths():
    assert "gold, state.plants (a list), state.rafts (a list), state.plots (a list of plot weedy)" in (
        plan_mistake(parsed(), TOOLS, reading()).text
    )


@pytest.mark.parametrize(
    ("path", "op", "value", "holds"),
    [
        ("state.plots", "=", 1, True),
        ("state.plots.0.plot", ">", 1, True),
        ("state.plots.1.plot", "!=", 1, False),
        ("state.sky", "=", "blue", True),
        ("state.sky", "<", 3, False),
        ("state", "!=", 0, False),
        ("silver", "<=", 0, False),
    ],
)
def test_a_condition_on_an_unknown_value_never_holds(path, op, value, holds):
    assert (plans.unmet([Condition(path, op, value)], plans.facts(reading())) == "") == holds


def test_an_emergency_that_cannot_be_afforded_holds_the_steps_back():
    rule = WEEDING | {"tool": "plant"}
    executor = Executor(parsed(steps=[{"tool": "dig"}], emergencies=[rule]), TOOLS, reading(), 100)

    assert executor.choose(reading(0, weedy=True)) is None
    task = executor.choose(reading(7, gold=20, weedy=True))
    executor.record(task, Result("ok", ""))

    assert (task.tool, task.arguments) == ("plant", '{"plot": 2}')
    assert executor.choose(reading(8, gold=20, weedy=True)).tool == "dig"
    assert executor.report()[1].waited == {"gold": 7}


@pytest.mark.parametrize("step", [plant(0), plant(POND)])
def test_a_call_that_claims_success_and_has_no_effect_is_not_made_for_ever(step):
    executor, made = Executor(parsed(steps=[step]), TOOLS, reading(), 100), 0

    for clock in itertools.count():
        if isinstance(choice := executor.choose(reading(clock, gold=99)), str):
            break
        if choice:
            made += 1
            executor.record(choice, Result("ok", ""))

    assert choice == "No step is left."
    assert made == (1 if step == plant(0) else 12)


class Tax(Arguments, frozen=True):
    rate: int


TAXING = {"tax": Tool("tax", Tax, None, outlook=lambda now, to: Outlook(stands=now.stats["tax"] == to.rate))}


def tax(rate, **more):
    return {"tool": "tax", "arguments": {"rate": rate}, **more}


@pytest.mark.parametrize(
    "plan",
    [
        {"steps": [tax(0), tax(9)]},
        {"steps": [tax(0)], "emergencies": [tax(9, when=[{"path": "clock", "op": "=", "value": 3}])]},
    ],
)
def test_what_the_plan_itself_undid_is_not_made_again(plan):
    """Or two steps would take turns for ever, in a game that acts while its clock stands."""
    rates = [7]
    executor = Executor(parsed(**plan), TAXING, Reading({"tax": 7}, clock=0), 100)

    for clock in range(9):
        if isinstance(task := executor.choose(Reading({"tax": rates[-1]}, clock=clock)), PlannedCall):
            rates.append(json.loads(task.arguments)["rate"])
            executor.record(task, Result("ok", ""))

    assert rates == [7, 0, 9]
    assert all(item.managed for item in executor.report())


@pytest.mark.parametrize(
    ("path", "value", "holds"),
    [("gold", "20", True), ("gold", "21", False), ("state.plots.0.weedy", "true", True)],
)
def test_a_number_or_a_truth_value_may_come_as_text(path, value, holds):
    now, when = reading(gold=20, weedy=True), [{"path": path, "op": "=", "value": value}]
    plan = parsed(steps=[plant(0, when=when)])

    assert plan_mistake(plan, TOOLS, now) is None
    assert (plans.unmet(plan.steps[0].when, plans.facts(now)) == "") == holds


def test_a_value_that_is_unknown_just_now_can_be_waited_for():
    now = Reading({}, {"boss": None, "foes": [{"row": 1}, {"row": 2, "armour": 5}]}, 0)
    rule = plant(0, for_each="state.foes", when=[{"path": "item.armour", "op": ">", "value": 0}])
    plan = parsed(steps=[plant(0, when=[{"path": "state.boss.health", "op": "<", "value": 9}])])

    assert plan_mistake(plan, TOOLS, now) is plan_mistake(parsed(emergencies=[rule]), TOOLS, now) is None


def test_a_warning_hands_back_when_it_returns_and_even_if_it_is_gone_by_the_next_look():
    def warned(warning):
        return Reading({"gold": 0}, reading().state, 0, warning=warning)

    executor = Executor(parsed(steps=[plant(0)]), TOOLS, warned("Fire!"), 100)

    choices = [executor.choose(warned(warning)) for warning in ("Fire!", None, "Fire!", None)]
    assert choices == [None, None, "Fire!", "Fire!"]


def test_a_rule_that_follows_a_moving_target_makes_a_short_report():
    rule = {"for_each": "state.foes", "tool": "weed", "arguments": {"plot": "item"}}
    executor = Executor(parsed(emergencies=[rule]), TOOLS, reading(), 100)

    for place in range(500):
        task = executor.choose(Reading({}, {"foes": [place]}, place))
        executor.record(task, Result("ok", "") if place != 400 else Result("failed", "It dodged."))

    report = executor.report()
    assert (len(report), sum(item.times for item in report)) == (11, 499)
    assert report[-1].problem == "It dodged."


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


def test_a_reflex_whose_moment_had_passed_does_not_rest():
    hosted = SimpleNamespace(sampler=SimpleNamespace(phase="field"))
    reflexes, (pick,) = Reflexes(hosted, FarmGame.reflexes), FarmGame.reflexes
    ripe = [Reading({"fruit": 1}, clock=clock, phase="field") for clock in range(8)]

    for now in ripe[:3]:
        reflexes.note(pick, now, None)
    assert (reflexes.due(ripe[2]), reflexes.due(ripe[3])) == (None, pick)
    for now in ripe[3:6]:
        reflexes.note(pick, now, False)
    assert reflexes.due(ripe[7]) is None
