import asyncio

import msgspec
import pytest
from msgspec.structs import replace

from longplay.consumers.video.scene import SceneTracker
from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.game import Milestone, Score, Standing, Win
from support import agent_story, written
from support.milestones import card_of, rolled_back, saved, standing, story, turns
from support.reported import Story

RICH = "rich: gold >= 50"
HIGHEST = {"score": Score("", {"max(gold)": 1})}


def rich(bodies, **more):
    return card_of(story(bodies, RICH, **more)).milestones[0]


def when(moment):
    return moment.turn, moment.game_seconds, moment.tokens, moment.cost_usd


def test_a_milestone_has_the_time_and_cost_at_which_it_first_held():
    result = rich(turns(10, 60, 0, 70))

    assert (result.reached, when(result)) == (True, (2, 20, 840, 0.5))


def test_real_time_includes_the_call_that_reached_it_and_nothing_later():
    source = story(turns(60, 60), RICH)

    async def fold():
        view = ScorecardFold()
        async for event in source.events():
            is_hosts = isinstance(event.data, events.GameOpened | events.ToolFinished)
            view.apply(replace(event, role="host" if is_hosts else "agent", at=event.at - source.at))
        return view.result()

    card = asyncio.run(fold())

    assert (card.milestones[0].real_seconds, card.real_seconds) == (8, 13)


def test_one_that_never_held_is_not_reached_and_one_that_was_never_known_is_null():
    logged = (Milestone("a", "gold > 99"), Milestone("b", "not gems"), Milestone("c", "import os"))

    results = card_of(story(turns(10), scenario={"milestones": logged})).milestones

    assert [(one.reached, *when(one)) for one in results] == [
        (reached, None, None, None, None) for reached in (False, None, None)
    ]


def test_one_that_holds_at_the_opening_stays_at_turn_0_through_a_rollback():
    (result,) = card_of(story([*turns(10), rolled_back(0, 0)], "poor: gold == 0")).milestones

    assert when(result) == (0, 0, 0, 0)


def test_a_rollback_undoes_it_until_it_holds_again_and_the_undone_play_is_still_paid_for():
    undone = [*turns(10), saved(10, 10), *turns(60, first=2), rolled_back(10, 10)]

    assert rich(undone).reached is False
    assert when(rich([*undone, *turns(20, 60, first=3)])) == (4, 40, 1680, 1)


def test_a_save_that_is_logged_in_the_next_turn_keeps_it():
    *asked, result = turns(0, first=3)

    assert rich([*turns(60, 10), *asked, saved(10, 20), result, rolled_back(10, 20)]).turn == 1


def test_one_that_holds_in_the_restored_game_keeps_the_turn_in_which_it_was_seen():
    result = rich([*turns(10), saved(55, 15), *turns(60, 70, first=2), rolled_back(55, 15)])

    assert when(result) == (2, 15, 840, 0.5)


@pytest.mark.parametrize(("seeded", "turn"), [(True, 1), (False, None)])
def test_a_game_that_is_restored_by_its_inputs_loses_no_finished_call(seeded, turn):
    game = {"restores": "inputs", "seeded": seeded}

    assert rich([*turns(60, 10), rolled_back(10 * seeded, 0)], game=game).turn == turn


def test_the_last_sample_counts_unless_the_game_opens_again_without_it():
    lost = [*turns(10), events.GameClosed("It crashed.", standing(60, 15))]

    assert when(rich(lost)) == (1, 15, 420, 0.25)
    assert rich([*lost, events.GameOpened(standing(10, 10), restored=True)]).reached is False


def test_an_unknown_cost_is_null_from_then_on_and_the_debrief_is_left_out():
    unpriced = {"cost": None, "usage": None}
    later = [*turns(60), *turns(60, first=2, **unpriced)]

    assert when(rich(turns(60, **unpriced))) == (1, 10, None, None)
    assert when(rich(later, after=[written.replied(cost=9)])) == (1, 10, 420, 0.25)


def test_a_score_of_the_highest_value_leaves_out_what_was_undone():
    bodies = [*turns(30, 10), saved(10, 20), *turns(90, first=3), rolled_back(10, 20), *turns(20, first=4)]

    card = card_of(story(bodies, "fell: gold < max(gold)", scenario=HIGHEST))

    assert (card.score, card.valid, card.stats["gold"], card.milestones[0].turn) == (30, True, 20, 2)


@pytest.mark.parametrize(
    ("bodies", "turn"),
    [
        (turns(10, 100, 120, 130), 2),
        (turns(100, 10, 120, 130), 3),
        (
            [*turns(10), saved(10, 10), *turns(100, first=2), rolled_back(10, 10), *turns(100, 100, first=3)],
            3,
        ),
        ([*turns(100), saved(100, 10), *turns(0, first=2), rolled_back(100, 10), *turns(100, first=3)], 1),
        (turns(100, 10), None),
    ],
)
def test_a_run_wins_at_the_turn_since_which_its_win_has_held(bodies, turn):
    won_at = card_of(story(bodies)).won_at

    assert (won_at and won_at.turn) == turn


