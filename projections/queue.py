"""The queue. Every process folds the same events in the same order, so all agree on who won each bid."""

import zlib
from typing import Literal

from msgspec import Struct, field

from longplay.projections.fold import Projection
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.spending import Spending
from longplay.schemas import events
from longplay.schemas.endings import Ending, counts, outcome_of
from longplay.schemas.envelope import Event
from longplay.schemas.errors import unknown

EntryState = Literal["waiting", "playing", "finished", "stopped", "failed", "cancelled"]

_DAY_MS = 24 * 3600 * 1000
_FIRST_REST_MS = 5 * 60 * 1000
_KEPT_ENTRIES = 50  # Beyond these, those that closed over a day ago are forgotten.
_KEPT_WORKERS = 500
NO_OFFER = "The queue offers nothing yet. Start it with `longplay queue offer FILE.toml`."


def refusal(order: events.Order, offer: events.Offer) -> str | None:
    """Why an offer does not allow an order."""
    caps = offer.caps
    if order.game not in offer.games:
        return str(unknown("game", order.game, offer.games))
    if order.model not in offer.models:
        return str(unknown("model", order.model, offer.models))
    if order.max_cost > caps.max_cost:
        return f"A run may cost ${caps.max_cost:g} at most. Ask for no more."
    if caps.max_turns and (order.max_turns is None or order.max_turns > caps.max_turns):
        return f"A run may have {caps.max_turns} turns at most. Ask for no more."
    return None


class QueueEntry(Struct):
    """One run that was asked for, and what has become of it."""

    number: int
    order: events.Order
    by: str = ""
    nonce: str = ""
    pair: events.Pair | None = None  # If the rotation made it.
    state: EntryState = "waiting"
    cancelled: bool = False
    take: int = 0  # How often a worker has taken it.
    worker: str | None = None  # The role of its last holder.
    run: str | None = None
    spent: float | None = None  # As of the last release. None until a run is known to have started.
    failures: int = 0
    detail: str = ""
    closed_at: int | None = None


class RotationSlot(Struct):
    """A pair's standing in the rotation."""

    pair: events.Pair
    listed: bool = True
    rounds: int = 0
    last_entry: int = 0
    failures: int = 0  # In a row.
    rests_until: int = 0

    def note_ending(self, ending: Ending | None, now: int) -> None:
        """Takes the end of one of its entries. With each failure in a row, the pair rests twice as long."""
        if ending and outcome_of(ending) == "completed":
            self.failures = self.rests_until = 0
        else:
            self.rests_until = now + min(_DAY_MS, _FIRST_REST_MS * 2 ** min(self.failures, 10))
            self.failures += 1


