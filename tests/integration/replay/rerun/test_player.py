"""The player `rerun:RUN`, which must make a run's calls again and leave out what crashes undid."""

import asyncio

import pytest

import longplay
from longplay.broker.log import connect
from longplay.consumers.report.verdicts import contenders
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.config.plugins import configured_game
from longplay.ops.run.rerun_player import prepare_rerun
from longplay.projections.formatting import resumption
from longplay.schemas import events
from stand_ins.model_server import ModelServer, Say
from support import runs
from support.cli import TOY
from support.forging import change, forged, index, rerun_of
from support.replays import exported
from support.runs import calls, wait

SCRIPT = [
    calls("dig", ("set_goal", {"short": "Dig."}), wait(20)),
    calls("dig", "nonsense", "dig"),
    Say("Thinking."),
    calls("dig", wait(100)),
]


@pytest.fixture(scope="module")
def original(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    played = runs.play(broker, folder, SCRIPT, seed=5, game_seconds=80, min_turn_seconds=3, footage=False)
    return played, exported(broker, played, folder)


@pytest.fixture
def again(broker, tmp_path):
    """Plays `rerun:` of an export."""

    async def play(path, meddle, flags):
        chosen = settings.load(None, {"model": f"rerun:{path}", "footage": False} | flags)
        (folder := tmp_path / "again").mkdir()
        with ModelServer([]) as server:
            async with connect(broker) as log:
                stage = runs.Stage(log, folder, server)
                await stage.start(prepared=await prepare_rerun(Home(broker, tmp_path), log, TOY, chosen))
                if meddle:
                    await meddle(stage)
                return await stage.end()

    return lambda path, meddle=None, **flags: asyncio.run(play(path, meddle, flags))


def calls_of(played):
    return [(call.turn, call.name, call.arguments, call.to) for call in played.of("tool.called")]


def test_it_makes_the_same_calls_with_the_originals_seed_and_rules(original, again):
    first, path = original
    second = again(path)

    card = second.card
    assert calls_of(second) == calls_of(first)
    assert (card.stats, card.seed, card.ending, card.detail) == (first.card.stats, 5, "budget_used", "")
    assert (card.model, card.is_model, card.cost_usd, card.valid) == (f"rerun:{first.run}", False, 0, True)


def test_it_stops_at_the_first_difference_and_tells_it(original, again, tmp_path):
    first, path = original

    def richer(bodies):
        change(bodies, index(bodies, "tool.finished", call_id="1.3"), "standing.stats.gold", 500)

    card = again(forged(path, richer, tmp_path / "forged")).card

    assert (card.ending, card.turns, card.valid) == ("stopped", 1, False)
    assert card.detail == (
        f"The game first differed from that of {first.run} after turn 1: "
        "gold is 10 on replay, and was logged as 500."
    )
    assert resumption(card).command is None


def test_it_says_when_the_game_is_not_the_originals_build(original, again, tmp_path, caplog):
    first, path = original

    def with_an_option(bodies):
        change(bodies, index(bodies, "run.started"), "game.build", "Toy 1, deep=true")

    again(forged(path, with_an_option, tmp_path / "deep"), max_turns=1)

    assert f"Run {first.run} played Toy 1, deep=true, and this is Toy 1." in caplog.text


@pytest.mark.heavy
def test_with_other_rules_it_plays_on_until_the_calls_run_out(original, again):
    first, path = original
    card = again(path, min_turn_seconds=25, game_seconds=1000).card

    assert (card.ending, card.turns, card.score) == ("stopped", 4, first.card.score)
    assert card.detail.startswith(f"The calls ran out: {first.run} made no more. The game first differed")
    assert "after turn 1: clock is 25" in card.detail


async def crash_at(stage, mark):
    await stage.until("input.sent", lambda sent: sent.input.detail == mark)
    await stage.kill_game()
    await stage.until("game.closed")
    stage.switch("held", False)


HELD = ("dig", {"mark": "fatal", "hold": "held"})


def holding(folder):
    (folder / "switches").mkdir(exist_ok=True)
    (folder / "switches" / "held").touch()


@pytest.mark.heavy
def test_it_leaves_out_a_models_turns_that_a_rollback_undid(broker, again, tmp_path):
    holding(tmp_path)
    script = [calls(("dig", {"gold": 500}), wait(5)), calls(HELD, "dig"), calls("dig", wait(100))]
    first = runs.play(broker, tmp_path, script, lambda stage: crash_at(stage, "fatal"), footage=False)

    card = again(exported(broker, first, tmp_path)).card

    assert (card.stats, card.turns, card.detail, card.valid) == (first.card.stats, 1, "", True)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("kept", "between"),
    [
        (["dig"], []),
        ([wait(20), "dig"], []),
        (["dig", wait(20)], []),
        (["dig"], ["survey", "survey"]),  # Turns that take no time.
        (["dig"], ["nonsense"]),  # The referee skips the actions after this in one turn.
    ],
    ids=str,
)
def test_it_follows_a_models_run_that_was_rolled_back_into_the_middle_of_a_turn(
    broker, again, tmp_path, kept, between
):
    holding(tmp_path)
    later = [*map(calls, between), calls("dig"), calls("dig", wait(100))]
    script = [calls(wait(10)), calls(*kept, HELD, "dig"), *later]
    first = runs.play(
        broker,
        tmp_path,
        script,
        lambda stage: crash_at(stage, "fatal"),
        footage=False,
        checkpoint_seconds=1e-6,
    )

    card = again(exported(broker, first, tmp_path)).card

    assert (first.card.rollbacks, first.card.score) == (1, 30)
    assert (card.detail, card.stats, card.valid) == ("", first.card.stats, True)


