"""The scenarios, and the kind of map that each is played on."""

from importlib import resources
from string import Template

from longplay.producers.games.openttd import milestones
from longplay.schemas.errors import unknown
from longplay.schemas.game import Scenario, Score

YEAR = 730  # Game seconds.

# The game's own "company value" counts a vehicle at one and a half times its price, so buying raises it.
SCORE = Score(
    description="Net worth in pounds: cash, less the loan, plus what the vehicles would sell for.",
    weights={"cash": 1, "loan": -1, "fleet_value": 1},
)


def _scenario(name: str, years: int, place: str) -> Scenario:
    goal = f"Build a bus company {place}. End the {years} years from January 1950 with the highest net worth."
    return Scenario(
        name, goal, SCORE, game_seconds=years * YEAR, seed=1, milestones=milestones.of_years(years)
    )


SCENARIOS = (
    _scenario("plains", 3, "between 8 towns on flat land"),
    _scenario("hills", 6, "between 10 towns among hills and lakes"),
    _scenario("decade", 10, "across a country of 30 towns, where buses break down"),
)
_MAPS = {  # The values that openttd.cfg leaves open. A side has 2 ** size_bits tiles.
    "plains": {"size_bits": 7, "towns": 8, "terrain": 0, "sea": 0, "breakdowns": 0},
    "hills": {"size_bits": 7, "towns": 10, "terrain": 2, "sea": 1, "breakdowns": 0},
    "decade": {"size_bits": 8, "towns": 30, "terrain": 1, "sea": 1, "breakdowns": 1},
}


def configuration(scenario: str) -> str:
    """The text of the game's openttd.cfg."""
    if scenario not in _MAPS:
        raise unknown("scenario", scenario, _MAPS)
    template = resources.files(__package__).joinpath("openttd.cfg").read_text("utf-8")
    return Template(template).substitute(_MAPS[scenario])
