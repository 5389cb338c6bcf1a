"""Waiting for something that shows only when it is asked for, such as a change in a game."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def poll(
    look: Callable[[], T | None],
    seconds: float,
    interval: float = 0.02,
    ignore: tuple[type[Exception], ...] = (),
) -> T | None:
    """The first true value of `look`, which is called every `interval` seconds. None once the time is up.

    An error in `ignore` counts as "not yet". The last look begins after the deadline, so what is awaited is
    never blamed for time in which this process did not run.
    """
    deadline = time.monotonic() + seconds
    while True:
        is_last = time.monotonic() >= deadline
        with suppress(*ignore):
            if found := look():
                return found
        if is_last:
            return None
        time.sleep(interval)
