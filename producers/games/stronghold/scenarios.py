"""The tasks and their scores."""

from longplay.producers.games.stronghold.data import SavedScenario, StrongholdData, shipped
from longplay.producers.games.stronghold.observation import prices
from longplay.schemas.errors import unknown
from longplay.schemas.game import Scenario, Score

_NO_ARMS = "-no-arms"


def score(arms: bool = True, data: StrongholdData | None = None) -> Score:
    words = "Net worth at the end: gold, plus stored goods at their selling price. Buildings add nothing."
    words += "" if arms else " Nor do stored weapons and armour, so sell them."
    return Score(words, prices(data or shipped(), arms))


def scenarios(data: StrongholdData | None = None) -> tuple[Scenario, ...]:
    return tuple(
        Scenario(
            name + _NO_ARMS * (not arms),
            f"Build the richest settlement that you can on the map {task.map}. Recruit no soldiers.",
            score(arms, data),
            task.game_seconds,
        )
        for arms in (True, False)
        for name, task in (data or shipped()).scenarios.items()
    )


def task_of(scenario: str, data: StrongholdData) -> SavedScenario:
    if task := data.scenarios.get(scenario) or data.scenarios.get(scenario.removesuffix(_NO_ARMS)):
        return task
    raise unknown("scenario", scenario, data.scenarios)
