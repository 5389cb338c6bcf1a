"""A python-xlib connection that is safe beside connections to other X servers."""

from typing import Any

from Xlib import display, error
from Xlib.protocol import event


class Connection(display.Display):
    """A connection with its own tables of extensions.

    python-xlib keeps one set for the whole process, although Xvfb and Xwayland number them differently.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "display":  # The base class has just connected, and is about to load the extensions.
            value.extension_major_opcodes = {}
            value.error_classes = dict(error.xerror_class)
            value.event_classes = dict(event.event_class)
        super().__setattr__(name, value)
