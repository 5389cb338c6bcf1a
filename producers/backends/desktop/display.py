"""Where a game's window is shown: an X display on Linux, and the user's desktop on Windows."""

from longplay.producers.backends.desktop.system import Display

__all__ = ["Display"]
