"""The messages of a game in a TOML file."""

import json

import pytest

from longplay.producers.backends.tomlgame.messages import MessageFields
from longplay.producers.contract import driver, messages
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import LongplayError, UsageError
from support.runs import calls, wait

LISTED = 'messages = ["message"]\n'
# As the file was first released: its `message` is the number that the game holds for a frame or two.
FLEETING = ('message = { offset = 0xf0ce0, type = "string" }', 'message = { value = "alert" }')


class Look(dict):
    def is_outdated(self):
        return self.get("torn")


def arrivals(*looks):
    fields = MessageFields(GAME.definition)
    return [fields.arrived(Look(message=look)) for look in looks]


def test_a_text_is_new_when_it_changes_and_when_it_comes_back():
    told = arrivals("", "Fire", "Fire", "", "Fire", None, "Fire", "Flood")

    assert told == [[], ["Fire"], [], [], ["Fire"], [], ["Fire"], ["Flood"]]


def test_a_records_other_members_tell_two_like_messages_apart_but_its_place_does_not():
    def log(*serials):
        return [{"index": at, "text": "Fire", "serial": serial} for at, serial in enumerate(serials)]

    assert arrivals(log(1), log(1, 2), log(2), log(2, 3)) == [["Fire"], ["Fire"], [], ["Fire"]]


def test_a_computed_number_is_no_message():
    assert arrivals(3, 4) == [[], []]


def test_a_text_in_mid_change_is_no_message():
    fields = MessageFields(GAME.definition)

    assert fields.arrived(Look(message="Flre", torn=True)) == []
    assert fields.arrived(Look(message="Fire")) == ["Fire"]


def test_a_file_that_lists_no_messages_has_those_of_its_state(edited):
    assert edited(GAME, (LISTED, "")).definition.message_fields() == ("message",)
    assert edited(GAME, (LISTED, "messages = []\n")).definition.message_fields() == ()


@pytest.mark.parametrize(("name", "words"), [("mesage", "Did you mean 'message'"), ("funds", "a number")])
def test_a_field_that_holds_no_message_is_refused(edited, name, words):
    with pytest.raises(UsageError, match=words):
        edited(GAME, (LISTED, f'messages = ["{name}"]\n')).describe()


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
