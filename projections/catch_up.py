"""How a new copy of a game that repeats is brought to where a run's game stands."""

import json

from msgspec import field

from longplay.projections.fold import Projection
from longplay.projections.host_state import HostState
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.events import CatchUpStep
from longplay.schemas.events.catch_up import StepKind

MODEL_FACING = False
_PASS_TIME = ("wait", "observe", "follow_plan")  # The host's own tools.
BLOCKED = "An input was not sent."  # How the result begins of a call that a stop or a lost focus refused.


class CatchUpPlan(Projection):
    """A save to open, or none for the seed, and the steps to make from there.

    A game's own save may lack its open windows and what its tools remember. So the steps begin where the
    run's own game was last opened. An emulator's save lacks nothing, so there they begin at the last one.
    """

    lane = "story"

    host: HostState = field(default_factory=HostState)
    save: events.GameSaved | None = None
    steps: list[CatchUpStep] = []
    newer_save: events.GameSaved | None = None  # In real time it lies past all that the player has seen.

    def apply(self, event: Event) -> None:
        host = self.host
        if self.newer_save and isinstance(event.data, events.ToolStarted):
            self.save, self.steps, self.newer_save = self.newer_save, [], None
        match event.data:
            case events.ToolFinished() as result if result.call_id in host.started:
                if step := self._step_for(host.calls[result.call_id], result):
                    self.steps.append(step)
            case events.ControlsHeld(frame=frame, controls=controls) if host.game_open:
                clock = frame / (host.run.game.frame_rate or 1)
                self.steps.append(CatchUpStep("controls", host.turn, "", json.dumps(controls), clock))
            case events.GameSaved() as saved if host.run.game.is_emulated:
                self.newer_save = saved
            case events.GameSaved():
                self.steps.append(CatchUpStep("save", host.turn))
            case events.GameOpened():
                self.save, self.steps, self.newer_save = host.save, list(host.catch_up), None
        host.apply(event)

    def _step_for(self, call: events.ToolCalled, result: events.ToolFinished) -> CatchUpStep | None:
        run, tool, standing = self.host.run, self.host.tool(call.name), result.standing
        was_blocked = result.status == "refused" and result.text.startswith(BLOCKED)
        if result.status == "interrupted" or (was_blocked and not run.game.is_emulated):
            return None
        clock = standing.clock if standing else None
        kind = self._kind_of(call)
        if kind == "wait":
            observes = bool(tool and tool.observes) or call.by == "harness"
            looked = observes and bool(result.text) and result.status in ("ok", "partial")
            return CatchUpStep(kind, call.turn, call.name, "", clock, standing, looked=looked)
        width = run.rules.context.picture_width if tool and tool.pixels else None
        return CatchUpStep(
            kind, call.turn, call.name, call.arguments, clock, standing, result.status, picture_width=width
        )

    def _kind_of(self, call: events.ToolCalled) -> StepKind:
        game = self.host.run.game
        if game.is_emulated or call.by == "harness" or (game.clock and call.name in _PASS_TIME):
            return "wait"
        if call.by == "reflex":
            return "reflex"
        return "planned" if call.by == "executor" else "call"
