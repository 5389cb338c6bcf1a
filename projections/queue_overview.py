"""The queue as people see it, with the reason for each wait."""

from collections.abc import Collection

from msgspec import Struct

from longplay.projections.queue import EntryState, QueueEntry, QueueState, RotationSlot
from longplay.schemas.events import Offer, Order, WorkerReported


class EntryRow(Struct, frozen=True):
    entry: int
    state: EntryState
    order: Order
    by: str
    rotation: bool
    run: str | None
    worker: str | None
    failures: int
    note: str


class PairRow(Struct, frozen=True):
    game: str
    model: str
    prompt: str
    runs: int
    rests_until: int | None
    note: str


class WorkerRow(Struct, frozen=True):
    name: str
    games: tuple[str, ...]
    models: tuple[str, ...]
    entry: int | None


class QueueOverview(Struct, frozen=True):
    offer: Offer | None
    entries: list[EntryRow]  # Playing, waiting in the order of play, then the rest from the newest.
    rotation: list[PairRow]
    rotation_runs: int
    rotation_cost: float
    workers: list[WorkerRow]  # Those online.


def overview(queue: QueueState, online: Collection[str], now: int) -> QueueOverview:
    """The queue at the time `now`, in milliseconds. `online` has the roles of the workers that answer."""
    workers = {role: report for role, report in queue.workers.items() if role in online}
    closed = [entry for entry in reversed(queue.entries.values()) if entry.closed_at is not None]
    held = {entry.worker: entry.number for entry in queue.playing}
    return QueueOverview(
        queue.offer,
        [_entry_row(queue, entry, workers) for entry in queue.playing + queue.waiting + closed],
        [_pair_row(queue, slot, workers.values(), now) for slot in queue.rotation],
        *queue.rotation_day(now),
        [WorkerRow(one.name, one.games, one.models, held.get(role)) for role, one in workers.items()],
    )


def _entry_row(queue: QueueState, entry: QueueEntry, workers: dict[str, WorkerReported]) -> EntryRow:
    holder = queue.workers.get(entry.worker or "")
    worker = holder.name if holder and entry.state != "waiting" else None
    of_rotation, note = entry.pair is not None, _note(queue, entry, workers)
    return EntryRow(
        entry.number, entry.state, entry.order, entry.by, of_rotation, entry.run, worker, entry.failures, note
    )


def _note(queue: QueueState, entry: QueueEntry, workers: dict[str, WorkerReported]) -> str:
    if entry.state == "waiting":
        why = queue.refusal(entry.order) or _why_unplayed(str(entry.number), entry.order, workers.values())
        return f"{entry.detail} {why}".strip()
    if entry.state == "playing" and entry.worker not in workers:
        return "Its worker does not answer."
    if entry.state == "playing" and entry.cancelled:
        return "Stopping."
    return "" if entry.state in ("playing", "cancelled") else entry.detail


def _pair_row(
    queue: QueueState, slot: RotationSlot, workers: Collection[WorkerReported], now: int
) -> PairRow:
    pair, note = slot.pair, ""
    if queue.offer:
        caps = queue.offer.caps
        order = Order(pair.game, pair.model, pair.prompt, caps.max_cost, caps.max_turns)
        held_up = queue.refusal(order) or queue.why_paused(slot, caps.max_cost, caps, now)
        note = held_up or _why_unplayed(pair.label, order, workers)
    rests_until = slot.rests_until if slot.rests_until > now else None
    return PairRow(pair.game, pair.model, pair.prompt, slot.rounds, rests_until, note)


def _why_unplayed(key: str, order: Order, workers: Collection[WorkerReported]) -> str:
    """Each worker's reason to leave an entry or a pair alone. It is empty if some worker will come to it."""
    reasons = []
    for worker in workers:
        if order.game not in worker.games:
            reasons.append(f"{worker.name}: It has no game {order.game}.")
        elif order.model not in worker.models:
            reasons.append(f"{worker.name}: It has no model {order.model}.")
        elif key in worker.declined:
            reasons.append(f"{worker.name}: {worker.declined[key]}")
        else:
            return ""
    return " ".join(reasons) or "No worker is online."
