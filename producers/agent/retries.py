"""The failures of one question so far: which model is asked next, after what pause, and when to give up."""

import time
from dataclasses import dataclass

from longplay.producers.models.provider import ProviderError
from longplay.schemas.rules import Rules

MOST_TIMEOUTS = 3
# A server may answer requests and not the free check, so a request is risked after this many checks.
_RISKED_AFTER = (16, 64, 256)


@dataclass
class Record:
    """How one model has fared."""

    timeouts: int = 0
    unanswered: bool = False  # Its last request may have been billed, and brought nothing.
    refusals: int = 0  # In a row, and of one `kind`: failures that the request itself may have caused.
    kind: str = ""
    checks: int = 0  # In a row, that found its server away.

    @property
    def too_slow(self) -> bool:
        return self.timeouts >= MOST_TIMEOUTS

    def holds_back(self) -> bool:
        """Notes a check that found the server away. False if a request is to be sent all the same."""
        self.checks += 1
        return self.checks not in _RISKED_AFTER

    def note(self, error: ProviderError) -> None:
        """A timeout says that the model is slow only if its server was not known to be away."""
        self.unanswered = not (error.free or error.usage or error.billed_usd)
        if error.kind != self.kind:
            self.kind, self.refusals = error.kind, 0
        self.refusals = self.refusals + 1 if error.may_be_size or error.kind == "rejected" else 0
        if error.timed_out and not self.checks:
            self.timeouts += 1


class Retries:
    def __init__(self, rules: Rules, has_fallback: bool) -> None:
        self._rules, self._began, self._failures = rules, time.monotonic(), 0
        self.own = Record()
        self.spare = Record() if has_fallback else None
        self.last: ProviderError | None = None

    @property
    def next(self) -> Record:
        """Once the model's own retries are spent, it and the fallback take turns."""
        if self.spare is None or self.spare.too_slow:
            return self.own
        over = self._failures - len(self._rules.retry.retry_delays)
        return self.spare if self.own.too_slow or (over > 0 and over % 2) else self.own

    @property
    def spent(self) -> bool:
        """Whether any further try belongs to an outage."""
        return self._failures > len(self._rules.retry.retry_delays) + (self.spare is not None)

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self._began >= self._rules.retry.outage_seconds

    @property
    def pause(self) -> float | None:
        """Seconds. None before the fallback's first turn, which comes at once."""
        delays, asked = self._rules.retry.retry_delays, self.last.retry_after if self.last else None
        if self.spare and self._failures == len(delays) + 1:
            return None
        delay = delays[min(self._failures, len(delays)) - 1]
        return max(delay, min(asked or 0, self._rules.retry.max_retry_after))

    def fail(self, error: ProviderError) -> None:
        self._failures, self.last = self._failures + 1, error
