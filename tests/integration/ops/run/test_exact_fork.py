import logging
import re

import pytest
from msgspec.structs import replace

from longplay.ops.run.fork import warn_if_elsewhere
from longplay.schemas.events import Parent
from stand_ins import toy_inn
from stand_ins.toy_game import ToyGame
from stand_ins.toy_inn import InnGame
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


def by_turn(request):
    return REPLIES[int(re.findall(r"Turn (\d+) of", request.last_text)[-1]) - 1]


@pytest.fixture
def family(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    def run(work, reference=toy_inn.__file__, make_game=InnGame):
        return in_family(broker, tmp_path, reference, make_game, by_turn, work)

    return run


def test_a_game_that_repeats_is_forked_at_every_turn_with_all_that_no_save_holds(family):
    async def work(runs):
        parent = await runs.play(checkpoint_seconds=1e-9, **RULES)
        forks = [await runs.fork(parent, turn) for turn in range(1, 6)]
        return parent, await runs.exact_turns(parent), forks, await runs.fork(forks[1], 4)

    parent, turns, forks, grandchild = family(work)

    assert {call.by for call in parent.of("tool.called")} == {"model", "harness", "executor", "reflex"}
    assert turns == [1, 2, 3, 4, 5]
    for turn, child in enumerate(forks, 1):
        assert child.card.valid
        assert child.card.parent == Parent(parent.run, turn, clock=[0, *parent.clocks][turn - 1])
        assert play_from(child, turn) == play_from(parent, turn)
        assert {call.turn for call in child.of("tool.called") if call.by != "harness"} == set(range(turn, 6))
    assert play_from(grandchild, 4) == play_from(parent, 4)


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


def test_a_game_with_quick_saves_is_saved_at_the_start_of_every_turn(family):
    class Quick(ToyGame):
        quick_saves = True

    async def work(runs):
        parent = await runs.play(model="baseline:script", max_turns=3)
        return parent, await runs.exact_turns(parent), await runs.fork(parent, 3)

    parent, turns, child = family(work, TOY, Quick)

    assert (turns, len(parent.of("game.saved"))) == ([1, 2, 3], 2)
    assert play_from(child, 3) == play_from(parent, 3)


def test_a_fork_that_starts_elsewhere_says_where_and_why(family, caplog):
    async def work(runs):
        return await runs.prepare(await runs.play(model="baseline:script", max_turns=2), 2)

    prepared = family(work, TOY, ToyGame)
    within = replace(prepared.start, parent=Parent("p", 1, True, 12.5))
    with caplog.at_level(logging.WARNING, "longplay"):
        warn_if_elsewhere(prepared, 1)
        warn_if_elsewhere(prepared, 2)
        warn_if_elsewhere(type(prepared)(prepared.launch, within, [], prepared.inherited), 2)

    why = (
        "Toy does not repeat, and the run has no nearer save. "
        "For more choice, lower `checkpoint_seconds` in new runs."
    )
    assert [message for message in caplog.messages if message.startswith("You asked")] == [
        f"You asked for turn 2, and the fork starts at turn 1, after 0 game seconds. {why}",
        f"You asked for turn 2, and the fork starts in the middle of turn 1, after 12.5 game seconds. {why}",
    ]
