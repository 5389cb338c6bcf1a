"""The scripted baseline. It reads the values that a model is shown, and decides once a turn."""

import json
from collections.abc import Sequence
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.schemas.base import Stats

MODEL_FACING = False
_PACES = ((24, "fast"), (11, "medium"), (3, "slow"))  # The least distance for each, in pixels.
_OFF_CENTRE = 3  # A ball off the paddle's end is steep enough to beat Pong's opponent.


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """The next move. Which values the newest observation has tells which game this is."""
    looks = [look.text for look in seen if look.ok and look.tool in ("observe", "wait")]
    if not looks:
        return Move("Looking.", [("observe", {})])
    now: Stats = json.loads(looks[-1].splitlines()[-1])
    if "chicken_y" in now:
        return _hold("Walking straight across.", "up")
    return _pong(now) if "paddle_y" in now else _breakout(now)


def _pong(now: Stats) -> Move:
    if not now["ball_in_play"]:
        return _steer(114 - now["paddle_y"], "up", "down")
    target = _landing(now["ball_y"], now["ball_dy"], 140 - now["ball_x"], now["ball_dx"], 36, 192)
    aim = _OFF_CENTRE if target > now["opponent_y"] else -_OFF_CENTRE
    return _steer(target - aim - now["paddle_y"], "up", "down")


def _breakout(now: Stats) -> Move:
    if not now["ball_in_play"]:
        return _hold("Serving.", fire=True)
    target = _landing(now["ball_x"], now["ball_dx"], 187 - now["ball_y"], now["ball_dy"], 9, 151)
    return _steer(target - now["paddle_x"], "left", "right")


def _landing(place: float, drift: float, distance: float, speed: float, low: int, high: int) -> float:
    """Where the ball will cross the paddle's line, between two walls. The middle, if it is going away."""
    span = high - low
    if speed <= 0:
        return low + span / 2
    without_walls = place + drift * max(0, distance) / speed
    # Bouncing folds that line into the span, and the folded line repeats every two spans.
    return high - abs((without_walls - low) % (2 * span) - span)


def _steer(distance: float, if_negative: str, if_positive: str) -> Move:
    """Moves the paddle by `distance`, the faster the further that is."""
    move = if_positive if distance > 0 else if_negative
    for least, pace in _PACES:
        if abs(distance) >= least:
            return _hold(f"The paddle is {abs(distance):.0f} pixels off.", move, pace)
    return _hold("The paddle is in place.")


def _hold(reason: str, move: str = "none", pace: str = "fast", fire: bool = False) -> Move:
    return Move(reason, [("controls", {"move": move, "pace": pace, "fire": fire})])
