"""A baseline that is restored, resumed or forked plays the game that it would have played undisturbed."""

import asyncio
import dataclasses
import itertools
import json

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.run import fork as forking
from longplay.producers.game import GameExitedError
from longplay.producers.games.trek import GAME as TREK
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import fork
from longplay.schemas import events
from stand_ins import toy_mine
from stand_ins.model_server import Fail, ModelServer
from stand_ins.toy_mine import Mine
from support.runs import Stage

EVERY_CALL = 1e-9
RULES = {"model": "baseline:script", "max_turns": 4, "footage": False}
# As `miner` plays it: the gold hangs on each result that it saw, and on the game time of each dig.
WHOLE = (667, 69, "turn_cap", True)


def result_of(card):
    return card.score, card.game_seconds, card.ending, card.valid


def test_an_undisturbed_run_is_left_alone(play):
    played = play([], game=Mine(), **RULES)

    assert result_of(played.card) == WHOLE
    assert played.of("baseline.restored") == []


@pytest.mark.parametrize(
    ("dies_in", "checkpoint_seconds"),
    [
        (["survey 1"], 0),  # A read is interrupted, and nothing is rolled back.
        (["dig 1"], 0),
        (["dig 4"], 0),  # Three turns back, to the start.
        (["dig 2"], EVERY_CALL),  # To a checkpoint between two calls.
        (["survey 3"], EVERY_CALL),  # A read between two digs.
        (["advance 1"], EVERY_CALL),  # After the move's last call, before its time has passed.
        (["dig 3"], EVERY_CALL),  # After a wait of the same move, whose time counts for the turn.
        (["advance 4"], EVERY_CALL),  # In the last turn.
        (["dig 2", "dig 3", "advance 2", "advance 3"], EVERY_CALL),  # Again while it makes up for the last.
    ],
    ids=str,
)
def test_a_crash_changes_nothing(play, dies_in, checkpoint_seconds):
    card = play([], game=Mine(dies_in), checkpoint_seconds=checkpoint_seconds, **RULES).card

    assert (result_of(card), card.restores) == (WHOLE, len(dies_in))


def test_a_rollback_to_a_checkpoint_in_the_middle_of_an_earlier_turn_changes_nothing(play):
    card = play([], game=Mine(["dig 5"], saves=1), checkpoint_seconds=EVERY_CALL, **RULES).card

    assert (result_of(card), card.rolled_back_seconds) == (WHOLE, 61)


def test_a_move_gets_no_more_actions_for_being_restored(play):
    whole, broken = (
        play([], game=Mine(deaths), checkpoint_seconds=EVERY_CALL, max_actions=1, **RULES).card
        for deaths in ([], ["survey 3"])
    )

    assert result_of(broken) == result_of(whole) != WHOLE


def test_a_wait_that_a_stop_cut_short_is_finished_after_the_resume(play):
    game = Mine(lingers_at=30)

    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: sample.clock == 30)
        await stage.operator.append(events.StopRequested("Now."))
        await asyncio.gather(*stage.tasks.values())
        game.lingers_at = None
        await stage.operator.append(events.RunResumed())
        for role in list(stage.tasks):
            stage.begin(role)

    played = play([], meddle, game=game, **RULES)

    assert [result.status for result in played.results].count("partial") == 1
    assert (result_of(played.card), played.card.rollbacks) == (WHOLE, 0)


def test_a_new_game_that_has_no_seed_is_looked_at_anew(play):
    game = Mine(["survey 2"], seeded=False, player=toy_mine.surveyor)

    played = play([], game=game, **RULES)

    assert json.loads(played.of("model.replied")[-1].reply.native.json)[1] == {"maps": ["map 2"] * 3}


def test_trek_scores_the_same_when_its_host_dies_in_a_call(play):
    class Dying(type(TREK)):
        inputs = itertools.count(1)

        def open(self, launch):
            session = TREK.open(launch)
            interact = session.interact

            def interact_or_die(text):
                if next(self.inputs) == 10:
                    session.close()
                    raise GameExitedError("Killed.")
                return interact(text)

            session.interact = interact_or_die
            return session

    card = play([], game=Dying(TREK.path, TREK.players), model="baseline:script", seed=3, max_turns=20).card

    assert (card.score, card.ending, card.rollbacks, card.valid) == (2270, "game_over", 1, True)


