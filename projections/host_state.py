"""The host's view of a run: the calls to carry out, and the point from which a new game would go on."""

import hashlib
from typing import Literal

import msgspec

from longplay.projections.lifecycle import Lifecycle
from longplay.schemas import events
from longplay.schemas.envelope import Event

MODEL_FACING = False


def fingerprint(text: str) -> str:
    """A short hash, by which two results are compared."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def settle_of(call: events.ToolCalled) -> events.Settle | None:
    """The arguments of the harness's own call, or None for any other call."""
    return msgspec.json.decode(call.arguments, type=events.Settle) if call.by == "harness" else None


class HostState(Lifecycle):
    """A run as its host sees it."""

    version = 3

    calls: dict[str, events.ToolCalled] = {}  # Not finished, oldest first.
    started: set[str] = set()  # The ids of those that may have sent input.
    opened: bool = False  # At least once.
    save: events.GameSaved | None = None
    unsaved: bool = False  # The game may have changed since `save`, or since its start.
    inputs: list[tuple[str, str, str]] = []  # Tool, arguments and the result's fingerprint.
    catch_up: tuple[events.CatchUpStep, ...] = ()  # A fork's steps from `save`, until it has its own save.
    is_told: bool = False  # A fork's player has read all that its game says at `inputs`, without a save.
    restart: str | None = None  # Why a watchdog wants this game closed.
    unjudged_loss: bool = False  # The game was lost, and the watchdog has yet to say what follows.
    turn: int = 0
    running: bool = False  # In real time: the game runs between calls.
    # The rest is for an outside agent in real time.
    open_requests: set[str] = set()
    provider_is_down: bool = False  # The last of its metered requests to end met passing trouble.
    agent_has_called: bool = False
    agent_is_away: Literal["left", "lost"] | None = None  # It hung up, or its referee was started again.

    def apply(self, event: Event) -> None:
        Lifecycle.apply(self, event)
        if self.start and self.start.rules.pace.real_time:
            self._apply_real_time(event)
        match event.data:
            case events.TurnStarted(turn=turn):
                self.turn = turn
            case events.RunForked(inputs=inputs, catch_up=steps, seen=seen):
                self.inputs, self.catch_up = list(inputs), steps
                self.is_told = seen and not (steps or self.save)
            case events.ToolCalled(to="host") as call:
                self.calls[call.call_id] = call
            case events.ToolStarted(call_id=call_id) if call_id in self.calls:
                self.started.add(call_id)
            case events.ToolFinished() as result if result.call_id in self.calls:
                self._finish(self.calls.pop(result.call_id), result)
            case events.GameSaved() as saved:
                self.save, self.catch_up = saved, ()
                self.unsaved = self.is_outside and self.running  # No request will tell that it has run on.
            case events.GameOpened():
                self.opened, self.unsaved, self.restart = True, False, None
            case events.GameClosed():
                self.unjudged_loss = True
            case events.WatchdogTripped(rule="game_exited"):  # No restart: the next game may be open already.
                self.unjudged_loss = False
            case events.WatchdogTripped(action="restart") as trip:
                self.restart = trip.reason if self.game_open else None

    def _apply_real_time(self, event: Event) -> None:
        """Follows whether the game runs. Only the model's play does that: no failure, handoff or hold."""
        match event.data:
            case _ if (
                self.is_outside and event.role == "agent" and not isinstance(event.data, events.ToolCalled)
            ):
                self._apply_outside_agent(event)
            case events.ModelRequested(purpose=purpose):
                self.running = purpose == "play"
                self.unsaved = self.unsaved or self.running
            case events.ToolCalled() as call if settle := settle_of(call):
                self.running = settle.run_on and not self.agent_is_away
            case events.ModelFailed() | events.GameOpened() | events.WatchdogTripped(action="hold"):
                self.running = False

    def _apply_outside_agent(self, event: Event) -> None:
        """From the agent's first call on, the game runs whenever the agent can think."""
        match event.data:
            case events.ModelRequested():
                self.open_requests.add(event.id)
                self.provider_is_down = False
            case events.ModelReplied() | events.ModelFailed() as outcome:
                self.open_requests.discard(outcome.request)
                may_pass = isinstance(outcome, events.ModelFailed) and outcome.error == "transient"
                self.provider_is_down = may_pass and not self.open_requests
            case events.AgentCalled():
                self.agent_has_called, self.provider_is_down = True, False
                self._run_for_agent()
            case events.AgentLeft():
                self.running, self.agent_is_away = False, "left"
            case events.EpochClaimed():
                self.running, self.agent_is_away = False, "lost"
            case events.AgentJoined() if self.agent_is_away == "left" and not self.held:
                self._run_for_agent()
            case events.AgentBriefed() if self.agent_is_away and not self.held:
                self._run_for_agent()

    def _run_for_agent(self) -> None:
        if self.agent_has_called:
            self.running = self.unsaved = True
            self.agent_is_away = None

    @property
    def live(self) -> bool:
        """Whether the game should run between calls."""
        return self.running and not (self.provider_is_down or self.stop or self.finished)

    @property
    def owed(self) -> list[events.ToolCalled]:
        """The agent's calls that have no result yet, oldest first."""
        return [call for call in self.calls.values() if not call.is_hosts]

    def changes_game(self, call: events.ToolCalled) -> bool:
        if call.is_hosts:
            return True
        if settle := settle_of(call):
            return settle.to is not None or settle.seconds > 0
        tool = self.tool(call.name)
        return tool is not None and tool.effect != "reads"

    @property
    def would_lose_play(self) -> bool:
        """Whether a game opened now would differ from the last one."""
        if self.run.game.restores_mid_call:
            return False
        cut_short = any(self.changes_game(self.calls[call_id]) for call_id in self.started)
        return cut_short or (self.unsaved and self.run.game.restores != "inputs")

    def _finish(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        # An interrupted call belongs to a game that has gone.
        if call.call_id in self.started and self.changes_game(call) and result.status != "interrupted":
            self.unsaved, self.is_told = True, False
            game = self.run.game
            # A game with no seed goes on from a snapshot, which is found by a digest.
            if game.restores == "inputs" and result.status != "refused" and (game.seeded or result.digest):
                self.inputs.append((call.name, call.arguments, result.digest or fingerprint(result.text)))
        self.started.discard(call.call_id)
