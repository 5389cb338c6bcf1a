"""Verifying a log: nothing missing, every request rebuilt, no call started twice, every frame the same."""

from msgspec import Struct

from longplay.broker.source import Source
from longplay.projections.context import Context
from longplay.projections.integrity import Integrity
from longplay.projections.metered import DamagedBodyError, MeteredBodies
from longplay.replay.frames import EmulatorReplay, FindGame
from longplay.replay.rerun.findings import Rerun
from longplay.replay.steps import StepReplay
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

IMPORT_TOPIC = "import"  # Of the `game.noted` that says what was wrong with an imported folder.
NOT_REPLAYED = "Frames and values were not checked, as no input was replayed."
NOT_STEPPED = "The score was not checked, as no action was played again."
_OWN_ROLES = ("supervisor", "host", "agent", "watchdog", "operator")
_STEPS = {events.ToolCalled: 0, events.ToolStarted: 1, events.ToolFinished: 2}
_METERED = (
    "An outside agent played. Its metered requests are as they were forwarded, but nothing proves that it "
    "asked no other model, that its calls were its model's, or that it saw only what Longplay showed it."
)
_UNMETERED = (
    "An outside agent played, and no request of its was metered. The log shows its calls and their results, "
    "but not which model it asked, what that was sent, or that it saw only what Longplay showed it."
)


class Verification(Struct):
    """What `longplay verify` has checked, and what it found."""

    run: str
    ok: bool = False
    events: int = 0
    requests: int = 0
    blobs: int = 0
    frames: int = 0  # Of an emulator: those that were played again and compared.
    steps: int = 0  # Of an environment: the same.
    ignored: int = 0  # Repeats, and what a fenced-out process wrote. No projection sees them.
    missing: int = 0  # The events that the counters of Longplay's own roles show to be gone.
    finished: bool = False
    problems: list[str] = []
    warnings: list[str] = []  # What was not checked, and gaps on which no result rests.
    rerun: Rerun | None = None  # With `--rerun`. Unless its outcome is `same`, the run is not `ok`.


async def verify(source: Source, find_game: FindGame | None = None) -> Verification:
    """Checks a run's log. An emulator or an environment is also played again, if `find_game` is given."""
    checker = _Checker(source.run, find_game is not None)
    async for batch in source.raw_batches():
        for event in batch:
            checker.take(event)
    report = checker.report
    if not checker.context.run:
        report.problems.append("There is no run.started event.")
    if checker.integrity.problem and not report.missing:
        report.problems.insert(0, checker.integrity.problem)
    for blob in checker.blobs:
        try:
            await source.blob(blob)
        except LongplayError as error:
            report.problems.append(str(error))
    if (start := checker.context.start) and start.model.is_agent:
        report.warnings.append(_METERED if report.requests else _UNMETERED)
    if checker.resealed:
        report.warnings.append(
            f"{checker.resealed} request(s) were scrubbed for publishing: "
            "their hashes cover the scrubbed text, not what the model was sent."
        )
    if checker.emulation and find_game:
        try:
            if difference := await checker.emulation.difference(source, find_game):
                report.problems.insert(0, difference)
        except UsageError as error:
            report.warnings.insert(0, f"{NOT_REPLAYED} {error}")
        report.frames = checker.emulation.compared
    if checker.episode:
        await _check_steps(checker.episode, find_game, report)
    report.blobs, report.ok = len(checker.blobs), not report.problems
    return report


async def _check_steps(episode: StepReplay, find_game: FindGame | None, report: Verification) -> None:
    problem = episode.problem
    if find_game and not problem:
        try:
            problem = await episode.difference(find_game)
        except UsageError as error:
            report.warnings.insert(0, f"{NOT_STEPPED} {error}")
    if problem := problem or episode.unearned_reward():
        report.problems.insert(0, problem)
    report.steps = episode.compared


