"""Each check fails on a game that is broken in the way that it looks for."""

import dataclasses
import itertools
import json

import pytest
from msgspec.structs import replace

from longplay.producers.backends.desktop.first_run import NoChanceError
from longplay.producers.contract import across_sessions, checks, driver, messages, milestones, suite
from longplay.producers.contract.suite import examine
from longplay.producers.game import Finding, Move, Reading, Result, Tool
from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Milestone
from stand_ins.toy_crier import Crier, CrierGame
from stand_ins.toy_game import Dig, Toy, ToyGame, digger
from stand_ins.toy_mine import forgetful
from support.contract import failures

COUNTER = itertools.count(1)


def broken(spec=None, game=None, **methods):
    """The toy, with other members of its session and its game, and other values in its spec."""
    session = type("BrokenToy", (Toy,), methods)
    members = {
        "open": lambda self, launch: session(self, launch),
        "describe": lambda self: replace(ToyGame.describe(self), **spec or {}),
    }
    return type("BrokenGame", (ToyGame,), members | (game or {}))(speed=1000)


def declaring(*conditions, **members):
    scenario = ToyGame().describe().scenarios[0]
    declared = tuple(Milestone("Rich", when) for when in conditions)
    return broken({"scenarios": (replace(scenario, milestones=declared),)}, members)


def reading(**changes):
    return broken(read=lambda toy: dataclasses.replace(Toy.read(toy), **changes))


def digging(run, name="dig"):
    return broken(game={"tools": (Tool(name, Dig, run),)})


def playing(*calls):
    return broken(game={"players": {"script": lambda seen, memory: Move("Why not.", calls)}})


def pick_up_gold(toy, *arguments):
    toy.gold += 1
    return Result("ok", "Found gold.")


def announce_too_late(toy, dig):
    pick_up_gold(toy)
    return Toy.dig(toy, dig)


def another_map(toy):
    toy.map = getattr(toy, "map", None) or next(COUNTER)
    return dataclasses.replace(Toy.read(toy), state={"map": toy.map})


def earn_at_each_pause(toy, to, stop):
    Toy.advance(toy, to, stop)
    toy.gold += 1


def start_rich(toy, *arguments):
    Toy.__init__(toy, *arguments)
    toy.gold = next(COUNTER)


def toggle(toy, paused):
    Toy.set_paused(toy, toy.since is not None)


def run_on(toy, to, stop):
    Toy.set_paused(toy, False)


def lose_time(toy):
    return dataclasses.replace(Toy.read(toy), clock=1000 - next(COUNTER) / 1000)


def players(**named):
    return broken(game={"players": named})


def remember_a_set(seen, memory):
    memory["dug"] = {1}
    return Move("Dig.", [("dig", {})])


def dig_where_it_began(toy, dig):
    """The shaft is kept in the session, and not in the save."""
    toy.has_shaft = getattr(toy, "has_shaft", dig.mark == "dig 1")
    return Toy.dig(toy, dig) if toy.has_shaft else Result("failed", "There is no shaft.", "Begin one.")


def posting(body):
    def start(toy, game, launch):
        Toy.__init__(toy, game, launch)
        launch.post(body)

    return broken(__init__=start)


def never_die(toy):
    return Reading({"gold": 0, "food": 0}, clock=0)


def close_at_the_third_call(toy):
    toy.closings = getattr(toy, "closings", 0) + 1
    if toy.closings == 3:
        Toy.close(toy)


def crying(**methods):
    return type("BrokenGame", (CrierGame,), {"session": type("BrokenCrier", (Crier,), methods)})(speed=20)


def keep_telling(crier):
    crier.so_far = [*getattr(crier, "so_far", ()), *Crier.heard(crier)]
    return crier.so_far


def tell_a_text_only_once_ever(crier):
    before = getattr(crier, "so_far", ())
    return [line for line in keep_telling(crier)[len(before) :] if line not in before]


def sample_a_message(toy):
    return dataclasses.replace(Toy.read(toy), state={"message": "Brownouts."})


