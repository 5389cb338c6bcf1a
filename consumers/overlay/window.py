"""The overlay as a window, which shows a feed on a screen until the run ends."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace
from PIL.Image import Image

from longplay.consumers.background import in_background
from longplay.consumers.overlay import panel
from longplay.consumers.overlay.run_feed import RunFeed
from longplay.projections.overlay import Box, Feed

_TICK_SECONDS = 0.05
_PAINT_SECONDS = 0.25  # Drawing the text at the rate of the samples would take processor time from the game.

# The window system's id for the game's window, or None while that is not shown. Before it gives an id,
# it makes sure that the window is captured without whatever covers it.
Locate = Callable[[], int | None]


class WindowSystem(Protocol):
    """A window system. Its panel and its box take no input and no focus."""

    def size(self) -> tuple[int, int]: ...

    def place_of(self, game: int) -> Box | None:
        """The place of the game's window on the screen, or None if it has gone."""

    def paint(self, picture: Image) -> None:
        """Sets what the panel shows."""

    def arrange(self, game: int | None, corner: tuple[int, int] | None, box: Box | None) -> None:
        """Puts the panel and the box just above the game's window, and hides the one that is given None."""


class Presenter:
    """The layout of the panel and the box. Without `locate`, the game is elsewhere and the panel alone."""

    def __init__(self, screen: WindowSystem, locate: Locate | None) -> None:
        self._screen, self._locate = screen, locate
        self._painted: Feed | None = None
        self._next_paint = 0.0

    def present(self, feed: Feed) -> None:
        screen = self._screen
        words = replace(feed, click=None)
        if words != self._painted and time.monotonic() >= self._next_paint:
            screen.paint(panel.picture(words))
            self._painted, self._next_paint = words, time.monotonic() + _PAINT_SECONDS
        game = self._locate() if self._locate else None
        place = None if game is None else screen.place_of(game)
        if self._locate is None:
            screen.arrange(None, panel.corner(None, screen.size()), None)
        elif place is None:
            screen.arrange(None, None, None)  # A new window must not inherit the overlay's pixels.
        else:
            screen.arrange(game, panel.corner(place, screen.size()), _box_on_screen(feed, place))


def _box_on_screen(feed: Feed, game: Box) -> Box | None:
    if feed.click is None:
        return None
    left, top, width, height = feed.click.box
    return game[0] + left, game[1] + top, width, height


async def show(source: RunFeed, present: Callable[[Feed], None]) -> Feed | None:
    """Presents the feed many times a second. Returns the last, once the run has finished or was killed."""
    async with in_background(source.follow()) as following:
        while not following.done():
            if feed := source.feed():
                present(feed)
            await asyncio.wait([following], timeout=_TICK_SECONDS)
        following.result()
        return source.feed()
