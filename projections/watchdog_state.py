"""What the watchdogs' rules read: a fold of a run's samples, checks and play."""

from msgspec import Struct, field

from longplay.projections.host_state import fingerprint
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.win_probability import WinProbability
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing

MODEL_FACING = False
_SILENCE_SECONDS = 3  # A host checks its machine every second.


class Shortage(Struct):
    """The game's machine has too little memory free. It began `at`, when the game used `game_mb`."""

    at: float
    game_mb: float | None
    game_mb_before: float | None  # At the check before that.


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
    bad_frame_at: float = 0  # Since when the checks have shown a bad frame, if the last one does.
    blocked_at: float = 0  # The same for blocked input.
    oversize_at: float | None = None  # Since when the game has used too much memory.
    shortage: Shortage | None = None
    lost: str | None = None  # Why the game closed, until it is open again.
    losses: list[int] = []  # When, on the host's clock. Only those within the restart window.
    stalls: int = 0  # Restarts for a stall.
    thinking: bool = False  # A request to the model is open.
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
                self._take_memory(check)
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
            for name in ("valid_at", "ticked_at", "active_at", "bad_frame_at", "blocked_at"):
                setattr(self, name, min(self.now, getattr(self, name) + silence))
            if self.shortage:
                self.shortage.at += silence
            if self.oversize_at is not None:
                self.oversize_at += silence

    def _start_afresh(self) -> None:
        self.heard_at = self.valid_at = self.ticked_at = self.active_at = self.now
        self.check, self.faults = events.HostChecked(), dict.fromkeys(self.faults)
        self.oversize_at = self.shortage = None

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
        if not self.check.bad_frame:
            self.bad_frame_at = self.now
        if not self.check.blocked:
            self.blocked_at = self.now
        if check.frame != self.check.frame:
            self.active_at = self.now
        self.check = check

    def _take_memory(self, check: events.HostChecked) -> None:
        limits = self.run.rules.watchdogs
        if check.game_mb is None or check.game_mb <= limits.max_game_mb:
            self.oversize_at = None
        elif self.oversize_at is None:
            self.oversize_at = self.now
        if check.free_mb is None or check.free_mb >= limits.min_free_mb:
            self.shortage = None
        elif self.shortage is None:
            self.shortage = Shortage(self.now, check.game_mb, self.check.game_mb)

    def _take_result(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        """Counts repeats. An action had no effect if it failed, or gave the same text and stats as before."""
        stats = result.standing.stats if result.standing else None
        effect = (result.text, stats) if result.status == "ok" else None
        outcome = (call.name, fingerprint(f"{call.arguments}{effect}"))
        self.repeats = self.repeats + 1 if outcome == self.repeated else 1
        self.repeated = outcome
