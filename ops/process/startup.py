"""What makes Longplay's many short processes cheaper to start and to end."""

import atexit
import gc

_NEW_OBJECTS = 10_000  # Between two collections. Python's default is 700, or 2,000 from 3.13.


def collect_garbage_less() -> None:
    """Collects rarely, since imports make many objects and no garbage, and not at all as the process ends."""
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
