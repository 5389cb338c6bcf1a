"""A game that is started from its seed, and played with the host's tools and clock but with no log."""

import contextlib
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from longplay.broker.system.polling import poll
from longplay.producers.backends.emulator.session import EmulatorSession
from longplay.producers.game import Game, GameExitedError, Launch, Reading, Result, Session, UnreadableError
from longplay.producers.host.clock import GameClock, Hold
from longplay.producers.host.hosted_game import HostedGame
from longplay.producers.host.sampler import Sampler, standing_of
from longplay.producers.host.tool_runner import ToolRunner
from longplay.schemas import events
from longplay.schemas.game import GameSpec, Scenario, Standing
from longplay.schemas.rules import Rules

_READ_SECONDS = 60
_NO_LOG = cast(Any, None)  # For the parts of a host that log calls and gestures. `ToolRunner.use` needs none.


class FreshGame:
    """One game, which is always paused between calls. All but `stop` blocks, and is for one thread.

    It never loads a save from a log, only those that it made itself.
    """

    def __init__(self, game: Game, spec: GameSpec, scenario: Scenario, start: events.RunStarted) -> None:
        self.game, self.spec = game, spec
        self._scenario, self._start, self._rules = scenario, start, start.rules
        self.pass_time: Callable[[float], None] = self.advance  # What a tool that takes game time calls.
        self.inputs: list[events.ControlsHeld] = []  # An emulator's, since the caller last cleared them.
        self.frames: dict[int, events.FrameShown] = {}  # The same.
        self._runner: ToolRunner | None = None
        self._folder: Path | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._runner is not None

    def open(self, save: bytes | None = None) -> None:
        """Starts the game anew, from its seed or from what `save` gave."""
        self.close()
        self._folder = Path(tempfile.mkdtemp(prefix="longplay-rerun-"))
        launch = Launch(
            self._scenario,
            self._start.seed,
            self._folder,
            save=save,
            post=self._note,
            view=self._rules.assists.view,
            pass_time=lambda to: self.pass_time(to),
            revision=self._start.game.revision,
            untrusted=True,
        )
        session = self.game.open(launch)
        sampler = Sampler(session, lambda body: None, lambda error: None, lambda: None)
        with self._lock:
            self._wire(sampler, session)
        self.check_open()
        sampler.look()  # Clicks are scaled by the size of the window.
        self.inputs, self.frames = [], {}

    def play_by(self, rules: Rules) -> None:
        """Takes a run's rules from here on, since a fork may have others than its parent."""
        self._rules = rules
        if self._runner:
            with self._lock:
                self._wire(self._runner.hosted.sampler, self._runner.hosted.session)

    def use(self, name: str, arguments: str) -> Result:
        """Calls one of the game's own tools, as far as the view offers it."""
        return self._open_runner.use(name, arguments)

    def react(self, name: str) -> bool:
        """Lets a reflex act, and returns whether it was due."""
        hosted, now = self._open_runner.hosted, self.read()
        reflex = next(reflex for reflex in self.game.reflexes if reflex.name == name)
        is_due = now.phase == reflex.phase and not now.game_over and reflex.due(now)
        if is_due:
            hosted.guarded(lambda: reflex.run(hosted.session))
        return is_due

    def advance(self, to: float) -> None:
        """Lets the clock reach `to`, within the budget."""
        hosted = self._open_runner.hosted
        if isinstance(hosted.session, EmulatorSession):
            hosted.session.skip_to(min(to, hosted.clock.budget))
        elif self.spec.clock:
            hosted.clock.advance(to, lambda now: False, ())
        self.check_open()

    def look(self) -> None:
        """Has an emulator show its present frame."""
        self._open_runner.hosted.session.observe()

    def read(self) -> Reading:
        session = self._open_runner.hosted.session
        return poll(session.read, _READ_SECONDS, ignore=(UnreadableError,)) or session.read()

    def standing(self) -> Standing:
        return standing_of(self.read())

    def save(self) -> bytes:
        return self._open_runner.hosted.session.save()

    def stop(self) -> None:
        """Ends the game from any thread, so that whatever is under way raises."""
        with self._lock:
            self._is_stopped, runner = True, self._runner
        if runner:
            runner.hosted.clock.hold(Hold.CLOSED)
            runner.hosted.session.close()

    def check_open(self) -> None:
        if self._is_stopped:
            raise GameExitedError("The game was closed.")

    def close(self) -> None:
        runner, self._runner = self._runner, None
        with contextlib.ExitStack() as stack:
            if self._folder:
                stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            if runner:
                runner.hosted.session.close()

    @property
    def _open_runner(self) -> ToolRunner:
        self.check_open()
        assert self._runner
        return self._runner

    def _wire(self, sampler: Sampler, session: Session) -> None:
        rules = self._rules.changed(real_time=False)
        clock = GameClock(session, sampler, self._note, self.spec, rules.budget, rules.pace)
        width, view = rules.context.picture_width, rules.assists.view
        hosted = HostedGame(self.spec, session, sampler, clock, _NO_LOG, _NO_LOG, self._note, width, view)
        self._runner = ToolRunner(self.game, hosted, rules)

    def _note(self, body: events.Body) -> None:
        if isinstance(body, events.ControlsHeld):
            self.inputs.append(body)
        elif isinstance(body, events.FrameShown):
            self.frames[body.frame] = body
