"""One session of a game, driven as the host drives it, with no broker."""

import contextlib
import copy
import json
import math
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from longplay.broker.system.polling import poll
from longplay.producers import game
from longplay.producers.backends.desktop.first_run import NoChanceError, require
from longplay.producers.game import ClockSession, Game, Player, Reading, Result, Seen, UnreadableError
from longplay.producers.random_player import random_player
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body
from longplay.schemas.game import GameSpec, Input, Scenario

_MOST_LOOKS = 6  # Moves that only read or wait do not count, up to this many.
_LONGEST_WAIT = 1  # In game seconds. A player's waits are cut to this.


@dataclass(frozen=True)
class Subject:
    """The game and the scenario that are being checked."""

    game: Game
    spec: GameSpec
    scenario: Scenario
    display: str | None
    patience: float = 30  # How many seconds a check waits for something to happen.
    posted: list[Body] = field(default_factory=list)  # By all of its sessions.

    @contextlib.contextmanager
    def opened(self, save: bytes | None = None) -> Iterator["SessionDriver"]:
        """A new session of the game, or one that goes on from a save."""
        with tempfile.TemporaryDirectory(prefix="longplay-check-", ignore_cleanup_errors=True) as folder:
            driver = SessionDriver(self, Path(folder), save)
            with contextlib.closing(driver.session):
                yield driver


@dataclass(frozen=True)
class Choice:
    """What a baseline was given, with its memory as JSON, and what it made of that."""

    seen: tuple[Seen, ...]
    memory: str
    calls: list[tuple[str, Mapping[str, Any]]]
    memory_after: str


def choose(player: Player, seen: Sequence[Seen], memory: str) -> Choice:
    """Asks a baseline for a move."""
    notes = json.loads(memory)
    calls = list(player(list(seen), notes).calls)
    try:
        return Choice(tuple(seen), memory, copy.deepcopy(calls), json.dumps(notes))
    except (TypeError, ValueError) as error:
        raise LongplayError(f"The baseline's memory is not JSON: {error}.") from None


class SessionDriver:
    """Plays one session for the checks. While `refuses_input` is set, only the clock may send gestures."""

    def __init__(self, subject: Subject, folder: Path, save: bytes | None) -> None:
        self.subject, self.spec, self.folder = subject, subject.spec, folder
        self.refuses_input = False
        self.tools = {tool.name: tool for tool in subject.game.tools}
        earlier, scenario = _descendants(), subject.scenario
        launch = game.Launch(
            scenario, scenario.seed, folder, subject.display, save, self._announce, post=subject.posted.append
        )
        self.session: game.Session = subject.game.open(launch)
        # None for a game that was running already, which is not ours to end.
        self.process = next((one for one in _descendants() - earlier if one.pid == self.session.pid), None)
        self.choices: list[Choice] = []  # The baseline's, so far.
        self.told: list[str] = []  # The text of each call's result.
        self._seen: list[Seen] = []

    @property
    def clock(self) -> ClockSession:
        if not self.spec.clock:
            raise NoChanceError("The game has no clock.")
        if not isinstance(self.session, ClockSession):
            raise LongplayError("The spec says that it has a clock, and its session is no ClockSession.")
        return self.session

    @property
    def player(self) -> Player:
        players = self.subject.game.players
        by_chance = random_player(self.spec.moves, self.subject.scenario.seed) if self.spec.moves else None
        if (player := players.get("script") or by_chance or players.get("idle")) is None:
            raise NoChanceError("The game has no baseline to choose the calls.")
        return player

    def read(self) -> Reading:
        """A valid reading. A game that stays unreadable raises its own error."""
        reading = poll(self.session.read, self.subject.patience / 10, ignore=(UnreadableError,))
        return reading or self.session.read()

    def standing(self) -> dict[str, Any]:
        """The clock and the stats that are known."""
        now = self.read()
        known = {name: value for name, value in now.stats.items() if not _is_nan(value)}
        return {"clock": now.clock, **known}

    def now(self) -> float:
        """The game's clock."""
        if (clock := self.read().clock) is None:
            raise LongplayError("A reading has no clock.")
        return clock

    def calls(self, moves: int) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """What the game's baseline would call. Give each to `call` before taking the next."""
        player = self.player
        is_script = player is self.subject.game.players.get("script")
        for _ in range(moves + _MOST_LOOKS):
            if moves == 0 or self.read().game_over:
                return
            if not self._has_looked():
                self.call("observe", {})
            memory = self.choices[-1].memory_after if self.choices else "{}"
            move, self._seen = choose(player, self._seen, memory), []
            self.choices.append(move)
            require(move.calls, "The baseline made a move with no call.")
            if not is_script or any(self.acts(name) for name, _ in move.calls):
                moves -= 1
            yield from move.calls

    def play(self, moves: int) -> Iterator[tuple[str, Mapping[str, Any], Result]]:
        """Makes the baseline's calls, and gives each with its result."""
        for name, arguments in self.calls(moves):
            yield name, arguments, self.call(name, arguments)

    def acts(self, name: str) -> bool:
        return name in self.tools and self.tools[name].effect == "acts"

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """Makes a call of one of the game's tools, or of the host's `observe` or `wait`."""
        if name == "wait" and self.spec.clock:
            self.clock.advance(self.now() + min(arguments["seconds"], _LONGEST_WAIT), lambda: False)
            result = self.session.observe()
        elif name == "observe":
            result = self.session.observe()
        else:
            result = self._use(name, arguments)
        self.session.inbox.keep_unless_in(result.text)
        self.told.append(result.text)
        self._seen.append(Seen(name, result.status == "ok", result.text))
        return result

    def _announce(self, gesture: Input) -> None:
        if self.refuses_input:
            raise game.InputBlockedError("Input is stopped.")

    def _has_looked(self) -> bool:
        """Whether the last result showed the game. The host's own tools all do."""
        if not (self._seen and self._seen[-1].ok):
            return False
        tool = self.tools.get(self._seen[-1].tool)
        return tool is None or tool.observes

    def _use(self, name: str, arguments: Mapping[str, Any]) -> Result:
        require(name in self.tools, f"The baseline calls {name!r}, which is no tool.")
        parsed = self.tools[name].parse(json.dumps(arguments))
        if isinstance(parsed, Result):
            raise LongplayError(f"The baseline calls {name} wrongly. {parsed.text}")
        if not (self.acts(name) and self.spec.clock and not self.spec.acts_paused):
            return self.tools[name].call(self.session, parsed)
        self._set_paused(False)  # It must run in order to take input.
        try:
            return self.tools[name].call(self.session, parsed)
        finally:
            self._set_paused(True)

    def _set_paused(self, paused: bool) -> None:
        refused, self.refuses_input = self.refuses_input, False
        self.clock.set_paused(paused)
        self.refuses_input = refused


@contextlib.contextmanager
def meanwhile(look: Callable[[], object], period: float) -> Iterator[None]:
    """Calls `look` on another thread during the block, at least once. An unreadable game is passed over."""
    has_ended = threading.Event()

    def repeat() -> None:
        while True:
            with contextlib.suppress(UnreadableError):
                look()
            if has_ended.wait(period):
                return

    with ThreadPoolExecutor(1) as pool:
        looking = pool.submit(repeat)
        try:
            yield
        finally:
            has_ended.set()
        looking.result()


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))
