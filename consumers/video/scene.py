"""What there is to show at each point of the log, and when that point is."""

import itertools
import textwrap

from msgspec import Struct
from msgspec.structs import replace

from longplay.projections import formatting
from longplay.projections.agent_state import AgentState
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing, ToolStatus
from longplay.schemas.text import one_line

_EXPIRY_MS = 1500
_STEP_BACK_MS = 1000  # Less than this is the host's threads overtaking each other.
_MOST_ACTIONS = 30
_MOST_LINES = 60
_MOST_POINTS = 240


class HostClock:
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
        return at + self._offset


class Action(Struct, frozen=True):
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
        new = tuple(line[:4000] for line in view.split("\n")[-_MOST_LINES:])
        if new == self.lines[-self.fresh :]:
            return self
        prompt_again = self.lines and new[0].startswith(self.lines[-1].removesuffix("\x1b[0m"))
        return TerminalText(
            ((self.lines[:-1] if prompt_again else self.lines) + new)[-_MOST_LINES:], len(new)
        )


class Scene(Struct, frozen=True):
    """Every part is bounded, however long the run."""

    phase: str = "starting"
    memory: events.Memory = events.Memory()
    reason: tuple[int, str] = (0, "")  # With its turn.
    actions: tuple[Action, ...] = ()
    standing: Standing | None = None  # None while it is unknown.
    stat_names: tuple[str, ...] = ()
    scores: tuple[tuple[float, float], ...] = ()  # By game seconds, or by turns.
    calls: int = 0
    cost: float | None = 0
    screen: TerminalText = TerminalText()
    screenshot: tuple[int, Picture] | None = None  # With its time.
    window: tuple[int, int] | None = None


class SceneTracker:
    """Keeps the board of one run. Give it only the events that the gate admits."""

    def __init__(self) -> None:
        self.clock, self.progress, self.tally = HostClock(), AgentState(), ScorecardFold()
        self.board = Scene()
        self._sampled_at = 0
        self._has_ansi = False

    def apply(self, event: Event) -> None:
        self.clock.apply(event)
        if self.board.standing and self.clock.now - self._sampled_at > _EXPIRY_MS:
            self._stand(None)
        match event.data:
            case events.ReaderSampled(status="ok") as sample:
                self._stand(Standing(sample.clock, sample.paused is not False, sample.stats))
            case events.ReaderSampled():
                self._stand(None)
            case events.HostChecked(frame=frame) if frame and not self.board.window:
                self._set(window=(frame.width, frame.height))
            case _ if event.lane == "story":
                self._apply_story(event)

    def _apply_story(self, event: Event) -> None:
        call = self.progress.call
        self.progress.apply(event)
        self.tally.apply(event)
        if (card := self.tally.result()) is None:
            return
        match event.data:
            case events.GameOpened(standing=standing):
                self._stand(standing)
                self._plot(standing)
            case events.ModelReplied(kept=True, purpose="play", turn=turn, reply=reply):
                self._set(reason=(turn, one_line(reply.text.strip() or reply.reasoning, 600)))
            case events.ToolCalled() as called if called.by != "harness":
                self._note_call(called)
            case events.ToolFinished() as result:
                self._note_result(result)
                if call and call.call_id == result.call_id:
                    self._finish(call, result)
        self._set(phase=self._phase(), memory=self.progress.memory, calls=card.tool_calls, cost=card.cost_usd)

    def _note_call(self, called: events.ToolCalled) -> None:
        """A reflex that keeps working takes one row, so that it does not crowd out what was decided."""
        if called.by == "executor":
            self._set(reason=(called.turn, one_line(called.reason, 600) or self.board.reason[1]))
        arguments = one_line(formatting.arguments(called.arguments), 120)
        action = Action(called.call_id, called.turn, one_line(called.name, 40), arguments, called.by)
        actions = list(self.board.actions)
        for earlier in itertools.takewhile(lambda a: a.by == called.by == "reflex", self.board.actions[::-1]):
            if (earlier.name, earlier.status) == (action.name, "ok"):
                actions.remove(earlier)
                action = replace(action, times=action.times + earlier.times)
        self._set(actions=(*actions, action)[-_MOST_ACTIONS:])

    def _note_result(self, result: events.ToolFinished) -> None:
        is_prose = not (result.ansi or result.text.startswith(("{", "[")))
        outcome = {"status": result.status, "result": one_line(result.text * is_prose, 120)}
        actions = (replace(a, **outcome) if a.call_id == result.call_id else a for a in self.board.actions)
        self._set(actions=tuple(actions))

    def _finish(self, call: events.ToolCalled, result: events.ToolFinished) -> None:
        board = self.board
        if result.standing:
            self._stand(result.standing)
            self._plot(result.standing)
        if result.picture:
            self._set(screenshot=(self.clock.now, result.picture))
        self._has_ansi |= bool(result.ansi)
        if result.ansi:
            self._set(screen=board.screen.then(result.ansi))
        elif call.to == "host" and result.text and not (self._has_ansi or self.progress.run.game.pictures):
            lines = (textwrap.fill(line, 100) for line in result.text[:6000].split("\n"))
            self._set(screen=board.screen.then("\n".join(lines)))

    def _stand(self, standing: Standing | None) -> None:
        self._sampled_at = self.clock.now
        names = tuple(dict.fromkeys((*self.board.stat_names, *(standing.stats if standing else ()))))
        self._set(standing=standing, stat_names=names[:16])

    def _plot(self, standing: Standing) -> None:
        """Points that a rollback undid leave the chart."""
        if (score := self.progress.run.scenario.score.of(standing.stats)) is not None:
            x = self.progress.turn.number if standing.clock is None else standing.clock
            points = [point for point in self.board.scores if point[0] < x]
            if len(points) >= _MOST_POINTS:
                span = (x - points[0][0]) / (_MOST_POINTS // 2)
                points = sorted({int(point[0] / span): point for point in reversed(points)}.values())
            self._set(scores=(*points, (x, score)))

    def _phase(self) -> str:
        progress, call = self.progress, self.progress.call
        if progress.finished:
            return "finished"
        if not progress.turn.number:
            return "starting"
        if progress.held or progress.real_time.in_outage:
            return "held"
        if call and any(action.by == "executor" and not action.status for action in self.board.actions[-1:]):
            return "acting"
        if call and call.by == "model":
            tool = progress.tool(call.name)
            return {"acts": "acting", "waits": "waiting"}.get(tool.effect if tool else "", "reading")
        if call or progress.request:
            return "waiting" if call else "thinking"
        return "paused" if self.board.phase == "held" else self.board.phase  # Between two steps.

    def _set(self, **fields: object) -> None:
        self.board = replace(self.board, **fields)
