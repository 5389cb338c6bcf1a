"""What `observe` and `wait` promise, and what they give."""

import dataclasses

from stand_ins.toy_game import Toy, ToyGame
from support.runs import calls, wait


class Calendar(Toy):
    def read(self):
        now = super().read()
        return dataclasses.replace(now, state={"month": int(now.clock // 10), "season": "dry"})


class CalendarGame(ToyGame):
    def open(self, launch):
        return Calendar(self, launch)


def test_a_wait_may_go_without_a_screenshot_and_may_watch_a_number_of_the_state(play):
    replies = [
        calls(wait(10)),
        calls(wait(10, screenshot=False)),
        calls(wait(10**5, stat="month", at_least=5)),
        calls(wait(10, stat="season", at_least=1)),
    ]

    played = play(replies, kind=CalendarGame, game_seconds=10**6, max_turns=4)

    usual, blind, watching, wrong = played.results
    assert usual.picture and blind.picture is None and '"clock": 20' in blind.text
    assert not any(r.picture for r in played.of("tool.finished") if r.call_id.startswith("2."))
    assert watching.status == "ok" and 50 <= watching.standing.clock < 10**5
    assert wrong.status == "invalid" and "month" in wrong.text and "gold" in wrong.text
