"""What is worked out from a sample alone."""

import pytest

from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.game import GAME
from stand_ins.stronghold import documented, realm

DATA = shipped()


def seen_in(one, **changes):
    return observation.parse(one.observation() | changes)


def test_net_worth_is_gold_and_goods_at_their_selling_price_with_or_without_arms():
    stats = observation.stats_of(seen_in(realm.new_realm(goods={"2": 41, "4": 25, "10": 44, "22": 3})))
    scores = {
        one.name: one.score.of(stats) for one in GAME.configured({"reader": ["r"]}).describe().scenarios
    }

    assert stats["net_worth_no_arms"] == scores["oasis-no-arms"] == 1000 + 41 + 25 * 7 + 44 * 4
    assert stats["net_worth"] == scores["oasis"] == stats["net_worth_no_arms"] + 3 * 30


def test_what_a_sample_lacks_is_unknown_and_not_zero():
    lacking = observation.parse({"gold": 5, "resources_by_name": {"stone": 1, "iron": None}, "later": 1})

    assert observation.stats_of(lacking) == {"gold": 5, "stone": 1}
    assert observation.compact(lacking, DATA).keys().isdisjoint({"net_worth", "date", "buildings"})
    assert observation.compact(lacking, DATA)["storage"] == {}


def test_popularity_is_in_the_games_points_with_food_counted_once():
    units = {"food": 125, "rationing": 100, "food_variety": 25, "tax": -50, "religion": 10, "fire": 0}
    town = observation.Settlement(popularity_factors=units, church_bonus=25)

    assert observation.factors(town) == {"rationing": 4, "food_variety": 1, "tax": -2, "religion": 1.4}


@pytest.mark.parametrize(
    ("goods", "stockpile", "granary"),
    [
        ({}, {"empty_piles": 4}, {"room": 250}),
        ({"2": 96, "4": 96, "10": 200, "13": 50}, "full", "full"),
        (
            {"2": 96, "4": 50, "10": 1},
            {"empty_piles": 0, "room": {"stone": 46}, "other_goods": "full"},
            {"room": 249},
        ),
    ],
)
def test_storage_shows_its_room(goods, stockpile, granary):
    (town := realm.new_realm(goods=goods)).add(documented.GRANARY, 410, 410, 4)

    shown = observation.compact(seen_in(town), DATA)["storage"]

    assert shown == {"stockpile": stockpile, "granary": granary, "armory": "none"}
    assert bool(observation.warning(seen_in(town))) == (stockpile == "full")
