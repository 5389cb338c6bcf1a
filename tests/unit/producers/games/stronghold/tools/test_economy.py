import pytest

from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.tools.economy import traded

DATA = shipped()


@pytest.mark.parametrize(
    ("action", "stock", "tax", "gold", "moved", "units"),
    [
        ("buy", 10, 0, -40, {"bread": 5}, 5),
        ("buy", 10, 6, -34, {"bread": 5}, 5),  # With the month's taxes.
        ("buy", 10, 6, -34, {"bread": 3}, 5),  # And a meal.
        ("buy", 10, 40, 0, {"bread": 5}, 5),  # Taxes that cancel the price.
        ("buy", 10, 40, 0, {}, 0),
        ("buy", 10, 0, 0, {"bread": 5}, 0),  # A baker's delivery.
        ("buy", 10, 0, -40, {"cheese": 5}, 0),  # Another good of the same price.
        ("buy", 10, 0, -45, {"bread": 5}, 5),  # At a price that the data file does not have.
        ("sell", 49, 0, 20, {"bread": -5}, 5),
        ("sell", 50, 0, 40, {"bread": -10}, 10),
        ("sell", 100, -8, 72, {"bread": -20}, 20),  # With a bribe.
        ("sell", 200, 0, 200, {"bread": -50}, 50),
        ("sell", 49, 0, 40, {"bread": -2}, 10),  # A delivery of 8 came first.
        ("sell", 10, 20, 20, {}, 0),  # Taxes that look like the price.
        ("sell", 10, 0, 0, {"bread": -5}, 0),  # A meal.
    ],
)
def test_a_trade_is_told_from_taxes_meals_and_deliveries(action, stock, tax, gold, moved, units):
    def sample(gold, changes):
        goods = {"bread": stock + changes.get("bread", 0), "cheese": changes.get("cheese", 0)}
        return observation.parse(
            {"gold": gold, "resources_by_name": goods, "settlement": {"tax_amount": tax}}
        )

    assert traded(DATA, action, "bread", sample(500, {}), sample(500 + gold, moved)) == units
