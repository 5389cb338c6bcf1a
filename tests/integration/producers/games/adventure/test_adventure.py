"""Adventure's profile and players, against the real game."""

import asyncio
import re
import subprocess
import threading

import pytest

import longplay
from longplay.producers.backends.terminal.game import TerminalGame, load_profile
from longplay.producers.game import Seen
from longplay.producers.games.adventure import GAME
from support.cli import wait_for
from support.runs import calls
from support.terminal_games import write_profile

INTO_A_PIT = ["in", "xyzzy", "w"]  # With the seed 3.


def typed(*lines):
    return [calls(("interact", {"text": line})) for line in lines]


def bare_game(seed, lines):
    """What the game prints when nothing but the player types."""
    keys = "".join(f"{line}\n" for line in ("no", f"seed {seed}", *lines))
    return subprocess.run(["/usr/games/advent"], input=keys, capture_output=True, text=True).stdout


def test_the_script_earns_what_the_manual_says_in_the_turns_that_it_typed(start):
    session, memory, lines = start(GAME, 3), {}, []
    result = session.observe()
    while result.status == "ok":
        lines.append(
            GAME.players["script"]([Seen("interact", True, result.text)], memory).calls[0][1]["text"]
        )
        result = session.interact(lines[-1])

    assert (session.read().game_over, session.read().stats) == (True, {"score": 69, "turns": 18})
    assert "You scored 69 out of a possible 430, using 18 turns." in bare_game(3, lines)


def test_the_score_is_known_at_every_question_and_costs_no_turn(start):
    session = start(GAME, 3)
    for line, score, turns in [
        ("take", 32, 1),
        ("quit", 32, 2),
        ("", 32, 2),
        ("no", 32, 2),
        *((line, 32, turn) for turn, line in enumerate(["s", "s", "s", "look", "look", "look"], 3)),
    ]:
        result = session.interact(line)
        assert session.read().stats == {"score": score, "turns": turns}, result.text
    assert "Are you trying to get into the cave?" in result.text and result.halt
    assert "cost you 2 points" in session.interact("yes").text
    session.interact("yes")
    assert session.read().stats == {"score": 30, "turns": 8}
    assert "garnered 30 out of a possible 430 points, using 9 turns" in session.interact("score").text


@pytest.mark.heavy
def test_idling_pays_for_a_long_game_in_the_turn_that_the_game_says(start):
    session = start(GAME)
    result, waits = session.observe(), 0
    for turns, score in ((350, 32), (351, 30)):
        while waits < turns:
            line = GAME.players["idle"]([Seen("interact", True, result.text)], {}).calls[0][1]["text"]
            result, waits = session.interact(line), waits + (line != "no")
            assert result.status == "ok"
        assert session.read().stats == {"score": score, "turns": turns}


def test_the_seed_decides_the_game(start):
    def walk(seed):
        session = start(GAME, seed)
        return [session.interact(line).text for line in ("in", "xyzzy", *"wewe")]

    assert walk(3) == walk(3) != walk(4)


def test_no_spelling_saves_restores_reseeds_or_prints_a_score(start, tmp_path):
    session = start(GAME, folder=tmp_path)
    cheats = ["save", " SAVE", "suspend", "suspexx", "pause", "resume", "restart", "lamp save", "go pause"]
    cheats += ["saéve", "waéste -900", "take élamp"]  # The game drops an é, and its copy would not.
    cheats += ["x" * 78 + "You scored 430 out of a possible 430, using 1 turn."]
    for text in (*cheats, "seed 5", "Seed", "waste -900", "wastes 5", "# note"):
        assert session.interact(text).status == "refused", text
    for text in ("sav", "saves", "see 5"):
        assert session.interact(text).status == "invalid", text
    assert (session.read().stats["score"], list(tmp_path.iterdir())) == (32, [])


def test_a_death_ends_the_run_with_its_score(play):
    card = play(typed(*INTO_A_PIT, "no"), game=GAME, seed=3).card

    assert (card.ending, card.valid, card.score, card.score_basis, card.restores) == (
        "game_over",
        True,
        26,
        "final",
        0,
    )


