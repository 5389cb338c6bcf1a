"""Going on after a role or the game has died."""

import asyncio

import pytest

from longplay.broker.log import RoleTakenError
from longplay.producers.agent.agent import run_agent
from longplay.producers.game import GameExitedError
from longplay.producers.games.trek import GAME as TREK
from longplay.producers.host.host import run_host
from longplay.schemas import events
from stand_ins.model_server import Hang, Say
from stand_ins.toy_game import ToyGame
from support.runs import calls, wait


def dig(mark, **more):
    return calls(("dig", {"mark": mark, **more}))


def test_a_new_agent_sends_the_very_request_that_was_cut_off(play):
    async def meddle(stage):
        await asyncio.to_thread(stage.server.wait_for, 2)
        await stage.kill("agent")
        stage.begin("agent")

    first = Say("One.", [("dig", {"mark": "a"}), wait(10)], reasoning="Hm.")
    played = play([first, Hang(), dig("b")], meddle, provider="anthropic", price="1,1", max_turns=2)

    assert played.server.requests[1].data == played.server.requests[2].data
    card = played.card
    assert (card.turns, card.requests, card.unpriced_requests, card.rollbacks, card.score) == (2, 3, 1, 0, 20)
    assert card.cost_usd == pytest.approx(sum(u.prompt + u.output for u in played.server.delivered) / 1e6)


def test_a_new_agent_finishes_the_reply_that_was_half_carried_out(play, tmp_path):
    async def meddle(stage):
        stage.switch("slow")
        await stage.until("input.sent", count=2)
        await stage.kill("agent")
        stage.begin("agent")
        stage.switch("slow", on=False)

    reply = calls(("dig", {"mark": "a"}), ("dig", {"mark": "b", "hold": "slow"}), ("dig", {"mark": "c"}))
    played = play([reply], meddle, max_turns=1)

    assert (tmp_path / "switches" / "journal").read_text().split() == ["a", "b", "c"]
    assert [result.status for result in played.results] == ["ok"] * 3


@pytest.mark.parametrize("victim", ["game", "host"])
def test_a_call_cut_between_input_and_result_is_interrupted_and_never_run_again(play, tmp_path, victim):
    async def meddle(stage):
        stage.switch("slow")
        while stage.journal != ["a", "b"]:
            await asyncio.sleep(0.01)
        if victim == "game":
            await stage.kill_game()
        else:
            await stage.kill("host")
            stage.begin("host")

    second = calls(("dig", {"mark": "b", "hold": "slow"}), ("dig", {"mark": "blind"}))
    played = play([dig("a"), second, dig("c")], meddle, checkpoint_seconds=1e-9, max_turns=3)

    assert (tmp_path / "switches" / "journal").read_text().split() == ["a", "b", "c"]
    assert [result.status for result in played.results] == ["ok", "interrupted", "refused", "ok"]
    told = played.server.requests[2]
    assert "restored as it stood at 8 game seconds" in told.last_text
    assert told.images == 2, "with a fresh observation"
    assert (played.card.score, played.card.rollbacks, played.card.valid) == (20, 1, True)


def test_a_reply_to_a_game_that_was_rolled_back_meanwhile_is_not_played(play, tmp_path):
    held_reply = Hang(then=dig("stale"))

    async def meddle(stage):
        await stage.until("model.requested", count=2)
        await stage.kill_game()
        await stage.until("game.opened", count=2)
        held_reply.event.set()

    played = play(
        [calls("dig", wait(30)), held_reply, dig("fresh")], meddle, checkpoint_seconds=0, max_turns=3
    )

    assert (tmp_path / "switches" / "journal").read_text().split() == ["fresh"]
    assert (played.card.score, played.card.rollbacks, played.card.rolled_back_seconds) == (10, 1, 30)


def test_a_game_lost_after_the_budgets_end_but_before_the_last_pause_is_played_again(play):
    class DiesOnce(ToyGame):
        dead = False

        def open(self, launch):
            toy = super().open(launch)

            def save(save=toy.save):
                if toy.clock == 100 and not self.dead:
                    self.dead = True
                    raise GameExitedError("It died while saving.")
                return save()

            toy.save = save
            return toy

    card = play(lambda received: calls("dig", wait(50)), game=DiesOnce(), checkpoint_seconds=1e-9).card

    assert (card.ending, card.game_seconds, card.rollbacks, card.valid) == ("budget_used", 100, 1, True)


def test_a_game_that_dies_while_it_opens_is_started_again(play):
    class SlowStarter(ToyGame):
        tries = 0

        def open(self, launch):
            self.tries += 1
            if self.tries == 1:
                raise GameExitedError("Not this time.")
            return super().open(launch)

    assert play([dig("a")], game=SlowStarter(), max_turns=1).card.valid


