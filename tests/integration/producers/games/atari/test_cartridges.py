"""The real emulator and games, with no host."""

import itertools
import json

import numpy as np
import pytest

from longplay.producers.game import Seen
from longplay.producers.games.atari.cartridges import CARTRIDGES
from longplay.producers.games.atari.game import GAME


def scripted(name, seed, frames):
    """The machine after each of the baseline's turns."""
    machine = GAME.boot(CARTRIDGES[name].scenario, seed)
    while machine.frame < frames and not machine.over:
        seen = [Seen("observe", True, json.dumps(machine.values()))]
        machine.held = GAME.players["script"](seen, {}).calls[0][1]
        for _ in range(6):
            if not machine.over:
                machine.step()
        yield machine


def centre(machine, colour, top, bottom, left=0, right=160):
    """Of the pixels of this colour, if there are any."""
    screen = np.frombuffer(machine.screen(), np.uint8).reshape(210, 160, 3)[top:bottom, left:right]
    ys, xs = np.nonzero((screen == colour).all(axis=2))
    return (left + (xs.min() + xs.max() + 1) / 2, top + (ys.min() + ys.max() + 1) / 2) if len(xs) else None


def mostly(checks):
    """A thing is hidden or cut short for a moment when it touches another, or a wall."""
    return len(checks) > 20 and sum(checks) > 0.9 * len(checks)


def ball_follows_its_speed(turns):
    pairs = [(a, b) for a, b in itertools.pairwise(turns) if a["ball_in_play"] and b["ball_in_play"]]
    return mostly(
        [
            abs(b[f"ball_{axis}"] - a[f"ball_{axis}"] - 6 * a[f"ball_d{axis}"]) <= 1
            for a, b in pairs
            for axis in "xy"
            if a[f"ball_d{axis}"] == b[f"ball_d{axis}"]
        ]
    )


def test_pongs_values_are_what_the_screen_shows():
    turns, ball, paddles = [], [], []
    for machine in scripted("pong", 1, 1200):
        turns.append(now := machine.values())
        if drawn := centre(machine, (236, 236, 236), 34, 194):
            ball.append(drawn == pytest.approx((now.get("ball_x"), now.get("ball_y")), abs=2))
        for name, colour in (("paddle_y", (92, 186, 92)), ("opponent_y", (213, 130, 74))):
            if 44 < now[name] < 184 and (drawn := centre(machine, colour, 34, 194)):
                paddles.append(abs(drawn[1] - now[name]) <= 2)

    assert mostly(ball) and mostly(paddles) and ball_follows_its_speed(turns)


def test_breakouts_values_are_what_the_screen_shows():
    turns, ball, paddle = [], [], []
    for machine in scripted("breakout", 1, 1200):
        turns.append(now := machine.values())
        if drawn := centre(machine, (200, 72, 72), 94, 186):
            ball.append(drawn == pytest.approx((now.get("ball_x"), now.get("ball_y")), abs=2))
        paddle.append(abs(centre(machine, (200, 72, 72), 191, 192, 8, 152)[0] - now["paddle_x"]) <= 3)

    assert mostly(ball) and mostly(paddle) and ball_follows_its_speed(turns)


def test_freeways_values_are_what_the_screen_shows():
    chicken, cars = [], []
    for machine in scripted("freeway", 1, 400):
        now = machine.values()
        if not 94 < now["chicken_y"] < 112:  # The road's middle lines have its colour.
            half = (0, 100) if now["chicken_y"] < 100 else (106, 200)
            drawn = centre(machine, (252, 252, 84), *half, 40, 54)
            chicken.append(drawn == pytest.approx((47, now["chicken_y"]), abs=2))
        screen = np.frombuffer(machine.screen(), np.uint8).reshape(210, 160, 3)
        for lane in range(1, 11):
            if 12 < (x := now[f"car{lane}_x"]) < 150:
                cars.append((screen[192 - 16 * lane, x - 4 : x + 4] != 142).any(axis=1).sum() >= 4)

    assert mostly(chicken) and mostly(cars)


@pytest.mark.parametrize(
    ("name", "held", "frames"),
    [
        ("pong-21", {}, 4000),
        ("breakout", {"fire": True}, 2000),
        pytest.param("freeway", {"move": "up"}, 9000, marks=pytest.mark.heavy),
    ],
)
def test_the_score_lives_and_end_are_those_that_ale_reports(name, held, frames):
    machine, rewards = GAME.boot(scenario := CARTRIDGES[name].scenario, 1), []
    ale, machine.held = machine._core._ale, machine.held | held

    class Counting:
        getRAM = ale.getRAM

        def act(self, *action):
            rewards.append(ale.act(*action))

    machine._core._ale = Counting()
    while not ale.game_over():
        assert not machine.over and machine.frame < frames
        machine.step()
        assert machine.values().get("lives", 0) == ale.lives()

    assert machine.over and scenario.score.of(machine.values()) == sum(rewards)


@pytest.mark.parametrize("name", ["pong", "breakout", "freeway"])
def test_a_seed_decides_the_game(name):
    def game(seed):
        return [machine.values() for machine in scripted(name, seed, 180)][-10:]

    assert game(1) == game(1) != game(2)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["pong", "breakout", "freeway"])
@pytest.mark.parametrize("seed", range(1, 6))
def test_the_script_beats_idling(name, seed, record_property):
    scenario = CARTRIDGES[name].scenario
    *_, played = scripted(name, seed, frames := scenario.game_seconds * 60)
    idle = GAME.boot(scenario, seed)
    while idle.frame < frames and not idle.over:
        idle.step()
    scores = [scenario.score.of(machine.values()) for machine in (played, idle)]
    print(name, seed, scores, played.frame)

    assert scores[0] > scores[1]
