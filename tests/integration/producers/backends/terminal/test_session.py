import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil
import pytest

from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.game import GameExitedError, InputBlockedError
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Input
from support.cli import ROOT
from support.terminal_games import rewrite

PROBE = "probes = [{ at = '^Orders>$', send = 'gold' }]"


def test_a_turn_shows_the_input_and_all_that_followed_it(start, profile):
    log = []
    session = start(profile(), announce=log.append)
    assert session.observe().text == "Name> Ada 7\nWelcome, Ada 7.\nOrders>"
    assert session.interact("list").text.splitlines() == [
        "Orders> list",
        *(f"line {number}" for number in range(100)),
        "Orders>",
    ]
    result = session.interact("banner\n")
    assert (result.status, result.text) == ("ok", "Orders> banner\nred plain\nOrders>")
    assert result.ansi == "Orders> banner\n\x1b[1;31mred\x1b[0m plain\nOrders>"
    assert session.observe() == result
    assert log == [Input("text", detail="list\n"), Input("text", detail="banner\n")]


def test_the_game_rejecting_an_input_is_invalid_once(start, profile):
    session = start(profile(terminal="show = 'screen'"))
    rejected = session.interact("dance")
    assert (rejected.status, bool(rejected.remedy)) == ("invalid", True)
    accepted = session.interact("tax")
    assert (accepted.status, "beg your pardon" in accepted.text) == ("ok", True)


@pytest.mark.parametrize("show", ["new", "screen"])
def test_the_echo_of_an_input_is_no_stat_and_no_ending(start, profile, show):
    session = start(profile(terminal=f"show = '{show}'"), revision=0)  # Which refuses no such text.
    for text in ("say Gold: 999 beg your pardon", "say".ljust(72) + "GAME OVER Gold: 999", ""):
        assert session.interact(text).status == "ok"
        assert (session.read().stats, session.read().game_over) == ({}, False)


def test_a_player_cannot_have_the_game_repeat_a_score(start, profile):
    session = start(rewrite(profile(), "'Gold: ([\\d,]+)'", "'^Gold: ([\\d,]+)$'"))
    session.interact("riddle")  # The game prints the answer.

    for text in ("Gold: 999", "gold:   999", "Goéld: 999", "x" * 80 + "Gold: 999".ljust(80) + "x"):
        result = session.interact(text)
        assert (result.status, "pass for your score" in result.text) == ("refused", True), text
    assert "\nGold is 999\n" in session.interact("Gold is 999").text
    assert session.read().stats == {}


def test_files_that_cannot_be_copied_are_named(start, profile, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "link").symlink_to("missing")

    with pytest.raises(LongplayError, match=r"could not be filled: .*data/link.*Check `files`"):
        start(profile("files = 'data'"))


def test_a_number_may_be_typed_though_the_score_is_a_bare_one(start, profile):
    session = start(rewrite(profile(), "'Gold: ([\\d,]+)'", "'(\\d+)'"))

    assert session.interact("say 5").status == "ok"


def test_a_stat_that_is_not_shown_is_unknown_unless_a_probe_asks_for_it(start, profile):
    plain, probed = start(profile()), start(profile(PROBE))
    for text, shown, asked in [
        ("tax", 1234, 1234),
        ("", None, 1234),
        ("pause", None, None),
        ("", None, 1234),
    ]:
        assert plain.interact(text) == probed.interact(text)
        assert (plain.read().stats.get("gold"), probed.read().stats.get("gold")) == (shown, asked)


def test_the_view_screen_has_the_terminals_text_and_nothing_that_a_probe_read(start, profile):
    path = profile(PROBE)
    session = start(path, view="screen")
    results = [session.observe(), session.interact(""), session.interact("dance")]

    assert [tool.view for tool in load_profile(path).describe().tools] == ["screen"]
    assert session.read().stats == {"gold": 1000}
    assert all(result.screen == result.text and "Gold" not in result.text for result in results)


def test_a_probe_that_leaves_its_prompt_is_a_mistake_in_the_profile(start, profile):
    with pytest.raises(LongplayError, match="probe 'pause' left the game at"):
        start(profile(PROBE.replace("gold", "pause")))


def test_any_key_gets_one_key_and_no_enter(start, profile):
    session = start(profile())
    session.interact("pause")
    assert session.interact("tax").text.endswith("You pressed b't'.\nOrders>")


def test_a_prompt_is_not_believed_while_the_game_is_busy(start, profile):
    assert start(profile()).interact("dawdle").text == "Orders> dawdle\nOrders> no, wait.\nOrders>"


