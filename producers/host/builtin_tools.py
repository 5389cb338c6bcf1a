"""The tools that the host adds to a game: the model's `observe` and `wait`, and the harness's `settle`."""

import dataclasses

from longplay.producers.game import Reading, Reflex, Result
from longplay.producers.host.assists.reflexes import Reflexes
from longplay.producers.host.clock import EndsEarly, Watched
from longplay.producers.host.hosted_game import HostedGame
from longplay.producers.host.waiting import (
    PlainWait,
    Wait,
    WaitWithPicture,
    figures,
    is_reached,
    wait_mistake,
)
from longplay.projections.context import WAIT_STOPPED
from longplay.schemas.events import Settle


@dataclasses.dataclass
class BuiltinTools:
    """The tools that pass time and look at the game. The runner sets the two marks on the game's clock."""

    hosted: HostedGame
    reflexes: Reflexes
    next_look: float = 0  # No look comes before it, so that an action's least number of frames passes.
    not_before: float = 0  # The present call, if it waits, lasts at least until then.
    shown_at: float = 0  # When the model was last shown the game, in the clock's `seconds_run`.

    def observe(self) -> Result:
        if self.next_look:
            self.pass_time(self.next_look)
        return self.look()

    def wait(self, wait: Wait | PlainWait) -> Result:
        before = self.hosted.now()
        if isinstance(wait, Wait) and (mistake := wait_mistake(wait, figures(before))):
            return mistake
        warnings: list[str] = []

        def ends_early(reading: Reading) -> bool:
            if isinstance(wait, PlainWait):  # Its early end would tell of what the screen may not show.
                return False
            if reading.warning and reading.warning != before.warning:
                warnings.append(reading.warning)
            return bool(warnings) or is_reached(wait, figures(reading))

        watched = [wait.stat] if isinstance(wait, Wait) and wait.stat else []
        self.pass_time(self.not_before)
        self.pass_time((before.clock or 0) + wait.seconds, ends_early, watched)
        seen = self.look()
        if isinstance(wait, WaitWithPicture) and not wait.screenshot:
            seen = dataclasses.replace(seen, picture=False)
        if warnings:
            return Result("partial", seen.text, f"The wait ended early. {warnings[0]}", seen.picture)
        if self.hosted.clock.stopping:
            return Result("partial", seen.text, WAIT_STOPPED, seen.picture, screen=seen.screen)
        return seen

    def settle(self, settle: Settle) -> Result:
        """Runs the clock to a mark, pauses, and perhaps looks."""
        to = (self.hosted.now().clock or 0) + settle.seconds if settle.seconds else settle.to
        if to is not None:
            self.pass_time(to)
            if self.hosted.clock.stopping:
                return Result("partial", "")
        if not settle.run_on:
            self.hosted.clock.pause()
        if not settle.observe:
            return Result("ok", "")
        seen = self.look()
        picture = seen.picture and (settle.picture or self.hosted.view == "screen")
        return Result(seen.status, seen.text or "(Nothing to see.)", picture=picture, ansi=seen.ansi)

    def look(self, told: str = "") -> Result:
        """An observation, with the messages that only the executor or a reflex has seen.

        `told` goes before it in the same result, so the messages in that are not repeated.
        """
        self.shown_at = self.hosted.clock.seconds_run()
        self.hosted.session.inbox.keep_unless_in(told)
        return self.hosted.as_viewed(self.hosted.session.observe(), observes=True)

    def pass_time(self, to: float, early: EndsEarly | None = None, watched: Watched = None) -> None:
        """Lets the clock reach `to`, and reflexes act on the way. `watched` are the stats of `early`."""
        if self.reflexes.enabled:
            watched = None
        elif early is None:
            watched = ()
        clock = self.hosted.clock
        due: list[tuple[Reflex, Reading]] = []

        def should_stop(now: Reading) -> bool:
            if early and early(now):
                return True
            is_on_the_way = (now.clock or 0) < min(to, clock.budget)
            if is_on_the_way and (reflex := self.reflexes.due(now)):
                due.append((reflex, now))
            return bool(due)

        clock.advance(to, should_stop, watched)
        while due and not clock.stopping:
            self.reflexes.react(*due[-1])
            due.clear()
            clock.advance(to, should_stop, watched)
