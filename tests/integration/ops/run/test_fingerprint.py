import asyncio
import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from longplay.ops.config import settings
from longplay.ops.run import define
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.projections import benchmark
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.replay.export import Export
from longplay.schemas import events
from longplay.schemas.game import Score
from longplay.schemas.rules import OPERATIONAL
from stand_ins.toy_game import ToyGame
from support.cli import ROOT
from support.reported import story
from support.runs import calls, wait
from support.source import copy_of_the_source


def planned(**flags):
    chosen = settings.load(None, {"model": "baseline:idle"} | flags)
    return define.plan(chosen, describe(ToyGame()), ToyGame(), DEFAULT_PROMPT, None)[0]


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
    assert differences(replace(start, wording="other")) == ["wording"]


def test_a_stored_run_keeps_its_fingerprint():
    stored = Export(ROOT / "tests" / "stored" / "exports" / "format-1.longplay")

    assert asyncio.run(stored.fold(ScorecardFold())).result().fingerprint == "d3e7a12f2325"


LATER_RELEASE = """
import asyncio, json, sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from longplay.ops.config import settings
from longplay.ops.run import define
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.projections import benchmark
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.export import Export
from stand_ins.toy_game import ToyGame
chosen = settings.load(None, {"model": "baseline:idle"})
start = define.plan(chosen, describe(ToyGame()), ToyGame(), DEFAULT_PROMPT, None)[0]
stored = [asyncio.run(Export(Path(path)).fold(ScorecardFold())).result().fingerprint for path in sys.argv[2:]]
print(json.dumps([benchmark.parts(start), stored]))
"""


@pytest.mark.parametrize(
    "line", ['in one reply.")] = 9', 'in one reply.")] = 8\n    new_rule: bool = True'], ids=str
)
def test_another_default_or_a_new_rule_changes_new_fingerprints_and_no_stored_one(tmp_path, line):
    rules = copy_of_the_source(tmp_path) / "schemas" / "rules.py"
    rules.write_text(rules.read_text().replace('in one reply.")] = 8', line))
    today = story(start={"wording": "abc"}, run="today")
    asyncio.run(export.write(today, tmp_path / "today.longplay"))
    exports = [ROOT / "tests" / "stored" / "exports" / "format-1.longplay", tmp_path / "today.longplay"]

    printed = subprocess.check_output(
        [sys.executable, "-c", LATER_RELEASE, tmp_path, *exports], cwd=ROOT / "tests"
    )

    parts, stored = json.loads(printed)
    assert benchmark.differing(parts, benchmark.parts(planned())) == ["rules"]
    assert stored == ["d3e7a12f2325", asyncio.run(today.fold(ScorecardFold())).result().fingerprint]


def test_what_a_hash_leaves_out_is_as_it_was_when_runs_were_first_stored():
    """Change a default in `Rules` alone. Only a rule that no release has stored may become operational."""
    operational, first = OPERATIONAL, dict(benchmark.BASE_RULES)
    added = {"view": "full", "action_delay_seconds": 0}  # Each has the value that runs without it had.

    assert {name: first.pop(name) for name in added} == added
    assert benchmark.digest(first) == "00983557166d"
    assert operational.isdisjoint(benchmark.BASE_RULES)
    assert benchmark.digest(sorted(operational)) == "969ebae93243"


def test_an_imported_runs_fingerprint_ignores_the_rules_that_its_harness_did_not_have():
    start = replace(planned(), imported="Another harness")

    def with_rules(**rules):
        return benchmark.parts(replace(start, rules=replace(start.rules, **rules)))

    assert with_rules(max_pictures=3) == with_rules() != with_rules(min_turn_seconds=3)


@pytest.mark.parametrize(
    ("began", "now", "said"),
    [
        ("abc", "abc", []),
        ("abc", "def", ["Resumed with other wording. No reason was given."]),
        (None, "def", ["Resumed with wording that may differ from its start. No reason was given."]),
    ],
)
def test_a_run_that_is_resumed_under_other_wording_says_so(began, now, said):
    run = story(ending=None, start={"wording": began}, turns=[events.RunResumed(wording=now)])

    assert asyncio.run(run.fold(ScorecardFold())).result().interventions == said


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
