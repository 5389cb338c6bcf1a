"""The messages of a game in a TOML file."""

import json

import pytest

from longplay.producers.contract import driver, messages
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import LongplayError
from support.runs import calls, wait

LISTED = 'messages = ["message"]\n'
# As the file was first released: its `message` is the number that the game holds for a frame or two.
FLEETING = ('message = { offset = 0xf0ce0, type = "string" }', 'message = { value = "alert" }')


def check(game):
    spec = game.describe()
    with driver.Subject(game, spec, spec.scenarios[0], None).opened() as opened:
        messages.tells_each_message_once(opened)
        return opened.now()


@pytest.mark.heavy
def test_the_contract_catches_a_micropolis_that_only_samples_its_message(edited):
    with pytest.raises(LongplayError, match="and no observation told it"):
        check(edited(GAME, FLEETING, (LISTED, "messages = []\n")))


@pytest.mark.heavy
def test_a_stored_file_needs_no_change_to_pass_it(edited):
    assert check(edited(GAME, FLEETING, (LISTED, ""))) < 20  # A message came before it gave up listening.


@pytest.mark.heavy
def test_each_message_in_micropoliss_samples_reaches_the_model_once(play):
    replies = [calls(wait(30)), calls(wait(60, stat="month", at_least=12)), calls(wait(30)), calls("observe")]

    played = play(replies, game=GAME.configured({"speed": "fast"}), max_turns=4)

    lines = [sample.state["message"] for sample in played.of("reader.sampled") if sample.status == "ok"]
    sampled = [line for before, line in zip(["", *lines], lines, strict=False) if line != before]
    seen = [json.loads(r.text) for r in played.of("tool.finished") if r.text.startswith("{")]
    told = [m["text"] for one in seen for m in one.get("messages", ()) for _ in range(m.get("times", 1))]
    assert len(sampled) >= 2 and sorted(told) == sorted(sampled)
    assert [result.status for result in played.results] == ["ok"] * 4
    assert "messages" not in seen[-1]


@pytest.mark.heavy
def test_a_file_may_keep_its_message_as_state(edited):
    assert check(edited(GAME, (LISTED, "messages = []\n"))) < 20
