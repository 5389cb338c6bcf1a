"""A person in the model's place, for a reference game."""

import asyncio
import io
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
from longplay.schemas.request import Message, ResultMessage, UserMessage

_STRETCH_SECONDS = 10  # Of game time. Each is a turn, which gives the score's line its points.


class Person(Baseline):
    """A person as a provider. `leave` is called when this terminal's input ends.

    A game with a clock is played in its own window, while the host only records. Any other is played at this
    terminal, where the person reads what a model would.
    """

    def __init__(self, name: str, game: GameSpec, leave: Callable[[], None] = lambda: None) -> None:
        super().__init__(name, self._move)
        self._game, self._leave, self._line = game, leave, ""

    def check(self) -> None:
        game = self._game
        if game.is_emulated or not (game.clock or game.takes_lines):
            raise UsageError(
                f"A person cannot play {game.title} here. "
                "Choose a terminal game, or one with a clock and a window of its own."
            )

    async def send(self, body: Body, session: str, heartbeat: Heartbeat) -> Reply:
        if not self._game.clock:
            messages = reversed(body["request"].messages)
            last = next(one for one in messages if isinstance(one, ResultMessage) or _is_observation(one))
            print(last.text, end="\n> ", file=sys.stderr, flush=True)
            if not (line := await _read_line()):
                self._leave()
                await asyncio.Future()  # Until the stop that `leave` asks for cancels this.
            self._line = line.rstrip("\r\n")
        return await super().send(body, session, heartbeat)

    def _move(self, seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
        if self._game.clock:
            return Move("", [("wait", {"seconds": _STRETCH_SECONDS})])
        return Move("", [(self._game.line_tool, {"text": self._line})])


def _is_observation(message: Message) -> bool:
    return isinstance(message, UserMessage) and message.observation


async def _read_line() -> str:
    """A line of standard input, or "" at its end. The wait can be cancelled, and never delays an exit."""
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    stdin = io.FileIO(0, closefd=False)  # A thread that waits in `sys.stdin` holds a lock that an exit needs.
    threading.Thread(target=lambda: line.set_result(stdin.readline()), daemon=True).start()
    return (await asyncio.wrap_future(line)).decode(errors="replace")
