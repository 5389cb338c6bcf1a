"""A person in the model's place, for a reference game."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from longplay.producers.game import Move, Seen
from longplay.producers.models.baseline import Baseline
from longplay.producers.models.provider import Body, Heartbeat
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec
from longplay.schemas.model import Reply
from longplay.schemas.request import ResultMessage

_STRETCH_SECONDS = 10  # Of game time. Each is a turn, which gives the score's line its points.


class Person(Baseline):
    """A game with a clock is played in its own window, while the host only records. Any other is played at
    this terminal, where the person reads what a model would. `leave` is called when its input ends."""

    def __init__(self, name: str, game: GameSpec, leave: Callable[[], None] = lambda: None) -> None:
        super().__init__(name, self._move)
        self._game, self._leave, self._line = game, leave, ""

    def check(self) -> None:
        game = self._game
        if game.frame_rate or not (game.clock or any(tool.name == "interact" for tool in game.tools)):
            raise UsageError(
                f"A person cannot play {game.title} here. "
                "Choose a terminal game, or one with a clock and a window of its own."
            )

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        if not self._game.clock:
            shown = [
                m
                for m in body["request"].messages
                if isinstance(m, ResultMessage) or getattr(m, "observation", False)
            ]
            print(shown[-1].text, end="\n> ", file=sys.stderr, flush=True)
            if not (line := await _typed()):
                self._leave()
                await asyncio.Future()
            self._line = line.rstrip("\r\n")
        return await super().send(body, session, heartbeat)

    def _move(self, seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
        if self._game.clock:
            return Move("", [("wait", {"seconds": _STRETCH_SECONDS})])
        return Move("", [("interact", {"text": self._line})])


async def _typed() -> str:
    """On a thread that the process need not wait for."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        data = b""
        while not data.endswith(b"\n") and (byte := os.read(0, 1)):
            data += byte
        line.set_result(data.decode(errors="replace"))

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)