BREACHES = [
    (checks.spec_is_whole, broken({"guide": " "}), "lacks its name, build or guide"),
    (checks.spec_is_whole, broken({"tools": ()}), "not the game's"),
    (checks.spec_is_whole, broken({"clock": False}), "needs an `idle` player"),
    (checks.spec_is_whole, broken({"seeded": False, "restores": "inputs"}), "has no seed"),
    (checks.spec_is_whole, broken({"rules": {"max_turn": 1}}), "Did you mean 'max_turns'"),
    (checks.spec_is_whole, broken(game={"tools": ToyGame.tools * 2}), "Two tools have the same name"),
    (checks.spec_is_whole, digging(Toy.dig, "dig deep"), "Providers refuse"),
    (checks.spec_is_whole, digging(Toy.dig, "wait"), "adds a tool wait itself"),
    (checks.spec_is_whole, digging(Toy.dig, "notebook"), "adds a tool notebook itself"),
    (
        checks.spec_is_whole,
        broken(game={"describe": lambda game: replace(ToyGame.describe(game), build=str(next(COUNTER)))}),
        "no run could be resumed",
    ),
    (checks.starts_ready, reading(paused=False), "starts unpaused"),
    (checks.starts_ready, reading(game_over=True), "over before"),
    (checks.starts_ready, reading(clock=5), "starts at 5"),
    (checks.starts_ready, broken(blocked=lambda toy: "No focus."), "No focus"),
    (checks.can_be_scored, reading(stats={"food": 1}), "'gold' is unknown"),
    (checks.can_be_scored, reading(stats={"gold": "12"}), "not a number"),
    (checks.can_be_scored, reading(state={"map": b"bytes"}), "not JSON"),
    (messages.tells_each_message_once, crying(announce=lambda *_: None), "'Dawn.', and no observation told"),
    (messages.tells_each_message_once, crying(heard=keep_telling), "a second observation repeated it"),
    (
        messages.tells_each_message_once,
        crying(heard=lambda crier: Crier.heard(crier) * 2),
        "told 2 and 0 times",
    ),
    (messages.tells_each_message_once, crying(heard=tell_a_text_only_once_ever), "again later was told 0"),
    (messages.tells_each_message_once, broken(read=sample_a_message), "'Brownouts.', and no observation"),
    (
        checks.waits_on_what_it_shows,
        broken(observe=lambda toy: Result("ok", '{"month": 3}')),
        "`wait` refuses",
    ),
    (milestones.has_milestones_to_reach, declaring("gold >"), "not a condition"),
    (milestones.has_milestones_to_reach, declaring("gold > 1", "gold > 2"), "Two milestones"),
    (milestones.has_milestones_to_reach, declaring("gld > 1"), "Unknown stat 'gld'.*stat_names"),
    (milestones.has_milestones_to_reach, declaring("max(gold) >= 0"), "holds before play"),
    (milestones.has_milestones_to_reach, declaring(stat_names=lambda *_: ["food"]), "lacks gold"),
    (checks.looking_is_free, broken(observe=pick_up_gold), "changed the game"),
    (checks.looking_is_free, broken(observe=lambda toy: Result("ok", "")), "empty"),
    (checks.looking_is_free, broken(observe=lambda toy: Result("ok", str(toy.launch.folder))), "local path"),
    (checks.shows_its_window, broken(capture=lambda toy: None), "disagree"),
    (checks.shows_its_window, broken(capture=lambda toy: Toy.capture(toy).point(lambda _: 0)), "black"),
    (checks.obeys_a_stop_of_input, digging(pick_up_gold), "although `announce` refused"),
    (checks.plays, digging(lambda toy, dig: Result("failed", "No.")), "named no remedy"),
    (checks.plays, digging(lambda toy, dig: Result("fine", "Yes.")), "unknown status"),
    (checks.plays, digging(lambda toy, dig: Result("failed", "No.", "Again.")), "None of the baseline's"),
    (checks.obeys_a_stop_of_input, digging(announce_too_late), "changed the game although"),
    (checks.plays, playing(("fly", {})), "is no tool"),
    (checks.plays, playing(("dig", {"gold": "much"})), "calls dig wrongly"),
    (checks.plays, playing(), "no call"),
    (checks.stands_still, broken(set_paused=toggle), "set it running"),
    (checks.stands_still, broken(read=lose_time), "It went from"),
    (
        checks.advances_to_the_mark,
        broken(advance=lambda toy, to, stop: Toy.advance(toy, to + 1, stop)),
        "at 2",
    ),
    (checks.advances_to_the_mark, broken(advance=lambda toy, to, stop: None), "ended at 0"),
    (checks.advances_to_the_mark, broken(advance=run_on), "left running"),
    (
        checks.stops_when_told,
        broken(advance=lambda toy, to, stop: Toy.advance(toy, to, bool)),
        "ran to the mark",
    ),
    (checks.runs_when_unpaused, broken(set_paused=toggle), "paused after being unpaused twice"),
    (checks.runs_when_unpaused, reading(clock=0), "stands still"),
    (checks.closes, broken(close=close_at_the_third_call), "still running"),
    (across_sessions.repeats_from_its_seed, broken(__init__=start_rich), "With one seed"),
    (
        across_sessions.repeats_from_its_seed,
        broken({"clock": False}, {"players": {}}, read=another_map),
        "it gave {'map'",
    ),
    (across_sessions.repeats_from_its_seed, broken({"seeded": False}), "It says that it repeats"),
    (across_sessions.repeats_from_its_seed, broken(advance=earn_at_each_pause), "With one seed"),
    (across_sessions.restores_its_save, broken(save=lambda toy: b"[0, 0]"), "came back at"),
    (
        across_sessions.restores_its_save,
        broken(game={"clock_tolerance": 2}, save=lambda toy: b"[0, 2]"),
        "came back at",
    ),
    (checks.baseline_repeats_its_moves, players(script=forgetful()), "From the same results and memory"),
    (checks.baseline_repeats_its_moves, players(script=digger, idle=forgetful()), "a random seed too"),
    (checks.baseline_repeats_its_moves, players(script=remember_a_set), "memory is not JSON"),
    (across_sessions.baseline_survives_a_restore, digging(dig_where_it_began), "failed in the restored game"),
    (
        across_sessions.baseline_survives_a_restore,
        broken(save=lambda toy: b"[0, 0]"),
        "The same calls led to",
    ),
    (checks.can_be_played_in_its_views, broken({"moves": (("fly", {}),)}), "'fly' is no tool"),
    (checks.can_be_played_in_its_views, broken({"moves": (("dig", {"x": 1}),)}), "calls dig wrongly"),
    (checks.can_be_played_in_its_views, broken({"assist_views": {"maps": "state"}}), "no assist: maps"),
    (checks.can_be_played_in_its_views, broken({"pictures": False}), "no `screen` text"),
    (across_sessions.notices_a_crash, broken(read=never_die), "still gives readings"),
    (
        across_sessions.posts_only_host_events,
        posting(events.TurnEnded(1)),
        "turn.ended, which a host may not write",
    ),
    (
        across_sessions.posts_only_host_events,
        posting(events.GameNoted("x", {"y": object()})),
        "cannot be stored",
    ),
]


