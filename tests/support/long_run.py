"""A run of any length, written straight into a log: far quicker than play, with requests that rebuild."""

import asyncio
import io

from msgspec.structs import replace
from PIL import Image

from longplay.producers.host.film import Film
from longplay.projections.context import Context
from longplay.schemas import envelope, events
from longplay.schemas.base import Picture
from longplay.schemas.game import Standing
from longplay.schemas.model import Call, Reply, Usage
from longplay.schemas.rules import Rules
from support.written import MODEL, started

TURN_SECONDS = 10
ORIGIN = 1_700_000_000_000


def jpeg(colour):
    Image.new("RGB", (64, 36), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def filmed(colours):
    """A piece of footage and its bytes, with one frame for each turn's length."""
    pieces = []
    film = Film(lambda *piece: pieces.append(piece), 0)
    for at, colour in enumerate(colours):
        film.add(Image.new("RGB", (64, 36), colour), TURN_SECONDS * at)
    film.cut(0)
    return pieces[0]


class LongRun:
    """Turn N takes ten seconds on every clock, says `Move N.`, and ends with `gold(N)`."""

    def __init__(self, log, run, samples_a_turn=0, gold=lambda turn: 10 * turn, origin=ORIGIN):
        self.log, self.run, self.samples_a_turn, self.gold = log, run, samples_a_turn, gold
        self.turn, self.origin, self.context, self._unsent = 0, origin, Context(), []

    async def start(self):
        self.writers = {role: await self.log.claim(self.run, role) for role in ("agent", "host")}
        self.picture = Picture(await self.log.blobs.put(self.run, jpeg("gold")), "image/jpeg", 64, 36)
        self.add("agent", replace(started(), rules=Rules(game_seconds=13 * 3600)))
        self.add("host", events.GameOpened(Standing(0, True, {"gold": self.gold(0)})))
        self.add("agent", events.TurnEnded(0))
        return await self.flush()

    @property
    def now(self):
        return self.origin + 1000 * TURN_SECONDS * self.turn

    def add(self, role, body):
        record = replace(self.writers[role].stamp(body), at=self.now)
        self._unsent.append((record, body.lane))
        if body.lane == "story":
            self.context.apply(envelope.decode(record, 0, "story"))
        return record.id

    async def flush(self):
        unsent, self._unsent = self._unsent, []
        await asyncio.gather(*(self.log.publish(*one) for one in unsent))
        return self

    async def play(self, turns, **result):
        """`result` is for each turn's `tool.finished`. The first turn has a screenshot."""
        for _ in range(turns):
            self.turn += 1
            self._play_turn({"picture": self.picture if self.turn == 1 else None} | result)
            await self.flush()
        return self

    async def finish(self, ending="budget_used"):
        self.add("agent", events.RunFinished(ending))
        return await self.flush()

    def _play_turn(self, result):
        turn, call = self.turn, f"{self.turn}.1"
        standing = Standing(TURN_SECONDS * turn, True, {"gold": self.gold(turn)})
        self.add("agent", events.TurnStarted(turn, f"Turn {turn}."))
        if self.context.history.exchanges() >= 60:
            self.add("agent", events.ContextEvicted("Older turns are gone.", 20))
        digest = self.context.request().digest()
        request = self.add("agent", events.ModelRequested(turn, "play", MODEL, digest, 1000))
        reply = Reply(
            text=f"Move {turn}.", calls=(Call(f"c{turn}", "dig", "{}"),), usage=Usage(100, 900, 0, 20)
        )
        self.add("agent", events.ModelReplied(request, turn, "play", MODEL, reply, True, 0.01, 700))
        self.add("agent", events.ToolCalled(call, turn, "dig", "{}", "model"))
        self.add("host", events.ToolStarted(call))
        for _ in range(self.samples_a_turn):
            self.add(
                "host", events.ReaderSampled("ok", standing.clock, False, standing.stats, {"map": "." * 400})
            )
        self.add("host", events.ToolFinished(call, "ok", "Dug. " * 200, standing=standing, **result))
        self.add("agent", events.TurnEnded(turn))
