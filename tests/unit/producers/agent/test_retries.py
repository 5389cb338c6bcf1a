"""Which model is asked after each failure, and after what pause."""

from longplay.producers.agent.retries import Retries
from longplay.producers.models.provider import ProviderError
from longplay.schemas.rules import RetryRules

RULES = RetryRules(retry_delays=(2, 4))
BUSY = ProviderError("transient", "Busy.")


def test_after_its_own_retries_a_model_takes_turns_with_the_fallback_which_first_comes_at_once():
    retries = Retries(RULES, "model", "fallback")
    steps = [(retries.fail(BUSY), retries.next.model, retries.spent) for _ in range(5)]

    assert steps == [
        (2, "model", False),
        (4, "model", False),
        (None, "fallback", False),
        (4, "model", True),
        (4, "fallback", True),
    ]
