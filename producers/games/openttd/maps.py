"""The scenarios, and the kind of map that each is played on."""

from dataclasses import asdict, dataclass
from importlib import resources
from string import Template

from longplay.schemas.errors import unknown
from longplay.schemas.game import Scenario, Score

YEAR = 730

# The game's own "company value" counts a vehicle at one and a half times its price, so buying raises it.
SCORE = Score(
    description="Net worth in pounds: cash, less the loan, plus what the vehicles would sell for.",
    weights={"cash": 1, "loan": -1, "fleet_value": 1},
)


@dataclass(frozen=True)
class MapSettings:
    """The values that openttd.cfg leaves open."""

    size_bits: int
    towns: int
    terrain: int = 0
    sea: int = 0
    breakdowns: int = 0


def _scenario(name: str, years: int, place: str) -> Scenario:
    goal = f"Build a bus company {place}. End the {years} years from January 1950 with the highest net worth."
    return Scenario(name=name, goal=goal, score=SCORE, game_seconds=years * YEAR, seed=1)


_MAPS = [
    (_scenario("plains", 3, "between 8 towns on flat land"), MapSettings(7, towns=8)),
    (_scenario("hills", 6, "between 10 towns among hills and lakes"), MapSettings(7, 10, terrain=2, sea=1)),
    (
        _scenario("decade", 10, "across a country of 30 towns, where buses break down"),
        MapSettings(8, 30, terrain=1, sea=1, breakdowns=1),
    ),
]
SCENARIOS = tuple(scenario for scenario, _ in _MAPS)


def configuration(scenario: str) -> str:
    """The text of the game's openttd.cfg."""
    maps = {known.name: values for known, values in _MAPS}
    if scenario not in maps:
        raise unknown("scenario", scenario, maps)
    template = resources.files(__package__).joinpath("openttd.cfg").read_text("utf-8")
    return Template(template).substitute(asdict(maps[scenario]))
