"""The timer of silence."""

from longplay.broker.system.silence import SilenceTimer


def test_a_process_is_gone_only_once_it_has_been_silent_for_the_whole_limit():
    timer = SilenceTimer(limit=60)

    assert timer.note(["a", "b"]) == set()
    timer.since["a"] -= 60
    assert timer.note(["a", "b"]) == {"a"}


def test_one_answer_starts_the_time_again():
    timer = SilenceTimer(limit=60)
    timer.note(["a"])
    timer.since["a"] -= 60

    assert timer.note([]) == set()
    assert timer.note(["a"]) == set()
