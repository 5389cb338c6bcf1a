"""Pausing a game with a key or a button, and confirming that it worked."""

from collections.abc import Callable

from longplay.broker.system.polling import poll
from longplay.producers.game import UnreadableError

_INTERVAL = 0.004


def confirm_pause(
    is_settled: Callable[[], object],
    toggle: Callable[[], object],
    seconds: float,
    tries: int = 3,
    first_look: Callable[[], object] | None = None,
) -> bool:
    """Brings a game to the wanted state, paused or running. Returns whether a reading confirmed it.

    `is_settled` takes a new reading, and says whether that shows the wanted state. A pause key is a toggle,
    so `toggle` is called only just after a reading that shows the other state, and then has `seconds` to
    take effect. An UnreadableError is waited out after a toggle, and raised before one.

    `first_look` stands in for `is_settled` before each toggle, for a game that must be made ready first.
    """
    for _ in range(tries):
        if (first_look or is_settled)():
            return True
        toggle()
        if poll(is_settled, seconds, _INTERVAL, ignore=(UnreadableError,)):
            return True
    return False
