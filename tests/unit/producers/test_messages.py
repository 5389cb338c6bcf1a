"""The inbox keeps each message until a result has told it."""

import json

import pytest

from longplay.producers.messages import MOST_MESSAGES, Inbox, arrivals


def test_a_flood_is_bounded_and_counted_and_a_repeated_text_crowds_out_no_other():
    inbox = Inbox()
    for number in range(1000):
        inbox.add(f"Bus {number} is lost.", number)
    inbox.add("Fire!", 1000)
    for _ in range(500):
        inbox.add("Brownouts.", 1007)

    note, *_, fire, brownouts = records = inbox.take().records(1010)

    assert (len(records), note) == (MOST_MESSAGES + 1, "(982 earlier messages left out)")
    assert fire == {"text": "Fire!", "seconds_ago": 10}
    assert brownouts == {"text": "Brownouts.", "seconds_ago": 3, "times": 500}
    inbox.keep_unless_in("The tool broke.")
    assert inbox.take().records(1010) == records


def test_only_what_a_result_did_not_hold_is_told_again():
    inbox = Inbox()
    for text in ('"Café" closed.', "No wood.", "No wood.", "Fire!"):
        inbox.add(text)
    inbox.take_one(" No wood. ")
    inbox.keep_unless_in("It said: No wood.")
    inbox.take()
    inbox.add("Later.")

    inbox.keep_unless_in(json.dumps(['"Café" closed.']))

    assert inbox.take().lines() == ["No wood.", "Fire!", "Later."]


@pytest.mark.parametrize(
    ("before", "now", "new"),
    [
        ("abc", "abc", ""),
        ("abc", "bcd", "d"),
        ("abc", "dab", "d"),
        ("abc", "ac", ""),
        ("abc", "dbc", "d"),
        ("a", "aa", "a"),
        ("aba", "baa", "a"),
    ],
)
def test_what_has_joined_a_list(before, now, new):
    assert "".join(arrivals(before, now)) == new
