"""The queue's fold: who wins a bid, and what the caps allow."""

import itertools

import msgspec
import pytest

from longplay.projections.queue import EntryOutcome, QueueEntry, QueueState
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.events import Caps, Offer, Order, Pair
from longplay.schemas.model import ModelSettings, Prices, Rates
from support.written import replied, started

HOUR = 3600 * 1000
ORDER = Order("toy", "a", "default", 2)
A, B = Pair("toy", "a", "default"), Pair("toy", "b", "default")
_serial = itertools.count(1)


def tell(view, *bodies, role="worker_1", at=0):
    for body in bodies:
        n = next(_serial)
        view.apply(Event(n, f"_queue:{role}:1:{n}", "_queue", role, body.kind, 1, at, body, None, "story"))
    return view


def offered(*pairs, **caps):
    offer = Offer(("toy",), ("a", "b"), Caps(2, **caps))
    return tell(
        QueueState(), events.QueueOffered(offer), *(events.RotationChanged(pair, True) for pair in pairs)
    )


def rotate(queue, pair=A, at=0):
    """The new entry's number, or None if the bid did not count."""
    before, order = queue.numbered, Order(pair.game, pair.model, pair.prompt, 2)
    tell(queue, events.RotationTaken(pair, queue.slots[pair.label].rounds + 1, order), at=at)
    return queue.numbered if queue.numbered > before else None


def release(queue, number, result="finished", ending="turn_cap", spent=0.5, at=0):
    tell(queue, events.QueueReleased(number, queue.entries[number].take, result, "", ending, spent), at=at)


@pytest.mark.parametrize(
    "order",
    [
        Order("/tmp/game.py", "a", "default", 2, 9),
        Order("toy", "command:sh", "default", 2, 9),
        Order("toy", "a", "default", 2.01, 9),
        Order("toy", "a", "default", 2, 10),
        Order("toy", "a", "default", 2, None),
    ],
)
def test_an_order_outside_the_offer_makes_no_entry(order):
    queue = offered(A, max_turns=9, rotation_daily_cost=9)
    assert tell(queue, events.QueueSubmitted(order), events.RotationTaken(A, 1, order)).entries == {}
    assert len(tell(queue, events.QueueSubmitted(Order("toy", "a", "default", 2, 9))).entries) == 1


def test_a_full_queue_takes_no_more():
    queue = tell(offered(max_waiting=2), *[events.QueueSubmitted(ORDER)] * 3)
    assert list(queue.entries) == [1, 2]
    assert list(tell(queue, events.QueueTaken(1, 1), events.QueueSubmitted(ORDER)).entries) == [1, 2, 3]


def test_the_first_bid_wins_and_what_an_old_holder_says_is_ignored():
    queue = tell(offered(), events.QueueSubmitted(ORDER), events.QueueTaken(1, 1))
    entry = tell(queue, events.QueueTaken(1, 1), events.QueueTaken(1, 2), role="worker_2").entries[1]
    run = entry.run
    assert (entry.worker, entry.take) == ("worker_1", 1)
    tell(queue, *[events.QueueReleased(1, 1, "failed", spent=0.1)] * 2, events.QueueTaken(1, 1))
    assert (entry.state, entry.failures) == ("waiting", 1)
    tell(queue, events.QueueTaken(1, 2), role="worker_2")
    tell(queue, events.QueueReleased(1, 1, "finished", spent=0.2))
    assert (entry.state, entry.worker, entry.run) == ("playing", "worker_2", run)


def test_failures_are_bounded_and_handing_back_is_free():
    queue = tell(offered(max_tries=2), events.QueueSubmitted(ORDER))
    states, runs = [], set()
    for take, result in enumerate(["failed", "handed_back", "handed_back", "failed"], 1):
        runs.add(tell(queue, events.QueueTaken(1, take)).entries[1].run)
        release(queue, 1, result, None, spent=None if take == 1 else 0)
        states.append(queue.entries[1].state)
    assert states == ["waiting", "waiting", "waiting", "failed"]
    assert len(runs) == 2  # The first never started, so its id is not used again.


def test_an_entry_cancelled_in_play_is_never_taken_again():
    queue = tell(offered(), events.QueueSubmitted(ORDER), events.QueueTaken(1, 1), events.QueueCancelled(1))
    release(queue, 1, "failed", None)
    assert tell(queue, events.QueueTaken(1, 2)).entries[1].state == "cancelled"


