"""The game's clock: the one state machine that decides when the game runs and when it stands still."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto

from longplay.producers import game
from longplay.producers.game import ClockSession, Reading, Session
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body, GamePaused
from longplay.schemas.game import GameSpec
from longplay.schemas.rules import BudgetRules, PaceRules

BRAKE_SECONDS = 1  # Of game time. This far from the budget's end, a running game is taken from the player.
_ATTEND_SECONDS = 0.005
TIME_IS_UP = "The game's time is used up."
logger = logging.getLogger("longplay")

EndsEarly = Callable[[Reading], bool]
Watched = Collection[str] | None  # The only stats that an `EndsEarly` looks at. None for any.


class Hold(Enum):
    """A reason for the game to stand still.

    The local stop acts like AGENT_AWAY, and a lost focus suspends a wait too. Those two are asked for when
    they matter, since no event tells of them.
    """

    AGENT_AWAY = auto()  # Or the broker is. It pauses the game between calls, and suspends a wait.
    NOT_LIVE = auto()  # In real time, the model is not playing. It pauses the game between calls.
    TIME_UP = auto()  # The game runs only to the end of its budget, and tools send no more input.
    STOPPING = auto()  # The run is ending. It ends a wait.
    CLOSED = auto()  # The host has given up this game. It ends a wait, and nothing new begins.


class _Resource(Enum):
    """What only one thread at a time may have."""

    CONTROLS = auto()  # For a call or a save. The game is not paused or started under it.
    CLOCK = auto()  # For pausing, starting or advancing the game.


class GameClock:
    """Works the clock of one open game, for any thread. It needs no broker, which may be what has gone.

    Its state is a set of holds and the owner of each resource, under one lock. That lock is never kept while
    the game is waited for, so `hold` and `release` return at once. A call takes the `controls`, and passes
    time with `advance`. Between calls, `tend` acts on the holds.
    """

    def __init__(
        self,
        session: Session,
        sampler: Sampler,
        post: Callable[[Body], None],
        spec: GameSpec,
        budget: BudgetRules,
        pace: PaceRules,
    ) -> None:
        self._session, self._sampler, self._post = session, sampler, post
        self._real_time = pace.real_time
        self.budget = budget.game_seconds or math.inf
        self.runs_for_actions = spec.clock and (pace.real_time or not spec.acts_paused)
        self._lock = threading.Condition()
        self._holds: set[Hold] = set()
        self._owners: dict[_Resource, int] = {}  # Threads.
        self._ran = 0.0
        self._running_since: float | None = None
        self._was_running = False  # At the last `tend`.

    # The state

    def hold(self, reason: Hold) -> None:
        with self._lock:
            self._holds.add(reason)

    def release(self, reason: Hold) -> None:
        with self._lock:
            self._holds.discard(reason)

    def hold_if(self, reason: Hold, applies: bool) -> None:
        if applies:
            self.hold(reason)
        else:
            self.release(reason)

    def is_held(self, *reasons: Hold) -> bool:
        """Whether any of these reasons holds it."""
        with self._lock:
            return not self._holds.isdisjoint(reasons)

    @property
    def stopping(self) -> bool:
        """Whether waits should end now."""
        return self.is_held(Hold.STOPPING, Hold.CLOSED)

    def check_open(self) -> None:
        if self.is_held(Hold.CLOSED):
            raise game.GameExitedError("The game was closed.")

    def is_worked_by_this_thread(self) -> bool:
        """Whether a gesture that is sent now is the clock's own, such as the pause key."""
        with self._lock:
            return self._owners.get(_Resource.CLOCK) == threading.get_ident()

    def seconds_run(self) -> float:
        """The real time for which the game has been left running."""
        with self._lock:
            if self._running_since is None:
                return self._ran
            return self._ran + time.monotonic() - self._running_since

    @contextlib.contextmanager
    def controls(self) -> Iterator[None]:
        """Gives this thread the game's controls, once they are free."""
        with self._owning(_Resource.CONTROLS):
            self.check_open()
            yield

    @contextlib.contextmanager
    def _working(self) -> Iterator[ClockSession]:
        assert isinstance(self._session, ClockSession)
        with self._owning(_Resource.CLOCK):
            with self._lock:
                self._ran, self._running_since = self.seconds_run(), None
            yield self._session

    @contextlib.contextmanager
    def _owning(self, resource: _Resource) -> Iterator[None]:
        with self._lock:
            self._lock.wait_for(lambda: resource not in self._owners)
            self._owners[resource] = threading.get_ident()
        try:
            yield
        finally:
            with self._lock:
                del self._owners[resource]
                self._lock.notify_all()

    def _why_unattended(self) -> str | None:
        if self.is_held(Hold.AGENT_AWAY):
            return "The agent or the broker does not answer."
        return self._sampler.stopped_locally()

    # Between calls

    def tend(self) -> None:
        """Pauses, starts or brakes the game, as its state calls for. Call it once for each sample."""
        if (reading := self._sampler.fresh) is None:
            return
        unattended = self._why_unattended()
        if unattended and reading.paused and self._was_running:
            self._post(GamePaused(unattended))
        self._was_running = not reading.paused
        try:
            with contextlib.ExitStack() as stack:
                with self._lock:  # So that no call comes between the decision and the step.
                    step = self._next_step(reading, bool(unattended))
                    if step in (self.run, self.pause):
                        stack.enter_context(self.controls())
                if step:
                    step()
        except game.GameExitedError:
            raise
        except LongplayError as error:
            logger.warning("The game's clock could not be worked: %s", error)

    def _next_step(self, reading: Reading, is_unattended: bool) -> Callable[[], None] | None:
        if _Resource.CLOCK in self._owners:  # A wait obeys the holds, and brakes, by itself.
            return None
        if self.is_held(Hold.CLOSED) or (self._real_time and reading.game_over):
            return None
        is_between_calls = _Resource.CONTROLS not in self._owners
        must_stand = is_unattended or self.is_held(Hold.NOT_LIVE)
        if reading.paused:
            may_run = self._real_time and not must_stand and not self.is_held(Hold.TIME_UP)
            return self.run if may_run and is_between_calls else None
        if must_stand and is_between_calls:
            return self.pause
        if self.runs_for_actions and self._is_near_the_end(reading):
            return self._brake  # Also in the middle of a tool.
        return None

    # In a call

    def pause(self) -> None:
        """Makes sure that the game is paused, or raises."""
        if isinstance(self._session, ClockSession):
            with self._working() as session:
                session.set_paused(True)

    def run(self) -> None:
        """Leaves the game running, unless its time is up."""
        with self._working() as session:
            if not self.is_held(Hold.TIME_UP):
                session.set_paused(False)
                with self._lock:
                    self._running_since = time.monotonic()

    def pause_if_unplayable(self) -> bool:
        """Pauses the game if nobody could play just now, and returns whether that is so."""
        if not (self.is_held(Hold.AGENT_AWAY) or self._sampler.blocked()):
            return False
        now = self._sampler.sample()
        if now and not now.paused:
            with contextlib.suppress(game.InputBlockedError):  # Tried again once there is focus.
                self.pause()
        return True

    def advance(self, to: float, early: EndsEarly, watched: Watched = None) -> None:
        """Lets the clock reach `to`, within the budget. It stands still while nobody could play.

        In real time the game keeps its own pace and is left running. Otherwise it ends paused.
        """
        if self._real_time:
            self._keep_pace(min(to, self.budget), early)
        else:
            self._run_to(min(to, self.budget), early, watched)

    def _is_near_the_end(self, reading: Reading) -> bool:
        return (reading.clock or 0) >= self.budget - BRAKE_SECONDS

    def _brake(self) -> None:
        """Takes a running game to the exact end of its budget."""
        self.hold(Hold.TIME_UP)
        self._run_to(self.budget, lambda now: False, ())

    def _keep_pace(self, to: float, early: EndsEarly) -> None:
        while not self.stopping:
            left = math.inf
            with contextlib.suppress(game.UnreadableError):
                now = self._session.read()
                if now.game_over:
                    return
                if self._is_near_the_end(now):
                    self._brake()
                    return
                left = to - (now.clock or 0)
                if left <= 0 or early(now):
                    return
            if self.pause_if_unplayable():
                time.sleep(SAMPLE_SECONDS)
            elif self._running_since is None:  # A person's own pause is left alone.
                self.run()
            time.sleep(min(SAMPLE_SECONDS / 2, max(0.002, left / 4)))

    def _run_to(self, to: float, early: EndsEarly, watched: Watched) -> None:
        while not self._is_wait_over(early, watched):
            if self.pause_if_unplayable():
                time.sleep(SAMPLE_SECONDS)
            elif self._run_while_attended(to, early, watched):
                return
        self.pause()

    def _run_while_attended(self, to: float, early: EndsEarly, watched: Watched) -> bool:
        """Runs the game and leaves it paused. Returns False if the wait was only suspended."""
        is_suspended, ask_at = False, 0.0

        def should_stop() -> bool:
            nonlocal is_suspended, ask_at
            if (now := time.monotonic()) >= ask_at:  # It reads a file, and an emulator asks at every frame.
                ask_at = now + _ATTEND_SECONDS
                is_suspended = is_suspended or bool(self._why_unattended())
            return is_suspended or self._is_wait_over(early, watched)

        with self._working() as session:
            reading = self._sampler.sample_until_valid()
            if reading and reading.clock is not None and reading.clock >= to:
                session.set_paused(True)
            else:
                session.advance(to, should_stop)
        return not is_suspended

    def _is_wait_over(self, early: EndsEarly, watched: Watched) -> bool:
        # Not the last sample, whose age would make the same wait end elsewhere in another run.
        assert isinstance(self._session, ClockSession)
        with contextlib.suppress(game.UnreadableError):
            now = self._session.read() if watched is None else self._session.glance(watched)
            if now.game_over or early(now):
                return True
        return self.stopping
