"""What a cap counts for a request that brought no bill."""

import pytest
from msgspec.structs import replace

from longplay.projections.spending import Spending
from longplay.schemas import events
from longplay.schemas.model import ModelSettings, Prices, Rates, Usage
from support.written import replied, started

PRICED = ModelSettings("chat:a", max_output_tokens=1000, prices=Prices("given", (Rates(3, 15, 0.3, 4),)))
TIERED = replace(PRICED, prices=Prices("given", (Rates(3, 15, 0.3, 4), Rates(6, 20, 0.6, 8, 200_000))))
UNPRICED = ModelSettings("openrouter:a", max_output_tokens=1000)
ASKED = events.ModelRequested(1, "play", "chat:a", "", 10_000)
WORST = (10_000 * 4 + 1000 * 15) / 1e6


def failed(error="transient", cost=None):
    return events.ModelFailed("", 1, "chat:a", error, "", cost)


def spending(model, *bodies, fallback=None):
    found = Spending()
    for body in (replace(started(fallback=fallback), model=model), *bodies):
        found.apply(body, "")
    return found


@pytest.mark.parametrize(
    "bodies",
    [
        [ASKED, failed()],
        [ASKED, replied(usage=None, cost=None)],
        [ASKED],
        [ASKED, events.RunResumed(), failed("cut")],
        [events.RunFinished("turn_cap"), replace(ASKED, purpose="interview"), failed()],
        [ASKED, failed(cost=0), ASKED, failed()],
    ],
    ids=["failed", "no usage", "killed", "killed and resumed", "debrief", "after a free failure"],
)
def test_a_request_with_no_bill_counts_once_at_its_worst(bodies):
    assert spending(PRICED, *bodies).total == pytest.approx(WORST)


@pytest.mark.parametrize(
    ("model", "worst"),
    [
        (TIERED, 0.1),
        (replace(PRICED, extra_body={"max_completion_tokens": 4000}), 0.1),
        (ModelSettings("baseline:idle"), 0),
    ],
)
def test_the_worst_case_takes_the_dearest_tier_and_the_limit_that_is_sent(model, worst):
    assert spending(model, ASKED, failed()).total == pytest.approx(worst)


def test_a_fallbacks_request_counts_at_the_fallbacks_price():
    found = spending(TIERED, replace(ASKED, fallback=True), failed(), fallback=PRICED)

    assert found.total == pytest.approx(WORST)


def test_with_no_price_the_first_bill_bounds_the_requests_before_it():
    found = spending(UNPRICED, ASKED, failed())
    assert (found.known, found.blind) == (False, True)

    for body in (events.RunResumed(), ASKED, replied(usage=Usage(2000, output=500), cost=0.01)):
        found.apply(body, "")

    assert (found.known, found.blind) == (True, False)
    assert found.total == pytest.approx(0.01 + 10_000 * 0.01 / 2000 + 1000 * 0.01 / 500)


def test_metered_requests_are_open_side_by_side_each_at_its_own_worst_case():
    agent = replace(PRICED, name="agent:", agent_model="chat:a")
    found = spending(agent, events.RunResumed(max_cost=5))
    for name, most in (("a", 1), ("b", 2), ("c", 4)):
        assert found.has_room
        found.apply(replace(ASKED, purpose="metered", metered=events.MeteredRequest(most_usd=most)), name)
    assert (found.settled, found.total, found.has_room) == (0, 7, False)
    found.apply(replace(replied(cost=0.5), request="c"), "")
    found.apply(replace(failed("cut"), request="a"), "")
    assert (found.settled, found.total, found.has_room, found.known) == (1.5, 3.5, True, True)
    found.apply(replace(ASKED, purpose="metered", metered=events.MeteredRequest()), "with no price")
    assert (found.has_room, found.known) == (False, False)