def test_pairs_take_turns_and_submissions_go_first():
    queue = offered(A, B, rotation_daily_cost=100)
    release(queue, rotate(queue), "handed_back", "stopped")
    tell(queue, events.QueueSubmitted(ORDER))
    assert [entry.number for entry in queue.waiting] == [2, 1]
    assert [slot.pair for slot in queue.rotation] == [B, A]
    assert rotate(queue) is None  # Its last run waits to be resumed.
    tell(queue, events.RotationChanged(A, False))
    assert (queue.entries[1].state, rotate(queue), rotate(queue, B)) == ("cancelled", None, 3)
    assert tell(queue, events.RotationTaken(B, 1, ORDER)).numbered == 3  # A rival's bid for the same round.


def test_the_rotation_stays_within_its_daily_caps():
    assert rotate(offered(A)) is None
    queue = offered(A, rotation_daily_cost=5, rotation_daily_runs=4)
    assert [rotate(queue) for _ in range(3)] == [1, 2, None]  # Each open run holds its whole cap.
    release(queue, 1, spent=1.5)
    assert rotate(queue) is None
    release(queue, 2, spent=0)
    release(queue, rotate(queue), spent=0)
    release(queue, rotate(queue), spent=0)
    assert queue.rotation_day(HOUR) == (4, 1.5)
    assert (rotate(queue, at=23 * HOUR), rotate(queue, at=24 * HOUR)) == (None, 5)


@pytest.mark.parametrize(
    ("result", "ending"), [("failed", None), ("finished", "no_tool_calls"), ("finished", "cost_cap")]
)
def test_a_failing_pair_rests_ever_longer(result, ending):
    queue, starts = offered(A, rotation_daily_cost=100, max_tries=1), []
    for minute in range(160):
        if number := rotate(queue, at=minute * 60_000):
            release(queue, number, result, ending, at=minute * 60_000)
            starts.append(minute)
    assert starts == [0, 5, 15, 35, 75, 155]
    release(tell(queue, events.RotationChanged(A, True)), rotate(queue, at=3 * HOUR), at=3 * HOUR)
    assert rotate(queue, at=3 * HOUR)


def test_the_queue_stays_small_and_survives_a_snapshot():
    queue = offered(A, rotation_daily_cost=100)
    for hour in range(300):
        release(queue, rotate(queue, at=hour * HOUR), at=hour * HOUR)
    assert (queue.numbered, len(queue.entries)) == (300, 50)
    assert msgspec.json.decode(msgspec.json.encode(queue), type=QueueState) == queue


STOP, STOPPED, RESUMED = events.StopRequested("Stop."), events.RunFinished("stopped"), events.RunResumed()


@pytest.mark.parametrize(
    ("story", "result"),
    [
        ([], "failed"),
        ([("agent", events.RunFinished("provider_refused"))], "failed"),
        ([("agent", events.RunFinished("no_tool_calls"))], "finished"),
        ([("agent", events.RunFinished("cost_cap"))], "finished"),
        ([("agent", replied(cost=2))], "finished"),
        ([("operator", STOP)], "stopped"),
        ([("operator", events.RunFinished("killed"))], "stopped"),
        ([("supervisor", events.RunFinished("killed"))], "failed"),
        ([("worker", STOP), ("supervisor", STOP), ("supervisor", STOPPED)], "handed_back"),
        ([("worker", STOP), ("operator", STOP), ("agent", STOPPED)], "stopped"),
        ([("worker", STOP), ("agent", STOPPED), ("supervisor", RESUMED)], "failed"),
        ([("worker", STOP), ("agent", STOPPED), ("supervisor", RESUMED), ("supervisor", STOP)], "stopped"),
    ],
)
def test_a_runs_own_log_decides_what_becomes_of_its_entry(story, result):
    outcome = tell(EntryOutcome(), started())
    for role, body in story:
        tell(outcome, body, role=role)
    assert outcome.release(QueueEntry(1, ORDER), "It died.").result == result


def test_a_run_that_left_the_broker_is_not_started_over():
    assert EntryOutcome().release(QueueEntry(1, ORDER, spent=0), "").result == "stopped"


def test_a_request_that_a_killed_worker_left_open_counts_at_its_worst():
    model = ModelSettings("chat:a", max_output_tokens=1000, prices=Prices("", (Rates(3, 15, 0.3, 4),)))
    start = msgspec.structs.replace(started(), model=model)
    outcome = tell(EntryOutcome(), start, events.ModelRequested(1, "play", "chat:a", "", 10_000))

    assert outcome.release(QueueEntry(1, ORDER), "It died.").spent == pytest.approx(0.055)
