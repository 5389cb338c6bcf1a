"""Minds a game between calls: it must not burn time when nobody could play, nor run past its budget.

It needs no broker, since the broker may be what has gone.
"""

import asyncio
import logging
from collections.abc import Callable

from longplay.broker.system.tasks import first
from longplay.producers.game import GameExitedError, Reading
from longplay.producers.host.clock import BRAKE_SECONDS, GameClock, Signals
from longplay.producers.host.outbox import Outbox
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.projections.host_state import HostState
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import GamePaused

logger = logging.getLogger("longplay")


class Guard:
    def __init__(
        self, outbox: Outbox, ledger: HostState, senses: Sampler, clock: GameClock, signals: Signals
    ) -> None:
        self._outbox, self._ledger, self._start = outbox, ledger, ledger.run
        self._senses, self._clock, self._signals = senses, clock, signals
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
                logger.warning("The game's clock could not be worked: %s", error)

    async def _act_on(self, reading: Reading) -> None:
        signals, real_time = self._signals, self._start.rules.pace.real_time
        why = signals.away or self._senses.stopped_locally()
        if why and reading.paused and self._was_running:
            self._outbox.post(GamePaused(why))
        self._was_running = not reading.paused
        if signals.timing or (real_time and reading.game_over):  # A wait brakes by itself.
            return
        ending = (reading.clock or 0) >= self._clock.budget - BRAKE_SECONDS
        must_stand = why or (real_time and not self._ledger.live)
        if reading.paused:
            if real_time and not (must_stand or signals.barred):
                await self._if_free(self._clock.run)
        elif must_stand and not signals.busy.locked():
            await self._if_free(self._clock.pause)
        elif ending and (real_time or not self._start.game.acts_paused):
            await asyncio.to_thread(self._clock.brake)

    async def _if_free(self, work: Callable[[], None]) -> None:
        if not self._signals.busy.locked():
            async with self._signals.busy:
                await asyncio.to_thread(work)
