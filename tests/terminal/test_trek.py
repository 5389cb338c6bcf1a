"""Against the real game."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.game import Seen
from longplay.producers.games.trek import GAME
from longplay.schemas.errors import UsageError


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


@pytest.mark.parametrize("seed", ["", "a b", "a;dump", "x" * 15, "é", "1\n"])
def test_a_seed_that_the_game_would_misread_is_refused(seed):
    with pytest.raises(UsageError, match="tournament code"):
        GAME.check_seed(seed)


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
def test_the_table_in_the_docs(start, seed):
    page = (Path(__file__).parents[2] / "docs/reference/evidence.md").read_text()
    scores = {}
    for player in ("script", "idle"):
        play(session := start(GAME, seed), player)
        scores[player] = score(session)
        row = re.search(rf"^\| `baseline:{player}` \|(.*)\|$", page, re.MULTILINE)[1]
        assert scores[player] == int(row.split("|")[seed - 1])
    assert scores["script"] > scores["idle"]
