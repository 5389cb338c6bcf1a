"""Keeps a running game from burning time: when nobody could play, and at the end of the budget.

It needs no broker, since the broker may be what has gone.
"""

import asyncio
import logging

from longplay.producers.game import GameExitedError, Reading
from longplay.producers.host.hands import Hands, Signals
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.senses import SAMPLE_SECONDS, Senses
from longplay.producers.tasks import first
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import GamePaused, RunStarted

_BRAKE_SECONDS = 1  # Of game time. This far from the budget's end, a tool loses the clock.
logger = logging.getLogger("longplay")


class Guard:
    def __init__(
        self, outbox: Outbox, start: RunStarted, senses: Senses, hands: Hands, signals: Signals
    ) -> None:
        self._outbox, self._start = outbox, start
        self._senses, self._hands, self._signals = senses, hands, signals
        self._was_running = False

    async def keep(self) -> None:
        if self._start.game.clock:
            await first(self._notice_absence(), self._mind_the_clock())
        await asyncio.Future()

    async def _notice_absence(self) -> None:
        log, run = self._outbox.writer.log, self._outbox.writer.run
        misses = 0
        while True:
            misses = 0 if await log.presence.alive(run, "agent", timeout=1.5) else misses + 1
            self._signals.away = "The agent or the broker does not answer." if misses >= 2 else None
            await asyncio.sleep(0.5)

    async def _mind_the_clock(self) -> None:
        while True:
            await asyncio.sleep(SAMPLE_SECONDS)
            try:
                if reading := self._senses.fresh:
                    await self._act_on(reading)
            except GameExitedError:
                raise
            except LongplayError as error:
                logger.warning("The game could not be paused: %s", error)

    async def _act_on(self, reading: Reading) -> None:
        signals, budget = self._signals, self._start.rules.game_seconds
        why = signals.away or self._senses.stopped_locally()
        if why and reading.paused and self._was_running:
            self._outbox.post(GamePaused(why))
        self._was_running = not reading.paused
        if reading.paused or signals.timing:  # A wait brakes by itself.
            return
        if why and not signals.busy.locked():
            async with signals.busy:
                await asyncio.to_thread(self._hands.set_paused, True)
        elif budget and not self._start.game.acts_paused and (reading.clock or 0) >= budget - _BRAKE_SECONDS:
            signals.barred = "The game's time is used up."
            await asyncio.to_thread(self._hands.advance, budget)
