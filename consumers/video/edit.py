"""The edit: which moments of a run the video shows, and for how long. It reads events and does no I/O."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from longplay.consumers.video.scene import Scene, SceneTracker
from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Input
from longplay.schemas.model import Call, is_model, is_scripted
from longplay.schemas.text import one_line

# Times are in ms.
_AFTER_INPUT = 1500  # What follows an input is shown at real speed for this long,
_INTO_WAIT = 400  # but no further than this into a wait.
_SHORTEST_WAIT, _LONGEST_WAIT = 1200, 4000
_SHORTEST_THOUGHT, _LONGEST_THOUGHT, _A_CHARACTER = 1000, 4000, 12  # A turn's card grows with its text.
_GLANCE, LOOK, _A_LINE, _LONGEST_LOOK = 200, 600, 60, 2000  # A result stays by how much it has to show.
_TITLE, _NOTICE, _RESULT = 3000, 2500, 5000  # The other cards.

_WAIT_SPEED = 8
_MOST_MOMENTS = 160
_MOST_GESTURES = 8


class Card(Struct, frozen=True):
    """Text that is laid over the game."""

    kind: Literal["title", "thought", "notice"]
    heading: str
    text: str


class Frames(Struct, frozen=True):
    """What an emulator plays in a shot: the frames after `first`, up to `last`. If none, it shows `first`."""

    session: int  # The number of emulators that were started before this one.
    first: int
    last: int
    buttons: tuple[str, ...]  # Those that are down.


class Shot(Struct, frozen=True):
    """A stretch of the video, from `start` to `end`. It shows the game at `at` on the host's timeline."""

    start: int
    end: int
    turn: int
    at: int
    scene: Scene
    live: bool  # The game moves on from `at` at real speed, rather than standing still.
    gestures: tuple[tuple[int, Input], ...]  # The latest, with their times in the video.
    card: Card | Scorecard | None = None
    speed: float | None = None  # Of a fast-forward.
    frames: Frames | None = None  # In an edit by game time, they stand for `at`.


class Wait:
    """A stretch in which the game ran by itself, as evenly spread moments: few, however long it is."""

    def __init__(self, before: Scene) -> None:
        self.ms = 0
        self.clock = before.clock
        self.moments: list[tuple[int, Scene]] = []
        self._count, self._stride = 0, 1

    def add(self, ms: int, at: int, scene: Scene) -> None:
        self.ms += ms
        if self._count % self._stride == 0:
            self.moments.append((at, scene))
        self._count += 1
        if len(self.moments) > _MOST_MOMENTS:
            self.moments, self._stride = self.moments[::2], self._stride * 2


def fast_forward_length(ms: int) -> int:
    """How long a wait of that length lasts in the video."""
    return min(ms, max(_SHORTEST_WAIT, min(_LONGEST_WAIT, ms // _WAIT_SPEED)))


class Editor:
    """Turns a run's events into shots. With `unedited`, nothing is cut or sped up."""

    def __init__(self, unedited: bool = False) -> None:
        self.tracker = SceneTracker()
        self.position = 0  # The length of the video so far.
        self.turn = 0
        self._unedited = unedited
        self._shots: list[Shot] = []
        self._wait: Wait | None = None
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
        if self._unedited or (rules.pace.real_time and ran and not is_waiting):
            live_until = now
        else:
            live_until = min(now, max(then, self._live_until))
        self._show(live_until - then, then, before, live=True)
        if now > live_until and ran:
            self._wait = self._wait or Wait(before)
            self._wait.add(now - live_until, now, scene)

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
                acting = data.call_id is not None and self.tracker.scene.phase == "acting"
                if acting or self._unedited:
                    self._end_wait()
                    self._live_until = self.tracker.timeline.now + _AFTER_INPUT
                    self._gestures = (*self._gestures, (self.position, gesture))[-_MOST_GESTURES:]
            case events.TurnStarted(turn=turn) if self._unedited:
                self.turn, self._turn_at = turn, self.position
            case events.TurnEnded() if self.position == self._turn_at:
                self._hold(1)  # So that even an instant turn has a chapter.

    def _condense(self, data: object, call: events.ToolCalled | None) -> None:
        """Adds the cards and holds that stand in for what is cut. `call` was open before this event."""
        start = self.tracker.state.run
        match data:
            case events.ModelReplied(kept=True, purpose="play"):
                self._think(data, data.reply.calls)
            case events.AgentCalled():
                self._think(data, data.calls)
            case events.ToolCalled() as called if called.by != "reflex":
                self._end_wait()
                self._called_at = self.position
                if self.tracker.scene.phase == "waiting":
                    self._live_until = min(self._live_until, self.tracker.timeline.now + _INTO_WAIT)
            case events.ToolFinished() if call and call.call_id == data.call_id and call.by == "model":
                self._end_wait()
                if not start.rules.pace.real_time:
                    self._hold(self._time_to_see(data) - (self.position - self._called_at))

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
        self._end_wait()
        self.turn = played.turn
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
        self._end_wait()
        self._show(ms, self.tracker.timeline.now, self.tracker.scene, card=card)

    def _end_wait(self) -> None:
        """Shows the wait that is under way, if there is one, as a fast-forward."""
        wait, self._wait = self._wait, None
        if wait is None:
            return
        length = fast_forward_length(wait.ms)
        first, last = wait.clock, wait.moments[-1][1].clock
        game_ms = wait.ms if first is None or last is None else (last - first) * 1000
        speed = game_ms / length if game_ms / length >= 1.5 else None
        end = self.position + length
        for shown, (at, scene) in enumerate(wait.moments):
            self._show((end - self.position) // (len(wait.moments) - shown), at, scene, speed=speed)

    def _show(
        self,
        ms: int,
        at: int,
        scene: Scene,
        live: bool = False,
        card: Card | Scorecard | None = None,
        speed: float | None = None,
    ) -> None:
        if ms > 0:
            start, self.position = self.position, self.position + ms
            shot = Shot(start, self.position, self.turn, at, scene, live, self._gestures, card, speed)
            self._shots.append(shot)
