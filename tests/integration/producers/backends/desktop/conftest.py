from contextlib import ExitStack, closing

import pytest

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from stand_ins.x_client import XClient

SIZE = (640, 480)


class XScreen:
    """One Xvfb, seen as its owner sees it (`private`) and as a user's display (`given`)."""

    def __init__(self, stack, private):
        self.stack, self.private = stack, private
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XAUTHORITY", private.environment["XAUTHORITY"])
            self.given = Display(private.name, SIZE)

    def client(self, box=(100, 50, 200, 150), colour=0x0000FF):
        return self.stack.enter_context(closing(XClient(self.private, box, colour)))

    def window(self, client, given=False):
        display = self.given if given else self.private
        return self.stack.enter_context(closing(Window.find(display, client.pid)))


@pytest.fixture(scope="module")
def xvfb():
    with closing(Display(None, SIZE)) as display:
        yield display


@pytest.fixture
def screen(xvfb):
    """The module's shared display. A test's windows are closed after it."""
    with ExitStack() as stack:
        yield XScreen(stack, xvfb)


@pytest.fixture
def own_screen():
    """A display for one test alone, which may end it or leave a key held."""
    with ExitStack() as stack:
        yield XScreen(stack, stack.enter_context(closing(Display(None, SIZE))))
