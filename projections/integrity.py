"""Signs in a run's story that events are missing from it. A run that shows one is not valid."""

from msgspec import Struct

from longplay.schemas import events
from longplay.schemas.base import Stats
from longplay.schemas.envelope import Event

_STORY_ONLY_ROLES = ("agent", "supervisor")  # The others' counters also run through the feed.
_CLOCK_SLACK = 1  # Game seconds.


class Integrity(Struct):
    """Checks the counters of the roles, and that a fork opens where its parent stood."""

    problem: str | None = None  # The first that was found.
    awaits_inheritance: bool = False  # It is a fork, and its `run.forked` has not come yet.
    places: dict[str, tuple[int, int]] = {}  # The epoch and counter of each role's last event.
    inherited_clock: float = 0  # The least that a fork's clock can read as its game first opens.
    inherited_stats: Stats | None = None  # What it must then show, if it makes its parent's play again.

    def apply(self, event: Event) -> None:
        if event.role in _STORY_ONLY_ROLES:
            self._count(event)
        match event.data:
            case events.RunDamaged(reason=reason):
                self.problem = reason
            case events.RunStarted(parent=parent):
                self.awaits_inheritance = parent is not None
            case events.RunForked(trend=trend, catch_up=steps):
                self.awaits_inheritance = False
                self.inherited_clock = trend[-1][0] - _CLOCK_SLACK if trend else 0
                last = next((step.standing for step in reversed(steps) if step.kind != "save"), None)
                self.inherited_stats = last.stats if last else None
            case events.GameOpened(standing=standing):
                too_early = standing.clock is not None and standing.clock < self.inherited_clock
                if self.awaits_inheritance or too_early or self.inherited_stats not in (None, standing.stats):
                    self._note("It is labelled a fork, but its game did not open where its parent's stood.")
                self.inherited_clock, self.inherited_stats = 0, None

    def _count(self, event: Event) -> None:
        epoch, counter = event.place
        last_epoch, last_counter = self.places.get(event.role, (-1, 0))
        self.places[event.role] = epoch, counter
        expected = last_counter + 1 if epoch == last_epoch else 0
        if counter > expected:
            self._note(f"Its log lacks events of the {event.role} before {event.id}.")

    def _note(self, problem: str) -> None:
        self.problem = self.problem or problem