def test_a_win_that_holds_from_the_opening_is_won_by_lasting_to_the_end():
    card = card_of(story(turns(1, 2, 3), scenario={"win": Win("men", 1)}))

    assert when(card.won_at) == (3, 30, 1260, 0.75)


def test_a_win_whose_stat_appears_only_with_it_is_won_there():
    *asked, result = turns(0, first=2)
    crowned = replace(result, standing=Standing(20, True, {"gold": 0, "crown": 1}))

    card = card_of(story([*turns(0), *asked, crowned, *turns(0, first=3)], scenario={"win": Win("crown", 1)}))

    assert card.won_at.turn == 2


def test_play_that_goes_on_after_a_watchdogs_ending_is_kept_at_a_later_restore():
    tripped = events.WatchdogTripped("stalled", "end", "It stalled.", last=standing(10, 10))
    restored = events.GameOpened(standing(10, 30), restored=True)

    assert rich([*turns(10), tripped, *turns(60, 10, first=2), saved(10, 30), restored]).turn == 2


def forked(parent, bodies, opening, told=True):
    """A fork that goes on after the parent's three turns."""
    start = replace(parent.bodies[0], parent=events.Parent(parent.run, 4))
    fork = events.RunForked((), (), events.Memory(), (), (), True)
    inherited = InheritedAchievements(start)
    if told:
        fork = asyncio.run(parent.fold(inherited)).added_to(fork)
    opened = events.GameOpened(Standing(30, True, {"gold": opening}))
    return card_of(Story("fork", [start, fork, opened, *bodies, written.FINISHED], 0))


def test_a_fork_has_its_parents_milestones_and_highest_values_and_pays_only_for_its_own():
    parent = story(turns(10, 60, 10), RICH, "mid: gold == 20", scenario=HIGHEST)

    card = forked(parent, [*turns(15, first=4), rolled_back(10, 30), *turns(20, first=5)], 10)

    assert [(one.inherited, *when(one)) for one in card.milestones] == [
        (True, 2, 20, None, None),
        (False, 5, 50, 840, 0.5),
    ]
    assert card.score == 60


@pytest.mark.parametrize(
    ("parents", "own", "won_at"),
    [
        ((10, 100, 110), (120, 130), (2, 20, None, None)),
        ((10, 100, 110), (0, 130), (5, 50, 840, 0.5)),
        ((100, 100, 10), (120, 130), (4, 40, 420, 0.25)),
    ],
)
def test_a_fork_has_won_since_its_parent_did_if_the_win_has_held(parents, own, won_at):
    assert when(forked(story(turns(*parents)), turns(*own, first=4), parents[-1]).won_at) == won_at


def test_a_fork_of_a_run_that_wins_by_lasting_must_last_too():
    parent = story(turns(1, 2, 3), scenario={"win": Win("gold", 0)})

    assert forked(parent, turns(4, 5, first=4), 3).won_at.turn == 5


def test_a_fork_that_was_told_nothing_does_not_guess():
    card = forked(story(turns(10, 90, 60), RICH, scenario=HIGHEST), turns(60, first=4), 60, told=False)

    (result,) = card.milestones
    assert (result.reached, result.inherited, result.turn, card.score) == (True, True, None, None)


def test_a_snapshot_at_any_event_gives_the_same_scorecard():
    bodies = [*turns(60), saved(60, 10), *turns(100, first=2), rolled_back(60, 10), *turns(100, first=3)]
    source = story(bodies, RICH, "more: gold > 99", scenario=HIGHEST)

    async def fold():
        view = ScorecardFold()
        async for event in source.events():
            view = msgspec.json.decode(msgspec.json.encode(view), type=ScorecardFold)
            view.apply(event)
        return view.result()

    assert asyncio.run(fold()) == card_of(source)


def test_an_outside_agent_without_the_meter_has_no_tokens_or_cost():
    start, *rest = agent_story.opening("sandbox")
    start = replace(start, scenario=replace(start.scenario, milestones=(Milestone("a", "gold >= 30"),)))
    bodies = [start, *rest, *agent_story.turn(1, gold=10), *agent_story.turn(2, gold=30), written.FINISHED]

    (result,) = card_of(Story("agent", bodies, 0)).milestones

    assert (result.turn, result.tokens, result.cost_usd) == (2, None, None)


def test_the_overlay_and_the_video_show_a_score_of_the_highest_value_as_the_scorecard_does():
    source = story([*turns(30, 10), written.sampled()], scenario=HIGHEST, ending=None)
    overlay, video = Overlay(), SceneTracker()

    async def fold():
        async for event in source.events():
            for view in (overlay, video):
                view.apply(replace(event, lane=event.data.lane))

    asyncio.run(fold())

    assert (overlay.score, video.scene.score, video.scene.scores[-1]) == (30, 30, (20, 30))
