"""Which call the executor chooses next, and when it hands back."""

import itertools
import json

import pytest

from longplay.producers.game import Arguments, Precheck, Reading, Result, Tool
from longplay.producers.host.assists.executor import Executor, PlannedCall
from stand_ins.toy_farm import POND
from support.plans import TOOLS, WEEDING, parsed, plant, reading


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


TAXING = {
    "tax": Tool("tax", Tax, None, precheck=lambda now, to: Precheck(stands=now.stats["tax"] == to.rate))
}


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
