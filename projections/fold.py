"""The base classes of projections: a view of one run, and one such view for each run."""

from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from longplay.schemas.envelope import Event
from longplay.schemas.events import Lane


class Projection(Struct):
    """A view of one run. Its fields are its state, so each needs a default and must be JSON.

    `apply` may change those fields and nothing else, and may use no clock, file or chance.
    Raise `version` when its meaning changes, which discards old snapshots.
    """

    version: ClassVar[int] = 1
    lane: ClassVar[Lane | None] = None  # "story" skips the high-rate events.

    def apply(self, event: Event) -> None:
        raise NotImplementedError

    def result(self) -> Any:
        """What `longplay replay` prints: the fields, unless overridden."""
        return self


P = TypeVar("P", bound=Projection)


class ByRun(Struct, Generic[P]):
    """A projection of each run in the log. A subclass names it in `projection` and as the type's parameter.

    A run whose projection fails is noted in `failed`, so that one odd run does not hide the others.
    """

    projection: ClassVar[Any]

    views: dict[str, P] = {}
    failed: dict[str, str] = {}  # Why, by run.

    def apply(self, event: Event) -> None:
        if event.run.startswith("_"):  # A scope such as the queue, which is no run.
            return
        if (view := self.views.get(event.run)) is None:
            view = self.views[event.run] = self.projection()
        if self.projection.lane not in (None, event.lane):
            return
        try:
            self.apply_to(view, event)
        except Exception as error:  # noqa: BLE001 - The consumer warns of `failed`.
            self.failed.setdefault(event.run, f"{error!r} at event {event.id}")

    def apply_to(self, view: P, event: Event) -> None:
        """Applies an event to its run's view. A subclass may also count it across runs."""
        view.apply(event)
