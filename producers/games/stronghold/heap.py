"""Watching the game's garbage collector, which can stop for good under Proton."""

from collections.abc import Iterator
from typing import Literal

from longplay.producers.games.stronghold.data import HeapLimits
from longplay.producers.games.stronghold.observation import Heap
from longplay.schemas.events import Body, GameFaulted, GameNoted, GameRecovered

_FAULT = "heap_stalled"


class HeapMonitor:
    """A stall is first an alert, since the reader then forces a collection, which usually ends it."""

    def __init__(self, limits: HeapLimits) -> None:
        self._limits = limits
        self._forced = 0
        self._since: tuple[int, float, int] | None = None  # A count of collections, its time, and bytes then.
        self._action: Literal["alert", "restart"] | None = None

    def take(self, heap: Heap | None, at: float) -> Iterator[Body]:
        if heap is None:
            return
        if heap.watchdog and isinstance(forced := heap.watchdog.get("forced"), int) and forced > self._forced:
            self._forced = forced
            yield GameNoted("forced collection", heap.watchdog)
        if heap.collections is None or heap.used_bytes is None:
            return
        if self._since is None or self._since[0] != heap.collections:
            self._since = heap.collections, at, heap.used_bytes
            if self._action:
                self._action = None
                yield GameRecovered(_FAULT)
        stood, grown = at - self._since[1], (heap.used_bytes - self._since[2]) / 2**20
        if stood < self._limits.stall_seconds or grown < self._limits.stall_mib:
            return
        action: Literal["alert", "restart"] = "restart" if grown >= self._limits.restart_mib else "alert"
        if self._action not in (action, "restart"):
            self._action = action
            reason = (
                f"The game has collected no garbage for {stood:.0f} s, and its heap grew by {grown:.0f} MiB."
            )
            yield GameFaulted(_FAULT, reason, action)
