"""The queue as people see it, with the reason for each wait. docs/queue.md explains the fields."""

import time
from collections.abc import Collection

from msgspec import Struct

from longplay.ops.cli.output import print_table
from longplay.projections.queue import Entry, QueueState, State, WorkerState
from longplay.schemas import events


class Row(Struct, frozen=True):
    entry: int
    state: State
    order: events.Order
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


class Overview(Struct, frozen=True):
    offer: events.Offer | None
    entries: list[Row]  # Playing, waiting in the order of play, then the rest from the newest.
    rotation: list[PairRow]
    rotation_runs: int
    rotation_cost: float
    workers: list[WorkerRow]  # Those online.


def overview(board: QueueState, online: Collection[str], now: int) -> Overview:
    workers = {role: report for role, report in board.workers.items() if role in online}
    playing = [entry for entry in board.entries.values() if entry.state == "playing"]
    closed = [entry for entry in reversed(board.entries.values()) if entry.closed_at is not None]
    held = {entry.worker: entry.number for entry in playing}
    return Overview(
        board.offer,
        [_row(board, entry, workers) for entry in playing + board.waiting + closed],
        [_pair_row(board, seat, workers.values(), now) for seat in board.rotation],
        *board.rotation_day(now),
        [WorkerRow(one.name, one.games, one.models, held.get(role)) for role, one in workers.items()],
    )


def _row(board: QueueState, entry: Entry, workers: dict[str, events.WorkerReported]) -> Row:
    note, holder = entry.detail, board.workers.get(entry.worker or "")
    if entry.state == "waiting":
        why = board.refusal(entry.order) or _unplayed(str(entry.number), entry.order, workers.values())
        note = f"{note} {why}".strip()
    elif entry.state == "playing":
        note = "Its worker does not answer." if entry.worker not in workers else "Stopping." * entry.cancelled
    elif entry.state == "cancelled":
        note = ""
    worker = holder.name if holder and entry.state != "waiting" else None
    rotation = entry.pair is not None
    return Row(
        entry.number, entry.state, entry.order, entry.by, rotation, entry.run, worker, entry.failures, note
    )


def _pair_row(
    board: QueueState, seat: WorkerState, workers: Collection[events.WorkerReported], now: int
) -> PairRow:
    pair, note = seat.pair, ""
    if board.offer:
        caps = board.offer.caps
        order = events.Order(pair.game, pair.model, pair.prompt, caps.max_cost, caps.max_turns)
        note = board.refusal(order) or board.pause(seat, caps.max_cost, caps, now) or ""
        note = note or _unplayed(pair.label, order, workers)
    rests = seat.rests_until if seat.rests_until > now else None
    return PairRow(pair.game, pair.model, pair.prompt, seat.rounds, rests, note)


def _unplayed(key: str, order: events.Order, workers: Collection[events.WorkerReported]) -> str:
    """Empty if some worker will come to it."""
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


def offer_in_words(offer: events.Offer | None) -> str:
    if offer is None:
        return "The queue offers nothing yet. Start it with `longplay queue offer FILE.toml`."
    turns = f" and {offer.caps.max_turns} turns" if offer.caps.max_turns else ""
    return (
        f"Games: {', '.join(offer.games)}. Models: {', '.join(offer.models)}. "
        f"Up to ${offer.caps.max_cost:g}{turns} a run."
    )


def print_overview(seen: Overview) -> None:
    def dash(*cells: object) -> list[object]:
        return ["-" if cell is None or cell == "" else cell for cell in cells]

    def rest(row: PairRow) -> str:
        until = row.rests_until and time.strftime("%Y-%m-%d %H:%M", time.localtime(row.rests_until / 1000))
        return f"{row.note} Until {until}." if until else row.note

    print(offer_in_words(seen.offer))
    tables = {
        ("entry", "state", "game", "model", "prompt", "by", "run", "worker", "note"): [
            [
                *dash(row.entry, row.state, row.order.game, row.order.model, row.order.prompt),
                *dash("rotation" if row.rotation else row.by, row.run, row.worker),
                row.note,
            ]
            for row in seen.entries
        ],
        ("rotation", "model", "prompt", "runs", "note"): [
            [row.game, row.model, row.prompt, row.runs, rest(row)] for row in seen.rotation
        ],
        ("worker", "entry", "games", "models"): [
            dash(row.name, row.entry, ", ".join(row.games), ", ".join(row.models)) for row in seen.workers
        ],
    }
    for columns, rows in tables.items():
        if rows:
            print()
            print_table(columns, rows)
    if seen.offer and seen.rotation:
        caps = seen.offer.caps
        print(
            f"\nThe rotation in the last 24 hours: {seen.rotation_runs} of {caps.rotation_daily_runs} runs, "
            f"${seen.rotation_cost:.2f} of ${caps.rotation_daily_cost:g}."
        )
