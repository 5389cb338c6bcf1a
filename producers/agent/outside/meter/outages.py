"""What a provider's failures mean for an outside agent's run."""

import time

from longplay.producers.agent.state import AgentLog
from longplay.producers.models.provider import ProviderError
from longplay.schemas import events
from longplay.schemas.events import RunFinished
from longplay.schemas.model import Reply

_FAILURES_OF_AN_OUTAGE = 3  # The official SDKs try so often before they give up.


async def ask_to_end(log: AgentLog, end: RunFinished) -> None:
    """Asks the referee to end the run. It does not wait, since the referee waits for the meter."""
    if not (log.state.stop or log.state.finished):
        await log.record(events.StopRequested(end.detail, end.ending))


class Outages:
    """Logs when the provider is away, and ends a run whose provider refuses it or does not come back."""

    def __init__(self, log: AgentLog) -> None:
        self._log = log
        self._failures = 0
        self._last_failure = "The provider has not answered since the run was taken up again."
        # When the outage began. One from before this process is waited out afresh.
        self._since = time.monotonic() if log.state.real_time.in_outage else None

    async def note(self, outcome: Reply | ProviderError) -> None:
        if isinstance(outcome, ProviderError) and outcome.kind == "transient":
            await self._note_failure(outcome)
            return
        self._failures = 0
        if self._since is not None:
            self._since = None
            await self._log.record(events.OutageEnded())
        if isinstance(outcome, ProviderError) and (outcome.kind == "fatal" or outcome.refuses_key):
            await ask_to_end(self._log, RunFinished("provider_refused", str(outcome)))

    async def watch(self) -> None:
        """Ends the run once an outage has lasted too long, whether or not the agent still tries."""
        most = self._log.state.run.rules.retry.outage_seconds
        await self._log.until(lambda: self._since is not None and time.monotonic() - self._since >= most)
        await ask_to_end(self._log, RunFinished("provider_unreachable", self._last_failure))

    async def _note_failure(self, error: ProviderError) -> None:
        self._failures, self._last_failure = self._failures + 1, str(error)
        if self._since is None and (self._failures >= _FAILURES_OF_AN_OUTAGE or error.timed_out):
            self._since = time.monotonic()
            await self._log.record(events.OutageBegan(str(error)))
