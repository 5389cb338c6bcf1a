"""A plan's conditions, and the mistakes for which it is refused."""

import pytest

from longplay.producers.game import Reading
from longplay.producers.host.assists import plans
from longplay.producers.host.assists.plans import Condition, plan_mistake
from support.plans import TOOLS, WEEDING, parsed, plant, reading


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
    assert (plans.unmet([Condition(path, op, value)], plans.path_data(reading())) == "") == holds


@pytest.mark.parametrize(
    ("path", "value", "holds"),
    [("gold", "20", True), ("gold", "21", False), ("state.plots.0.weedy", "true", True)],
)
def test_a_number_or_a_truth_value_may_come_as_text(path, value, holds):
    now, when = reading(gold=20, weedy=True), [{"path": path, "op": "=", "value": value}]
    plan = parsed(steps=[plant(0, when=when)])

    assert plan_mistake(plan, TOOLS, now) is None
    assert (plans.unmet(plan.steps[0].when, plans.path_data(now)) == "") == holds


def test_a_value_that_is_unknown_just_now_can_be_waited_for():
    now = Reading({}, {"boss": None, "foes": [{"row": 1}, {"row": 2, "armour": 5}]}, 0)
    rule = plant(0, for_each="state.foes", when=[{"path": "item.armour", "op": ">", "value": 0}])
    plan = parsed(steps=[plant(0, when=[{"path": "state.boss.health", "op": "<", "value": 9}])])

    assert plan_mistake(plan, TOOLS, now) is plan_mistake(parsed(emergencies=[rule]), TOOLS, now) is None
