"""Watching the game's garbage collector, which can stop for good under Proton."""

from collections.abc import Iterator
from typing import Literal

from longplay.producers.games.stronghold.data import HeapLimits
from longplay.producers.games.stronghold.observation import Heap
from longplay.schemas.events import Body, GameFaulted, GameNoted, GameRecovered

_FAULT = "heap_stalled"


class HeapMonitor:
    """Finds a stalled collector. That is first an alert, as the reader then forces a collection to end it."""

    def __init__(self, limits: HeapLimits) -> None:
        self._limits = limits
        self._forced = 0
        self._collections: int | None = None
        self._since, self._bytes_then = 0.0, 0  # Of the first sample that showed that count.
        self._action: Literal["alert", "restart"] | None = None  # What the current stall has asked for.

    def take(self, heap: Heap, at: float) -> Iterator[Body]:
        """The events that one sample of the heap gives."""
        watchdog = heap.watchdog or {}
        forced = watchdog.get("forced")
        if isinstance(forced, int) and forced > self._forced:
            self._forced = forced
            yield GameNoted("forced collection", watchdog)
        if heap.collections is None or heap.used_bytes is None:
            return
        if self._collections != heap.collections:
            self._collections, self._since, self._bytes_then = heap.collections, at, heap.used_bytes
            if self._action:
                self._action = None
                yield GameRecovered(_FAULT)
        age, mib = at - self._since, (heap.used_bytes - self._bytes_then) / 2**20
        if age < self._limits.stall_seconds or mib < self._limits.stall_mib:
            return
        action: Literal["alert", "restart"] = "restart" if mib >= self._limits.restart_mib else "alert"
        if self._action not in (action, "restart"):
            self._action = action
            why = f"The game has collected no garbage for {age:.0f} s, and its heap grew by {mib:.0f} MiB."
            yield GameFaulted(_FAULT, why, action)