def test_an_unreadable_game_is_restarted_and_not_given_up(play):
    held_reply = Hang(then=dig("a"))

    async def meddle(stage):
        await stage.until("model.requested")
        stage.switch("torn")
        held_reply.event.set()
        await stage.until("tool.finished", lambda result: result.status == "failed", count=3)
        await stage.operator.append(events.WatchdogTripped("reader_stale", "restart", "As after 30 s."))
        await stage.until("game.closed")
        stage.switch("torn", on=False)

    card = play(
        [held_reply, dig("b")],
        meddle,
        max_turns=2,
        min_turn_seconds=0,
        blind_turn_seconds=0,
        reader_silent_seconds=600,
    ).card

    assert (card.ending, card.restores, card.valid) == ("turn_cap", 1, True)


def test_an_input_that_the_local_stop_refused_is_not_fed_to_a_restored_game(play):
    held_reply = Hang(then=calls(("interact", {"text": "srscan"})))

    async def meddle(stage):
        await stage.until("model.requested")
        stage.machine.stop_file.touch()
        held_reply.event.set()
        await stage.until("tool.called", lambda call: call.by == "model")
        await stage.operator.append(events.StopRequested("Now."))
        await asyncio.gather(*stage.tasks.values())
        stage.machine.stop_file.unlink()
        await stage.operator.append(events.RunResumed())
        for role in list(stage.tasks):
            stage.begin(role)

    played = play([held_reply, held_reply.then], meddle, game=TREK, max_turns=2)

    assert ([result.status for result in played.results], played.card.valid) == (["refused", "ok"], True)


def test_a_game_that_keeps_dying_ends_the_run(play):
    async def meddle(stage):
        for life in (1, 2, 3):
            await stage.until("game.opened", count=life)
            await stage.kill_game()

    card = play(lambda received: Hang(), meddle, max_restarts=2).card

    assert (card.ending, card.valid) == ("game_died", False)


def test_a_seeded_terminal_game_is_restored_from_its_inputs_with_nothing_lost(play):
    async def meddle(stage):
        await stage.until("turn.ended", count=6)
        await stage.kill("agent")
        await stage.kill("host")
        stage.begin("host")
        stage.begin("agent")

    whole, broken = (play([], how, game=TREK, model="baseline:script", seed=3) for how in (None, meddle))

    assert [r.text for r in broken.results if r.status != "interrupted"][:5] == [
        r.text for r in whole.results
    ][:5]
    assert (broken.card.restores, broken.card.ending, broken.card.valid) == (1, "game_over", True)
    assert broken.card.score == whole.card.score


def test_a_restore_that_shows_other_screens_is_refused(play):
    class OtherGalaxy(type(TREK)):
        def open(self, launch):
            return TREK.open(type(launch)(launch.scenario, 4, launch.folder))

    async def meddle(stage):
        await stage.until("model.requested", count=2)
        await stage.kill("host")
        stage.game = object.__new__(OtherGalaxy)
        vars(stage.game).update(vars(TREK))
        stage.begin("host")

    card = play([calls(("interact", {"text": "srscan"})), Hang()], meddle, game=TREK, seed=3).card

    assert (card.ending, card.valid) == ("host_failed", False)
    assert "another screen after input 1" in card.detail


def test_a_second_agent_or_host_is_refused(play):
    held_reply = Hang(then=dig("a"))

    async def meddle(stage):
        await stage.until("model.requested")
        with pytest.raises(RoleTakenError, match="already has an agent"):
            await run_agent(stage.log, stage.run, None)
        with pytest.raises(RoleTakenError, match="already has a host"):
            await run_host(stage.log, stage.run, stage.game, stage.machine)
        held_reply.event.set()

    assert play([held_reply], meddle, max_turns=1).card.valid


@pytest.mark.parametrize("role", ["agent", "host"])
def test_a_role_that_was_taken_over_stops_and_what_it_writes_is_ignored(play, role):
    held_reply = Hang(then=dig("late"))

    async def meddle(stage):
        await stage.until("model.requested")
        await stage.log.claim(stage.run, role)  # As a rival does that could not see this one.
        with pytest.raises(RoleTakenError, match="taken over"):
            await stage.tasks.pop(role)
        held_reply.event.set()
        stage.begin(role)

    played = play([held_reply, dig("again")], meddle, max_turns=1)

    assert (played.card.valid, played.card.score, played.card.turns) == (True, 10, 1)
