"""The words on milestones, however many there are."""

from msgspec.structs import replace

from longplay.consumers.notify import milestones
from longplay.projections.milestone_news import turns_of
from support.milestones import card_of, story, turns

CARD = card_of(story(turns(5, 50), *(f"Step number {n}: gold >= {n + 20}" for n in range(22))))


def test_many_runs_share_a_message_and_those_without_room_wait_for_the_next():
    cards = [replace(CARD, run=f"run{n}") for n in range(5)]
    message, left = milestones.message(cards, {"run0": turns_of(CARD.milestones)})

    assert message.title == "Longplay: milestones of 2 runs"
    assert [line.count("Step number") for line in message.lines] == [22, 22]
    assert [card.run for card in left] == ["run3", "run4"]


def test_one_that_was_reached_again_is_told_with_its_loss():
    message, _ = milestones.message([CARD], {CARD.run: turns_of(CARD.milestones) | {"Step number 3": 1}})
    assert message.lines[:2] == ["Undone by a rollback: Step number 3.", "Reached: Step number 3 (turn 2)."]
