"""The tool runner, which turns a call of the agent into its `tool.finished`. It blocks a thread meanwhile."""

import functools
import time

import msgspec
from msgspec.structs import replace

from longplay.producers import anchors, game_files, milestones, phrases
from longplay.producers.game import Arguments, Game, Result, Tool
from longplay.producers.host import pictures
from longplay.producers.host.assists.plan_runner import PlanRunner
from longplay.producers.host.assists.plans import Emergency, Plan
from longplay.producers.host.assists.reflexes import Reflexes
from longplay.producers.host.builtin_tools import BuiltinTools
from longplay.producers.host.hosted_game import MAX_RESULT_BYTES, HostedGame
from longplay.producers.host.sampler import SAMPLE_SECONDS
from longplay.producers.host.waiting import (
    Observe,
    ObserveScreen,
    ObserveWithPicture,
    PlainWait,
    Wait,
    WaitWithPicture,
)
from longplay.projections.context import result_text
from longplay.projections.host_state import settle_of
from longplay.schemas.base import Picture
from longplay.schemas.errors import unknown
from longplay.schemas.events import ToolCalled, ToolFinished
from longplay.schemas.game import GameSpec, View, is_in_view
from longplay.schemas.rules import Rules
from longplay.schemas.text import clip, encodable


def own_tools(spec: GameSpec, plan_mode: bool = False, view: View = "full") -> list[Tool]:
    """The tools that the host adds to a game with a clock. Each takes the runner in place of a session."""
    if not spec.clock:
        return []
    observe: type[Arguments] = ObserveWithPicture if spec.pictures else Observe
    wait: type[Arguments] = WaitWithPicture if spec.pictures else Wait
    if view == "screen":
        observe, wait = ObserveScreen, PlainWait
    looking = functools.partial(Tool, observes=True, view="screen")
    tools = [
        looking("observe", observe, lambda runner, _: runner.builtin.observe(), "reads"),
        looking("wait", wait, lambda runner, given: runner.builtin.wait(given), "waits"),
    ]
    follow = Tool("follow_plan", Plan, lambda runner, plan: runner.plans.follow(plan), "waits", observes=True)
    return [*tools, follow] if plan_mode else tools


def describe(game: Game) -> GameSpec:
    """The game's spec with its reflexes and files, and the tools and words that the host adds."""
    spec = game.describe()
    spec = replace(spec, scenarios=milestones.in_play(game, spec.scenarios))
    spec = replace(spec, scenarios=anchors.scenarios_of(game, spec))
    tools = (*(tool.spec() for tool in own_tools(spec)), *spec.tools)
    reflexes = tuple(reflex.name for reflex in game.reflexes)
    wording = phrases.digest(phrases.of_game(game))
    return replace(spec, tools=tools, reflexes=reflexes, wording=wording, files=game_files.of(game))


class ToolRunner:
    """Carries out calls in one open game, with the game's tools and the host's own."""

    def __init__(self, game: Game, hosted: HostedGame, rules: Rules) -> None:
        self.hosted, self._rules = hosted, rules
        self._own = {tool.name: tool for tool in own_tools(hosted.spec, rules.assists.plan_mode, hosted.view)}
        offered = {tool.name: tool for tool in game.tools if is_in_view(tool.view, hosted.view)}
        self._tools = offered | self._own
        self._actions = {name: tool for name, tool in self._tools.items() if tool.effect == "acts"}
        has_reflexes = rules.assists.reflexes and hosted.view == "full"
        self.reflexes = Reflexes(hosted, game.reflexes if has_reflexes else ())
        self.builtin = BuiltinTools(hosted, self.reflexes)
        standing_orders = msgspec.convert(game.standing_orders, list[Emergency])
        self.plans = PlanRunner(hosted, self.builtin, self._actions, standing_orders, rules.assists)
        self._turn: int | None = None
        self._decided_from = 0.0  # When the model last saw the game before this turn, in `seconds_run`.

    def carry_out(self, call: ToolCalled) -> tuple[ToolFinished, bytes]:
        """The result of a started call, and its picture's bytes. Raises only if the game has gone."""
        inbox = self.hosted.session.inbox
        with self.hosted.clock.controls(), self.hosted.inputs.sending_for(call):
            inbox.keep_unless_in("")  # A reflex may have looked since the last call.
            finished, picture = self._finished(call)
            reaches_model = call.by != "harness" or finished.status == "ok"
            inbox.keep_unless_in(result_text(finished, self._rules) if reaches_model else "")
        return finished, picture

    def use(self, name: str, arguments: str) -> Result:
        """Runs a tool by its name, and logs no call."""
        if name not in self._tools:
            return Result("invalid", str(unknown("tool", name, self._tools)), "Call one of those tools.")
        target = self if name in self._own else self.hosted.session
        return self.hosted.use(self._tools[name], arguments, target)

    def _finished(self, call: ToolCalled) -> tuple[ToolFinished, bytes]:
        hosted, builtin, settle = self.hosted, self.builtin, settle_of(call)
        builtin.not_before = max(call.not_before, builtin.next_look)
        age_ms = self._age_ms(call)
        is_live_action = age_ms is not None and self._rules.pace.real_time
        if settle:
            result = hosted.guarded(lambda: builtin.settle(settle))
        else:
            result = self.use(call.name, call.arguments)
        if is_live_action and self._tools[call.name].observes:
            builtin.shown_at = hosted.clock.seconds_run()
        picture, data = self._screenshot() if result.picture else (None, b"")
        standing = hosted.standing()
        if settle and result.status == "ok" and not (standing and (standing.paused or settle.run_on)):
            result = Result("failed", "No valid sample shows the game paused.")
        if is_live_action and standing and hosted.spec.frame_rate:
            builtin.next_look = (standing.clock or 0) + self._rules.pace.min_frames / hosted.spec.frame_rate
        ansi = clip(encodable(result.ansi), MAX_RESULT_BYTES // 4)
        finished = ToolFinished(
            call.call_id, result.status, result.text, result.remedy, picture, ansi, standing
        )
        return replace(finished, age_ms=age_ms, halt=result.halt, digest=result.digest), data

    def _age_ms(self, call: ToolCalled) -> int | None:
        """For a model's action in real time or with a delay: how long the game has run since it was seen."""
        if call.decided_at is not None and call.name in self._actions:
            now = self.hosted.standing()
            return round((now.clock - call.decided_at) * 1000) if now and now.clock is not None else None
        if call.by != "model" or not self._rules.pace.real_time:
            return None
        if call.turn != self._turn:
            self._turn, self._decided_from = call.turn, self.builtin.shown_at
        if call.name not in self._actions:
            return None
        return round((self.hosted.clock.seconds_run() - self._decided_from) * 1000)

    def _screenshot(self) -> tuple[Picture | None, bytes]:
        """The window's picture. It waits while that is black or misshapen, so no model is paid to see it."""
        image, _, flaw = self.hosted.sampler.look()
        while flaw is not None and not self.hosted.clock.stopping:
            self.hosted.clock.pause()
            time.sleep(2 * SAMPLE_SECONDS)
            image, _, flaw = self.hosted.sampler.look()
        if image is None or flaw is not None:
            return None, b""
        return pictures.encode(image, self.hosted.picture_width)
