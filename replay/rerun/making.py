"""Making one logged call again, with the calls of a plan or of reflexes that lay within it."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from longplay.producers.game import Result
from longplay.producers.host.assists.plans import Plan
from longplay.producers.host.sampler import SAMPLE_SECONDS
from longplay.producers.host.tool_runner import own_tools
from longplay.producers.host.waiting import PlainWait, Wait
from longplay.projections.catch_up import BLOCKED
from longplay.projections.host_state import settle_of
from longplay.projections.standings import CLOCK_GRAIN
from longplay.replay.rerun.findings import (
    Difference,
    DifferenceError,
    MismatchError,
    UncheckedError,
    compare_standings,
)
from longplay.replay.rerun.fresh_game import FreshGame
from longplay.schemas import events
from longplay.schemas.game import Standing
from longplay.schemas.rules import Rules

_HOLDS = "controls"  # An emulator's tool that sets the controls at once.


@dataclass
class LoggedCall:
    """A call to the host, with all that the log says of it."""

    call: events.ToolCalled
    event: str  # The id of its result, once it has one.
    result: events.ToolFinished | None = None
    inner: list["LoggedCall"] = field(default_factory=list)
    inputs: list[events.ControlsHeld] = field(default_factory=list)
    is_cut: bool = False  # It may have ended before its time: it was not `ok`, or the run was being stopped.
    saw_opening: bool = False  # The game was opened again while it had no result.

    @property
    def clock(self) -> float:
        """The clock after it, or infinity if the log does not say."""
        standing = self.result.standing if self.result else None
        return math.inf if standing is None or standing.clock is None else standing.clock

    @contextlib.contextmanager
    def blamed(self, run: str) -> Iterator[None]:
        """Names this call as the place of a mismatch."""
        try:
            yield
        except MismatchError as error:
            place = run, self.event, self.call.turn, self.call.call_id, self.call.name
            raise DifferenceError(Difference(*place, str(error), *error.figures)) from None


class CallMaker:
    """Makes one run's calls in a fresh game. `replayed` gets the standing after each, by its result's id.

    Where a call's end depends on the machine's load, the clock runs to the logged time, as far as the call
    allows. So it is for a wait on a stat, a plan, a reflex, and all of play in real time.
    """

    def __init__(self, game: FreshGame, run: str, rules: Rules, replayed: dict[str, Standing]) -> None:
        self._game, self._run, self._replayed = game, run, replayed
        self._real_time = rules.pace.real_time
        self._own = {tool.name: tool for tool in own_tools(game.spec, True, rules.assists.view)}
        self._inner: deque[LoggedCall] = deque()  # Those that are still to be made.
        self._plan: Plan | None = None

    def make(self, logged: LoggedCall) -> Standing:
        """Returns where the game then stands. Raises DifferenceError unless that is as logged."""
        self._inner, self._plan = deque(logged.inner), None
        with logged.blamed(self._run):
            if logged.call.is_hosts:
                return self._make_inner(logged, math.inf)
            result = self._make_outer(logged)
            if self._inner:
                raise MismatchError(
                    f"call {self._inner[0].call.call_id} does not lie within this call's time"
                )
            return self._compare(logged, result)

    def _make_outer(self, logged: LoggedCall) -> Result | None:
        call = logged.call
        if call.by == "harness" or call.name in self._own:
            end, may_end_early = self._time_of(call)
            if self._real_time:
                self._pass_time(logged.clock if logged.clock < math.inf else self._now())
            else:
                self._pass_time(min(end, logged.clock) if may_end_early or logged.is_cut else end)
            return None
        if self._real_time:
            self._use_at_its_frame(logged, math.inf)
            return None
        latest = logged.clock if logged.is_cut else math.inf
        return self._use(logged, lambda to: self._pass_time(min(to, latest)))

    def _time_of(self, call: events.ToolCalled) -> tuple[float, bool]:
        """The clock up to which a call of the host's own runs the game, and whether it may end earlier."""
        now = self._now()
        if settle := settle_of(call):
            return now + settle.seconds if settle.seconds else settle.to or now, False
        match self._own[call.name].parse(call.arguments):
            case Wait(seconds=seconds, stat=stat):
                return max(now + seconds, call.not_before), stat is not None
            case PlainWait(seconds=seconds):
                return max(now + seconds, call.not_before), False
            case Plan() as plan:
                self._plan = plan
                return max(now + plan.seconds + SAMPLE_SECONDS, call.not_before), True
        return now, False

    def _pass_time(self, to: float) -> None:
        """Lets the clock reach `to`, and makes on the way the inner calls that had begun by then."""
        while self._inner:
            inner = self._inner[0]
            if not self._game.spec.is_emulated:  # The call took no time, so it began where it ended.
                if inner.clock == math.inf:
                    raise UncheckedError(f"The log does not say when call {inner.call.call_id} was made.")
                self._game.advance(min(inner.clock, to))
                if inner.clock > self._now() + CLOCK_GRAIN:
                    break
            self._make_inner(self._inner.popleft(), to)
        self._game.advance(to)

    def _make_inner(self, inner: LoggedCall, latest: float) -> Standing:
        assert inner.result
        call, game = inner.call, self._game
        with inner.blamed(self._run):
            if call.by == "executor" and not self._is_planned(call.name):
                raise MismatchError("the plan did not ask for this call")
            if call.by == "reflex" and game.spec.is_emulated:
                raise UncheckedError("The log does not say at which frame a reflex acted.")
            if call.by == "reflex":
                if not game.react(call.name) and inner.result.status != "refused":
                    raise MismatchError("the reflex was not due")
            elif game.spec.is_emulated:
                self._use_at_its_frame(inner, latest)
            else:
                self._use(inner, _refuse_time)
            return self._compare(inner, None)

    def _is_planned(self, name: str) -> bool:
        """Whether the plan names this action, or one that may need another to be called first."""
        game = self._game.game
        tools = {tool.name: tool for tool in game.tools if tool.effect == "acts"}
        entries = (*self._plan.steps, *self._plan.emergencies) if self._plan else ()
        named = {entry.tool for entry in entries} | {order["tool"] for order in game.standing_orders}
        has_prerequisites = any(tools[one].precheck for one in named & tools.keys())
        return self._plan is not None and name in tools and (name in named or has_prerequisites)

    def _use(self, logged: LoggedCall, pass_time: Callable[[float], None]) -> Result | None:
        assert logged.result
        if logged.result.status == "refused" and logged.result.text.startswith(BLOCKED):
            return None
        self._game.pass_time = pass_time
        return self._game.use(logged.call.name, logged.call.arguments)

    def _use_at_its_frame(self, logged: LoggedCall, latest: float) -> None:
        """Makes an emulator's call at the frame that its logged inputs show, but not after `latest`.

        A call may begin with frames in which no control changes. A trial then tells how many.
        """
        game, inputs, rate = self._game, logged.inputs, self._game.spec.frame_rate
        assert rate
        end = inputs[-1].frame / rate if inputs and logged.is_cut and self._real_time else logged.clock

        def use_at(start: float, end: float) -> None:
            game.advance(min(start, latest))
            self._use(logged, lambda to: game.advance(min(to, end)))

        if not inputs:
            use_at(logged.clock if logged.clock < math.inf else 0, end)
        elif logged.call.name == _HOLDS:
            use_at(inputs[0].frame / rate, end)
        else:
            before = game.save()
            game.advance(min(inputs[0].frame / rate, latest))
            tried_at = round(self._now() * rate)
            use_at(0, math.inf)
            if game.inputs and (game.inputs != inputs or self._now() > end + CLOCK_GRAIN):
                lead = game.inputs[0].frame - tried_at
                game.open(before)
                use_at((inputs[0].frame - lead) / rate, end)
        if logged.clock < math.inf and self._real_time:
            game.advance(logged.clock)

    def _compare(self, logged: LoggedCall, result: Result | None) -> Standing:
        assert logged.result
        now, inputs = self._game.standing(), self._game.inputs
        self._game.inputs = []
        if logged.result.standing:
            compare_standings(logged.result.standing, now)
        if inputs != logged.inputs:
            raise MismatchError("the logged controls are not those that the call sets")
        if result and result.digest and logged.result.digest not in ("", result.digest):
            raise MismatchError("the game's state has another hash on replay")
        self._replayed[logged.event] = now
        return now

    def _now(self) -> float:
        return self._game.read().clock or 0


def _refuse_time(to: float) -> None:
    raise UncheckedError("The log does not say when a plan's call began, and that call takes game time.")
