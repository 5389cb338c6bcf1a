"""A running episode, and the tools that step it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from longplay.producers.backends.gym.episode import Episode, StepError, breaking
from longplay.producers.backends.gym.snapshots import Snapshots
from longplay.producers.game import (
    Arguments,
    GameExitedError,
    Launch,
    Reading,
    Result,
    Session,
    Tool,
    ToolError,
)
from longplay.schemas.events import EnvAction, EnvironmentReset, EnvironmentRestored, EnvironmentStepped
from longplay.schemas.game import Input, ToolStatus, View

if TYPE_CHECKING:
    from PIL.Image import Image

E = TypeVar("E", bound=Episode)
T = TypeVar("T")
_STEPS_PER_EVENT = 500  # So that an event fits in the log, however many numbers an action has.


def episode_tool(
    name: str,
    arguments: type[Arguments],
    run: Callable[[Any, Any], Result],
    view: View = "screen",
    effect: Literal["reads", "acts"] = "acts",
) -> Tool:
    """A tool whose `run(session, arguments)` may read `session.episode`.

    One that acts calls `session.step`, as often as it likes, and returns `session.shown()`.
    """

    def call(session: EnvironmentSession[Any], given: Arguments) -> Result:
        return session.carry_out(lambda: run(session, given), acts=effect == "acts")

    return Tool(name, arguments, call, effect, observes=effect == "acts", view=view)


class EnvironmentSession(Session, Generic[E]):
    """An episode on a thread of its own, since a renderer may work only on the thread that made it.

    With `snapshot_seconds`, it keeps a snapshot whenever the calls since the last one have taken that long.
    """

    can_be_black = True

    def __init__(
        self, begin: Callable[[], E], launch: Launch, pictures: bool, snapshot_seconds: float | None = None
    ) -> None:
        self._launch, self._has_pictures = launch, pictures
        self._snapshots = Snapshots[E](launch.kept, snapshot_seconds)
        self._thread = ThreadPoolExecutor(1, "environment")
        self._lock = threading.Lock()  # For what other threads read.
        self._end_reason: str | None = None
        self._is_stepping = False  # The present call has announced its input.
        self._steps: list[tuple[EnvAction, float]] = []  # Of the present call, each with its reward.
        self._unlogged: list[tuple[EnvAction, float]] = []  # Of the calls that have ended.
        self._picture: tuple[int, Image | None] | None = None  # With the step that it shows.
        self.episode = self._on_its_thread(begin)
        self._on_its_thread(self._take_reading)
        launch.post(EnvironmentReset(self._digest))

    def skip_inputs(self, digests: Sequence[str]) -> int:
        return self._on_its_thread(lambda: self._restore(digests))

    def step(self, actions: Iterable[EnvAction], label: str, stop: Callable[[], object] | None = None) -> int:
        """Makes steps until the actions run out, the episode ends, or `stop()` is true after one of them.

        Returns how many it made. `actions` may be a generator that looks at the episode between steps.
        A call's first `label` tells people what was pressed.
        """
        episode, steps, before = self.episode, self._steps, self.episode.steps
        if episode.over:
            return 0
        if not self._is_stepping:
            self._launch.announce(Input("buttons", detail=label))
            self._is_stepping = True
        for action in actions:
            steps.append((action, episode.step(action)))
            if episode.over or self._end_reason or (stop and stop()):
                break
        return episode.steps - before

    def shown(self, head: str = "", status: ToolStatus = "ok", remedy: str = "", halt: str = "") -> Result:
        """A result that shows the game. Every view gets `head` first, so it must tell nothing hidden."""
        episode = self.episode
        with breaking("as it was shown"):  # A player that is left blind would get a score not its own.
            text = "\n".join(filter(None, (head, episode.text())))
            screen = "\n".join(filter(None, (head, episode.screen()))) or None
            return Result(status, text, remedy, self._has_pictures, episode.ansi(), halt, screen)

    def carry_out(self, run: Callable[[], Result], acts: bool) -> Result:
        """The result of a tool. See `episode_tool`."""
        return self._on_its_thread(lambda: self._act(run) if acts else run())

    def observe(self) -> Result:
        return self._on_its_thread(self.shown)

    def read(self) -> Reading:
        """The state after the last call. The steps that led to it are logged first.

        The host reads after each call, but only once after all the calls of a restore, which so logs little.
        """
        with self._lock:
            self._require_open()
            self._log_steps()
            return self._reading

    def capture(self) -> "Image | None":
        if not self._has_pictures:
            return None
        if self._picture and self._is_stepping:  # A long call must not hold up the video.
            return self._picture[1]
        return self._on_its_thread(self._draw)

    def close(self) -> None:
        with self._lock:
            self._end_reason = self._end_reason or "The environment was closed."
            try:
                self._thread.submit(self.episode.close)
            except RuntimeError:  # It has been shut down by an earlier call.
                return
            self._thread.shutdown(wait=False)
        if not self._is_stepping:  # A step that hangs must not keep the host from leaving.
            self._thread.shutdown()

    def _act(self, run: Callable[[], Result]) -> Result:
        if self.episode.over:
            return Result("refused", "The game is over.", "Nothing more can be played.")
        before, began = self.episode.steps, time.monotonic()
        try:
            result = run()
        except ToolError as error:
            result = error.result
        except StepError as error:
            self._end_reason = str(error)
            raise
        finally:
            self._is_stepping = False
            if not self._end_reason:  # Also after a fault in the tool, since its steps were made.
                self._take_reading()
        self._require_open()  # A call that was cut short by closing has no result.
        if result.status == "refused" and self.episode.steps != before:  # A restore passes over refusals.
            result = replace(result, status="partial")
        self._snapshots.after_call(self.episode, self._digest, time.monotonic() - began)
        return replace(result, digest=self._digest)

    def _restore(self, digests: Sequence[str]) -> int:
        calls, episode = self._snapshots.newest_of(digests)
        if episode:
            self.episode.close()
            self.episode = episode
            self._take_reading()
            self._launch.post(EnvironmentRestored(episode.steps, self._digest))
        return calls

    def _take_reading(self) -> None:
        reading, digest = self.episode.reading(), self.episode.digest()
        with self._lock:
            self._reading, self._digest = reading, digest
            self._unlogged += self._steps
            self._steps.clear()

    def _log_steps(self) -> None:
        steps, self._unlogged = self._unlogged, []
        before = self._reading.state["step"] - len(steps)
        for start in range(0, len(steps), _STEPS_PER_EVENT):
            actions, rewards = zip(*steps[start : start + _STEPS_PER_EVENT], strict=True)
            is_last = start + len(actions) == len(steps)
            digest = self._digest if is_last else None
            self._launch.post(EnvironmentStepped(before + start, actions, rewards, digest))

    def _draw(self) -> "Image | None":
        if self._picture is None or self._picture[0] != self.episode.steps:
            self._picture = self.episode.steps, self.episode.picture()
        return self._picture[1]

    def _on_its_thread(self, work: Callable[[], T]) -> T:
        with self._lock:
            self._require_open()
            done = self._thread.submit(work)
        return done.result()

    def _require_open(self) -> None:
        if self._end_reason:
            raise GameExitedError(self._end_reason)
