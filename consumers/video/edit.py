"""The edit: which moments of a run the video shows, and for how long. It reads events and does no I/O."""

from collections import deque
from collections.abc import Sequence

from longplay.consumers.video.pace import Clip, Pace, Pause, Ration, Tally
from longplay.consumers.video.scene import Scene, SceneTracker
from longplay.consumers.video.shot import Card, Shot
from longplay.consumers.video.stretch import Stretch, fast_forward_length, work_length
from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Input
from longplay.schemas.model import Call, is_model, is_scripted
from longplay.schemas.text import one_line

# Times are in ms.
_AFTER_INPUT = 1500  # What follows a plain input is shown at real speed for this long,
_INTO_WAIT = 400  # but no further than this into a wait.
_SHORTEST_THOUGHT, _LONGEST_THOUGHT, _A_CHARACTER = 1000, 4000, 12  # A turn's card grows with its text.
_GLANCE, LOOK, _A_LINE, _LONGEST_LOOK = 200, 600, 60, 2000  # A result stays by how much it has to show.
_TITLE, _NOTICE, _RESULT = 3000, 2500, 5000  # The other cards.

_LEAST_BADGE = 1.5  # A lower speed is not named.
_FRAMES_A_SCENE = 10  # Of a clip. Figures that changed more often could not be read.
_MOST_GESTURES = 8


