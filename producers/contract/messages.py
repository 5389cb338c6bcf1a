"""The promise that each of a game's messages reaches the model once."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from longplay.producers.contract.driver import NotTriedError, SessionDriver, require
from longplay.producers.game import UnreadableError
from longplay.producers.messages import mentions, tidied

_LEAST_SECONDS, _MOST_SECONDS = 1, 20  # Of game time. It listens for longer only until a message comes.
_POLL_SECONDS = 0.01
_MOVES = 3
_PROBE = "A message from the check."
_HOW = "Add each to the session's `inbox`, or list its field under `messages` in the game's file."


def tells_each_message_once(trial: SessionDriver) -> None:
    """It must be the first check to observe, so that a message of the game's start is still untold."""
    session = trial.session
    if _on_display(trial) is None:
        raise NotTriedError("The game has no messages beside what its observations show.")
    with _listening(trial) as look:
        told = _play(trial, look)
    shown = look()
    told += session.observe().text
    again = session.observe().text
    standing = _standing(trial)
    for text in shown:
        require(mentions(told, text), f"The game showed {text!r}, and no observation told it. {_HOW}")
        is_repeated = mentions(again, text) >= mentions(told, text) and text not in standing
        require(not is_repeated, f"The game showed {text!r}, and a second observation repeated it. {_HOW}")
    if session.showing() is not None:
        _check_the_inbox(trial)


def _standing(trial: SessionDriver) -> set[str | None]:
    """What every observation may repeat: the warning, and state that the session says is no message."""
    showing, standing = trial.session.showing(), {trial.read().warning}
    if showing is not None:
        standing |= set(_on_display(trial) or ()) - set(map(tidied, showing))
    return standing


def _check_the_inbox(trial: SessionDriver) -> None:
    """Holds also for a game that has had nothing to say so far."""
    session = trial.session
    for occasion in ("A message", "A message that came again later"):
        session.inbox.add(_PROBE)
        counts = [mentions(session.observe().text, _PROBE) for _ in range(2)]
        require(
            counts == [1, 0],
            f"{occasion} was told {counts[0]} and {counts[1]} times by the next two observations. "
            "Have `observe` show what it takes from the session's `inbox`.",
        )


def _on_display(trial: SessionDriver) -> list[str] | None:
    """What the session says is showing, and what its samples call a message. None if it has neither."""
    showing, state = trial.session.showing(), trial.read().state
    sampled = [state[name] for name in ("message", "messages") if isinstance(state.get(name), str | list)]
    if showing is None and not sampled:
        return None
    texts = [*(showing or ())]
    for value in sampled:
        texts += value if isinstance(value, list) else [value]
    return [line for text in texts if isinstance(text, str) and (line := tidied(text))]


@contextlib.contextmanager
def _listening(trial: SessionDriver) -> Iterator[Callable[[], list[str]]]:
    """Gives a function that lists the texts that have been on display at any moment so far."""
    shown: dict[str, None] = {}
    ended = threading.Event()

    def look() -> list[str]:
        with contextlib.suppress(UnreadableError):
            shown.update(dict.fromkeys(_on_display(trial) or ()))
        return list(shown)

    def listen() -> None:
        while not ended.wait(_POLL_SECONDS):
            look()

    look()
    with ThreadPoolExecutor(1) as pool:
        listener = pool.submit(listen)
        try:
            yield look
        finally:
            ended.set()
        listener.result()


def _play(trial: SessionDriver, look: Callable[[], list[str]]) -> str:
    """Gives the game cause to speak. Returns what a player was told meanwhile."""
    if trial.spec.clock:
        start = trial.now()
        trial.clock.advance(start + _LEAST_SECONDS, lambda: False)
        trial.clock.advance(start + _MOST_SECONDS, lambda: bool(look()))
        return ""
    if "script" not in trial.subject.game.players:
        return ""
    for name, arguments in trial.calls(_MOVES):
        trial.call(name, arguments)
    return "\n".join(trial.told)