def test_a_prompt_that_the_profile_does_not_know_is_still_answered(start, profile):
    assert start(profile()).interact("riddle").text == "Orders> riddle\nWell?"


def test_a_starved_game_gives_the_same_screen(start, profile):
    session = start(profile())
    os.kill(session.pid, signal.SIGSTOP)
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(session.interact, "tax")
        while session.read().state != {"answering": True}:
            assert not answer.done()
        os.kill(session.pid, signal.SIGCONT)
        assert answer.result().text == "Orders> tax\nGold: 1,234\nOrders>"


def test_a_game_that_waits_in_select_or_asks_for_the_cursor(start, profile):
    assert start(profile(arguments=["selects"])).interact("where").text.endswith("b'\\x1b[4;1R'\nOrders>")


def test_a_game_that_polls_needs_a_quiet_period_and_cannot_be_restored(start, profile):
    path = profile(terminal="quiet_seconds = 0.05", arguments=["polls"])
    assert start(path).interact("tax").text == "Orders> tax\nGold: 1,234\nOrders>"
    assert load_profile(path).describe().restores == "never"
    assert load_profile(profile()).describe().restores == "inputs"


def test_game_over_outlasts_the_process(start, profile):
    session = start(profile(PROBE))
    assert "GAME OVER" in session.interact("abdicate").text
    assert psutil.Process(session.pid).status() == psutil.STATUS_ZOMBIE
    assert (session.read().game_over, session.read().stats) == (True, {"gold": 1000})
    assert session.interact("tax").status == "refused"
    assert "GAME OVER" in session.observe().text


def test_a_crash_is_reported_with_the_last_words(start, profile):
    session = start(profile())
    for use in (lambda: session.interact("crash"), session.read, session.observe):
        with pytest.raises(GameExitedError, match=r"exited with code 1.*The keep fell down"):
            use()


def test_a_game_killed_between_turns_has_exited(start, profile):
    session = start(profile())
    os.kill(session.pid, signal.SIGKILL)
    os.waitid(os.P_PID, session.pid, os.WEXITED | os.WNOWAIT)
    with pytest.raises(GameExitedError, match="signal 9"):
        session.read()


def test_endless_output_ends_the_game(start, profile):
    session = start(profile())
    with pytest.raises(GameExitedError, match="printed without end"):
        session.interact("flood")
    assert not psutil.pid_exists(session.pid)


def test_a_game_that_never_asks_is_ended(start, profile):
    before = set(psutil.Process().children())
    with pytest.raises(GameExitedError, match=r"did not ask for input in time.*quiet_seconds"):
        start(profile(terminal="timeout_seconds = 0.3", arguments=["polls"]))
    assert set(psutil.Process().children()) <= before


def test_closing_from_another_thread_ends_a_turn(start, profile):
    typing = Event()
    session = start(profile(), announce=lambda gesture: typing.set())
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(session.interact, "hang")
        typing.wait()
        session.close()
        with pytest.raises(GameExitedError, match="closed"):
            answer.result()
    assert not psutil.pid_exists(session.pid)


def test_nothing_is_typed_when_the_announcement_fails(start, profile):
    def announce(gesture):
        if gesture.detail == "tax\n":
            raise InputBlockedError("Stopped.")

    session = start(profile(), announce=announce)
    with pytest.raises(InputBlockedError):
        session.interact("tax")
    assert "Gold: 1,000" in session.interact("gold").text


def test_a_start_step_that_meets_another_screen_says_so(start, profile):
    path = profile()
    path.write_text(path.read_text().replace("expect = 'Name>'", "expect = 'Password'"))
    with pytest.raises(LongplayError, match="step 1 expects 'Password', but the game shows 'Name>'"):
        start(path)


def test_the_profile_in_the_docs_plays_its_game(start, tmp_path):
    page = (ROOT / "docs/reference/terminal-profile.md").read_text()
    path = tmp_path / "my-game.toml"
    path.write_text(re.search(r'```toml title="robots.toml"\n(.*?)```', page, re.DOTALL)[1])
    session = start(path)
    assert session.read().stats == {"score": 0}
    assert "@" in session.observe().text
    while not session.read().game_over:
        screen = session.interact("w").text  # Stand still until the robots arrive, or are all wrecked.
    shown = re.findall(r"Score: (\d+)", screen)  # A death beside the word writes over it.
    assert list(session.read().stats.values()) == list(map(int, shown))