class Editor:
    """Turns a run's events into shots. With `unedited`, nothing is cut or sped up.

    It keeps to a `pace`, and adds to a `tally`, from which a later pass can take its pace.
    """

    def __init__(self, unedited: bool = False, pace: Pace | None = None, tally: Tally | None = None) -> None:
        self.tally = tally or Tally()
        self.tracker = SceneTracker()
        self.position = 0  # The length of the video so far.
        self.turn = 0
        self._unedited = unedited
        self._shots: list[Shot] = []
        self._pace = pace or Pace()
        self._ration, self._clips = Ration(self._pace), deque(self._pace.clips)
        self._stretch: Stretch | None = None
        self._is_helper = False  # Whether the newest call is a helper tool's.
        self._gestures: tuple[tuple[int, Input], ...] = ()
        self._live_until = self._called_at = 0
        self._turn_at: int | None = None
        self._last_reason = ""

    def feed(self, event: Event) -> list[Shot]:
        """Takes the next event, and returns the shots that it completes."""
        self._shots = []
        tracker, state = self.tracker, self.tracker.state
        then, scene, call = tracker.timeline.now, tracker.scene, state.call
        playing = state.game_open and not state.finished
        tracker.apply(event)
        self.tally.note_moment(self.turn, tracker.timeline.now)
        if playing and tracker.timeline.now > then:
            self._pass_time(then, scene)
        if state.start:
            self._note_for_every_cut(event.data)
            self._announce_restore(event.data)
            if not self._unedited:
                self._announce(event.data)
                self._condense(event.data, call)
        return self._shots

    def finish(self, running: bool, longest: int | None = None) -> list[Shot]:
        """The last shots, which end in the result card."""
        self._shots = []
        result = self.tracker.scorecard.result(interrupted=not running)
        self._hold(min(_RESULT, longest or _RESULT), result)
        return self._shots

    def _pass_time(self, then: int, before: Scene) -> None:
        """Shows the time since `then`: at real speed after an input, fast while the game runs, else not."""
        now, scene = self.tracker.timeline.now, self.tracker.scene
        rules, call = self.tracker.state.run.rules, self.tracker.state.call
        ran, is_waiting = self._ran(before, scene), call and call.name == "wait"
        if self.tracker.state.run.game.stepped and not self._unedited:  # It changes only with a result.
            return
        if self._stretch and self._stretch.is_work:
            self._stretch.add(now - then, now, scene)
            return
        if self._unedited or (rules.pace.real_time and ran and not is_waiting):
            live_until = now
        else:
            live_until = min(now, max(then, self._live_until))
        self._show(live_until - then, then, before, live=True)
        if ran:
            self.tally.add_live(live_until - then)
        if now > live_until and ran:
            self._stretch = self._stretch or Stretch(before)
            self._stretch.add(now - live_until, now, scene)

    def _ran(self, before: Scene, after: Scene) -> bool:
        """Whether the game was running between two scenes."""
        game = self.tracker.state.run.game
        if not game.clock:
            return game.pictures and before.phase == "acting"
        if None not in (before.clock, after.clock) and before.clock != after.clock:
            return True
        return any(scene.standing and not scene.standing.paused for scene in (before, after))

    def _note_for_every_cut(self, data: object) -> None:
        """Adds what even the unedited video shows: gestures and turns."""
        state = self.tracker.state
        match data:
            case events.InputSent(input=gesture) if state.run.game.pictures and state.game_open:
                if self._unedited or (data.call_id is not None and self.tracker.scene.phase == "acting"):
                    self._note_gesture(gesture)
            case events.TurnStarted(turn=turn) if self._unedited:
                self.turn, self._turn_at = turn, self.position
            case events.TurnEnded() if self.position == self._turn_at:
                self._hold(1)  # So that even an instant turn has a chapter.

    def _note_gesture(self, gesture: Input) -> None:
        """Begins a helper tool's work, or plays a plain input at real speed."""
        start = self.tracker.state.run
        if self._stretch and self._stretch.is_work:
            return
        self._end_stretch()
        is_paced = start.game.clock and not (self._unedited or start.rules.pace.real_time)
        if is_paced and self._is_helper:
            self._stretch, self._live_until = Stretch(self.tracker.scene, is_work=True), 0
        elif is_paced and start.game.acts_paused and not self._allows("action", _AFTER_INPUT):
            self._live_until = 0
        else:
            self._live_until = self.tracker.timeline.now + _AFTER_INPUT
            self._gestures = (*self._gestures, (self.position, gesture))[-_MOST_GESTURES:]

    def _condense(self, data: object, call: events.ToolCalled | None) -> None:
        """Adds the cards and holds that stand in for what is cut. `call` was open before this event."""
        match data:
            case events.ModelReplied(kept=True, purpose="play"):
                self._think(data, data.reply.calls)
            case events.AgentCalled():
                self._think(data, data.calls)
            case events.ToolCalled() as called if called.by != "reflex":
                self._begin_call(called)
            case events.ToolFinished() if call and call.call_id == data.call_id and call.by == "model":
                self._end_call(data)
            case events.ToolFinished() if self._stretch and self._stretch.is_work:  # The executor's.
                self._end_stretch()
            case events.FootageRecorded(times=times, clocks=(first, *_, last)) if times:
                self.tally.add_clip(Clip(tuple(map(self.tracker.timeline.place, times)), last - first))

    def _begin_call(self, call: events.ToolCalled) -> None:
        self._end_stretch()
        tool = self.tracker.state.tool(call.name)
        self._called_at, self._is_helper = self.position, tool is not None and tool.view == "full"
        if self.tracker.scene.phase == "waiting":
            into_wait = 0 if self._pace.clips else _INTO_WAIT
            self._live_until = min(self._live_until, self.tracker.timeline.now + into_wait)

    def _end_call(self, result: events.ToolFinished) -> None:
        """Holds a result for long enough to be seen. A wait's picture is only its own last moment."""
        start = self.tracker.state.run
        was_filmed = self._stretch and not self._stretch.is_work and start.game.clock and start.game.pictures
        self._end_stretch()
        ms = self._time_to_see(result) - (self.position - self._called_at)
        if ms > 0 and not (start.rules.pace.real_time or was_filmed) and self._allows("result", ms):
            self._hold(ms)

    def _announce_restore(self, data: object) -> None:
        match data:
            case events.GameOpened(rolled_back=True, standing=standing):
                to = "" if standing.clock is None else f" to {standing.clock:,.0f} game seconds"
                self._notice("Rolled back", f"The game was lost and went back{to}. Later play is undone.")
            case events.GameOpened(restored=True):
                self._notice("Restored", "The game was started again, and goes on from where it stood.")

    def _announce(self, data: object) -> None:
        """Adds the title, and a card for each hold that is cut."""
        start = self.tracker.state.run
        match data:
            case events.TurnEnded(turn=0):
                self._hold(_TITLE, Card("title", start.game.title, one_line(start.scenario.goal)))
            case events.WatchdogTripped(action="hold" | "restart", reason=reason):
                self._notice("Held by a watchdog", reason)
            case events.OutageBegan():
                self._notice("Held", "The model's provider does not answer. The game waits, paused.")

    def _think(self, played: events.ModelReplied | events.AgentCalled, calls: Sequence[Call]) -> None:
        """Begins a turn with its card. Until then, the last action of the turn before plays out."""
        self._end_stretch()
        self.turn = played.turn
        self.tally.note_moment(self.turn, self.tracker.timeline.now)
        start = self.tracker.state.run
        if start.rules.pace.real_time:  # The thinking has been shown as it happened.
            return
        reason, last_reason = self.tracker.scene.reason, self._last_reason
        self._last_reason = reason
        has_news = is_model(played.model) and reason not in ("", last_reason)
        if (start.game.stepped or start.game.is_emulated) and calls and not has_news:
            return  # Such a game has thousands of tiny turns.
        how = f"thought for {played.latency_ms / 1000:,.1f} s"
        if not is_model(played.model):
            how = "a script, not a model" if is_scripted(played.model) else "a person"
        tools = ", ".join(dict.fromkeys(call.name for call in calls))
        text = reason or one_line(f"(No words. It calls {tools or 'no tool'}.)")
        length = min(_LONGEST_THOUGHT, _SHORTEST_THOUGHT + _A_CHARACTER * len(text))
        if self._allows("thought", length):
            self._hold(length, Card("thought", f"Turn {self.turn} · {how}", text))

    def _time_to_see(self, result: events.ToolFinished) -> int:
        """How long a result stays on the screen."""
        if self.tracker.state.run.game.stepped and result.status == "ok":
            return _GLANCE
        if not self.tracker.state.run.game.pictures:
            return min(_LONGEST_LOOK, LOOK + _A_LINE * (result.ansi or result.text).count("\n"))
        return LOOK if result.picture or result.memory or result.status != "ok" else _GLANCE

    def _notice(self, heading: str, text: str) -> None:
        self._hold(_NOTICE, Card("notice", heading, one_line(text)))

    def _hold(self, ms: int, card: Card | Scorecard | None = None) -> None:
        """Shows the game standing still."""
        self._end_stretch()
        self._show(ms, self.tracker.timeline.now, self.tracker.scene, card=card)

    def _end_stretch(self) -> None:
        """Shows the wait or the work that is under way, if there is one."""
        stretch, self._stretch = self._stretch, None
        if stretch is None or not stretch.moments:
            return
        self.tally.add_game_time(stretch.game_ms, stretch.ms)
        while self._clips and self._clips[0].times[-1] <= self.tracker.timeline.now:
            self._show_clip(self._clips.popleft(), stretch)
        length = self._length_of(stretch)
        speed = _worth_a_badge(stretch.game_ms / length) if length else None
        began, ends = self.position, [*(at for at, _ in stretch.moments[1:]), stretch.last_at]
        for number, ((at, scene), end) in enumerate(zip(stretch.moments, ends, strict=True), 1):
            ms = began + length * number // len(ends) - self.position
            self._show(ms, at, scene, speed=speed, span=end - at)

    def _length_of(self, stretch: Stretch) -> int:
        """How long a stretch lasts in the video, besides its clips."""
        if self._pace.clips:
            length = 0
        elif self._pace.speed:
            length = round(stretch.game_ms / self._pace.speed)
        else:
            length = 0 if stretch.is_work else fast_forward_length(stretch.ms)
        if stretch.is_work and self._allows("action", work_length(stretch.ms)):
            return max(length, work_length(stretch.ms))
        return length

    def _show_clip(self, clip: Clip, wait: Stretch) -> None:
        for frame, at in enumerate(clip.times):
            ms = clip.ms(frame + 1) - clip.ms(frame)
            scene = wait.scene_at(clip.times[frame - frame % _FRAMES_A_SCENE])
            self._show(ms, at, scene, speed=_worth_a_badge(clip.speed))

    def _allows(self, kind: Pause, ms: int) -> bool:
        """Counts a pause, and returns whether the video has room for it."""
        self.tally.add_pause(kind, ms)
        return self._ration.allows(self.turn, kind, ms)

    def _show(
        self,
        ms: int,
        at: int,
        scene: Scene,
        live: bool = False,
        card: Card | Scorecard | None = None,
        speed: float | None = None,
        span: int = 0,
    ) -> None:
        if ms > 0:
            start, self.position = self.position, self.position + ms
            gestures = self._gestures
            shot = Shot(start, self.position, self.turn, at, scene, live, gestures, card, speed, span=span)
            self._shots.append(shot)


def _worth_a_badge(speed: float) -> float | None:
    return speed if speed >= _LEAST_BADGE else None
