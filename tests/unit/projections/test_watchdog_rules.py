"""Each watchdog against the limit that the docs name for it, on a made-up clock."""

import itertools

import pytest
from msgspec.structs import replace

from longplay.projections import watchdog_rules
from longplay.projections.watchdog_rules import Verdict, changes
from longplay.projections.watchdog_state import WatchdogState
from longplay.schemas import envelope, events
from longplay.schemas.game import Standing
from longplay.schemas.rules import Rules
from support import written

OPENED = events.GameOpened(Standing(0, True, {}))
PAUSED = events.ReaderSampled("ok", 0, True)
THINKING = events.ModelRequested(1, "play", "chat:m", "", 0)


def check(**fields):
    return events.HostChecked(**{"game_mb": 500, "free_mb": 4000} | fields)


def watch(host, seconds, thinking=True, **rules):
    """The watchdogs' (second, rule, action), if the host sends `host(second)` each second."""
    state, said, numbers = WatchdogState(), [], itertools.count(1)

    def feed(role, body):
        number, at = next(numbers), int(state.now * 1000)
        name = f"run:{role}:1:{number}"
        state.apply(envelope.Event(number, name, "run", role, body.kind, 1, at, body, b"{}", body.lane))

    feed("supervisor", replace(written.started(), rules=Rules(**rules)))
    feed("host", OPENED)
    if thinking:
        feed("agent", THINKING)
    for second in range(seconds):
        state.now = second
        for body in host(second):
            feed("host", body)
        for change in list(changes(state, state.run.rules)):
            feed("watchdog", change)
            said.append((second, change.rule, getattr(change, "action", "clear")))
    return said


# What the host sends from the start; the limit's name; and when each action is due at a given limit.
TROUBLES = {
    "reader_stale": ([events.ReaderSampled("torn")], "reader_silent_seconds", 30, {"restart": 1}),
    "clock_stuck": ([events.ReaderSampled("ok", 0, False)], "clock_stuck_seconds", 60, {"restart": 1}),
    "stall": ([PAUSED], "stall_seconds", 900, {"alert": 1, "restart": 16 / 15}),
    "bad_frame": ([PAUSED, check(bad_frame="Black.")], "bad_frame_seconds", 120, {"hold": 0, "end": 1}),
    "input_blocked": ([PAUSED, check(blocked="Focus.")], "host_absent_seconds", 900, {"hold": 0, "end": 1}),
    "memory": ([PAUSED, check(free_mb=511)], "host_absent_seconds", 900, {"hold": 0, "end": 1}),
}


@pytest.mark.parametrize("rule", TROUBLES)
@pytest.mark.parametrize("changed", [False, True], ids=["by default", "with its limit changed"])
def test_a_watchdog_acts_at_its_own_limit(rule, changed):
    sent, name, limit, due = TROUBLES[rule]
    limit = 45 if changed else limit

    said = watch(lambda second: sent, 1000, rule != "stall", **({name: limit} if changed else {}))

    assert said == [(round(share * limit), rule, action) for action, share in due.items()]


@pytest.mark.parametrize(
    ("rules", "hold", "end"), [({}, 30, 900), ({"reader_silent_seconds": 5, "host_absent_seconds": 9}, 5, 9)]
)
def test_a_silent_host_is_held_for_and_then_given_up(rules, hold, end):
    said = watch(lambda second: [], 1000, **rules)

    assert said == [(hold, "host_silent", "hold"), (end, "host_silent", "end")]


@pytest.mark.parametrize(("rules", "limit"), [({}, 8), ({"max_repeats": 3}, 3)])
def test_repeats_are_pointed_out_at_their_limit(rules, limit):
    said = watch(lambda second: [PAUSED, *written.called(status="failed")], 20, **rules)

    assert said == [(limit - 1, "repeating", "alert")]


def test_a_new_rule_that_calls_for_the_end_ends_the_run(monkeypatch):
    monkeypatch.setitem(watchdog_rules._ALWAYS, "new", lambda state, limits: Verdict("end", "Enough."))

    said = watch(lambda second: [PAUSED, check(blocked="Focus.")], 3)

    assert said == [(0, "new", "end")]


def dying(at, otherwise=lambda second: [PAUSED, check()]):
    def host(second):
        if second in at:
            return [events.GameClosed("Gone.")]
        return [OPENED] if second - 1 in at else otherwise(second)

    return host


@pytest.mark.parametrize(
    ("rules", "apart", "actions"),
    [
        ({}, 119, ["restart"] * 5 + ["end"]),
        ({}, 121, ["restart"] * 6),
        ({"max_restarts": 1}, 119, ["restart", "end"]),
        ({"max_restarts": 1, "restart_window_seconds": 100}, 119, ["restart"] * 6),
    ],
)
def test_a_dead_game_is_restarted_so_often_within_the_window(rules, apart, actions):
    said = watch(dying(range(0, 6 * apart, apart)), 6 * apart, **rules)

    assert [action for _, _, action in said if action != "clear"] == actions


@pytest.mark.parametrize(("stuck_from", "action"), [(100, "end"), (700, "restart")])
def test_losses_from_before_the_window_do_not_count_against_a_later_trouble(stuck_from, action):
    def otherwise(second):
        return [events.ReaderSampled("ok", 0, second <= stuck_from), check()]

    said = watch(dying(range(0, 50, 10), otherwise), 800)

    assert said[-1] == (stuck_from + 60, "clock_stuck", action)


def memory(readings, **rules):
    """`readings` are (the game's MB, the machine's free MB), a second apart."""

    def host(second):
        game, free = readings[second]
        return [PAUSED, check(game_mb=game, free_mb=free)]

    return [(second, action) for second, _, action in watch(host, len(readings), **rules)]


WELL = [(500, 4000)]


@pytest.mark.parametrize(
    ("trouble", "seconds"),
    [((500, 100), 1), ((520, 100), 899), ((None, 100), 60), ((7169, 4000), 10), ((4200, 300), 10)],
    ids=["one low reading", "another program's", "of unknown cause", "the game's peak", "a peak that fills"],
)
def test_memory_pressure_that_passes_is_waited_out(trouble, seconds):
    assert memory(WELL + [trouble] * seconds + WELL * 20) == [(1, "hold"), (1 + seconds, "clear")]


def test_a_game_that_grew_long_ago_is_not_blamed_for_another_programs_memory():
    readings = WELL + [(3000, 1500)] * 5 + [(3000, 100)] * 60 + WELL

    assert memory(readings) == [(6, "hold"), (66, "clear")]


@pytest.mark.parametrize(
    ("readings", "rules", "expected"),
    [
        ([(7168, 512)] * 20, {}, []),
        ([(7169, 4000)] * 20, {}, [(1, "hold"), (11, "end")]),
        ([(601, 4000)] * 20, {"max_game_mb": 600}, [(1, "hold"), (11, "end")]),
        ([(500, 999)], {"min_free_mb": 1000}, [(1, "hold")]),
        ([(4500, 0)] * 20, {"min_free_mb": 0}, []),
        ([(4200, 300)] * 20, {}, [(1, "hold"), (11, "end")]),
        ([(4000, 500), (4200, 300), (4400, 100)], {}, [(1, "hold"), (2, "end")]),
        ([(3980 + 10 * n, 520 - 10 * n) for n in range(40)], {}, [(2, "hold"), (15, "end")]),
    ],
    ids=["at the limits", "too big", "max_game_mb", "min_free_mb", "off", "fills", "runs away", "leaks"],
)
def test_a_game_that_takes_too_much_memory_is_ended(readings, rules, expected):
    assert memory(WELL + readings, **rules) == expected
