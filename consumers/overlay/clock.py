"""The game host's clock, as seen from a machine whose own clock may say anything."""

from dataclasses import dataclass

_JUMP_MS = 500
_STEADY_MS = 250
_DRIFT = 0.001  # More than any two clocks drift apart.


@dataclass
class HostClock:
    """An estimate of the host's time, which takes the quickest sample so far to have arrived at once.

    A host that empties its buffer after an outage sends old samples, each quicker than the one before.
    So the time stays unknown until samples have come at their own pace for a moment.
    Times on this machine are monotonic, in ms.
    """

    _epoch: int = -1  # These three are of the last sample.
    _at: int = 0
    _arrived: float = 0
    _ahead: float = 0  # How far the host's clock is ahead of this one.
    _jumped_at: float = 0
    _jumped_to: float = 0
    _steady: bool = False

    def observe(self, epoch: int, at: int, arrived: float) -> None:
        """Takes a sample that the host of this `epoch` stamped `at` a time on its own clock."""
        ahead, since_jump = at - arrived, arrived - self._jumped_at
        jumped = ahead > self._jumped_to + _JUMP_MS + _DRIFT * since_jump
        if jumped or epoch != self._epoch or at < self._at:
            self._ahead = self._jumped_to = ahead
            self._jumped_at, self._steady = arrived, False
        else:
            self._ahead = max(ahead, self._ahead - _DRIFT * (arrived - self._arrived))
            if since_jump >= _JUMP_MS and self._ahead - ahead <= _STEADY_MS:
                self._steady = True
        self._epoch, self._at, self._arrived = epoch, at, arrived

    def time(self, now: float) -> int | None:
        """The host's time in Unix ms, or None while that is unknown."""
        return round(now + self._ahead) if self._steady else None
