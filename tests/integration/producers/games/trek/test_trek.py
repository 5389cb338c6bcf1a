"""Trek's profile and players, against the real game."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.game import Seen
from longplay.producers.games.trek import GAME
from support.cli import ROOT
from support.runs import calls


def play(session, player):
    """Each input and its result, to the end of the game."""
    turns, memory, result = [], {}, session.observe()
    while not session.read().game_over:
        ((tool, arguments),) = GAME.players[player]([Seen("interact", True, result.text)], memory).calls
        memory = json.loads(json.dumps(memory))
        result = session.interact(arguments["text"])
        assert (tool, result.status) == ("interact", "ok")
        turns.append((arguments["text"], result))
    return turns


def score(session):
    return GAME.describe().scenarios[0].score.of(session.read().stats)


def test_the_seed_is_the_tournament_code(start):
    session = start(GAME, "abc")
    assert "5 Klingons" in session.observe().text
    assert session.read().stats == {
        "score": -2000,
        "stardate": 2400,
        "time_left": 8,
        "klingons": 5,
        "energy": 5000,
        "shields": 100,
        "torpedoes": 10,
        "crew": 387,
    }
    assert start(GAME, 12).observe() == start(GAME, "12").observe() != start(GAME, 13).observe()


def test_the_script_wins_and_the_same_inputs_repeat_the_game_with_or_without_probes(start):
    played = start(GAME, 8)
    turns = play(played, "script")
    assert "you have saved the Federation" in turns[-1][1].text
    assert score(played) == 1022

    unprobed = TerminalGame(GAME.path)
    unprobed.profile = replace(GAME.profile, probes=())
    again = start(unprobed, 8)
    assert [(text, again.interact(text)) for text, _ in turns] == turns


def test_idling_loses(start):
    session = start(GAME, 8)
    assert "You ran out of time" in play(session, "idle")[-1][1].text
    assert (score(session), session.read().stats["klingons"]) == (-2400, 6)


def test_stats_hold_through_a_question_and_are_unknown_in_the_middle_of_an_action(start):
    session = start(GAME, 1)
    before = session.read().stats
    assert session.interact("move").text.endswith("Course:")
    assert session.interact("north").status == "invalid"
    assert session.read().stats == before
    session.interact("-1")
    for text in ("computer", "hello", "chart"):
        session.interact(text)
        assert session.read().stats == before
    assert session.interact("computer move 5 3 9 7;").text.endswith("Request:")
    assert session.read().stats == {}
    session.interact("chart")
    assert session.read().stats["stardate"] > before["stardate"]


def test_resigning_keeps_the_score(start):
    session = start(GAME, 1)
    session.interact("terminate")
    assert (session.read().game_over, score(session)) == (True, -2000)
    assert session.interact("yes").status == "refused"


def test_no_spelling_reaches_a_shell_a_file_or_a_second_game(start, tmp_path):
    session = start(GAME, 1, folder=tmp_path)
    for text in [
        *("shell", "!", "!sh", "srscan;shell", "dump", "dumpling", ",dump", "computer chart;dump"),
        *("terminate yes restart", "terminate;y s n x", "rest nan", "phasers manual 1 0 0 2147483647"),
    ]:
        assert session.interact(text).status == "refused", text
    for abbreviation in ("she", "shel", "du", "dum", "termin", "$(id)"):
        assert session.interact(abbreviation).status == "invalid", abbreviation
    assert session.interact("sh down").status == "ok"
    assert list(tmp_path.iterdir()) == []
    assert "Seccomp:\t2" in Path(f"/proc/{session.pid}/status").read_text()


@pytest.mark.parametrize("scenario", [2, 3])
def test_the_harder_scenarios_start(start, scenario):
    assert start(GAME, scenario=scenario).read().stats["klingons"] >= 30


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(1, 11))
def test_the_baselines_score_what_the_manual_says(start, seed):
    page = (ROOT / "docs/reference/evidence.md").read_text()
    scores = {}
    for player in ("script", "idle"):
        play(session := start(GAME, seed), player)
        scores[player] = score(session)
        row = re.search(rf"^\| `baseline:{player}` \|(.*)\|$", page, re.MULTILINE)[1]
        assert scores[player] == int(row.split("|")[seed - 1])
    assert scores["script"] > scores["idle"]


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        (["rest 7"], "Are you really certain that is wise:"),  # Spock.
        (["warp 10", "move 90 6"], "Are you sure that is wise:"),  # Scotty.
        (["impulse 90 5"], "Are you sure that is wise:"),
        (["move", "90", "0.1"], None),
        (["torpedo", "90", "no"], None),
        (["shield", "yes", "cloak", "no"], None),
        (["computer", "chart"], None),
    ],
)
def test_trek_halts_at_an_objection_and_not_at_a_commands_own_prompts(start, lines, question):
    session = start(GAME, 8)
    *earlier, last = [session.interact(line) for line in lines]

    assert {result.status for result in (*earlier, last)} == {"ok"}
    assert not any(result.halt for result in earlier)
    assert f'asked "{question}"' in last.halt if question else last.halt == ""


def test_trek_halts_when_it_asks_again_for_phaser_energy(start):
    session = start(GAME, 8)
    for line in ("shield down", "computer move 0 4 5 5", "no"):
        session.interact(line)

    first, again, fired = (session.interact(line) for line in ("phasers automatic", "99999", "10"))

    assert first.text.endswith("Units to fire:") and again.text.endswith("Units to fire:")
    assert [bool(result.halt) for result in (first, again, fired)] == [False, True, False]


def test_a_reply_does_not_answer_treks_offer_to_raise_shields(play):
    lines = ["shield down", "computer move 0 4 5 5", "no", "srscan"]
    reply = calls(*(("interact", {"text": line}) for line in lines))

    *_, arrival, skipped, also = play([reply], game=GAME, seed=8, max_turns=1, max_actions=4).results

    assert arrival.status == "ok" and arrival.text.endswith("Do you want them up:")
    assert (skipped.status, also.status) == ("refused", "refused")
    assert "Do you want them up" in skipped.text
