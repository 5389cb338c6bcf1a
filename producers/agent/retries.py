"""The failures of one question so far: which model is asked next, after what pause, and when to give up."""

import time
from dataclasses import dataclass

from longplay.producers.agent.model_client import ModelClient
from longplay.producers.models.provider import ProviderError
from longplay.schemas.rules import RetryRules

_MOST_TIMEOUTS = 3


def pause_after(error: ProviderError, delay: float, rules: RetryRules) -> float:
    """The seconds before a retry: the rules' delay, or what the server asks for, within a bound."""
    return max(delay, min(error.retry_after or 0, rules.max_retry_after))


@dataclass
class ModelFailures:
    """How one model has failed to answer one question."""

    model: ModelClient
    timeouts: int = 0
    unanswered: bool = False  # Its last request may have been billed, and brought nothing.
    refusals: int = 0  # In a row, and of one `kind`: failures that the request itself may have caused.
    kind: str = ""
    checks: int = 0  # In a row, that found its server away.

    @property
    def too_slow(self) -> bool:
        return self.timeouts >= _MOST_TIMEOUTS

    def note(self, error: ProviderError) -> None:
        """Counts a failed request. A timeout shows slowness only if the server was not known to be away."""
        self.unanswered = not (error.free or error.usage or error.billed_usd)
        if error.kind != self.kind:
            self.kind, self.refusals = error.kind, 0
        self.refusals = self.refusals + 1 if error.may_be_size or error.kind == "rejected" else 0
        if error.timed_out and not self.checks:
            self.timeouts += 1


class Retries:
    """The schedule of one question: the model's own retries, one try of the fallback, then an outage."""

    def __init__(self, rules: RetryRules, model: ModelClient, fallback: ModelClient | None) -> None:
        self._rules, self._began = rules, time.monotonic()
        self._failures = 0
        self.main = ModelFailures(model)
        self.fallback = ModelFailures(fallback) if fallback else None
        self.last: ProviderError | None = None

    @property
    def _past_retries(self) -> int:
        """The failures beyond the model's own retries."""
        return self._failures - len(self._rules.retry_delays)

    @property
    def next(self) -> ModelFailures:
        """The model to ask. Once its own retries are spent, it and the fallback take turns."""
        if self.fallback is None or self.fallback.too_slow:
            return self.main
        is_fallbacks_turn = self._past_retries > 0 and self._past_retries % 2 == 1
        return self.fallback if self.main.too_slow or is_fallbacks_turn else self.main

    @property
    def spent(self) -> bool:
        """Whether any further try belongs to an outage."""
        return self._past_retries > (1 if self.fallback else 0)

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self._began >= self._rules.outage_seconds

    def fail(self, error: ProviderError) -> float | None:
        """Counts a failure. Returns the pause in seconds, or None before the fallback's first try."""
        self._failures, self.last = self._failures + 1, error
        if self.fallback and self._past_retries == 1:
            return None
        delays = self._rules.retry_delays
        return pause_after(error, delays[min(self._failures, len(delays)) - 1], self._rules)
