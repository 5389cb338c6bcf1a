"""When a game's reflexes may act."""

from collections.abc import Sequence

from longplay.producers.game import Reading, Reflex
from longplay.producers.host.sampler import Sampler

_MOST_FAILURES = 3
_REST_SECONDS = 60  # Of game time. A reflex that has no effect is probably clicking the wrong screen.


class Reflexes:
    def __init__(self, reflexes: Sequence[Reflex], senses: Sampler) -> None:
        self._reflexes, self._senses = reflexes, senses
        self._quiet_until: dict[str, float] = {}
        self._failures: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._reflexes)

    def due(self, now: Reading) -> Reflex | None:
        """Each acts at most once for a reading of the clock."""
        clock = now.clock or 0
        rested = (r for r in self._reflexes if clock > self._quiet_until.get(r.name, -1))
        return next((reflex for reflex in rested if self.applies(reflex, now)), None)

    def applies(self, reflex: Reflex, now: Reading) -> bool:
        return not now.game_over and now.phase == reflex.phase == self._senses.phase and reflex.due(now)

    def note(self, reflex: Reflex, now: Reading, worked: bool | None) -> None:
        """`worked` is None if it sent nothing, because its moment had passed."""
        self._quiet_until[reflex.name] = now.clock or 0
        if worked is not None:
            failures = self._failures[reflex.name] = 0 if worked else self._failures.get(reflex.name, 0) + 1
            self._quiet_until[reflex.name] += _REST_SECONDS * (failures >= _MOST_FAILURES)