class QueueState(Projection):
    """The fold of the queue's scope. A bid that comes too late, or breaks a cap, changes nothing."""

    offer: events.Offer | None = None
    entries: dict[int, QueueEntry] = {}
    numbered: int = 0
    slots: dict[str, RotationSlot] = {}
    workers: dict[str, events.WorkerReported] = {}  # By role, the last to report last.

    @property
    def waiting(self) -> list[QueueEntry]:
        """The entries that wait, in the order of play: submissions go ahead of the rotation's."""
        waiting = (entry for entry in self.entries.values() if entry.state == "waiting")
        return sorted(waiting, key=lambda entry: entry.pair is not None)

    @property
    def playing(self) -> list[QueueEntry]:
        return [entry for entry in self.entries.values() if entry.state == "playing"]

    @property
    def rotation(self) -> list[RotationSlot]:
        """The listed pairs, in the order of play."""
        return sorted((slot for slot in self.slots.values() if slot.listed), key=lambda slot: slot.last_entry)

    def refusal(self, order: events.Order) -> str | None:
        if self.offer is None:
            return NO_OFFER
        return refusal(order, self.offer)

    def submission_refusal(self, order: events.Order) -> str | None:
        waiting = sum(entry.pair is None for entry in self.waiting)
        if self.offer and waiting >= self.offer.caps.max_waiting:
            return f"The queue is full, with {waiting} waiting. Try again later, or cancel one."
        return self.refusal(order)

    def submitted(self, nonce: str) -> QueueEntry | None:
        """The entry that a submission with this nonce has made."""
        return next((entry for entry in self.entries.values() if nonce and entry.nonce == nonce), None)

    def rotation_day(self, now: int) -> tuple[int, float]:
        """The rotation's runs and cost in the last 24 hours. An open entry counts as its whole cap."""
        costs = [
            entry.order.max_cost if entry.closed_at is None else entry.spent or 0
            for entry in self.entries.values()
            if entry.pair and (entry.closed_at is None or entry.closed_at > now - _DAY_MS)
        ]
        return len(costs), round(sum(costs), 10)

    def why_paused(self, slot: RotationSlot, cost: float, caps: events.Caps, now: int) -> str | None:
        """Why a pair may not start a run that may cost this much just now."""
        runs, spent = self.rotation_day(now)
        if now < slot.rests_until:
            return f"It rests after {slot.failures} in a row that failed."
        if earlier := next((entry for entry in self.waiting if entry.pair == slot.pair), None):
            return f"Its entry {earlier.number} waits to be resumed."
        if runs >= caps.rotation_daily_runs:
            return f"The rotation has had its {caps.rotation_daily_runs} runs in 24 hours."
        if round(spent + cost, 10) > caps.rotation_daily_cost:
            return f"Another run could pass the rotation's ${caps.rotation_daily_cost:g} in 24 hours."
        return None

    def apply(self, event: Event) -> None:
        match event.data:
            case events.QueueOffered(offer=offer):
                self.offer = offer
            case events.QueueSubmitted(order=order, by=by, nonce=nonce):
                if not (self.submitted(nonce) or self.submission_refusal(order)):
                    made = self._enter(order)
                    made.by, made.nonce = by, nonce
            case events.QueueCancelled(entry=number) if number in self.entries:
                self._cancel(self.entries[number], event.at)
            case events.QueueTaken(entry=number, take=take) if number in self.entries:
                entry = self.entries[number]
                if entry.state == "waiting" and take == entry.take + 1 and not self.refusal(entry.order):
                    _take(entry, event)
            case events.QueueReleased() as release if release.entry in self.entries:
                self._release(self.entries[release.entry], release, event.at)
            case events.RotationChanged(pair=pair, listed=listed):
                slot = self.slots.setdefault(pair.label, RotationSlot(pair))
                slot.listed, slot.failures, slot.rests_until = listed, 0, 0
                for entry in self.waiting:
                    if entry.pair == pair and not listed:
                        self._cancel(entry, event.at)
            case events.RotationTaken() as bid if bid.pair.label in self.slots:
                self._rotate(self.slots[bid.pair.label], bid, event)
            case events.WorkerReported() as report:
                others = [item for item in self.workers.items() if item[0] != event.role]
                self.workers = dict(others[-_KEPT_WORKERS:]) | {event.role: report}

    def _enter(self, order: events.Order) -> QueueEntry:
        self.numbered += 1
        entry = self.entries[self.numbered] = QueueEntry(self.numbered, order)
        return entry

    def _rotate(self, slot: RotationSlot, bid: events.RotationTaken, event: Event) -> None:
        if not (self.offer and slot.listed and bid.round == slot.rounds + 1) or self.refusal(bid.order):
            return
        if not self.why_paused(slot, bid.order.max_cost, self.offer.caps, event.at):
            entry = self._enter(bid.order)
            entry.pair, slot.rounds, slot.last_entry = slot.pair, bid.round, entry.number
            _take(entry, event)

    def _cancel(self, entry: QueueEntry, now: int) -> None:
        """Cancels an entry. One that plays is closed by its release, which says what it has spent."""
        if entry.closed_at is None:
            entry.cancelled = True
        if entry.state == "waiting":
            self._close(entry, "cancelled", now)

    def _release(self, entry: QueueEntry, release: events.QueueReleased, now: int) -> None:
        over = release.result in ("finished", "stopped")  # A person can also end a run that waits.
        is_open = entry.state == "playing" or (entry.state == "waiting" and over)
        if release.take != entry.take or not is_open:
            return
        entry.detail = release.detail
        if release.spent is not None:
            entry.spent = release.spent
        if entry.spent is None:  # Its run never started.
            entry.run = None
        if release.result == "failed":
            entry.failures += 1
        if release.result == "finished":
            self._close(entry, "finished", now)
        elif entry.cancelled or release.result == "stopped":
            self._close(entry, "cancelled" if entry.cancelled else "stopped", now)
        elif self.offer and entry.failures >= self.offer.caps.max_tries:
            self._close(entry, "failed", now)
        else:
            entry.state = "waiting"
        if entry.pair and entry.state in ("finished", "failed"):
            self.slots[entry.pair.label].note_ending(release.ending, now)

    def _close(self, entry: QueueEntry, state: EntryState, now: int) -> None:
        entry.state, entry.closed_at = state, now
        for old in list(self.entries.values())[:-_KEPT_ENTRIES]:
            if old.closed_at is not None and old.closed_at <= now - _DAY_MS:
                del self.entries[old.number]


def _take(entry: QueueEntry, bid: Event) -> None:
    """Gives an entry to a bidder. A run that never started gets a new id, which its last holder lacks."""
    entry.state, entry.take, entry.worker = "playing", entry.take + 1, bid.role
    entry.run = entry.run or f"queue-{entry.number}-{zlib.crc32(bid.id.encode()) >> 8:06x}"


class EntryOutcome(Lifecycle):
    """What a queued run's own log says should become of its entry."""

    handed_back: bool = False
    by_person: bool = False
    spending: Spending = field(default_factory=Spending)

    def apply(self, event: Event) -> None:
        match event.data:
            case events.StopRequested(ending="stopped"):
                if event.role == "worker" and not self.stop:
                    self.handed_back = True
                # In stored logs, the supervisor may repeat a worker's request.
                if event.role == "operator" or not (self.stop or self.handed_back):
                    self.by_person = True
            case events.RunFinished() if event.role == "operator":  # A person stopped it after it had died.
                self.by_person = True
            case events.RunResumed():
                self.handed_back = False
        Lifecycle.apply(self, event)
        self.spending.apply(event.data, event.id)

    def release(self, entry: QueueEntry, cause: str) -> events.QueueReleased:
        """The event that ends a worker's take of the entry. `cause` says why, if the run's log does not."""
        end, take = self.finished, (entry.number, entry.take)
        if self.start is None:
            if entry.spent is not None:
                return events.QueueReleased(*take, "stopped", "Its run has been taken out of the broker.")
            return events.QueueReleased(*take, "failed", cause)
        ending, spent = end.ending if end else None, self.spending.total
        detail = f"{end.ending}: {end.detail}".removesuffix(": ") if end else cause
        if ending and counts(ending):
            return events.QueueReleased(*take, "finished", detail, ending, spent)
        if self.by_person:
            return events.QueueReleased(*take, "stopped", "A person stopped its run.", ending, spent)
        if self.handed_back:
            return events.QueueReleased(*take, "handed_back", "Its worker handed it back.", ending, spent)
        capped = ending in ("cost_cap", "time_limit") or spent >= entry.order.max_cost
        return events.QueueReleased(*take, "finished" if capped else "failed", detail, ending, spent)
