"""Milestones and highest values that are given afterwards to a fork, whose log lacks its parent's play."""

import asyncio
import uuid

from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.consumers.report.scoring import from_words
from longplay.ops.run.report import scorecard_of
from longplay.ops.run.sources import Sources
from longplay.projections import milestone_formatting
from longplay.schemas import events
from support import written
from support.milestones import standing, story, turns

GIVEN = from_words("max(gold)", None, ["rich: gold >= 50", "mid: gold == 20", "last: gold == 30"])


def fork_of(parent, turn, gold, bodies):
    start, forked, opened, *rest = story(bodies, start={"parent": events.Parent(parent, turn)}).bodies
    return [start, forked, replace(opened, standing=standing(gold, 10 * turn - 10)), *rest]


def judged(broker, home, logs, run, scoring=GIVEN):
    async def main():
        async with connect(broker) as log:
            for name, bodies in logs.items():
                await written.write_run(log, name, *bodies)
        async with Sources(broker.url, home) as known:
            return await scorecard_of(known, run, scoring)

    return asyncio.run(main())


def test_a_fork_of_a_fork_gets_what_its_parents_had_reached_before_each_branch(broker, tmp_path):
    first, second, third = (uuid.uuid4().hex for _ in range(3))
    logs = {
        first: story(turns(60, 10, 99)).bodies,
        second: fork_of(first, 3, 10, turns(20, 10, 30, first=3)),
        third: fork_of(second, 5, 10, turns(5, 30, first=5)),
    }

    card = judged(broker, tmp_path, logs, third)

    assert [(one.turn, one.inherited) for one in card.milestones] == [(1, True), (3, True), (6, False)]
    assert card.score == 60


def test_a_win_that_is_given_afterwards_counts_from_when_a_parent_met_it(broker, tmp_path):
    first, second, third = (uuid.uuid4().hex for _ in range(3))
    logs = {
        first: story(turns(10, 60, 0)).bodies,
        second: fork_of(first, 3, 60, turns(70, 80, 0, first=3)),
        third: fork_of(second, 5, 80, turns(90, 95, first=5)),
    }

    card = judged(broker, tmp_path, logs, third, from_words(None, "gold > 50"))

    assert milestone_formatting.moment(card.won_at, card) == "turn 2, before the fork"


def test_without_its_parent_it_says_so_and_its_highest_values_are_unknown(broker, tmp_path, caplog):
    fork = uuid.uuid4().hex

    card = judged(broker, tmp_path, {fork: fork_of("gone", 3, 10, turns(20, first=3))}, fork)

    assert ([one.turn for one in card.milestones], card.score) == ([None, 3, None], None)
    assert "new milestones and wins are judged from where the fork begins" in caplog.text
