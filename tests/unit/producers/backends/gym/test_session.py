"""An episode's session and its three tools."""

import numpy as np
import pytest

from longplay.producers.backends.gym.actions import Choices, Numbers, moves
from longplay.producers.backends.gym.episode import StepError
from longplay.producers.backends.gym.registered import words
from longplay.producers.game import GameExitedError, InputBlockedError, ToolError
from longplay.schemas.errors import UsageError
from stand_ins.toy_cliff import Cliff, CliffGame
from support.environments import opened


def test_a_call_ends_with_the_episode_and_no_later_one_is_played():
    with opened(CliffGame()) as (session, call):
        assert call("sequence", actions=["walk", "jump", "walk"]).status == "ok"
        assert call("act", action="walk").status == "refused"
        assert session.read().game_over and session.read().stats["steps"] == 2


def test_an_interruption_ends_a_call_and_halts_the_reply():
    with opened(CliffGame(stumbles_at=3)) as (session, call):
        result = call("repeat", action="walk", times=10)

        assert result.screen == "Stopped after 3 of 10 steps. You stumbled."
        assert result.halt == "You stumbled." and session.read().stats["steps"] == 3


def test_steps_are_logged_once_in_parts_and_before_the_reading_that_shows_them():
    posted = []
    with opened(CliffGame(), post=posted.append) as (session, call):
        call("act", action="walk")
        last = call("repeat", times=700)
        gold = session.read().stats["gold"]
        session.read()

    assert [(one.after, len(one.actions), one.digest) for one in posted[1:]] == [
        (0, 500, None),
        (500, 201, last.digest),
    ]
    assert posted[1].actions[:2] == (1, 0) and posted[1].rewards[:2] == (gold, 0)


def test_a_stop_of_input_comes_before_the_first_step():
    def refuse(gesture):
        raise InputBlockedError(gesture.detail)

    with opened(CliffGame(), announce=refuse) as (session, call):
        with pytest.raises(InputBlockedError, match="walk x5"):
            call("repeat", action="walk", times=5)
        assert session.read().stats["steps"] == 0


def test_an_environment_that_broke_gives_no_further_reading():
    with opened(CliffGame({2: [KeyError("wheel")]})) as (session, call):
        with pytest.raises(StepError, match=r"after step 1 \(KeyError: 'wheel'\)"):
            call("repeat", action="walk", times=5)
        with pytest.raises(GameExitedError, match="wheel"):
            session.read()


def test_a_state_that_cannot_be_shown_is_no_mere_failure_of_the_tool():
    with opened(CliffGame()) as (session, call):
        session.episode.text = lambda: 1 / 0
        with pytest.raises(StepError, match="as it was shown"):
            call("act", action="walk")


@pytest.mark.parametrize("seed", ["abc", -1, 2**31, "", "1.5", "٣"])
def test_a_seed_is_a_whole_number(seed):
    with pytest.raises(UsageError, match="from 0 to 2147483647"):
        CliffGame().check_seed(seed)


def test_a_digest_follows_values_but_not_the_order_of_keys():
    def digest(observation):
        episode = Cliff(CliffGame(), 1)
        episode.observation = observation
        return episode.digest()

    grid = np.arange(6).reshape(2, 3)
    others = [grid, grid.reshape(3, 2), grid[::-1], (1, (2,)), ((1,), 2), "1", 1]

    assert digest({"a": np.int64(1), "b": grid}) == digest({"b": np.asfortranarray(grid), "a": 1})
    assert len(set(map(digest, others))) == len(others)


@pytest.mark.parametrize("action", [(1.5, 2), (0, 0.9), (float("nan"), 2), (0, float("inf")), (0,)])
def test_numbers_out_of_bounds_are_invalid_and_never_clipped(action):
    with pytest.raises(ToolError) as raised:
        Numbers(((-1.0, 1.0), (1.0, None)), whole=False).logged(action)

    assert raised.value.result.status == "invalid"
    assert raised.value.result.remedy == "The numbers' ranges, in order: -1.0 to 1.0, 1.0 to inf."


def test_only_a_small_closed_set_has_moves():
    def listed(actions):
        return [arguments["action"] for _, arguments in moves(actions)]

    assert listed(Choices(3, start=-1)) == [-1, 0, 1]
    assert listed(Numbers(((0, 1), (5, 6)), whole=True)) == [[0, 5], [0, 6], [1, 5], [1, 6]]
    for actions in (Choices(5000), Numbers(((0, 1),) * 20, True), Numbers(((0.0, 1.0),), False)):
        assert listed(actions) == []


def test_the_colours_of_a_rendering_are_told_since_they_may_mark_the_player():
    drawn = "\nS\x1b[41mF\x1b[0mF\n\x1b[34;1m\x1b[43mB\x1b[0m\x1b[0mG\x1b[K\n"

    assert words.plain(drawn) == (
        'SFF\nBG\nColours: "F" at line 1, column 2 is on red; "B" at line 2, column 1 is blue on yellow.'
    )


def test_nested_observations_are_told_by_name():
    seen = {"hand": (3, np.int64(4)), "room": {"map": np.eye(2), "pair": ("text", np.float32(1 / 3))}}

    assert [words.line(*part) for part in words.parts(seen)] == [
        "hand: [3, 4]",
        "room.map: [[1, 0],\n[0, 1]]",
        "room.pair[0]: text",
        "room.pair[1]: 0.33333",
    ]
