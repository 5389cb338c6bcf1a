"""What the watchdogs' rules read: a fold of a run's samples, checks and play."""

from typing import Literal

from msgspec import field

from longplay.projections.host_state import fingerprint
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.win_probability import WinProbability
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing

MODEL_FACING = False
_SILENCE_SECONDS = 3  # A host checks its machine every second.
Trouble = Literal["bad_frame", "blocked", "oversize", "shortage"]  # What a check of the machine can show.


class WatchdogState(Lifecycle):
    """A run's health. Times are seconds on a timeline that the caller moves, by setting `now`."""

    version = 2
    lane = None

    now: float = 0
    heard_at: float = 0  # Any event from the host.
    valid_at: float = 0  # A valid sample.
    ticked_at: float = 0  # The clock moved, or was paused.
    active_at: float = 0  # A request, a call, a result, or a change of the clock or the screen.
    sample_problem: str = ""  # Why the last sample was not valid.
    last: Standing | None = None
    check: events.HostChecked = events.HostChecked()
    troubles: dict[Trouble, float] = {}  # Those that the last check shows, and since when.
    game_mb_at_shortage: float | None = None  # When the machine's memory ran short.
    game_mb_before_shortage: float | None = None  # At the check before that.
    lost: str | None = None  # Why the game closed, until it is open again.
    losses: list[int] = []  # When, on the host's clock. Only those within the restart window.
    stalls: int = 0  # Restarts for a stall.
    thinking: bool = False  # A request to the model is open, or it is an outside agent's turn.
    outage: bool = False
    call: events.ToolCalled | None = None  # The model's last call, if that is an action.
    repeated: tuple[str, str] = ("", "")  # A tool, and a fingerprint of its call and its result.
    repeats: int = 0  # How often in a row that has come.
    faults: dict[str, events.GameFaulted | None] = {}  # By name. None once it is over.
    odds: WinProbability = field(default_factory=WinProbability)

    def apply(self, event: Event) -> None:
        Lifecycle.apply(self, event)
        if self.start:
            self.odds.take(event, self.start)
        if event.role == "host":
            self._hear_host()
        match event.data:
            case events.ReaderSampled() as sample:
                self._take_sample(sample)
            case events.HostChecked() as check:
                self._take_check(check)
                self._forget_losses(event.at)
            case events.RunResumed():
                self.losses, self.lost, self.stalls = [], None, 0
                self._start_afresh()
            case events.GameOpened(standing=standing):
                self.last, self.lost = standing, None
                self._start_afresh()
            case events.GameClosed(reason=reason):
                self._forget_losses(event.at)
                self.lost, self.losses = reason, [*self.losses, event.at]
            case events.GameFaulted() as fault:
                self.faults[fault.name] = fault
            case events.GameRecovered(name=name):
                self.faults[name] = None
            case events.WatchdogTripped(rule="stall", action="restart"):
                self.stalls += 1
            case events.WatchdogCleared():
                self.active_at = self.now
            case _:
                self._apply_play(event)

    def _apply_play(self, event: Event) -> None:
        match event.data:
            case events.TurnStarted() | events.AgentCalled() if self.is_outside:
                self.thinking = isinstance(event.data, events.TurnStarted)
            case events.ModelRequested() | events.ModelReplied() | events.ModelFailed() if self.is_outside:
                return
            case events.ModelRequested() | events.ModelReplied() | events.ModelFailed():
                self.thinking = isinstance(event.data, events.ModelRequested)
            case events.OutageBegan() | events.OutageEnded():
                self.outage = isinstance(event.data, events.OutageBegan)
            case events.ToolCalled(by="model") as call:
                tool = self.tool(call.name)
                self.call = call if tool and tool.effect == "acts" else None
            case events.ToolFinished() as result:
                if self.call and self.call.call_id == result.call_id:
                    self._take_result(self.call, result)
                self.last = result.standing or self.last
            case _:
                return
        self.active_at = self.now

    def _hear_host(self) -> None:
        """Notes an event of the host. Its silence says nothing of the game, so only one rule counts that."""
        silence, self.heard_at = self.now - self.heard_at, self.now
        if silence > _SILENCE_SECONDS:
            for name in ("valid_at", "ticked_at", "active_at"):
                setattr(self, name, min(self.now, getattr(self, name) + silence))
            self.troubles = {name: since + silence for name, since in self.troubles.items()}

    def _start_afresh(self) -> None:
        self.heard_at = self.valid_at = self.ticked_at = self.active_at = self.now
        self.check, self.faults = events.HostChecked(), dict.fromkeys(self.faults)
        self.troubles = {}

    def _forget_losses(self, at: int) -> None:
        window_ms = self.run.rules.watchdogs.restart_window_seconds * 1000
        self.losses = [lost_at for lost_at in self.losses if lost_at > at - window_ms]

    def _take_sample(self, sample: events.ReaderSampled) -> None:
        if sample.status != "ok":
            self.sample_problem = f"{sample.status}: {sample.reason}"
            return
        moved = self.last is not None and sample.clock != self.last.clock
        if moved or sample.paused or sample.game_over:
            self.ticked_at = self.now
        if moved:
            self.active_at = self.now
        self.valid_at, self.sample_problem = self.now, ""
        self.last = Standing(sample.clock, bool(sample.paused), sample.stats, sample.game_over)

    def _take_check(self, check: events.HostChecked) -> None:
        limits = self.run.rules.watchdogs
        shown: dict[Trouble, object] = {
            "bad_frame": check.bad_frame,
            "blocked": check.blocked,
            "oversize": check.game_mb is not None and check.game_mb > limits.max_game_mb,
            "shortage": check.free_mb is not None and check.free_mb < limits.min_free_mb,
        }
        if "shortage" not in self.troubles:
            self.game_mb_before_shortage, self.game_mb_at_shortage = self.check.game_mb, check.game_mb
        self.troubles = {name: self.troubles.get(name, self.now) for name in shown if shown[name]}
        if check.frame != self.check.frame:
            self.active_at = self.now
        self.check = check

    def _take_result(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        """Counts repeats. An action had no effect if it failed, or gave the same text and stats as before."""
        shown: object = result.standing.stats if result.standing else None
        if self.run.rules.assists.view == "screen":  # The player is told of repeats, so no stat may count.
            # Without its picture, nobody can say that a call had no effect.
            shown = (result.picture or call.call_id) if self.run.game.pictures else None
        effect = (result.text, shown) if result.status == "ok" else None
        outcome = (call.name, fingerprint(f"{call.arguments}{effect}"))
        self.repeats = self.repeats + 1 if outcome == self.repeated else 1
        self.repeated = outcome
