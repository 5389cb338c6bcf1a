"""Proving a log: nothing missing, every request rebuilt, no call started twice."""

from msgspec import Struct

from longplay.broker.source import Source
from longplay.projections.context import Context
from longplay.projections.fold import Gate
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError

_OWN_ROLES = ("supervisor", "host", "agent", "watchdog", "operator")
_STEPS = {events.ToolCalled: 0, events.ToolStarted: 1, events.ToolFinished: 2}


class Proof(Struct):
    run: str
    ok: bool = False
    events: int = 0
    requests: int = 0
    blobs: int = 0
    ignored: int = 0  # Repeats, and what a fenced-out process wrote. No projection sees them.
    finished: bool = False
    problems: list[str] = []
    warnings: list[str] = []  # Gaps in what foreign producers wrote, on which no result rests.


async def verify(source: Source) -> Proof:
    checker = _Checker(source.run)
    async for batch in source.batches():
        for event in batch:
            checker.take(event)
    proof = checker.proof
    if not checker.context.run:
        proof.problems.append("There is no run.started event.")
    for blob in checker.blobs:
        try:
            await source.blob(blob)
        except LongplayError as error:
            proof.problems.append(str(error))
    proof.blobs, proof.ok = len(checker.blobs), not proof.problems
    return proof


class _Checker:
    def __init__(self, run: str) -> None:
        self.proof = Proof(run)
        self.context = Context()
        self.blobs: set[Blob] = set()
        self._gate = Gate()
        self._calls: dict[str, int] = {}
        self._open_request: str | None = None

    def take(self, event: Event) -> None:
        self.proof.events += 1
        self.blobs.update(event.blobs())
        before = self._gate.places.get(f"{event.run}:{event.role}", (-1, 0))
        if not self._gate.admits(event):
            self.proof.ignored += 1
            return
        epoch, counter = event.place
        if missing := counter - (before[1] + 1 if epoch == before[0] else 0):
            gap = f"At {event.id}: {missing} earlier event(s) of the {event.role} are missing or unreadable."
            (self.proof.problems if event.role in _OWN_ROLES else self.proof.warnings).append(gap)
        self.context.apply(event)
        self._check(event)

    def _check(self, event: Event) -> None:
        match event.data:
            case events.ModelRequested() as asked:
                self.proof.requests += 1
                if self.context.request(asked.ask, asked.bare).digest() != asked.hash:
                    self._complain(
                        event, f"the request of turn {asked.turn} is not the one that the log gives"
                    )
                if self._open_request:
                    self._complain(event, f"the request {self._open_request} has no outcome")
                self._open_request = event.id
            case events.ModelReplied(request=request) | events.ModelFailed(request=request):
                if request != self._open_request:
                    self._complain(event, f"it answers {request}, which is not the open request")
                self._open_request = None
            case events.ToolCalled() | events.ToolStarted() | events.ToolFinished() as call:
                step, last = _STEPS[type(call)], self._calls.get(call.call_id, -1)
                if step <= last or (step and last < 0):
                    self._complain(event, f"{event.kind} is repeated or out of order for call {call.call_id}")
                self._calls[call.call_id] = max(step, last)
            case events.RunFinished() | events.RunResumed():
                self.proof.finished = isinstance(event.data, events.RunFinished)

    def _complain(self, event: Event, problem: str) -> None:
        self.proof.problems.append(f"At {event.id}: {problem}.")
