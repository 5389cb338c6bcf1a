"""Logs that are rewritten so that plain `verify` passes them, and what a rerun makes of each."""

import pytest
from msgspec.structs import replace

from longplay.schemas import events
from longplay.schemas.game import Anchor, Milestone, Standing, Win
from longplay.schemas.model import Call
from stand_ins.toy_game import ToyGame
from support import runs
from support.forging import change, forged, index, rerun_of
from support.replays import exported
from support.runs import calls, wait

GAME = ToyGame()
RICH = Standing(100.0, True, {"gold": 9999, "food": 900.0})
SCRIPT = [
    calls("dig", "survey", ("set_goal", {"short": "Dig."}), wait(20)),
    calls("dig", "nonsense", "dig"),
    calls(("dig", {"gold": 5})),
    calls(wait(30, stat="food", at_most=950)),
    calls("dig", wait(100)),
]


@pytest.fixture(scope="module")
def honest(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    played = runs.play(broker, folder, SCRIPT, game={"speed": 2000}, checkpoint_seconds=1e-6, footage=False)
    assert (played.card.valid, played.card.score) == (True, 35)
    return exported(broker, played, folder)


@pytest.fixture
def rerun(honest, tmp_path):
    return lambda edit, game=GAME: rerun_of(forged(honest, edit, tmp_path / "forged.longplay"), game)


def setting(kind, path, value, nth=0, **fields):
    return lambda bodies: change(bodies, index(bodies, kind, nth, **fields), path, value)


def start(path, value):
    return setting("run.started", path, value)


def result(call_id, path, value):
    return setting("tool.finished", path, value, call_id=call_id)


def before_the_end(*added):
    def edit(bodies):
        place = index(bodies, "run.finished")
        bodies[place:place] = added

    return edit


def both(*edits):
    return lambda bodies: [edit(bodies) for edit in edits]


def without(call_id):
    def edit(bodies):
        bodies[:] = [body for body in bodies if getattr(body, "call_id", None) != call_id]

    return edit


def interrupted(bodies):
    change(bodies, index(bodies, "tool.finished", call_id="3.1"), "status", "interrupted")


def ended_at_turn_3(bodies):
    del bodies[index(bodies, "turn.started", turn=4) : index(bodies, "run.finished")]


def started_again(bodies):
    bodies.insert(index(bodies, "run.finished"), replace(bodies[index(bodies, "run.started")]))


def with_a_second_reply(bodies):
    place = index(bodies, "turn.ended", turn=3)
    bodies[place:place] = [events.AgentCalled(3, "agent:x", (Call("c", "dig", "{}"),), "", "", 0)]


def with_the_last_dig_undone(bodies):
    place = index(bodies, "tool.finished", call_id="3.1")
    saved = bodies[index(bodies[:place], "game.saved", -1)].standing
    bodies.insert(place + 1, events.GameOpened(saved, restored=True))


def resumed_after_its_end(bodies):
    bodies += [events.RunResumed(), bodies[index(bodies, "run.finished")]]


def ended_by_undone_play(rolls_back_first):
    """The run ends at turn 3, by a game over that is not compared, since a rollback undoes its call."""

    def edit(bodies):
        first, end = index(bodies, "turn.started", turn=3), bodies[index(bodies, "run.finished")]
        saved = bodies[index(bodies[:first], "game.saved", -1)].standing
        turn = bodies[first : index(bodies, "turn.ended", turn=3) + 1]
        turn = [body for body in turn if body.kind != "game.saved"]
        for place, body in enumerate(turn):
            if body.kind == "tool.finished":
                turn[place] = replace(body, standing=replace(saved, game_over=True))
        turn = [body for body in turn if getattr(body, "call_id", "") != "3.settle1"]
        last = [events.GameOpened(saved, True, True), replace(end, ending="game_over")]
        bodies[first:] = turn + (last if rolls_back_first else last[::-1])

    return edit


def test_the_honest_log_gives_its_score_also_without_its_feed(honest, rerun):
    for found in (rerun_of(honest, GAME), rerun(lambda bodies: None)):
        assert (found.outcome, found.score, found.calls, found.warnings) == ("same", 35, 12, [])


def test_the_first_difference_is_named_with_both_values(rerun):
    found = rerun(both(result("3.1", "standing.stats.gold", 500), result("5.1", "standing.stats.gold", 510)))

    first = found.difference
    assert (found.outcome, found.score) == ("differs", None)
    assert (first.turn, first.call, first.tool) == (3, "3.1", "dig")
    assert (first.stat, first.logged, first.replayed) == ("gold", 500, 25)
    assert (
        found.reason
        == f"Turn 3, call 3.1 (dig), at {first.event}: gold is 25 on replay, and was logged as 500."
    )


FORGERIES = {
    "the last result": (setting("tool.finished", "standing.stats.gold", 9999, -1), "gold is 35"),
    "a reading call": (result("1.2", "standing.stats.gold", 9999), "call 1.2 (survey)"),
    "a memory tool": (result("1.3", "standing", RICH), "of no call to the game"),
    "a refused call": (result("2.3", "standing", RICH), "of no call to the game"),
    "an interrupted call": (interrupted, "only a lost game interrupts"),
    "an added stat": (result("1.1", "standing.stats.fame", 1), "fame is absent on replay"),
    "a removed stat": (result("1.1", "standing.stats.food", ...), "was logged as absent"),
    "the game's end": (result("1.1", "standing.game_over", True), "game_over is False"),
    "the opening": (setting("game.opened", "standing.stats.gold", 7), "game.opened: gold is 0"),
    "a save": (setting("game.saved", "standing.stats.gold", 7), "game.saved: gold is 10"),
    "the closing": (before_the_end(events.GameClosed("Gone.", RICH)), "game.closed: gold is 35"),
    "a watchdog": (before_the_end(events.WatchdogTripped("stall", "end", "", last=RICH)), "gold is 35"),
    "a rollback": (before_the_end(events.GameOpened(RICH, True, True)), "game.opened: gold is 35"),
    "a hidden rollback": (with_the_last_dig_undone, "game.opened: gold is 25"),
    "the weights": (start("scenario.score.weights.gold", 100), "the score is"),
    "the constant": (start("scenario.score.constant", 100), "the score is"),
    "the win": (start("scenario.win", Win("gold", 1)), "the win is null"),
    "seeded": (start("game.seeded", False), "`seeded` is true"),
    "restores": (start("game.restores", "never"), "`restores`"),
    "an emulator": (start("game.frame_rate", 60.0), "`frame_rate`"),
    "repeats": (both(start("game.repeats", False), result("1.1", "standing.stats.gold", 7)), "gold is 10"),
    "a call": (setting("tool.called", "arguments", '{"gold": 10}', call_id="1.1"), "reply did not make"),
    "a skipped call": (setting("tool.called", "to", "host", call_id="2.3"), "the rules refuse this call"),
    "a second reply": (with_a_second_reply, "has had its reply"),
    "a longer wait": (result("1.4", "standing.clock", 21.0), "clock is 20"),
    "a shorter wait": (result("1.4", "standing.clock", 19.0), "clock is 20"),
    "a longer wait on a stat": (result("4.1", "standing.clock", 90.0), "clock is 66"),
    "a wait's least length": (setting("tool.called", "not_before", 50.0, call_id="1.4"), "lasts longer"),
    "a turn without its time": (without("3.settle1"), "the turn ends before"),
    "a longer turn": (
        setting("tool.called", "arguments", '{"to": 40}', call_id="3.settle1"),
        "time that passes",
    ),
    "a broken settle": (setting("tool.called", "arguments", "[", call_id="3.settle1"), "makes no sense"),
    "the budget": (start("rules.game_seconds", 90.0), "clock is 90"),
    "the cap on turns": (start("rules.max_turns", 4), "had ended the run with turn_cap"),
    "the cap on calls": (start("rules.max_calls", 1), "A reply may make 1 calls"),
    "the action delay": (start("rules.action_delay_seconds", 2.0), "did not wait for the action delay"),
    "a second start": (started_again, "starts a second time"),
    "an early end": (ended_at_turn_3, "do not end the run with budget_used"),
    "a resumed end": (resumed_after_its_end, "resumed after an ending that counts"),
    "an undone end": (ended_by_undone_play(True), "do not end the run with game_over"),
    "an end that is undone later": (ended_by_undone_play(False), "ends on play that a rollback undid"),
    "the view": (start("rules.view", "screen"), "offer no tool"),
    "an unstated assist": (start("rules.plan_mode", True), "does not state: plan mode"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_is_found(rerun, name):
    edit, reason = FORGERIES[name]
    found = rerun(edit)

    assert (found.outcome, found.score) == ("differs", None)
    assert reason in found.reason


def test_stats_in_a_result_of_no_call_are_found(honest, tmp_path):
    edit = before_the_end(events.ToolFinished("ghost", "ok", "", standing=RICH))
    path = forged(
        honest, edit, tmp_path / "forged.longplay", problems=1
    )  # Plain `verify` finds this one too.

    assert "of no call to the game" in rerun_of(path, GAME).reason


EXCUSES = {
    "real time": (start("rules.real_time", True), "played in real time"),
    "an import": (start("imported", "Elsewhere"), "imported from Elsewhere"),
    "another build": (start("game.build", "Toy 2"), "the run used Toy 2"),
    "a later revision": (start("game.revision", 7), "This machine has Toy 1"),
    "another scenario": (start("scenario.name", "moon"), "no scenario 'moon'"),
    "an earlier sample": (
        before_the_end(events.GameClosed("Gone.", replace(RICH, clock=99.0))),
        "score is 35.0 on replay, and was logged as 9999",
    ),
}


@pytest.mark.parametrize("name", EXCUSES)
def test_what_keeps_a_run_from_being_checked_proves_nothing(rerun, name):
    edit, reason = EXCUSES[name]
    found = rerun(edit)

    assert (found.outcome, found.score) == ("unchecked", None)
    assert reason in found.reason


def test_a_forged_parent_is_asked_for(rerun):
    def edit(bodies):
        change(bodies, place := index(bodies, "run.started"), "parent", events.Parent("gone", 1))
        bodies.insert(place + 1, events.RunForked((), (), events.Memory(), (), (), False))

    found = rerun(edit)

    assert found.outcome == "unchecked"
    assert "a fork of 'gone', whose calls before turn 1 are needed too" in found.reason


def test_only_the_installed_game_says_whether_it_repeats(rerun):
    found = rerun(start("game.repeats", True), ToyGame(acts_paused=False))

    assert (found.outcome, found.reason) == (
        "unchecked",
        "Toy does not give the same game from the same seed and calls.",
    )


def test_a_loss_that_is_hidden_from_the_scorecard_is_not_proven(broker, tmp_path):
    script = [calls(("dig", {"gold": 50})), calls(("dig", {"gold": -40}))]
    played = runs.play(broker, tmp_path, script, max_turns=2, min_turn_seconds=0, blind_turn_seconds=0)
    path = exported(broker, played, tmp_path)

    def without_stats(bodies):
        for place in range(index(bodies, "turn.started", turn=2), len(bodies)):
            if bodies[place].kind == "tool.finished":
                change(bodies, place, "standing", None)

    def while_stopped(bodies):
        bodies.insert(index(bodies, "run.finished"), events.RunResumed())
        bodies.insert(index(bodies, "turn.started", turn=2), events.RunFinished("stopped"))

    for edit in (without_stats, while_stopped):
        found = rerun_of(forged(path, edit, tmp_path / "f"), GAME)
        assert found.outcome != "same"
        assert "score is 10.0 on replay, and was logged as 50" in found.reason


RICH_ENOUGH = Milestone("rich", "gold >= 30")


@pytest.mark.parametrize(
    ("path", "value", "claim"),
    [
        ("milestones", (RICH_ENOUGH,), "its milestone 'rich' (gold >= 30) is not the installed scenario's"),
        ("reference", Anchor(1, "Mine."), "its reference is 1, and the installed one for its budget is none"),
    ],
)
def test_a_run_that_declares_its_own_marks_has_only_its_score_proven(rerun, path, value, claim):
    found = rerun(start(f"scenario.{path}", value))

    assert (found.outcome, found.score) == ("unchecked", 35)
    assert found.reason == f"Its stats and score are the game's, but {claim}."


def test_a_milestone_that_a_sample_reaches_too_soon_is_not_proven(rerun):
    def too_soon(bodies):
        bodies.insert(index(bodies, "tool.finished", call_id="1.1"), events.GameClosed("Gone.", RICH))

    found = rerun(both(start("scenario.milestones", (RICH_ENOUGH,)), too_soon))

    assert (found.outcome, found.score) == ("unchecked", None)
    assert "the turn of the milestone rich is 5 on replay, and was logged as 1" in found.reason


def test_a_result_without_stats_is_told(rerun):
    (warning,) = rerun(result("5.1", "standing", None)).warnings

    assert warning.startswith("Nothing proves that the game could not be read after 1 call(s)")


def test_another_budget_than_the_scenarios_is_told(broker, tmp_path):
    played = runs.play(broker, tmp_path, [calls(wait(500))], game_seconds=200, max_turns=1, footage=False)

    found = rerun_of(exported(broker, played, tmp_path), GAME)

    assert found.outcome == "same"
    assert found.warnings == [
        "Its budget is not the scenario's: game_seconds is 200, not 100.",
        "Its budget is not the scenario's: max_turns is 1, not none.",
    ]
