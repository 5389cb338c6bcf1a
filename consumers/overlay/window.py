"""The overlay as a window: a feed kept on a screen until the feed ends."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace
from PIL.Image import Image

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
        """None if that window has gone."""

    def paint(self, picture: Image) -> None:
        """Sets what the panel shows."""

    def arrange(self, game: int | None, corner: tuple[int, int] | None, box: Box | None) -> None:
        """Puts the panel and the box just above the game's window, and hides the one that is given None."""


class Presenter:
    """Without `locate`, the game is not on this screen, and the panel stands alone."""

    def __init__(self, screen: WindowSystem, locate: Locate | None) -> None:
        self._screen, self._locate = screen, locate
        self._painted: Feed | None = None
        self._next_paint = 0.0

    def present(self, feed: Feed) -> None:
        screen = self._screen
        if self._painted != (words := replace(feed, click=None)) and time.monotonic() >= self._next_paint:
            screen.paint(panel.picture(words))
            self._painted, self._next_paint = words, time.monotonic() + _PAINT_SECONDS
        if self._locate is None:
            return screen.arrange(None, panel.corner(None, screen.size()), None)
        game = self._locate()
        if game is None or (place := screen.place_of(game)) is None:
            return screen.arrange(None, None, None)  # A new window must not inherit the overlay's pixels.
        box = None
        if feed.click:
            left, top, width, height = feed.click.box
            box = place[0] + left, place[1] + top, width, height
        return screen.arrange(game, panel.corner(place, screen.size()), box)


async def show(follower: RunFeed, present: Callable[[Feed], None]) -> Feed | None:
    """Presents the feed many times a second. Returns the last, once the run has finished or was killed."""
    following = asyncio.create_task(follower.follow())
    try:
        while not following.done():
            if feed := follower.feed():
                present(feed)
            await asyncio.wait([following], timeout=_TICK_SECONDS)
        following.result()
        return follower.feed()
    finally:
        following.cancel()
        await asyncio.wait([following])
