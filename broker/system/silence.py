"""The timer that decides when a process that does not answer counts as gone."""

import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


@dataclass
class SilenceTimer(Generic[K]):
    """Times the silence of several processes, each from the first question that it missed.

    One missed answer proves little, since a process may be reconnecting. So each gets `limit` seconds.
    """

    limit: float
    since: dict[K, float] = field(default_factory=dict)  # By `time.monotonic`.

    def note(self, silent: Iterable[K]) -> set[K]:
        """Takes those that did not answer just now, which clears all others. Returns `gone`."""
        now = time.monotonic()
        self.since = {key: self.since.get(key, now) for key in silent}
        return self.gone

    @property
    def gone(self) -> set[K]:
        """Those that have been silent for the whole limit."""
        long_ago = time.monotonic() - self.limit
        return {key for key, since in self.since.items() if since <= long_ago}
