"""Each scenario: its ROM, its controls, and what its RAM means. A position is a centre, in screen pixels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from longplay.producers.games.atari import milestones
from longplay.schemas.base import Stats
from longplay.schemas.game import Scenario, Score, Win

_WALL = 432  # Points for all of Breakout's bricks.


@dataclass(frozen=True)
class RamLayout:
    """How to read a game from its RAM: its named values, and whether it is over."""

    values: Callable[[bytes], Stats]
    over: Callable[[bytes], bool]


@dataclass(frozen=True)
class Cartridge:
    """One scenario, with all that the console needs to run it."""

    scenario: Scenario
    rom: str
    ram_layout: RamLayout
    moves: Mapping[str, str]  # ALE's name for each move that does something.
    opening: range  # The seed picks this many frames, which pass before play and can cost nothing.
    drifts: bool = True  # The paddle is moved at random in those frames.


def _signed(whole: int, fraction: int = 0) -> float:
    """A speed, from a signed byte and a byte of 256ths. A whole speed stays an int, as the model sees it."""
    value = whole - 256 if whole > 127 else whole
    return value + fraction / 256 if fraction else value


def _decimal(*packed: int) -> int:
    """A binary-coded decimal, which has two digits in each byte."""
    return int(bytes(packed).hex())


def _ball(in_play: bool, x: float, y: float, dx: float, dy: float) -> Stats:
    """The ball's stats. Its bytes mean nothing while it is out of play."""
    if not in_play:
        return {"ball_in_play": 0}
    return {"ball_in_play": 1, "ball_x": x, "ball_y": y, "ball_dx": dx, "ball_dy": dy}


def _pong(ram: bytes) -> Stats:
    points: Stats = {"points": ram[14], "opponent_points": ram[13]}
    paddles: Stats = {"paddle_y": ram[51] - 6, "opponent_y": ram[50] - 7}
    dx, dy = -_signed(ram[58]), _signed(ram[56])
    return points | paddles | _ball(ram[54] != 0, ram[49] - 48, ram[54] - 12, dx, dy)


def _breakout(ram: bytes) -> Stats:
    player: Stats = {"points": _decimal(ram[76], ram[77]), "lives": ram[57], "paddle_x": ram[72] - 39}
    dx, dy = -_signed(ram[105], ram[106]), _signed(ram[103], ram[104])
    return player | _ball(ram[101] != 0, ram[99] - 48, ram[101] + 11, dx, dy)


def _freeway(ram: bytes) -> Stats:
    cars: Stats = {f"car{lane}_x": ram[107 + lane] + 1 for lane in range(1, 11)}
    return {"crossings": _decimal(ram[103]), "chicken_y": 197 - ram[14]} | cars


def _pong_to(name: str, points: int, seconds: int) -> Cartridge:
    goal = (
        f"Play Pong, and be first to {points} points. Your paddle is the right one, at x 142, and 16 pixels "
        "tall. The ball bounces between y 34 and 194, and leaves the paddle more steeply from near its ends. "
        "Move up or down. The ball is served for you."
    )
    score = Score("Your points less the opponent's.", {"points": 1, "opponent_points": -1})
    win = Win("points", points)
    scenario = Scenario(name, goal, score, seconds, seed=1, win=win, milestones=milestones.of_pong(points))
    ram_layout = RamLayout(_pong, over=lambda ram: max(ram[13], ram[14]) >= points)
    return Cartridge(scenario, "pong", ram_layout, {"up": "RIGHT", "down": "LEFT"}, range(10, 56))


_BREAKOUT = Scenario(
    "breakout",
    f"Play Breakout: knock out bricks with five balls. The whole wall, {_WALL} points, wins. Your "
    "paddle is at y 191, and 16 pixels wide until the ball has hit the ceiling. The ball bounces between "
    "x 8 and 152. Move left or right. Hold fire to serve when no ball is in play.",
    Score("The points for the bricks.", {"points": 1}),
    game_seconds=180,
    seed=1,
    win=Win("points", _WALL),
    milestones=milestones.BREAKOUT,
)
_FREEWAY = Scenario(
    "freeway",
    "Play Freeway: walk the left chicken, at x 47, up across ten lanes as often as you can. A car knocks it "
    "back. Lane 1 is at y 176, and each next lane is 16 pixels higher. Cars are 8 pixels wide and wrap round "
    "at x 160. Lanes 1 to 5 drive right at 1/5, 1/4, 1/3, 1/2 and 1 pixel a frame, and lanes 6 to 10 left "
    "at 1, 1/2, 1/3, 1/4 and 1/5. Move up or down, at 1 pixel a frame whatever the pace.",
    Score("The crossings.", {"crossings": 1}),
    game_seconds=60,
    seed=1,
    milestones=milestones.FREEWAY,
)

_BREAKOUT_RAM = RamLayout(_breakout, over=lambda ram: ram[57] == 0 or _decimal(ram[76], ram[77]) >= _WALL)
_FREEWAY_RAM = RamLayout(_freeway, over=lambda ram: ram[22] == 1)
_ALL = (
    _pong_to("pong", points=5, seconds=180),
    _pong_to("pong-21", points=21, seconds=900),
    Cartridge(_BREAKOUT, "breakout", _BREAKOUT_RAM, {"left": "LEFT", "right": "RIGHT"}, range(10, 130)),
    Cartridge(_FREEWAY, "freeway", _FREEWAY_RAM, {"up": "UP", "down": "DOWN"}, range(10, 800), drifts=False),
)
CARTRIDGES = {cartridge.scenario.name: cartridge for cartridge in _ALL}
