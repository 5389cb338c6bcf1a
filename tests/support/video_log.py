"""A made-up log of the toy game, with clocks, footage and faults placed to the millisecond."""

import collections
import io
import json

import av
from msgspec import Raw
from msgspec.structs import replace
from PIL import Image

from longplay.broker.blobs import MissingBlobError, name_of
from longplay.broker.source import Source
from longplay.producers.host.film import Film
from longplay.producers.host.tool_runner import describe
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.envelope import Event, encode_data
from longplay.schemas.game import Input, Standing
from longplay.schemas.model import Reply, Usage
from stand_ins.toy_game import ToyGame
from support.written import started

WINDOW = (320, 180)


def film(*images):
    """One piece, as the host makes it."""
    pieces = []
    camera = Film(lambda *piece: pieces.append(piece), 0)
    for number, image in enumerate(images):
        camera.add(image, number)
    camera.cut(len(images))
    return pieces[0]


def plain(colour, size=WINDOW):
    return Image.new("RGB", size, colour)


def frames(path):
    """Each frame's time and picture."""
    with av.open(str(path)) as video:
        return [(frame.time, frame.to_image()) for frame in video.decode(video=0)]


def chapters(path):
    with av.open(str(path)) as video:
        return [(float(c["start"] * c["time_base"]), c["metadata"]["title"]) for c in video.chapters()]


def near(pixel, colour):
    return all(abs(a - b) <= 24 for a, b in zip(pixel, plain(colour, (1, 1)).getpixel((0, 0)), strict=True))


class MadeUpLog(Source):
    """A run that a test writes step by step. `now` is the host's clock; the agent's stands an hour behind."""

    run = "made-up"

    def __init__(self, model="baseline:script", milestones=(), **spec):
        start = replace(started(), game=describe(ToyGame()))
        start = replace(start, scenario=replace(start.scenario, milestones=tuple(milestones)))
        self.stored, self.blobs, self.fetched = [], {}, []
        self.now, self.clock, self.gold, self.turn, self.seq = 10**12, 0.0, 0, 0, 0
        self.model, self.epochs, self.counters = model, collections.Counter(), collections.Counter()
        start = replace(start, game=replace(start.game, **spec), model=replace(start.model, name=model))
        self.add("supervisor", start)
        self.open()
        self.add("agent", events.TurnEnded(0))

    async def raw_batches(self, lane=None, follow=False):
        yield list(self.stored)

    async def blob(self, blob):
        self.fetched.append(blob)
        if blob not in self.blobs:
            raise MissingBlobError("The blob is missing.")
        return self.blobs[blob]

    def add(self, role, body, epoch=None):
        epoch = self.epochs[role] if epoch is None else epoch
        self.seq += 1
        name = f"{self.run}:{role}:{epoch}:{self.counters[role, epoch]}"
        self.counters[role, epoch] += 1
        raw = encode_data(body) if isinstance(body, events.RunStarted) else Raw()
        at = self.now if role == "host" else 10**12 - 3_600_000
        self.stored.append(Event(self.seq, name, self.run, role, body.kind, 1, at, body, raw, body.lane))

    @property
    def standing(self):
        return Standing(self.clock, True, {"gold": self.gold})

    def open(self, **how):
        self.epochs["host"] += 1
        self.add("host", events.EpochClaimed("token"))
        self.add("host", events.GameOpened(self.standing, **how))

    def pass_time(self, seconds, running=False):
        for _ in range(round(seconds * 10)):
            self.now += 100
            self.clock += 0.1 if running else 0
            self.add("host", events.ReaderSampled("ok", self.clock, not running, {"gold": self.gold}))

    def think(self, text="Play.", seconds=0, calls=()):
        self.turn += 1
        self.add("agent", events.TurnStarted(self.turn, ""))
        self.add("agent", events.ModelRequested(self.turn, "play", self.model, "", 0))
        self.pass_time(seconds)
        reply = Reply(text=text, calls=calls, usage=Usage())
        self.add(
            "agent", events.ModelReplied("", self.turn, "play", self.model, reply, True, 0.25, seconds * 1000)
        )

    def call(self, name, **arguments):
        self.call_id = f"call {self.seq}"
        self.add("agent", events.ToolCalled(self.call_id, self.turn, name, json.dumps(arguments), "model"))
        self.add("host", events.ToolStarted(self.call_id))

    def answer(self, text="Done.", status="ok", **more):
        self.add("host", events.ToolFinished(self.call_id, status, text, standing=self.standing, **more))

    def assist(self, by, name, status="ok", text="Done.", **arguments):
        """A click that the host decided on, within the open call."""
        own = f"own {self.seq}"
        self.add("host", events.ToolCalled(own, self.turn, name, json.dumps(arguments), by))
        self.add("host", events.ToolStarted(own))
        self.add("host", events.InputSent(Input("click", ((160, 90),), "left"), own))
        self.pass_time(0.2, running=True)
        self.add("host", events.ToolFinished(own, status, text, standing=self.standing))

    def act(self, action="click", points=((160, 90),), detail="left", seconds=0.5):
        self.call("click")
        self.add("host", events.InputSent(Input(action, points, detail), self.call_id))
        self.pass_time(seconds)
        self.answer()

    def use_helper(self, seconds, running=False):
        self.call("dig")
        for _ in range(round(seconds * 2)):
            self.add("host", events.InputSent(Input("click", ((160, 90),), "left"), self.call_id))
            self.pass_time(0.5, running)
        self.answer()

    def wait(self, seconds):
        self.call("wait", seconds=seconds)
        self.pass_time(seconds, running=True)
        self.answer()

    def footage(self, colours, epoch=None, clocks=()):
        """`colours` maps how many ms ago each frame was captured to its colour."""
        piece, data = film(*map(plain, colours.values()))
        self.blobs[piece.blob] = data
        self.add("host", replace(piece, times=tuple(self.now - ago for ago in colours), clocks=clocks), epoch)
        return piece.blob

    def screenshot(self, colour):
        plain(colour).save(file := io.BytesIO(), "JPEG")
        self.blobs[blob := name_of(file.getvalue())] = file.getvalue()
        self.call("observe")
        self.answer(picture=Picture(blob, "image/jpeg", *WINDOW))

    def end(self, ending="budget_used"):
        self.add("agent", events.RunFinished(ending))
        return self
