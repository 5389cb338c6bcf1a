"""The scenarios, and the settings that each is played with."""

from importlib import resources
from string import Template

from longplay.producers.games.openttd import milestones
from longplay.schemas.errors import unknown
from longplay.schemas.game import Scenario, Score

YEAR = 730  # Game seconds.
FIRST_YEAR = 1950

# The game's own "company value" counts a vehicle at one and a half times its price, so buying raises it.
SCORE = Score(
    description="Net worth in pounds: cash, less the loan, plus what the vehicles would sell for.",
    weights={"cash": 1, "loan": -1, "fleet_value": 1},
)

# The values that openttd.cfg leaves open. A side has 2 ** size_bits tiles.
_EASY = {"loan": 300_000, "interest": 2, "costs": 0, "crashes": 2, "any_track": "false", "growth": 2}
_SETTINGS = {
    "plains": _EASY | {"size_bits": 7, "towns": 8, "terrain": 0, "sea": 0, "breakdowns": 0},
    "hills": _EASY | {"size_bits": 7, "towns": 10, "terrain": 2, "sea": 1, "breakdowns": 0},
    "decade": _EASY | {"size_bits": 8, "towns": 30, "terrain": 1, "sea": 1, "breakdowns": 1},
    "network": {"loan": 100_000, "interest": 4, "costs": 2, "crashes": 0, "any_track": "true", "growth": 4}
    | {"size_bits": 8, "towns": 30, "terrain": 0, "sea": 0, "breakdowns": 2},
}


def _scenario(name: str, years: int, place: str) -> Scenario:
    settings = _SETTINGS[name]
    goal = (
        f"End the {years} years from January {FIRST_YEAR} with the highest net worth. "
        f"{place}. The bank lends up to £{settings['loan']:,}, at {settings['interest']}% a year."
    )
    return Scenario(
        name, goal, SCORE, game_seconds=years * YEAR, seed=1, milestones=milestones.of_years(years)
    )


SCENARIOS = (
    _scenario("plains", 3, "There are 8 towns on flat land"),
    _scenario("hills", 6, "There are 10 towns among hills and lakes"),
    _scenario("decade", 10, "There are 30 towns, and vehicles break down"),
    _scenario("network", 30, "There are 30 towns, prices are high, and vehicles break down and wear out"),
)


def final_year(scenario: Scenario) -> int:
    return FIRST_YEAR + round((scenario.game_seconds or 0) / YEAR) - 1


def configuration(scenario: str) -> str:
    """The text of the game's openttd.cfg."""
    if scenario not in _SETTINGS:
        raise unknown("scenario", scenario, _SETTINGS)
    template = resources.files(__package__).joinpath("openttd.cfg").read_text("utf-8")
    return Template(template).substitute(_SETTINGS[scenario])
