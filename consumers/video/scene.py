"""The scene: what the video can show at each point of the log, and when that point is."""

import textwrap

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections import formatting
from longplay.projections.agent_activity import AgentActivity, Note
from longplay.projections.agent_state import AgentState
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing, ToolStatus
from longplay.schemas.text import one_line

_EXPIRY_MS = 1500  # After this long without a sample, the stats are unknown.
_STEP_BACK_MS = 1000  # Less than this is the host's threads overtaking each other.
_MOST_ACTIONS = 30
_MOST_NOTES = 2
_MOST_STATS = 16
_MOST_LINES = 60
_MOST_POINTS = 240


class HostTimeline:
    """One timeline in ms from the hosts' clocks alone. It never goes back, and skips the gap between hosts.

    The other roles' events have no time of their own here: they happen where the log puts them.
    """

    def __init__(self) -> None:
        self.now = 0
        self._offset = 0

    def apply(self, event: Event) -> None:
        if event.role == "host":
            if isinstance(event.data, events.EpochClaimed) or self.place(event.at) < self.now - _STEP_BACK_MS:
                self._offset = self.now - event.at
            self.now = max(self.now, self.place(event.at))

    def place(self, at: int) -> int:
        """The time on this timeline of a time on the current host's clock."""
        return at + self._offset


class CallRow(Struct, frozen=True):
    """A call, as the side panel lists it."""

    call_id: str
    turn: int
    name: str
    arguments: str
    by: events.Decider
    status: ToolStatus | None = None
    result: str = ""
    times: int = 1  # Of a reflex, since the last call that was none.


class TerminalText(Struct, frozen=True):
    """A terminal's lines, in ANSI colour. The last `fresh` of them answer the newest input."""

    lines: tuple[str, ...] = ()
    fresh: int = 0

    def then(self, view: str) -> "TerminalText":
        """The screen after the next answer. One that repeats the prompt takes that line's place."""
        new = tuple(line[:4000] for line in view.split("\n")[-_MOST_LINES:])
        if new == self.lines[-self.fresh :]:
            return self
        old = self.lines
        if old and new[0].startswith(old[-1].removesuffix("\x1b[0m")):
            old = old[:-1]
        return TerminalText((old + new)[-_MOST_LINES:], len(new))


class Scene(Struct, frozen=True):
    """All that a frame shows besides footage. Every part is bounded, however long the run."""

    phase: str = "starting"
    memory: events.Memory = events.Memory()
    reason: str = ""
    reason_turn: int = 0
    notes: tuple[Note, ...] = ()
    actions: tuple[CallRow, ...] = ()
    standing: Standing | None = None  # None while it is unknown.
    score: float | None = None
    stat_names: tuple[str, ...] = ()
    scores: tuple[tuple[float, float], ...] = ()  # By game seconds, or by turns.
    milestones: tuple[str, ...] = ()  # Those that stand.
    calls: int = 0
    cost: float | None = 0
    cost_is_partial: bool = False
    screen: TerminalText = TerminalText()
    screenshot: tuple[int, Picture] | None = None  # With its time.
    window: tuple[int, int] | None = None

    @property
    def clock(self) -> float | None:
        return self.standing.clock if self.standing else None


