"""The long scenario, in the real game."""

import re

import pytest

from longplay.producers.game import Move
from longplay.producers.games.micropolis import GAME, Micropolis, baseline, view

pytestmark = pytest.mark.heavy


def early(seen, memory):
    """The script, until a quarter of the fifty years has gone."""
    dates = re.findall(r'"year":(\d+).*?"month":(\d+)', "".join(result.text for result in seen))
    if any((int(year), int(month)) >= (1912, 7) for year, month in dates):
        return Move("Doing nothing.", [("wait", {"seconds": 1000})])
    return baseline.play(seen, memory)


def test_it_starts_at_once_on_the_same_empty_land(start):
    first, second = start(GAME, scenario=3), start(GAME, scenario=3)

    now = first.fields()
    assert (now["population"], now["funds"], now["year"]) == (0, 10_000, 1900)
    assert (now["auto_budget"], now["budget_open"], now["disasters_on"]) == (1, False, False)
    assert now["tiles"] == second.fields()["tiles"]


@pytest.mark.timeout(2400)
def test_idling_from_a_quarter_of_the_way_scores_at_most_half(play):
    game = Micropolis(GAME.path, [view.TOOL], {"script": baseline.play, "early": early})
    settings = {"game": game.configured({"speed": "fast"}), "scenario": "metropolis", "footage": False}

    whole, part = (play([], model=f"baseline:{name}", **settings) for name in ("script", "early"))

    print(f"Whole: {whole.card.score}. First quarter: {part.card.score}.")
    assert whole.card.valid and part.card.valid
    assert 10_000 < part.card.score <= whole.card.score / 2
    needs = [sample.state["growth_needs"] for sample in whole.of("reader.sampled") if sample.state]
    assert ["stadium"] in needs and "stadium" not in needs[-1]
    assert any("Residents demand a Stadium" in result.text for result in whole.results)
