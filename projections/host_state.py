"""What a game host owes: the calls to carry out, and the point from which a new game would go on."""

import hashlib

import msgspec

from longplay.projections.lifecycle import Lifecycle
from longplay.schemas import events
from longplay.schemas.envelope import Event

MODEL_FACING = False


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class HostState(Lifecycle):
    calls: dict[str, events.ToolCalled] = {}  # Not finished, oldest first.
    started: set[str] = set()
    opened: bool = False  # At least once.
    save: events.GameSaved | None = None
    unsaved: bool = False  # The game may have changed since `save`, or since its start.
    inputs: list[tuple[str, str, str]] = []  # Tool, arguments and the result's fingerprint.
    restart: str | None = None  # Why a watchdog wants this game closed.
    unjudged_loss: bool = False
    turn: int = 0
    running: bool = False

    def apply(self, event: Event) -> None:
        Lifecycle.apply(self, event)
        if self.start and self.start.rules.pace.real_time:
            self._apply_real_time(event)
        match event.data:
            case events.TurnStarted(turn=turn):
                self.turn = turn
            case events.RunForked(inputs=inputs):
                self.inputs = list(inputs)
            case events.ToolCalled(to="host") as call:
                self.calls[call.call_id] = call
            case events.ToolStarted(call_id=call_id) if call_id in self.calls:
                self.started.add(call_id)
            case events.ToolFinished() as result if result.call_id in self.calls:
                self._finish(self.calls.pop(result.call_id), result)
            case events.GameSaved() as saved:
                self.save, self.unsaved = saved, False
            case events.GameOpened():
                self.opened, self.unsaved, self.restart = True, False, None
            # A trip for a game that has exited may arrive when the next one is already open.
            case events.GameClosed() | events.WatchdogTripped(rule="game_exited"):
                self.unjudged_loss = isinstance(event.data, events.GameClosed)
            case events.WatchdogTripped(action="restart") as trip:
                self.restart = trip.reason if self.game_open else None

    def _apply_real_time(self, event: Event) -> None:
        """Only the model's own thinking costs game time: not a failed request, a handoff or a hold."""
        match event.data:
            case events.ModelRequested(purpose=purpose):
                self.running = purpose == "play"
                self.unsaved |= self.running
            case events.ToolCalled(by="harness", arguments=arguments):
                self.running = msgspec.json.decode(arguments, type=events.Settle).run_on
            case events.ModelFailed() | events.GameOpened() | events.WatchdogTripped(action="hold"):
                self.running = False

    @property
    def live(self) -> bool:
        """Whether the game should run between calls."""
        return self.running and not (self.stop or self.finished)

    @property
    def owed(self) -> list[events.ToolCalled]:
        return [call for call in self.calls.values() if not call.is_hosts]

    def changes_game(self, call: events.ToolCalled) -> bool:
        if call.is_hosts:
            return True
        if call.by == "harness":
            return msgspec.json.decode(call.arguments, type=events.Settle).to is not None
        tool = self.tool(call.name)
        return tool is not None and tool.effect != "reads"

    @property
    def would_lose_play(self) -> bool:
        """Whether a game opened now would differ from the last one."""
        cut_short = any(self.changes_game(self.calls[call_id]) for call_id in self.started)
        return cut_short or (self.unsaved and self.run.game.restores != "inputs")

    def _finish(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        # An interrupted call belongs to a game that has gone.
        if call.call_id in self.started and self.changes_game(call) and result.status != "interrupted":
            self.unsaved = True
            if self.run.game.restores == "inputs" and result.status != "refused":
                self.inputs.append((call.name, call.arguments, fingerprint(result.text)))
        self.started.discard(call.call_id)
