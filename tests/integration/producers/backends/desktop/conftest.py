from contextlib import ExitStack, closing

import pytest

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from support.x_client import XClient


class Desk:
    """One Xvfb, seen as its owner sees it (`private`) and as a user's display (`given`)."""

    def __init__(self, stack, monkeypatch):
        self.stack = stack
        self.private = stack.enter_context(closing(Display(None, (640, 480))))
        with monkeypatch.context() as patch:
            patch.setenv("XAUTHORITY", self.private.environment["XAUTHORITY"])
            self.given = Display(self.private.name, (640, 480))

    def client(self, box=(100, 50, 200, 150), colour=0x0000FF):
        return self.stack.enter_context(closing(XClient(self.private, box, colour)))

    def window(self, client, given=False):
        return self.stack.enter_context(
            closing(Window.find(self.given if given else self.private, client.pid))
        )


@pytest.fixture
def desk(monkeypatch):
    with ExitStack() as stack:
        yield Desk(stack, monkeypatch)
