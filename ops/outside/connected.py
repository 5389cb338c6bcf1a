"""A run whose outside agent connects by itself, through `longplay.play` or `longplay mcp`.

This process is the run's supervisor, and holds the agent's role.
"""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from longplay.broker.log import Log
from longplay.consumers.background import in_background
from longplay.ops.config.home import Home
from longplay.ops.outside import opening
from longplay.ops.outside.opening import Opening
from longplay.ops.run.start import ShowProgress
from longplay.producers.agent.outside.session import AgentSession, refereed
from longplay.producers.agent.state import agent_role
from longplay.producers.role_follower import RoleFollower
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RunFinished

LEFT = "The agent left before the end."


@contextlib.asynccontextmanager
async def connected(
    home: Home, log: Log, wanted: Opening, interrupted: asyncio.Event, show_progress: ShowProgress | None
) -> AsyncIterator[AgentSession]:
    """Starts or resumes a run, and yields its session. `log` must outlast outages.

    A run that has not ended with the block is paused, saved and left to be resumed.
    Afterwards, the session still gives its scorecard.
    """
    play = await opening.planned(home, log, wanted, interrupted)
    async with _supervised(play, show_progress) as (run, supervisor), agent_role(log, run) as agent:
        async with refereed(agent) as session:
            supervisor.add_done_callback(functools.partial(_close_on_failure, session))
            try:
                async with in_background(_step_down_at_the_end(session)):
                    yield session
            finally:
                task = asyncio.current_task()
                if not (session.has_failed or (task and task.cancelling())):
                    await session.leave("It closed its session.")
                    await session.stop(RunFinished("agent_left", LEFT))
                    await session.scorecard()
        if session.done:
            await supervisor


@contextlib.asynccontextmanager
async def _supervised(
    play: Callable[[ShowProgress], Coroutine[Any, Any, Scorecard]], show_progress: ShowProgress | None
) -> AsyncIterator[tuple[str, "asyncio.Task[Scorecard]"]]:
    """Yields the run's id and its supervisor's task, once the run has begun."""
    begun: asyncio.Future[str] = asyncio.Future()

    async def on_beginning(follower: RoleFollower[ScorecardFold]) -> None:
        begun.set_result(follower.view.name)
        if show_progress:
            await show_progress(follower)

    supervisor = asyncio.create_task(play(on_beginning))
    try:
        waits: list[asyncio.Future[Any]] = [begun, supervisor]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        if not begun.done():
            supervisor.result()
        yield begun.result(), supervisor
    finally:
        supervisor.cancel()
        await asyncio.wait([supervisor])


async def _step_down_at_the_end(session: AgentSession) -> None:
    """A notebook may keep an ended session open for days, which must not keep the run from being resumed."""
    with contextlib.suppress(LongplayError):  # The session's own methods report that.
        await session.until_done()
        await session.scorecard()
        await session.log.step_down()


def _close_on_failure(session: AgentSession, supervisor: "asyncio.Task[Scorecard]") -> None:
    """Without its supervisor the game is gone, and a call would wait for ever."""
    if supervisor.cancelled():
        session.close(LongplayError("Its supervisor was stopped."))
    elif error := supervisor.exception():
        session.close(error)
