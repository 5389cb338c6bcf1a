import asyncio

import pytest
from msgspec.structs import replace

from longplay.ops import planning, settings
from longplay.producers.agent.words import DEFAULT_PROMPT
from longplay.producers.host.hands import describe
from longplay.projections import benchmark
from longplay.projections.scorecard import Tally
from longplay.replay.export import Export
from longplay.replay.folding import fold
from longplay.schemas import events
from longplay.schemas.game import Score
from support.cli import ROOT
from support.runs import calls, wait
from support.toy_game import ToyGame


def planned(**flags):
    chosen = settings.load(None, {"model": "baseline:idle"} | flags)
    return planning.plan(chosen, describe(ToyGame()), ToyGame(), DEFAULT_PROMPT, None)[0]


def differences(start):
    usual = benchmark.parts(planned())
    return [part for part, digest in benchmark.parts(start).items() if digest != usual[part]]


def test_the_model_the_seed_the_version_and_the_operators_limits_are_no_part_of_it():
    other = planned(
        model="chat:m",
        base_url="http://127.0.0.1:9/v1",
        seed=7,
        max_cost=1,
        price="1,1",
        stall_seconds=5,
        min_turn_seconds=8.0,
    )

    assert differences(replace(other, longplay="99", host="far", playbook="Dig.")) == []


def test_each_part_is_named_when_it_changes():
    start = planned()
    scored = replace(start.scenario, score=Score("Gold.", {"gold": 2}))

    assert differences(replace(start, game=replace(start.game, build="Toy 2"))) == ["game"]
    assert differences(planned(game_seconds=7)) == ["scenario"]
    assert differences(replace(start, prompt=replace(start.prompt, text="Win."))) == ["prompt"]
    assert differences(replace(start, memory_tools=())) == ["tools"]
    assert differences(planned(max_actions=2)) == differences(replace(start, assists=("x",))) == ["rules"]
    assert differences(replace(start, scenario=scored)) == ["scoring"]


def test_a_stored_run_keeps_its_fingerprint():
    export = Export(ROOT / "tests" / "project" / "exports" / "format-1.longplay")

    assert asyncio.run(fold(export, Tally())).result().fingerprint == "d3e7a12f2325"


@pytest.mark.parametrize("reason", ["", "A dialog was open."])
def test_a_block_and_a_new_cap_are_on_the_scorecard(play, reason):
    async def meddle(stage):
        await stage.until("model.replied")
        stage.machine.stop_file.write_text(reason)
        await stage.until("person.intervened")
        await stage.operator.append(events.RunResumed(5, None, True, reason, "99"))
        stage.switch("held", on=False)
        stage.machine.stop_file.unlink()

    def script(request):
        return calls(("dig", {"hold": "held"}), wait(1))

    async def begin(stage):
        stage.switch("held")
        await meddle(stage)

    assert play(script, begin, max_turns=1, price="1,1").card.interventions == [
        f"Input was blocked on the game's machine. {reason}".strip(),
        f"Resumed with the cost cap set to $5 and Longplay 99. {reason or 'No reason was given.'}",
    ]
