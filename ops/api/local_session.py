"""A session whose run this process supervises, for blocking callers."""

import atexit
import contextlib
import math
import secrets
from collections.abc import AsyncIterator

from longplay.broker.system import network
from longplay.ops.api.background import BackgroundLoop
from longplay.ops.config.home import Home
from longplay.ops.outside.connected import connected
from longplay.ops.outside.meter_address import client_arguments
from longplay.ops.outside.opening import Opening
from longplay.ops.run.start import ShowProgress
from longplay.producers.agent.outside.session import AgentSession
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import LongplayError
from longplay.schemas.outside import Briefing, TurnResult


class LocalSession:
    """Starts or resumes a run on a loop of its own. It is closed as the program ends, if not before."""

    def __init__(self, home: Home, wanted: Opening, show_progress: ShowProgress | None) -> None:
        self.meter: dict[str, str] = {}
        self._opened = contextlib.AsyncExitStack()
        self._loop = BackgroundLoop().__enter__()
        self._is_closed = False
        atexit.register(self.close)
        try:
            self._session = self._loop.wait(self._open(home, wanted, show_progress), stops_itself=False)
        except BaseException:
            self.close()
            raise

    @property
    def done(self) -> bool:
        return self._session.done

    def briefing(self) -> Briefing:
        return self._loop.wait(self._session.briefing())

    def play(self, calls: list[tuple[str, str]], reason: str, key: str) -> TurnResult:
        return self._loop.wait(self._session.play(calls, reason, key))

    def note(self, text: str) -> None:
        self._loop.wait(self._session.note(text))

    def scorecard(self) -> Scorecard:
        if not self._is_closed:
            return self._loop.wait(self._session.scorecard())
        if self._session.result is None:
            raise LongplayError(f"Run {self._session.task.run} was interrupted. longplay.score() reads it.")
        return self._session.result

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        atexit.unregister(self.close)
        with contextlib.ExitStack() as stack:
            stack.push(self._loop)
            self._loop.wait(self._opened.aclose())

    async def _open(self, home: Home, wanted: Opening, show_progress: ShowProgress | None) -> AgentSession:
        enter = self._opened.enter_async_context
        log = await enter(home.connect(math.inf))
        session = await enter(connected(home, log, wanted, self._loop.interrupted, show_progress))
        await session.join("python", "none")
        if session.meter:
            self.meter = await enter(_serving_meter(session, session.meter.provider_name))
        return session


@contextlib.asynccontextmanager
async def _serving_meter(session: AgentSession, provider: str) -> AsyncIterator[dict[str, str]]:
    """Serves the run's meter, and yields the arguments for its provider's client."""
    from longplay.ops.outside import endpoint, meter_server  # The web server is slow to import.

    key = secrets.token_hex(24)
    with network.listen() as listener:
        async with endpoint.serving(listener, meter_server.meter_routes(session, key)):
            yield client_arguments(network.url_of(listener), key, provider)