def test_a_player_that_keeps_state_outside_its_memory_gets_no_valid_result_after_a_restore(play):
    card = play(
        [], game=Mine(["dig 2"], player=toy_mine.forgetful()), checkpoint_seconds=EVERY_CALL, **RULES
    ).card

    assert (card.ending, card.valid) == ("provider_refused", False)
    assert "Keep all that it remembers in `memory`" in card.detail


def test_a_player_that_breaks_is_told_its_file_and_line(play):
    def player(seen, memory):
        return memory["plan"]

    card = play([], game=Mine(player=player), **RULES).card

    line = player.__code__.co_firstlineno + 1
    assert not card.valid
    assert f"broke: KeyError: 'plan' (test_baseline_restores.py, line {line})" in card.detail


def test_a_player_that_breaks_on_a_move_that_it_once_made_is_told_that_its_code_changed(play):
    made, unchanged = set(), toy_mine.forgetful()

    def player(seen, memory):
        move = json.dumps([memory, [one.text for one in seen]])
        if move in made:
            raise KeyError("plan")
        made.add(move)
        return unchanged(seen, memory)

    card = play([], game=Mine(["dig 2"], player=player), checkpoint_seconds=EVERY_CALL, **RULES).card

    assert not card.valid
    assert "broke: KeyError: 'plan'" in card.detail and "put the old code back" in card.detail


def test_a_game_that_comes_back_elsewhere_than_it_was_saved_gives_no_valid_result(play):
    class LosesItsSave(Mine):
        def open(self, launch):
            return super().open(dataclasses.replace(launch, save=None))

    card = play([], game=LosesItsSave(["dig 3"]), checkpoint_seconds=EVERY_CALL, **RULES).card

    assert (card.ending, card.valid) == ("host_failed", False)
    assert "saved at 16 game seconds, and came back at 0" in card.detail


def test_a_stored_run_whose_baseline_played_on_without_being_restored_is_not_valid(play):
    """Such a log is what the first release wrote."""
    scorecard = ScorecardFold()
    for event in play([], game=Mine(["dig 2"]), **RULES).events:
        if event.kind == "baseline.restored":  # Left out, it would show as a gap in the log.
            scorecard.apply(replace(event, kind="other.kind", data=events.Unknown()))
        elif event.lane == "story":
            scorecard.apply(event)

    assert scorecard.result().invalid_reasons == [
        "The baseline played on after a restore with its memory of play that was undone. Play the run again."
    ]


@pytest.mark.parametrize("stored_by_the_first_release", [False, True])
def test_a_fork_goes_on_as_its_parent_did(broker, tmp_path, monkeypatch, stored_by_the_first_release):
    """From the middle of turn 1. The fork then crashes, and goes back to its own start."""
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    async def main(server):
        async with connect(broker) as log:
            parent = Stage(log, tmp_path, server, Mine(saves=1), checkpoint_seconds=EVERY_CALL, **RULES)
            await parent.start()
            await parent.end()
            LaunchConfig(toy_mine.__file__).save(Home().run_folder(parent.run))
            assert not (await fork.checkpoint_for(LoggedRun(log, parent.run), 3)).whole
            prepared = await forking.prepare_fork(Home(), log, parent.run, 3)
            if stored_by_the_first_release:
                save, forked = prepared.inherited
                prepared.inherited[:] = replace(forked, baseline=None), save
                start = replace(prepared.start, parent=events.Parent(parent.run, 2))
                prepared = dataclasses.replace(prepared, start=start)
            child = Stage(log, tmp_path, server, Mine(["dig 3"], saves=0))
            await child.start(prepared=prepared)
            return (await child.end()).card

    with ModelServer([]) as server:
        assert result_of(asyncio.run(main(server))) == WHOLE


def test_a_baseline_that_stands_in_for_a_model_is_restored_too(play):
    rules = {"fallback": "baseline:script", "max_turns": 5, "checkpoint_seconds": EVERY_CALL}

    played = play(lambda received: Fail(500), game=Mine(["dig 2"]), **rules)

    assert result_of(played.card) == WHOLE
