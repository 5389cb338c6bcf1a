"""The scenarios and their scores. Each save gives two: in the second, stored arms do not count."""

from collections.abc import Iterator

from longplay.producers.games.stronghold.data import SavedScenario, StrongholdData
from longplay.producers.games.stronghold.observation import prices
from longplay.schemas.errors import unknown
from longplay.schemas.game import Scenario, Score

_NO_ARMS = "-no-arms"
_NET_WORTH = "Net worth at the end: gold, plus stored goods at their selling price. Buildings add nothing."


def scenarios(data: StrongholdData) -> Iterator[Scenario]:
    with_arms = Score(_NET_WORTH, prices(data))
    no_arms = Score(_NET_WORTH + " Nor do stored weapons and armour, so sell them.", prices(data, arms=False))
    for suffix, score in (("", with_arms), (_NO_ARMS, no_arms)):
        for name, saved in data.scenarios.items():
            goal = f"Build the richest settlement that you can on the map {saved.map}. Recruit no soldiers."
            yield Scenario(name + suffix, goal, score, saved.game_seconds)


def saved_scenario(name: str, data: StrongholdData) -> SavedScenario:
    """The save and the map of a scenario, in either variant."""
    if saved := data.scenarios.get(name) or data.scenarios.get(name.removesuffix(_NO_ARMS)):
        return saved
    raise unknown("scenario", name, data.scenarios)
