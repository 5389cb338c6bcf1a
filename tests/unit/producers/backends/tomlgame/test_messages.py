"""What is new in a file's message fields."""

import pytest

from longplay.producers.backends.fields.definition import message_fields
from longplay.producers.backends.fields.messages import MessageFields
from longplay.producers.games.micropolis import GAME
from longplay.schemas.errors import UsageError

LISTED = 'messages = ["message"]\n'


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
    assert message_fields(edited(GAME, (LISTED, "")).definition) == ("message",)
    assert message_fields(edited(GAME, (LISTED, "messages = []\n")).definition) == ()


@pytest.mark.parametrize(("name", "words"), [("mesage", "Did you mean 'message'"), ("funds", "a number")])
def test_a_field_that_holds_no_message_is_refused(edited, name, words):
    with pytest.raises(UsageError, match=words):
        edited(GAME, (LISTED, f'messages = ["{name}"]\n')).describe()
