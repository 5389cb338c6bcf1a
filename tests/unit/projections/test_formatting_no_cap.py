"""The warning that a run has no cost cap."""

import pytest

from longplay.producers.models import prices
from longplay.projections.formatting import no_cap
from longplay.schemas.model import ModelSettings, Prices, Rates

PAID = ModelSettings("chat:a", prices=prices.parse("3,15"))
FREE = ModelSettings("chat:b", prices=prices.parse("0,0"))
TIERED = ModelSettings("chat:c", prices=Prices("", (Rates(1, 2, 1, 1), Rates(2, 4, 2, 2, 200_000))))
PRICE = "chat:a costs $3 for a million input tokens and $15 for output."


@pytest.mark.parametrize(
    ("models", "said"),
    [
        ([PAID, None, PAID], PRICE),
        ([FREE, PAID], PRICE),
        ([ModelSettings("ollama:a")], "The price of ollama:a is unknown."),
        (
            [TIERED],
            "chat:c costs $1 for a million input tokens and $2 for output, "
            "and more above 200,000 tokens a request.",
        ),
    ],
)
def test_each_model_that_may_cost_money_is_named_once_with_its_price(models, said):
    assert no_cap("It", models) == f"It has no cost cap. {said} --max-cost USD sets a cap."


def test_free_players_need_no_cap():
    assert no_cap("It", [FREE, ModelSettings("baseline:idle"), ModelSettings("person:me")]) is None