@pytest.mark.heavy
def test_it_follows_handoffs_and_flawed_replies_and_counts_as_no_evidence(broker, again, tmp_path):
    replies = iter(
        [
            calls(("set_goal", {"short": "Dig."}), "dig", text="Long. " * 900),
            Say("Broken.", [("dig", '{"gold": '), ("dig", {})]),
            Say(""),
            calls(("dig", {"gold": "much"}), "dig", text="Long. " * 900),
            Say("Thinking. " * 500),
            *[calls("survey", "dig", wait(9), text="Long. " * 900)] * 20,
        ]
    )

    def model(request):
        is_handoff = "handoff to yourself" in request.last_text
        return Say("I dug, and there is gold. I will dig on until the end.") if is_handoff else next(replies)

    first = runs.play(broker, tmp_path, model, footage=False, context_tokens=16000)
    second = again(path := exported(broker, first, tmp_path))
    files = [str(path), str(exported(broker, second, tmp_path / "again"))]
    report, data = longplay.report(files), longplay.dataset(files, output=tmp_path / "rows.jsonl")

    assert first.of("context.compacted")
    assert {"invalid", "refused"} <= {result.status for result in first.results}
    assert calls_of(second) == calls_of(first)
    assert (second.card.stats, second.card.detail, second.card.valid) == (first.card.stats, "", True)
    rows = [row for group in report.groups for row in group.rows]
    assert [(row.score.n, row.is_model) for row in rows] == [(1, True), (1, False)]
    assert contenders(rows) == rows[:1]
    assert data.runs_left_out == {second.run: f"it only makes the calls of {first.run} again"}


@pytest.mark.heavy
def test_its_own_crash_changes_nothing_and_is_left_out_of_its_rerun(broker, again, tmp_path):
    script = [calls("dig", wait(5)), calls("dig", HELD, "dig"), calls("dig", wait(100))]
    first = runs.play(broker, tmp_path, script, footage=False)

    async def crash(stage):
        stage.switch("held")
        await crash_at(stage, "fatal")

    second = again(exported(broker, first, tmp_path), crash, checkpoint_seconds=1e-6)
    path = exported(broker, second, tmp_path)
    (tmp_path / "again").rename(tmp_path / "earlier")
    third = again(path)

    assert (second.card.rollbacks, second.card.stats, second.card.detail) == (1, first.card.stats, "")
    assert rerun_of(path, configured_game(TOY, {})).score == first.card.score
    assert calls_of(third) == calls_of(first)
    assert (third.card.detail, third.card.valid) == ("", True)


def test_a_script_is_in_the_new_run_and_names_no_file(original, again):
    second = again(original[1], max_turns=1)
    start = second.of(events.RunStarted.kind)[0]

    assert start.script.turns in {blob for event in second.events for blob in event.blobs()}
    assert original[1].name not in str(start)