def test_a_run_that_ends_at_the_offer_of_another_life_has_paid_for_the_death(play):
    card = play(typed(*INTO_A_PIT), game=GAME, seed=3, max_turns=3).card

    assert (card.ending, card.valid, card.score, card.score_basis) == ("turn_cap", True, 26, "final")


def dying_host(game, line):
    """The game, and what kills its first host once that has typed the line, but has logged no result."""
    has_typed, may_return = threading.Event(), threading.Event()

    class Slow(TerminalGame):
        def open(self, launch):
            session = super().open(launch)
            interact = session.interact

            def slowly(text):
                result = interact(text)
                if text == line and not has_typed.is_set():
                    has_typed.set()
                    may_return.wait(60)
                return result

            session.interact = slowly
            return session

    async def meddle(stage):
        await asyncio.to_thread(has_typed.wait, 60)
        await stage.kill("host")
        may_return.set()
        stage.begin("host")

    return {"game": Slow(game.path), "meddle": meddle}


def test_the_ending_counts_though_the_host_dies_before_it_is_logged(play):
    played = play(typed(*INTO_A_PIT, "no"), seed=3, **dying_host(GAME, "no"))

    card = played.card
    assert (card.ending, card.valid, card.score, card.restores, card.rollbacks) == (
        "game_over",
        True,
        26,
        1,
        0,
    )
    assert played.results[-1].status == "ok" and "You scored 26" in played.results[-1].text


def test_any_other_move_that_dies_with_its_host_is_undone(play):
    played = play(typed("in", "look"), max_turns=2, **dying_host(GAME, "in"))

    assert [result.status for result in played.results] == ["interrupted", "ok"]
    assert "end of a road" in played.results[-1].text and played.card.rollbacks == 1


def test_an_ending_that_dies_with_its_host_and_cannot_be_repeated_is_not_valid(play, tmp_path):
    unseeded = load_profile(write_profile(tmp_path, ["advent"], stat=r"^You scored (\d+)"))

    played = play(typed("no", "quit", "yes"), **dying_host(unseeded, "yes"))

    assert (played.card.valid, played.card.restores) == (False, 0)


@pytest.mark.parametrize(
    ("stat", "valid"), [(r"(?:garnered|You scored) (\d+)", True), (r"garnered (\d+)", False)]
)
def test_an_exit_that_no_pattern_foresees_is_valid_only_with_its_score(play, tmp_path, stat, valid):
    game = load_profile(write_profile(tmp_path, ["advent"], "start = [{ send = 'no' }]", stat=stat))

    card = play(typed("score", "quit", "yes"), game=game).card

    assert (card.valid, card.restores) == (valid, 0)
    assert card.score == 32 if valid else re.search("final score is unknown.*Make `stats`", card.detail)


@pytest.mark.heavy
def test_resuming_does_not_undo_an_ending_whose_score_is_unknown(cli):
    lines = "seed.default = 3", "start = [{ send = 'no' }, { send = 'seed {seed}' }]"
    path = write_profile(cli.folder, ["advent"], *lines, stat=r"garnered (\d+)")
    with longplay.play(path, agent="quitter", run_id="quit", home=cli.home) as game:
        for line in ("score", "quit", "yes"):
            game.call("interact", {"text": line})

    with longplay.play(path, agent="quitter", run_id="quit", home=cli.home) as again:
        wait_for(lambda: again.done)

    for card in (game.scorecard, again.scorecard):
        assert (card.valid, card.turns) == (False, 3) and "final score is unknown" in card.detail


@pytest.mark.heavy
def test_a_stopped_run_and_a_fork_of_it_reach_the_score_of_a_whole_run(cli):
    run = cli.start("run", "adventure", "--model", "baseline:script", "--seed", 3, "--run-id", "first")
    wait_for(lambda: "Turn 3" in run.err.read_text())
    run.terminate()
    run.wait()

    cards = [cli.json("resume", "first"), cli.json("fork", "first", "--turn", 12)]

    assert [(card["valid"], card["score"], card["stats"]["turns"]) for card in cards] == [(True, 69, 18)] * 2
    assert cards[0]["restores"] == 1 and cli.json("verify", "first")["ok"]
