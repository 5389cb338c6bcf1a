from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.heap import HeapMonitor
from longplay.producers.games.stronghold.observation import Heap

DATA = shipped()


def test_the_heap_trips_only_when_the_count_stands_for_20_s_and_it_grows_by_64_mib():
    def events(*samples):
        monitor = HeapMonitor(DATA.heap)
        found = (monitor.take(Heap(mib << 20, count), at) for at, count, mib in ((0, 1, 100), *samples))
        return [getattr(event, "action", event.kind) for some in found for event in some]

    assert events((19.9, 1, 900)) == events((600, 1, 163)) == events((15, 2, 150), (30, 2, 300)) == []
    assert events((20, 1, 164), (21, 1, 170)) == ["alert"]
    assert events((20, 1, 164), (21, 2, 90)) == ["alert", "game.recovered"]
    assert events((20, 1, 164), (200, 1, 1124), (201, 1, 1200)) == ["alert", "restart"]


def test_each_forced_collection_is_logged_once():
    monitor = HeapMonitor(DATA.heap)
    records = [{"forced": n, "last": n and {"grew": n}} for n in (0, 1, 1, 2)]

    noted = [event.details for record in records for event in monitor.take(Heap(watchdog=record), 0)]

    assert noted == [records[1], records[3]]