def apply(check, game):
    spec = game.describe()
    subject = driver.Subject(game, spec, spec.scenarios[0], None, patience=0.1)
    if check is across_sessions.posts_only_host_events:
        across_sessions.repeats_from_its_seed(subject)
    if check not in suite._IN_A_SESSION:
        return check(subject)
    with subject.opened() as opened:
        return check(opened)


@pytest.mark.parametrize(("check", "game", "words"), BREACHES, ids=[words for *_, words in BREACHES])
def test_a_broken_game_is_caught(check, game, words):
    with pytest.raises(LongplayError, match=words):
        apply(check, game)


def test_a_game_that_tells_each_message_once_passes():
    assert apply(messages.tells_each_message_once, crying()) is None


def test_a_milestone_that_the_users_own_save_has_reached_is_no_fault_of_the_game():
    check = milestones.has_milestones_to_reach

    with pytest.raises(NoChanceError, match="Your save has already reached 'Rich'"):
        apply(check, declaring("gold >= 0", starts_from_users_save=True))
    assert apply(check, declaring("gold >= 100", starts_from_users_save=True)) is None


def test_every_check_of_the_suite_has_a_broken_game():
    assert {check for check, *_ in BREACHES} == {
        checks.spec_is_whole,
        *suite._IN_A_SESSION,
        *suite._ACROSS_SESSIONS,
    }


def test_a_game_that_cannot_pause_at_once_may_come_back_a_little_late():
    late = broken(game={"clock_tolerance": 2}, save=lambda toy: json.dumps([7, toy.clock + 1]).encode())

    assert apply(across_sessions.restores_its_save, late) is None


def test_a_game_that_does_not_open_is_one_failure():
    def fail(game, launch):
        raise LongplayError("No window.")

    assert list(examine(broken(game={"open": fail})))[1:] == [Finding("opens", "No window.")]


def test_the_first_run_has_a_session_of_its_own_and_its_crash_stops_nothing():
    def first_run(game, toy):
        toy.advance(5, bool)
        yield Finding("gold", "It reads 3, and the screen shows 4.")
        raise KeyError("mine")

    findings = list(examine(broken(game={"first_run": first_run})))

    assert failures(findings) == {
        "gold": "It reads 3, and the screen shows 4.",
        "first run": "KeyError('mine')",
    }
    assert findings[-1] == Finding("posts only host events")


def test_a_forbidden_post_is_the_only_failure_of_its_game():
    assert failures(examine(posting(events.RunFinished("game_over")))) == {
        "posts only host events": "The game posted run.finished, which a host may not write. "
        "Post game.noted, game.faulted or game.recovered in its place."
    }