class SceneTracker:
    """Folds a run's events into its current `scene`."""

    def __init__(self) -> None:
        self.timeline, self.state, self.scorecard = HostTimeline(), AgentState(), ScorecardFold()
        self.scene = Scene()
        self._activity = AgentActivity()
        self._sampled_at = 0
        self._has_ansi = False

    def apply(self, event: Event) -> None:
        self.timeline.apply(event)
        if self.scene.standing and self.timeline.now - self._sampled_at > _EXPIRY_MS:
            self._set_standing(None)
        match event.data:
            case events.ReaderSampled(status="ok") as sample:
                self._set_standing(Standing(sample.clock, sample.paused is not False, sample.stats))
            case events.ReaderSampled():
                self._set_standing(None)
            case events.FrameShown() as shown if self.state.start and self.state.start.game.frame_rate:
                is_paused = not self.scene.standing or self.scene.standing.paused
                self._set_standing(
                    Standing(shown.frame / self.state.start.game.frame_rate, is_paused, shown.values)
                )
            case events.HostChecked(frame=frame) if frame and not self.scene.window:
                self._set(window=(frame.width, frame.height))
            case _ if event.lane == "story":
                self._apply_story(event)

    def _apply_story(self, event: Event) -> None:
        call = self.state.call
        self.state.apply(event)
        self.scorecard.apply(event)
        self._activity.apply(event.data)
        if (card := self.scorecard.result()) is None:
            return
        match event.data:
            case events.GameOpened(standing=standing):
                self._set_standing(standing)
                self._plot_score(standing)
            case events.ModelReplied(kept=True, purpose="play", turn=turn, reply=reply):
                self._set(reason=one_line(reply.text.strip() or reply.reasoning, 600), reason_turn=turn)
            case events.AgentCalled(turn=turn) | events.ModelReplied(purpose="metered", turn=turn):
                if turn == self._activity.turn:
                    self._set(reason=one_line(self._activity.reason, 600), reason_turn=turn)
            case events.AgentNoted():
                self._set(notes=tuple(self._activity.notes[-_MOST_NOTES:]))
            case events.ToolCalled() as called if called.by != "harness":
                self._note_call(called)
            case events.ToolFinished() as result:
                self._note_result(result)
                if call and call.call_id == result.call_id:
                    self._show_result(call, result)
        cost = {"cost": card.cost_usd, "cost_is_partial": bool(card.unpriced_requests)}
        self._set(phase=self._phase(), memory=self.state.memory, calls=card.tool_calls, **cost)
        self._set(milestones=tuple(one.name for one in card.milestones if one.reached))

    def _note_call(self, called: events.ToolCalled) -> None:
        """Lists a call. The repeats of a reflex share a row, so as not to crowd out what was decided."""
        if called.by == "executor":
            self._set(reason=one_line(called.reason, 600) or self.scene.reason, reason_turn=called.turn)
        arguments = one_line(formatting.arguments(called.arguments), 120)
        action = CallRow(called.call_id, called.turn, one_line(called.name, 40), arguments, called.by)
        actions = list(self.scene.actions)
        for earlier in reversed(self.scene.actions):
            if not earlier.by == called.by == "reflex":
                break
            if (earlier.name, earlier.status) == (action.name, "ok"):
                actions.remove(earlier)
                action = replace(action, times=action.times + earlier.times)
        self._set(actions=(*actions, action)[-_MOST_ACTIONS:])

    def _note_result(self, result: events.ToolFinished) -> None:
        is_prose = not (result.ansi or result.text.startswith(("{", "[")))
        outcome = {"status": result.status, "result": one_line(result.text, 120) if is_prose else ""}
        actions = (replace(a, **outcome) if a.call_id == result.call_id else a for a in self.scene.actions)
        self._set(actions=tuple(actions))

    def _show_result(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        """Takes the standing, the picture and the terminal's text from the open call's result."""
        scene = self.scene
        if result.standing:
            self._set_standing(result.standing)
            self._plot_score(result.standing)
        if result.picture:
            self._set(screenshot=(self.timeline.now, result.picture))
        # An environment draws its whole screen each time, and a terminal game adds lines to it.
        earlier = TerminalText() if self.state.run.game.stepped else scene.screen
        if result.ansi:
            self._has_ansi = True
            self._set(screen=earlier.then(result.ansi))
        elif call.to == "host" and result.text and not (self._has_ansi or self.state.run.game.pictures):
            lines = (textwrap.fill(line, 100) for line in result.text[:6000].split("\n"))
            self._set(screen=earlier.then("\n".join(lines)))

    def _set_standing(self, standing: Standing | None) -> None:
        self._sampled_at = self.timeline.now
        stats = standing.stats if standing else {}
        names = tuple(dict.fromkeys([*self.scene.stat_names, *stats]))
        score = self.scorecard.score_of(stats) if standing and self.scorecard.start else None
        self._set(standing=standing, score=score, stat_names=names[:_MOST_STATS])

    def _plot_score(self, standing: Standing) -> None:
        """Adds a point to the chart. Those that a rollback undid leave it, and a full chart is thinned."""
        if (score := self.scorecard.score_of(standing.stats)) is not None:
            x = self.state.turn.number if standing.clock is None else standing.clock
            points = [point for point in self.scene.scores if point[0] < x]
            if len(points) >= _MOST_POINTS:
                span = (x - points[0][0]) / (_MOST_POINTS // 2)
                first_of_each_span = {int(point[0] / span): point for point in reversed(points)}
                points = sorted(first_of_each_span.values())
            self._set(scores=(*points, (x, score)))

    def _phase(self) -> str:
        state, call = self.state, self.state.call
        if state.finished:
            return "finished"
        if not state.turn.number:
            return "starting"
        if state.held or state.real_time.in_outage:
            return "held"
        if call and any(action.by == "executor" and not action.status for action in self.scene.actions[-1:]):
            return "acting"
        if call and call.by == "model":
            tool = state.tool(call.name)
            return {"acts": "acting", "waits": "waiting"}.get(tool.effect if tool else "", "reading")
        if call or state.request:
            return "waiting" if call else "thinking"
        if state.is_outside and state.turn.stage == "asking":
            return "absent" if self._activity.is_absent else "thinking"
        return "paused" if self.scene.phase == "held" else self.scene.phase  # Between two steps.

    def _set(self, **fields: object) -> None:
        self.scene = replace(self.scene, **fields)
