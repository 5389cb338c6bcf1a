"""A game's reflexes: when each may act, and its logged call."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from longplay.producers.game import Reading, Reflex, Result
from longplay.producers.host.hosted_game import HostedGame

_MOST_FAILURES = 3
_REST_SECONDS = 60  # Of game time. A reflex that has no effect is probably clicking the wrong screen.
_TOO_LATE = Result("refused", "Its moment had passed.")


@dataclass
class Reflexes:
    """The reflexes that act in one open game."""

    hosted: HostedGame
    enabled: Sequence[Reflex]
    _quiet_until: dict[str, float] = field(default_factory=dict)  # On the game's clock.
    _failures: Counter[str] = field(default_factory=Counter)  # In a row.

    def due(self, now: Reading) -> Reflex | None:
        """The first reflex that should act now. Each acts at most once for a reading of the clock."""
        for reflex in self.enabled:
            if (now.clock or 0) > self._quiet_until.get(reflex.name, -1) and self._applies(reflex, now):
                return reflex
        return None

    def react(self, reflex: Reflex, seen: Reading) -> None:
        """Makes the call of a reflex that was due at `seen`. The caller has the game's controls."""
        hosted = self.hosted

        def act() -> Result:
            if not self._applies(reflex, hosted.now()):
                return _TOO_LATE
            hosted.get_ready_to_act()
            return reflex.run(hosted.session)

        result = hosted.make_own_call("reflex", reflex.name, "{}", "", lambda: hosted.guarded(act))
        self.note(reflex, seen, None if result == _TOO_LATE else result.status == "ok")

    def note(self, reflex: Reflex, seen: Reading, worked: bool | None) -> None:
        """Records how a reflex did. `worked` is None if it sent nothing, because its moment had passed."""
        self._quiet_until[reflex.name] = seen.clock or 0
        if worked:
            self._failures[reflex.name] = 0
        elif worked is not None:
            self._failures[reflex.name] += 1
            if self._failures[reflex.name] >= _MOST_FAILURES:
                self._quiet_until[reflex.name] += _REST_SECONDS

    def _applies(self, reflex: Reflex, now: Reading) -> bool:
        is_in_phase = now.phase == reflex.phase == self.hosted.sampler.phase
        return is_in_phase and not now.game_over and reflex.due(now)
