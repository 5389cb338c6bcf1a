"""The game host's clock, as seen from a machine whose own clock may say anything."""

_JUMP_MS = 500
_STEADY_MS = 250
_DRIFT = 0.001  # More than any two clocks drift apart.


class HostClock:
    """Takes the quickest sample so far to have arrived at once. `arrived` and `now` are monotonic, in ms.

    A host that empties its buffer after an outage sends old samples, each quicker than the one before.
    So the time stays unknown until samples have come at their own pace for a moment.
    """

    def __init__(self) -> None:
        self._last = (-1, 0, 0.0)  # Epoch, stamp, arrival.
        self._ahead = 0.0
        self._anchor = (0.0, 0.0)  # When `_ahead` last jumped, and to what.
        self._steady = False

    def observe(self, epoch: int, at: int, arrived: float) -> None:
        last_epoch, last_at, last_arrived = self._last
        since, anchored = self._anchor
        self._last, ahead = (epoch, at, arrived), at - arrived
        jumped = ahead > anchored + _JUMP_MS + _DRIFT * (arrived - since)
        if jumped or epoch != last_epoch or at < last_at:
            self._ahead, self._anchor, self._steady = ahead, (arrived, ahead), False
        else:
            self._ahead = max(ahead, self._ahead - _DRIFT * (arrived - last_arrived))
            self._steady |= arrived - since >= _JUMP_MS and self._ahead - ahead <= _STEADY_MS

    def time(self, now: float) -> int | None:
        return round(now + self._ahead) if self._steady else None
