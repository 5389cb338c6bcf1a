"""Runs written event by event, and a desktop, for the overlay's tests."""

import asyncio
import contextlib
import time
import uuid

import pytest
from PIL import Image
from Xlib import X, error

from longplay.producers.backends.desktop.display import Display
from longplay.producers.host.tool_runner import describe
from longplay.projections.overlay import Action, ClickBox, Feed, ShownOdds
from longplay.schemas import envelope, events
from longplay.schemas.envelope import Record
from longplay.schemas.game import Input, Standing
from longplay.schemas.model import Call, ModelSettings, Reply, Usage
from longplay.schemas.rules import Rules
from stand_ins.toy_game import ToyGame
from support.written import meanwhile

RED = (255, 31, 31)
PANEL, BOX = "Longplay overlay panel", "Longplay overlay box"
FEED = Feed(
    run="r",
    game="Toy",
    model="chat:stand-in",
    is_model=True,
    phase="acting",
    ending=None,
    stale=False,
    unit="seconds",
    used=25,
    budget=100,
    score=7,
    turns=1,
    tool_calls=1,
    cost_usd=0.25,
    action=Action("dig gold=5"),
    reason="Dig here.",
    odds=ShownOdds(0.4, "yellow"),
    click=ClickBox((78, 38, 44, 44), 2500),
    window=(700, 300),
)


def colours(image):
    return {colour for _, colour in image.getcolors(2**24)}


def started(model="chat:stand-in", game=None, **rules):
    game = game or describe(ToyGame())
    prompt = events.Prompt("default", None, "Play.")
    rules = Rules(**{"game_seconds": 100} | rules)
    return events.RunStarted("0", 1, game, game.scenarios[0], 1, ModelSettings(model), prompt, rules, "Go.")


def opened():
    return events.GameOpened(Standing(0, True, {"gold": 0}))


def sample(gold=7, clock=25):
    return events.ReaderSampled("ok", clock, True, {"gold": gold})


def click(x=100, y=200):
    return events.InputSent(Input("click", ((x, y),), "left"))


def asked(model="chat:stand-in", purpose="play"):
    return events.ModelRequested(1, purpose, model, "", 1)


def replied(text="Dig here.", cost=0.25, kept=True, purpose="play", **reply):
    reply = Reply(text=text, calls=(Call("1", "dig", "{}"),), usage=Usage(), **reply)
    return events.ModelReplied("", 1, purpose, "chat:stand-in", reply, kept, cost, 1)


def called(name="dig", arguments='{"gold": 5}', by="model", call_id="1.1"):
    return events.ToolCalled(call_id, 1, name, arguments, by)


class RunWriter:
    """A writer of one run, as any role. The host's clock is `skew` ms ahead of this machine's."""

    def __init__(self, skew=0):
        self.run, self.skew, self.places = uuid.uuid4().hex[:8], skew, {}

    def record(self, role, body, at=None, age=0, epoch=1):
        count = self.places[role, epoch] = self.places.get((role, epoch), -1) + 1
        at = time.time_ns() // 10**6 + self.skew - age if at is None else at
        name = f"{self.run}:{role}:{epoch}:{count}"
        return Record(name, self.run, role, body.kind, body.v, at, envelope.encode_data(body))

    async def write(self, log, role, *bodies, **options):
        for body in bodies:
            await log.publish(self.record(role, body, **options), body.lane)

    async def repeat(self, log, *bodies):
        """As the host, ten times a second."""
        while True:
            await self.write(log, "host", *bodies)
            await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def live(log, writer):
    """A run with an agent that answers, and a host that sends samples. Leaving the block kills it."""
    async with log.presence.announce(writer.run, "agent"):
        await writer.write(log, "agent", started())
        await writer.write(log, "host", opened())
        async with meanwhile(writer.repeat(log, sample())):
            yield


class Desktop:
    """An Xvfb that stands for the user's own screen."""

    def __init__(self, size):
        self.display, self.size = Display(None, size), size
        self.name, self.authority = self.display.name, self.display.environment["XAUTHORITY"]
        self.x = self.display.connect()
        self.root = self.x.screen().root

    def close(self):
        with contextlib.closing(self.display):
            self.x.close()

    def screenshot(self):
        pixels = self.root.get_image(0, 0, *self.size, X.ZPixmap, 0xFFFFFFFF).data
        return Image.frombytes("RGB", self.size, pixels, "raw", "BGRX")

    def window(self, title):
        for window in self.root.query_tree().children:
            with contextlib.suppress(error.BadWindow):
                shown = window.get_attributes().map_state == X.IsViewable
                if shown and (window.get_wm_name() or "").startswith(title):
                    return window
        return None

    def place(self, title):
        """Left, top, width and height of the window with that title, if it is shown."""
        if window := self.window(title):
            shape = window.get_geometry()
            return shape.x, shape.y, shape.width, shape.height
        return None


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def desktop(stack, monkeypatch):
    desktop = stack.enter_context(contextlib.closing(Desktop((1400, 800))))
    monkeypatch.setenv("XAUTHORITY", desktop.authority)
    return desktop
