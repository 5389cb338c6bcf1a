"""The edit of an emulated run, in the game's own time: each frame that was played lasts as long as a frame.

In paused play an emulator runs in bursts, far above its speed, so the host's clock says nothing of them.
"""

from msgspec.structs import replace

from longplay.consumers.video.edit import LOOK, Editor
from longplay.consumers.video.scene import Scene
from longplay.consumers.video.shot import Card, Frames, Shot
from longplay.consumers.video.stretch import Stretch, fast_forward_length
from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.envelope import Event

# Times are in ms.
_LONGEST_QUIET = 15_000  # With no input and no reply for so long, the rest is sped up,
_SHORTEST_SKIP = 5000  # if there is this much of it.
_SHORTEST_PAUSE = 500  # Even an unedited video cuts shorter ones, which would only chop the sound.


class GameTimeEditor(Editor):
    """Turns an emulated run's events into shots that name their frames. Pauses are cut, unless `unedited`."""

    def __init__(self, unedited: bool = False) -> None:
        super().__init__(unedited)
        self._session, self._frame = -1, 0
        self._held: tuple[str, ...] = ()
        self._quiet_ms = self._paused_ms = self._unshown_ms = 0

    def feed(self, event: Event) -> list[Shot]:
        self._shots = []
        tracker, state = self.tracker, self.tracker.state
        then, before, call = tracker.timeline.now, tracker.scene, state.call
        is_paused = state.game_open and not call and before.standing and before.standing.paused
        tracker.apply(event)
        if not state.start:
            return []
        is_catching_up = state.start.parent and not state.game_open  # That play is the parent's.
        if (frame := self._frame_in(event.data)) > self._frame and not is_catching_up:
            self._play_to(frame, before)
        elif self._unedited and is_paused and not state.finished:
            self._pause(tracker.timeline.now - then)
        self._note(event.data)
        self._announce_restore(event.data)
        if not self._unedited:
            self._announce(event.data)
        return self._shots

    @property
    def _rate(self) -> float:
        return self.tracker.state.run.game.frame_rate or 1

    def _ms(self, first: int, last: int) -> int:
        """How long some frames last. Each end is rounded alone, so that no error adds up."""
        return round(last * 1000 / self._rate) - round(first * 1000 / self._rate)

    def _frame_in(self, data: object) -> int:
        """A frame that the present emulator has reached, as far as this event tells."""
        clock: float | None = None
        match data:
            case _ if self._session < 0:
                pass
            case events.ControlsHeld(frame=frame) | events.FrameShown(frame=frame):
                return frame
            case events.ReaderSampled(status="ok"):
                clock = data.clock
            case events.ToolFinished(standing=standing) if standing:
                clock = standing.clock
        return round((clock or 0) * self._rate)

    def _note(self, data: object) -> None:
        """Follows the emulators, their controls and the turns."""
        match data:
            case events.EmulatorStarted(frame=frame):
                self._end_stretch()
                self._session, self._frame, self._held = self._session + 1, frame, ()
            case events.GameOpened(standing=standing) if self._session >= 0:
                self._frame = round((standing.clock or 0) * self._rate)
            case events.ControlsHeld(controls=controls):
                self._end_stretch()
                self._held = tuple(name for name, value in controls.items() if value is True)
            case events.ModelReplied(kept=True, purpose="play", turn=turn) | events.AgentCalled(turn=turn):
                self._end_stretch()
                self.turn, self._turn_at = turn, self.position
            case events.TurnEnded() if self.position == self._turn_at:  # It only read.
                self._hold(1 if self.tracker.state.run.rules.pace.real_time else LOOK)

    def _play_to(self, frame: int, before: Scene) -> None:
        first, ms = self._frame, self._ms(self._frame, frame)
        if self._unedited or self._quiet_ms < _LONGEST_QUIET:
            self._show_frames(ms, first, frame, before)
        else:
            if self._stretch is None:
                self._stretch = Stretch(before)
            self._stretch.add(ms, first, before)
        self._frame, self._quiet_ms = frame, self._quiet_ms + ms
        self._paused_ms = self._unshown_ms = 0

    def _pause(self, ms: int) -> None:
        self._paused_ms, self._unshown_ms = self._paused_ms + ms, self._unshown_ms + ms
        if self._paused_ms >= _SHORTEST_PAUSE:
            self._hold(self._unshown_ms)
            self._unshown_ms = 0

    def _hold(self, ms: int, card: Card | Scorecard | None = None) -> None:
        self._end_stretch()
        self._show_frames(ms, self._frame, self._frame, self.tracker.scene, card=card)

    def _end_stretch(self) -> None:
        wait, self._stretch, self._quiet_ms = self._stretch, None, 0
        if wait is None:
            return
        length = fast_forward_length(wait.ms) if wait.ms >= _SHORTEST_SKIP else wait.ms
        speed = wait.ms / length if length < wait.ms else None
        began, origin = self.position, wait.moments[0][0]
        ends = [first for first, _ in wait.moments[1:]] + [self._frame]
        for (first, scene), last in zip(wait.moments, ends, strict=True):
            end = began + self._ms(origin, last) * length // wait.ms
            self._show_frames(end - self.position, first, last, scene, speed=speed)

    def _show_frames(
        self,
        ms: int,
        first: int,
        last: int,
        scene: Scene,
        card: Card | Scorecard | None = None,
        speed: float | None = None,
    ) -> None:
        if ms > 0:
            self._show(ms, self.tracker.timeline.now, scene, last > first and not speed, card, speed)
            frames = Frames(self._session, first, last, self._held) if self._session >= 0 else None
            self._shots[-1] = replace(self._shots[-1], frames=frames)
