from unittest.mock import create_autospec

import pytest

from longplay.producers.backends.desktop.first_run import NoChanceError, finding, require, run_checks
from longplay.producers.game import ClockSession, Finding, GameExitedError


def raising(error):
    def check():
        raise error

    return check


def test_a_failed_check_does_not_stop_the_others_and_the_game_is_left_paused():
    session = create_autospec(ClockSession, instance=True)
    checks = [
        ("wrong", lambda: require(0, "It is wrong.")),
        ("untried", raising(NoChanceError("There is none."))),
        ("right", lambda: require(1, "It is wrong.")),
        finding("field", None, "It is missing."),
    ]
    assert list(run_checks(session, checks)) == [
        Finding("wrong", "It is wrong."),
        Finding("untried", "There is none.", tried=False),
        Finding("right"),
        Finding("field", "It is missing."),
    ]
    session.set_paused.assert_called_once_with(True)


def test_an_exit_ends_the_checks():
    with pytest.raises(GameExitedError):
        list(run_checks(object(), [("first", raising(GameExitedError("Gone."))), ("second", print)]))