class _Checker:
    """The checks that are made event by event."""

    def __init__(self, run: str, replays: bool) -> None:
        self._replays = replays
        self.report = Verification(run)
        self.context, self.integrity = Context(), Integrity()
        self.blobs: set[Blob] = set()
        self.emulation: EmulatorReplay | None = None
        self.episode: StepReplay | None = None
        self.resealed = 0
        self._imported: str | None = None
        self._epochs = EpochFilter()
        self._calls: dict[str, int] = {}
        self._open_requests: set[str] = set()
        self._bodies = MeteredBodies()

    def take(self, event: Event) -> None:
        self.report.events += 1
        self.blobs.update(event.blobs())
        last_epoch, last_counter = self._epochs.place_of(event.run, event.role)
        if not self._epochs.admits(event):
            self.report.ignored += 1
            return
        epoch, counter = event.place
        expected = last_counter + 1 if epoch == last_epoch else 0
        if missing := counter - expected:
            gap = f"At {event.id}: {missing} earlier event(s) of the {event.role} are missing or unreadable."
            if event.role in _OWN_ROLES:
                self.report.missing += missing
                self.report.problems.append(gap)
            else:
                self.report.warnings.append(gap)
        self.context.apply(event)
        self._bodies.apply(event.data)
        self.integrity.apply(event)
        self._check(event)
        if self.emulation:
            self.emulation.take(event)
        if self.episode:
            self.episode.take(event)

    def _check(self, event: Event) -> None:
        match event.data:
            case events.RunStarted() as start if start.game.is_emulated:
                self.emulation = EmulatorReplay(start) if self._replays else None
            case events.RunStarted() as start if start.game.stepped:
                self.episode = StepReplay(start)
            case events.RunStarted(imported=str(origin)):
                self._imported = origin
                self.report.warnings.append(
                    f"It was imported from {origin}, whose logs have no request hashes, counters or "
                    "acknowledged inputs. So this proves only that the log is as the import wrote it: "
                    "not what the model was sent, that the original lost no event, "
                    "that no input was sent twice, or that the score was the game's."
                )
            case events.GameNoted(topic, {"warnings": list(doubts)}) if topic == IMPORT_TOPIC:
                self.report.warnings += [f"On import: {one_line(str(doubt))}" for doubt in doubts]
            case events.ModelRequested() as asked:
                self._check_request(event, asked)
            case events.ModelReplied(request=request) | events.ModelFailed(request=request):
                if request not in self._open_requests:
                    self._complain(event, f"it answers {request}, which is not the open request")
                self._open_requests.discard(request)
            case events.ToolCalled() | events.ToolStarted() | events.ToolFinished() as call:
                step, last = _STEPS[type(call)], self._calls.get(call.call_id, -1)
                if step <= last or (step and last < 0):
                    self._complain(event, f"{event.kind} is repeated or out of order for call {call.call_id}")
                self._calls[call.call_id] = max(step, last)
            case events.RunFinished() | events.RunResumed():
                self.report.finished = isinstance(event.data, events.RunFinished)

    def _check_request(self, event: Event, asked: events.ModelRequested) -> None:
        self.report.requests += 1
        if asked.resealed:
            self.resealed += 1
        if not self._imported and asked.hash != self._digest_of(asked):
            self._complain(event, f"the request of turn {asked.turn} is not the one that the log gives")
        if not asked.metered:  # Only an outside agent may have several open.
            self._require_outcomes(event)
        self._open_requests.add(event.id)

    def _digest_of(self, asked: events.ModelRequested) -> str | None:
        if not asked.metered:
            return self.context.request_of(asked).digest()
        try:
            return self._bodies.digest(asked.metered)
        except DamagedBodyError:
            return None

    def _require_outcomes(self, event: Event) -> None:
        for request in sorted(self._open_requests):
            self._complain(event, f"the request {request} has no outcome")
        self._open_requests.clear()

    def _complain(self, event: Event, problem: str) -> None:
        self.report.problems.append(f"At {event.id}: {problem}.")
