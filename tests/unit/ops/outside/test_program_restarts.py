"""Whose doing it is when an agent program quits, and what follows."""

import pytest

from longplay.ops.outside.program.restarts import Quit, Restarts
from longplay.schemas.rules import Rules

QUITS = {
    "p": Quit(1, connected=True, called=True),  # Progress, even with a crash after it.
    "s": Quit(0, connected=True),
    "c": Quit(1, "Oops", connected=True),
    "n": Quit(0),
    "r": Quit(0, connected=True, request_failed=True),
    "o": Quit(1, connected=True, request_failed=True, provider_is_down=True),
}


def endings(letters, **rules):
    restarts = Restarts(Rules(**{"max_silent_replies": 3, "max_restarts": 4} | rules))
    found = [restarts.ending_after(QUITS[one], "p" in letters[: at + 1]) for at, one in enumerate(letters)]
    assert not any(found[:-1])
    return found[-1] and found[-1].ending


@pytest.mark.parametrize(
    ("letters", "ending"),
    [
        ("psss", "no_tool_calls"),
        ("psspss", None),
        ("psoooooooosos", "no_tool_calls"),
        ("psscss", None),
        ("pcccpccc", None),
        ("pcccc", "agent_failed"),
        ("pnnnn", "agent_failed"),
        ("prrrr", "agent_failed"),
        ("pscscscsc", "agent_failed"),
        ("ss", "agent_failed"),
        ("cc", "agent_failed"),
        ("oooooooooo", None),
    ],
)
def test_only_the_silence_of_an_agent_that_has_played_is_its_own(letters, ending):
    assert endings(letters) == ending


def test_with_its_limits_off_it_is_still_not_started_for_ever():
    assert endings("pssss", max_silent_replies=0) == "agent_failed"
    assert endings("pc", max_restarts=0) == "agent_failed"


def test_the_pause_grows_to_a_limit_and_a_call_resets_it():
    restarts, pauses = Restarts(Rules()), []
    for letter in "o" * 2000 + "p":
        restarts.ending_after(QUITS[letter], True)
        pauses.append(restarts.pause)

    assert (pauses[:3], pauses[-2:]) == ([0.5, 1, 2], [30, 0.25])
