"""Carrying out one call against the game. All of it blocks, on the host's one tool thread."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Callable
from concurrent import futures
from typing import TYPE_CHECKING, Protocol

import msgspec
from msgspec.structs import replace

from longplay.producers import phrases
from longplay.producers.game import (
    Arguments,
    Game,
    GameExitedError,
    InputBlockedError,
    Reading,
    Reflex,
    Result,
    Session,
    Tool,
    ToolError,
    UnreadableError,
)
from longplay.producers.host import pictures
from longplay.producers.host.assists import executor
from longplay.producers.host.assists.plans import Emergency, Plan
from longplay.producers.host.assists.reflexes import Reflexes
from longplay.producers.host.clock import TIME_IS_UP, Early, GameClock, Signals
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler, standing_of
from longplay.producers.host.waiting import Observe, ObserveWithPicture, Wait, WaitWithPicture, figures
from longplay.projections.context import WAIT_STOPPED, result_text
from longplay.projections.formatting import plan_report
from longplay.schemas.errors import LongplayError, unknown
from longplay.schemas.events import (
    Body,
    Decider,
    PlanEnded,
    RunStarted,
    Settle,
    ToolCalled,
    ToolFinished,
)
from longplay.schemas.game import GameSpec
from longplay.schemas.text import clip, encodable, one_line

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_RESULT_BYTES = 4 * 2**20
logger = logging.getLogger("longplay")


class CallLog(Protocol):
    """The log, for what the host decides by itself."""

    def start_call(self, by: Decider, name: str, arguments: str, reason: str) -> "futures.Future[ToolCalled]":
        """Done once the broker has acknowledged its `tool.started`."""

    def post(self, body: Body) -> None: ...

    def is_offered(self, tool: str) -> bool:
        """Whether the model has it. One without vision lacks some."""


class ToolRunner:
    def __init__(
        self,
        game: Game,
        session: Session,
        start: RunStarted,
        senses: Sampler,
        signals: Signals,
        desk: CallLog,
    ) -> None:
        self.session, self._senses, self._signals, self._desk = session, senses, signals, desk
        self._spec, self._rules = start.game, start.rules
        self.clock = GameClock(session, senses, signals, start.rules)
        self.reflexes = Reflexes(game.reflexes if start.rules.assists.reflexes else (), senses)
        self._own = {tool.name: tool for tool in own_tools(start.game, start.rules.assists.plan_mode)}
        self._tools = {tool.name: tool for tool in game.tools} | self._own
        self._standing_orders = msgspec.convert(game.standing_orders, list[Emergency])
        self._not_before = self._next_look = 0.0  # On the game's clock.
        self._turn: int | None = None
        self._shown_at = self._decided_from = 0.0  # Both in `seconds_run`.

    def carry_out(self, call: ToolCalled) -> tuple[ToolFinished, bytes]:
        """The call's result, and its picture's bytes. Raises only if the game has gone."""
        self._not_before, age = max(call.not_before, self._next_look), self._age(call)
        self.session.inbox.keep_unless_in("")  # A reflex may have looked since the last call.
        settle = msgspec.json.decode(call.arguments, type=Settle) if call.by == "harness" else None
        result = (
            self._guarded(lambda: self._settle(settle)) if settle else self.use(call.name, call.arguments)
        )
        if age is not None and self._tools[call.name].observes:
            self._shown_at = self.clock.seconds_run()
        picture, data = None, b""
        if result.picture and (image := self._good_picture()):
            picture, data = pictures.encode(image, self._rules.context.picture_width)
        reading = self._senses.sample_until_valid()
        if settle and result.status == "ok" and not (reading and (reading.paused or settle.run_on)):
            result = Result("failed", "No valid sample shows the game paused.")
        if age is not None and reading and self._spec.frame_rate:
            self._next_look = (reading.clock or 0) + self._rules.pace.min_frames / self._spec.frame_rate
        standing = standing_of(reading) if reading else None
        ansi = clip(encodable(result.ansi), _MAX_RESULT_BYTES // 4)
        finished = ToolFinished(
            call.call_id,
            result.status,
            result.text,
            result.remedy,
            picture,
            ansi,
            standing,
            age_ms=age,
            halt=result.halt,
        )
        is_dropped = settle is not None and result.status != "ok"
        self.session.inbox.keep_unless_in("" if is_dropped else result_text(finished, self._rules))
        return finished, data

    def _age(self, call: ToolCalled) -> int | None:
        """For how long the game has run since the last observation that the reply could have read."""
        if call.by != "model" or not self._rules.pace.real_time:
            return None
        if call.turn != self._turn:
            self._turn, self._decided_from = call.turn, self._shown_at
        acts = call.name in self._tools and self._tools[call.name].effect == "acts"
        return round((self.clock.seconds_run() - self._decided_from) * 1000) if acts else None

    def use(self, name: str, arguments: str) -> Result:
        if (tool := self._tools.get(name)) is None:
            return Result("invalid", str(unknown("tool", name, self._tools)), "Call one of those tools.")
        parsed = tool.parse(arguments)
        return parsed if isinstance(parsed, Result) else self._guarded(lambda: self._run(tool, parsed))

    def _guarded(self, work: Callable[[], Result]) -> Result:
        try:
            result = work()
        except GameExitedError:
            raise
        except ToolError as error:
            result = error.result
        except InputBlockedError as error:
            result = Result("refused", f"An input was not sent. {error}", "Look before you try again.")
        except UnreadableError as error:
            result = Result("failed", f"The game could not be read. {error}", "Look before you try again.")
        except LongplayError as error:
            result = Result("failed", str(error), "Look before you try again.")
        except Exception as error:
            # A fault in one tool must not cost the night. The model gets no traceback: it holds paths.
            logger.exception("A tool of %s failed", self._spec.name)
            result = Result("failed", f"The tool broke ({type(error).__name__}).", "Try another way.")
        text = clip(encodable(result.text), _MAX_RESULT_BYTES)
        remedy, halt = one_line(result.remedy, 2000), one_line(result.halt)
        return Result(result.status, text, remedy, result.picture, result.ansi, halt)

    def _run(self, tool: Tool, arguments: Arguments) -> Result:
        if tool.name in self._own:
            return tool.run(self, arguments)
        if tool.effect == "acts" and (refusal := self._get_ready_to_act()):
            return refusal
        if tool.pixels and (size := self._senses.size) and size[0] > self._rules.context.picture_width:
            scale = size[0] / self._rules.context.picture_width
            given = {name: getattr(arguments, name) for name in tool.pixels}
            arguments = replace(
                arguments, **{k: int((v + 0.5) * scale) for k, v in given.items() if v is not None}
            )
        return tool.run(self.session, arguments)

    def _get_ready_to_act(self) -> Result | None:
        """A game that runs may have ended since the action was chosen, and its input would go to a menu."""
        if not self._spec.clock or (self._spec.acts_paused and not self._rules.pace.real_time):
            return None
        over = (now := self._senses.fresh) and now.game_over and "The game is over."
        if why := self._signals.barred or over:
            return Result("refused", why, "Nothing more can be played.")
        self.clock.run()
        return None

    def _good_picture(self) -> "Image | None":
        """Withholds the result while the window is black or misshapen, so no model is paid to look at it."""
        while True:
            image, _, flaw = self._senses.look()
            if flaw is None:
                return image
            if self._signals.stopping:
                return None
            self.clock.pause()
            time.sleep(2 * SAMPLE_SECONDS)

    # The host's own tools

    def observe(self, asked: Observe | None = None, told: str = "") -> Result:
        """`told` goes before it in the same result. The results of an executor or a reflex reach no model."""
        if asked is not None and self._next_look:
            self._pass_time(self._next_look)
        self._shown_at = self.clock.seconds_run()
        self.session.inbox.keep_unless_in(told)
        return self.session.observe()

    def wait(self, wait: Wait) -> Result:
        before = self._now()
        if (wait.stat is None) != (wait.at_least is None and wait.at_most is None):
            return Result(
                "invalid", "`stat` needs `at_least` or `at_most`.", "Give both, or `seconds` alone."
            )
        if wait.stat is not None and wait.stat not in figures(before):
            return Result(
                "invalid", str(unknown("stat", wait.stat, figures(before))), "Wait on one of those."
            )
        warnings: list[str] = []

        def early(reading: Reading) -> bool:
            if reading.warning and reading.warning != before.warning:
                warnings.append(reading.warning)
            value = figures(reading).get(wait.stat or "")
            low = -math.inf if wait.at_most is None else wait.at_most
            high = math.inf if wait.at_least is None else wait.at_least
            return bool(warnings) or (value is not None and not low < value < high)

        self._pass_time(self._not_before)
        self._pass_time((before.clock or 0) + wait.seconds, early)
        seen = self.observe()
        if isinstance(wait, WaitWithPicture) and not wait.screenshot:
            seen = dataclasses.replace(seen, picture=False)
        if warnings:
            return Result("partial", seen.text, f"The wait ended early. {warnings[0]}", seen.picture)
        if self._signals.stopping:
            return Result("partial", seen.text, WAIT_STOPPED, seen.picture)
        return seen

    def follow(self, plan: Plan) -> Result:
        acting = (tool for tool in self._tools.values() if tool.effect == "acts")
        tools = {tool.name: tool for tool in acting if self._desk.is_offered(tool.name)}
        if problem := executor.mistake(plan, tools, now := self._now()):
            return self._and_look(problem) if problem.status == "ok" else problem
        plan = replace(plan, emergencies=[*plan.emergencies, *self._standing_orders])
        follower = executor.Executor(plan, tools, now, self._rules.assists.plan_patience_seconds)
        try:
            reason = self._follow(follower, now)
        except (UnreadableError, InputBlockedError) as error:
            reason = f"It could not go on. {error}"
        assert self._signals.call
        self._desk.post(ended := PlanEnded(self._signals.call.call_id, reason, follower.report()))
        if all(item.managed for item in ended.items if not item.emergency):
            return self._and_look(Result("ok", plan_report(ended)))
        return self._and_look(Result("partial", plan_report(ended), "Plan again for what was not managed."))

    def _follow(self, follower: executor.Executor, now: Reading) -> str:
        """Returns why it hands back."""
        while not isinstance(choice := self._cut_short(now) or follower.choose(now), str):
            if choice is None:
                # A game's clock moves in ticks, so the end is passed rather than missed by a fraction.
                until = max(follower.end, (now.clock or 0) + SAMPLE_SECONDS)
                self._pass_time(until, lambda reading: follower.choose(reading) is not None)
            else:
                follower.record(choice, self._execute(choice))
            now = self._now()
        return choice

    def _and_look(self, told: Result) -> Result:
        """What is told reaches the model even if the game cannot be seen."""

        def look() -> Result:
            self._pass_time(self._not_before)
            return self.observe(told=told.text)

        seen = self._guarded(look)
        verdict = told if seen.status == "ok" else seen
        return Result(verdict.status, f"{told.text}\n\n{seen.text}", verdict.remedy, seen.picture)

    def _cut_short(self, now: Reading) -> str | None:
        if self._signals.stopping:
            return "The run was stopped."
        used_up = self._signals.barred or (now.clock or 0) >= self.clock.budget - SAMPLE_SECONDS / 2
        return TIME_IS_UP if used_up else None

    def _settle(self, settle: Settle) -> Result:
        if settle.to is not None:
            self._pass_time(settle.to)
            if self._signals.stopping:
                return Result("partial", "")
        if not settle.run_on:
            self.clock.pause()
        if not settle.observe:
            return Result("ok", "")
        seen = self.observe()
        return Result(
            seen.status, seen.text or "(Nothing to see.)", "", seen.picture and settle.picture, seen.ansi
        )

    def _now(self) -> Reading:
        if (now := self._senses.sample_until_valid()) is None or now.clock is None:
            raise UnreadableError("unavailable", "Its clock is unknown.")
        return now

    def _pass_time(self, to: float, early: Early = lambda now: False) -> None:
        """Lets the clock reach `to`, and reflexes act on the way."""
        due: list[tuple[Reflex, Reading]] = []

        def stop(now: Reading) -> bool:
            if early(now):
                return True
            if (now.clock or 0) < min(to, self.clock.budget) and (reflex := self.reflexes.due(now)):
                due.append((reflex, now))
            return bool(due)

        self.clock.advance(to, stop)
        while due and not self._signals.stopping:
            self.react(*due[-1])
            due.clear()
            self.clock.advance(to, stop)

    # Calls that the host decides on

    def react(self, reflex: Reflex, seen: Reading) -> None:
        late = Result("refused", "Its moment had passed.")

        def work() -> Result:
            if not self.reflexes.applies(reflex, self._now()):
                return late
            return self._get_ready_to_act() or reflex.run(self.session)

        result = self._own_call("reflex", reflex.name, "{}", "", lambda: self._guarded(work))
        self.reflexes.note(reflex, seen, None if result == late else result.status == "ok")

    def _execute(self, task: executor.Task) -> Result:
        tool, arguments = task.tool, task.arguments
        return self._own_call(
            "executor", tool, arguments, task.entry.reason, lambda: self.use(tool, arguments)
        )

    def _own_call(
        self, by: Decider, name: str, arguments: str, reason: str, work: Callable[[], Result]
    ) -> Result:
        signals, started = self._signals, self._desk.start_call(by, name, arguments, reason)
        while not futures.wait([started], SAMPLE_SECONDS).done or (
            self._senses.blocked() and not signals.stopping
        ):
            if signals.closed:
                raise GameExitedError("The game was closed.")
            if signals.away or started.done():  # The guard cannot do this: a call has the controls.
                with contextlib.suppress(InputBlockedError):  # Tried again once there is focus.
                    self.clock.pause()
                time.sleep(SAMPLE_SECONDS)
        call = started.result()
        outer, signals.call = signals.call, call
        try:
            result = work()
        finally:
            signals.call = outer
        standing = standing_of(reading) if (reading := self._senses.sample_until_valid()) else None
        self._desk.post(
            ToolFinished(call.call_id, result.status, result.text, result.remedy, standing=standing)
        )
        return result


def own_tools(spec: GameSpec, plan_mode: bool = False) -> list[Tool]:
    """What the host adds to a game with a clock."""
    if not spec.clock:
        return []
    observe, wait = (ObserveWithPicture, WaitWithPicture) if spec.pictures else (Observe, Wait)
    tools = [
        Tool("observe", observe, ToolRunner.observe, "reads", observes=True),
        Tool("wait", wait, ToolRunner.wait, "waits", observes=True),
    ]
    if plan_mode:
        tools.append(Tool("follow_plan", Plan, ToolRunner.follow, "waits", observes=True))
    return tools


def describe(game: Game) -> GameSpec:
    """The game's spec with its reflexes, and the tools and words that the host adds."""
    spec = game.describe()
    tools = (*(tool.spec() for tool in own_tools(spec)), *spec.tools)
    reflexes = tuple(reflex.name for reflex in game.reflexes)
    return replace(spec, tools=tools, reflexes=reflexes, wording=phrases.digest(phrases.of_game(game)))
