"""Bringing a fork's game to where its parent's stood, by making the parent's play again."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Callable, Iterator, Sequence

from longplay.producers.backends.emulator.session import EmulatorSession
from longplay.producers.game import Game, Reading, Result, UnreadableError
from longplay.producers.host.assists.reflexes import Reflexes
from longplay.producers.host.clock import GameClock
from longplay.producers.host.hosted_game import HostedGame
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.producers.host.tool_runner import ToolRunner
from longplay.projections.context import result_text
from longplay.projections.standings import CLOCK_GRAIN
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import CATCH_UP_TOPIC, CatchUpStep, GameNoted, ToolFinished
from longplay.schemas.game import Standing
from longplay.schemas.rules import BudgetRules, PaceRules, Rules

MODEL_FACING = False
_NOTE_SECONDS = 2
_PATIENCE_SECONDS = 30  # For a valid sample.


@contextlib.contextmanager
def noting_progress(hosted: HostedGame, total: int) -> Iterator[Callable[[int], None]]:
    """Logs how far past play has been made again, for people and the watchdog. Its value takes the count.

    Nothing is logged while the game gets no further, so the watchdog still ends one that hangs.
    """
    done = 0
    noted: tuple[int, float | None] | None = None

    def count(number: int) -> None:
        nonlocal done
        done = number

    def note() -> None:
        nonlocal noted
        with contextlib.suppress(UnreadableError):
            now = done, hosted.session.read().clock if hosted.spec.clock else None
            if noted not in (None, now):
                hosted.post(GameNoted(CATCH_UP_TOPIC, {"done": done, "total": total}))
            noted = now

    timer = _unlogged_sampler(hosted)
    timer.repeat(note, _NOTE_SECONDS)
    try:
        yield count
    finally:
        timer.close()


def _unlogged_sampler(hosted: HostedGame) -> Sampler:
    """A sampler that logs nothing. The thread that makes the steps meets any error too, and raises it."""
    return Sampler(hosted.session, lambda body: None, lambda error: None, hosted.inputs.local_stop)


class CatchUp:
    """Makes steps in a fork's game, paused and with no budget, whatever the fork's own rules are.

    Its `runner` logs no call and no sample, since that play is the parent's. `own` is the fork's runner.
    """

    def __init__(self, game: Game, own: ToolRunner, rules: Rules) -> None:
        sampler, hosted = _unlogged_sampler(own.hosted), own.hosted
        clock = GameClock(hosted.session, sampler, hosted.post, hosted.spec, BudgetRules(), PaceRules())
        self._hosted = dataclasses.replace(hosted, sampler=sampler, clock=clock)
        self._game, self._own, self._rules = game, own, rules.changed(reflexes=False)
        self.runner = ToolRunner(game, self._hosted, self._rules)

    def make(self, steps: Sequence[CatchUpStep]) -> None:
        """Raises LongplayError at the first step that does not come to what it came to in the parent."""
        sampler = self._hosted.sampler
        sampler.sample_until_valid(_PATIENCE_SECONDS)
        sampler.look()  # Clicks are scaled by the size of the window.
        with noting_progress(self._hosted, len(steps)) as count:
            for number, step in enumerate(steps, 1):
                while sampler.blocked():
                    self._own.hosted.clock.check_open()
                    time.sleep(SAMPLE_SECONDS)
                self._own.hosted.clock.check_open()
                self._check(step, self._make(step))
                count(number)

    def _make(self, step: CatchUpStep) -> Result | None:
        """Makes a step, and returns the result of its tool or reflex."""
        hosted, session = self._hosted, self._hosted.session
        if step.kind != "call" and step.clock is not None:
            self._run_to(step.clock)
        match step.kind:
            case "call":
                return self._told(self._use(step))
            case "planned":
                return self._use(step)
            case "reflex":
                return self._react(step, self._own.reflexes)
            case "wait" if step.looked:
                session.inbox.keep_unless_in("")
                self._told(hosted.guarded(self.runner.builtin.look))
            case "save":
                hosted.save()
            case "controls" if isinstance(session, EmulatorSession):
                session.hold(json.loads(step.arguments))
        return None

    def _run_to(self, clock: float) -> None:
        if isinstance(self._hosted.session, EmulatorSession):
            self._hosted.session.skip_to(clock)
        else:
            self.runner.builtin.pass_time(clock)

    def _use(self, step: CatchUpStep) -> Result:
        """Runs a tool. One that passes time gets no more of it than it had."""
        hosted = self._hosted
        hosted.session.inbox.keep_unless_in("")
        aimed = dataclasses.replace(hosted, picture_width=step.picture_width or hosted.picture_width)
        hosted.clock.budget = math.inf if step.clock is None else step.clock
        try:
            return ToolRunner(self._game, aimed, self._rules).use(step.name, step.arguments)
        finally:
            hosted.clock.budget = math.inf

    def _react(self, step: CatchUpStep, reflexes: Reflexes) -> Result | None:
        reflex = next((reflex for reflex in self._game.reflexes if reflex.name == step.name), None)
        if reflex is None:
            return Result("invalid", "")
        was_too_late = step.status == "refused"
        reflexes.note(reflex, Reading({}, clock=step.clock), None if was_too_late else step.status == "ok")
        return None if was_too_late else self._hosted.guarded(lambda: reflex.run(self._hosted.session))

    def _told(self, result: Result) -> Result:
        """Marks the messages in a result as read."""
        shown = ToolFinished("", result.status, result.text, result.remedy)
        self._hosted.session.inbox.keep_unless_in(result_text(shown, self._rules))
        return result

    def _check(self, step: CatchUpStep, result: Result | None) -> None:
        if step.standing is None:
            return
        self._hosted.sampler.sample_until_valid(_PATIENCE_SECONDS)
        wrong = _differences(step.standing, self._hosted.standing())
        if result and result.status != step.status:
            wrong.insert(0, f"it is {result.status}, and was {step.status}")
        if wrong:
            raise LongplayError(
                f"The fork did not arrive where its parent stood. After `{step.name}` of turn {step.turn} "
                f"was made again, {'; '.join(wrong[:3])}. Fork at turn {max(1, step.turn)} or before it, "
                "or add --from-save to start at the parent's last save."
            )


def _differences(then: Standing, now: Standing | None) -> list[str]:
    if now is None:
        return ["the game cannot be read"]
    was, found = ({**one.stats, "game over": one.game_over} for one in (then, now))
    wrong = [
        f"{name} is {found.get(name, 'unknown')}, and was {was.get(name, 'unknown')}"
        for name in sorted(was.keys() | found.keys())
        if was.get(name) != found.get(name)
    ]
    if abs((then.clock or 0) - (now.clock or 0)) > CLOCK_GRAIN:
        wrong.insert(0, f"the clock reads {now.clock}, and read {then.clock}")
    return wrong
