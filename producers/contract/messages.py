"""The check that each of a game's messages reaches the model once."""

import contextlib
from collections.abc import Callable

from longplay.producers.backends.desktop.first_run import NoChanceError, require
from longplay.producers.contract.checks import MOVES
from longplay.producers.contract.driver import SessionDriver, meanwhile
from longplay.producers.game import UnreadableError
from longplay.producers.messages import mentions, tidied

_LEAST_SECONDS, _MOST_SECONDS = 1, 20  # Of game time. It listens for longer only until a message comes.
_POLL_SECONDS = 0.01
_PROBE = "A message from the check."
_HOW = "Add each to the session's `inbox`, or list its field under `messages` in the game's file."


def tells_each_message_once(driver: SessionDriver) -> None:
    """Each message is told once. No check may observe before it, or the first messages would be gone."""
    session = driver.session
    if _on_display(driver) is None:
        raise NoChanceError("The game has no messages beside what its observations show.")
    shown: dict[str, None] = {}  # The texts that have been on display at any moment, in order.

    def look() -> bool:
        with contextlib.suppress(UnreadableError):
            shown.update(dict.fromkeys(_on_display(driver) or ()))
        return bool(shown)

    look()
    with meanwhile(look, _POLL_SECONDS):
        told = _play(driver, has_spoken=look)
    look()
    told += session.observe().text
    again = session.observe().text
    repeatable = _repeatable(driver)
    for text in shown:
        require(mentions(told, text), f"The game showed {text!r}, and no observation told it. {_HOW}")
        is_repeated = mentions(again, text) >= mentions(told, text) and text not in repeatable
        require(not is_repeated, f"The game showed {text!r}, and a second observation repeated it. {_HOW}")
    if session.showing() is not None:
        _check_the_inbox(driver)


def _repeatable(driver: SessionDriver) -> set[str | None]:
    """What every observation may repeat: the warning, and state that the session says is no message."""
    showing, texts = driver.session.showing(), {driver.read().warning}
    if showing is not None:
        texts.update(set(_on_display(driver) or ()) - set(map(tidied, showing)))
    return texts


def _check_the_inbox(driver: SessionDriver) -> None:
    """Tries the inbox with a message of its own, which also tests a game that has said nothing so far."""
    session = driver.session
    for occasion in ("A message", "A message that came again later"):
        session.inbox.add(_PROBE)
        counts = [mentions(session.observe().text, _PROBE) for _ in range(2)]
        require(
            counts == [1, 0],
            f"{occasion} was told {counts[0]} and {counts[1]} times by the next two observations. "
            "Have `observe` show what it takes from the session's `inbox`.",
        )


def _on_display(driver: SessionDriver) -> list[str] | None:
    """What the session says is showing, and what its samples call a message. None if it has neither."""
    showing, state = driver.session.showing(), driver.read().state
    sampled = [state[name] for name in ("message", "messages") if isinstance(state.get(name), str | list)]
    if showing is None and not sampled:
        return None
    texts = [*(showing or ())]
    for value in sampled:
        texts += value if isinstance(value, list) else [value]
    lines = [tidied(text) for text in texts if isinstance(text, str)]
    return [line for line in lines if line]


def _play(driver: SessionDriver, has_spoken: Callable[[], bool]) -> str:
    """Gives the game cause to speak. Returns what a player was told meanwhile."""
    if driver.spec.clock:
        start = driver.now()
        driver.clock.advance(start + _LEAST_SECONDS, lambda: False)
        driver.clock.advance(start + _MOST_SECONDS, has_spoken)
        return ""
    if "script" not in driver.subject.game.players:
        return ""
    for name, arguments in driver.calls(MOVES):
        driver.call(name, arguments)
    return "\n".join(driver.told)
