"""A probe leaves the player's game alone, or the run is not valid. An exit after a move is an ending."""

import os
import signal

import pytest

from longplay.producers.game import GameExitedError
from longplay.schemas.errors import LongplayError
from support.cli import wait_for
from support.terminal_games import rewrite, write_profile

ASK_AND_DECLINE = "probes = [{ at = '^$', send = 'score' }, { at = '^$', send = 'no' }]"


def blank_prompt(folder, *lines, stat=r"(?:would score|You scored) (\d+)"):
    """The Colossal Cave of bsdgames, which takes commands and answers alike at a blank prompt."""
    return write_profile(folder, ["bsdgames-adventure"], *lines, stat=stat)


def test_a_probe_answers_no_question_at_a_blank_prompt(start, tmp_path):
    session = start(blank_prompt(tmp_path, ASK_AND_DECLINE))
    for text, answer, stats in [
        ("maybe", "Please answer", {}),
        ("no", "end of a road", {"score": 32}),
        ("in", "well house", {"score": 32}),
        ("take", "take what?", {}),
        ("lamp", "OK", {"score": 32}),
        ("quit", "really want to quit", {}),
        ("", "", {}),
        ("maybe", "Please answer", {}),
        ("yes", "You scored 32", {"score": 32}),
    ]:
        assert answer in session.interact(text).text
        assert (session.read().stats, session.read().fault) == (stats, ""), text
    assert session.read().game_over


def test_a_probe_for_any_prompt_answers_no_question_and_sends_no_half_typed_line(start, profile):
    session = start(profile("keys = ['space', 'tab']\nprobes = [{ at = '.', send = 'gold' }]"))
    session.interact("try print(repr(input('How many? >')))")
    assert "\n'3'\n" in session.interact("3").text and session.read().stats == {"gold": 1000}

    for key in ("space", "tab"):
        session.press([key])
        assert session.read().stats == {}
        session.interact("")
        assert session.read().stats == {"gold": 1000}


def test_a_probe_that_leaves_a_question_open_ends_the_run_as_not_valid(start, tmp_path):
    session = start(blank_prompt(tmp_path, "probes = [{ at = '^$', send = 'score' }]"))

    assert "end of a road" in session.interact("no").text
    assert session.read().game_over and "wish to quit now?" in session.read().fault


def test_a_probe_that_counts_as_a_turn_is_refused_before_play(start, tmp_path):
    lines = "start = [{ send = 'no' }]", "probes = [{ at = '^>$', send = 'score' }]"

    with pytest.raises(LongplayError, match=r"changes the game.*using 2 turns.*using 3 turns.*`copy = true`"):
        start(write_profile(tmp_path, ["advent"], *lines, stat=r"garnered (\d+)"))


def test_a_probe_that_ends_the_game_is_not_the_players_ending(start, profile):
    session = start(profile("probes = [{ at = '>$', after = 'red plain', send = 'leave' }]"))
    session.interact("banner")

    assert "The probe 'leave' ended the game" in session.read().fault


def test_a_probe_that_is_taken_for_an_answer_that_nobody_could_foresee_is_noticed(start, profile):
    session = start(profile("probes = [{ at = '^>$', send = 'gold' }]"))
    session.interact("try print('Name your heir.'); [input('> ') for _ in range(9)]")

    assert "may have taken it for the player's answer" in session.read().fault


def test_a_question_that_comes_with_every_prompt_stops_no_probe(start, tmp_path):
    script = 'BEGIN { print "What now?" } { print "Score: 5"; print "What now?" }'
    session = start(
        write_profile(tmp_path, ["mawk", "-W", "interactive", script], "probes = [{ at = '^$', send = 's' }]")
    )

    assert session.read().stats == {"score": 5}


def test_a_copy_that_plays_another_game_is_not_believed(start, profile):
    session = start(profile("probes = [{ at = '>$', send = 'count', copy = true }]"))
    session.interact("tax")
    assert session.read().stats == {"gold": 1234}
    assert "after 1 turns" in session.interact("count").text

    session.interact("try print(os.urandom(8).hex())")

    assert "A copy of the game never said" in session.read().fault


def test_a_copy_is_not_believed_because_its_last_words_are_the_same(start, profile):
    session = start(profile("probes = [{ at = '>$', after = 'red plain', send = 'gold', copy = true }]"))
    session.interact("try print('No.') if os.isatty(0) else tax()")

    session.interact("banner")

    assert session.read().stats == {} and "A copy of the game never said 'No." in session.read().fault


def test_a_game_over_screen_that_does_not_show_the_score_leaves_it_unknown(start, profile):
    session = start(profile())
    session.interact("tax")

    session.interact("try print('GAME OVER')")

    now = session.read()
    assert (now.game_over, now.stats) == (True, {}) and "final score is unknown" in now.fault


def test_an_exit_that_does_not_show_the_score_leaves_it_unknown(start, tmp_path):
    session = start(blank_prompt(tmp_path, ASK_AND_DECLINE, stat=r"would score (\d+)"))
    for text in ("no", "quit", "yes"):
        assert session.interact(text).status == "ok"

    now = session.read()
    assert (now.game_over, now.stats) == (True, {}) and "final score is unknown" in now.fault


def test_a_profile_can_say_that_the_last_score_holds_at_an_exit(start, profile):
    session = start(rewrite(profile(), "[patterns]", "[patterns]\nunchanged = '> leave\\Z'"))
    session.interact("tax")
    session.interact("leave")

    assert (session.read().game_over, session.read().stats, session.read().fault) == (
        True,
        {"gold": 1234},
        "",
    )


def test_an_exit_after_a_silence_that_ended_the_turn_is_still_the_players(start, profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    os.mkfifo(folder / "go")
    session = start(profile(terminal="quiet_seconds = 0.1"), folder=folder)
    session.interact("try print('Bye>'); open('go'); ORDERS['gold'](); exit = sys.exit()")
    assert not session.read().game_over

    (folder / "go").write_text("")

    wait_for(lambda: session.read().game_over)
    assert (session.read().stats, session.read().fault) == ({"gold": 1000}, "")


def test_a_clean_exit_that_somebody_else_caused_is_no_ending(start, profile):
    session = start(profile())
    session.interact("try import signal; signal.signal(signal.SIGTERM, lambda *_: os._exit(0))")
    os.kill(session.pid, signal.SIGTERM)
    os.waitid(os.P_PID, session.pid, os.WEXITED | os.WNOWAIT)

    with pytest.raises(GameExitedError, match="exited with code 0"):
        session.read()
