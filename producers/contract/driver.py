"""One session of a game, driven as the host drives it, with no broker."""

import contextlib
import copy
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from longplay.producers.game import (
    ClockSession,
    Game,
    InputBlockedError,
    Launch,
    Player,
    Reading,
    Result,
    Seen,
    Session,
    UnreadableError,
)
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Body
from longplay.schemas.game import GameSpec, Input, Scenario

PATIENCE_SECONDS = 30
_MOST_LOOKS = 6  # Moves that only read or wait do not count, up to this many.
_LONGEST_WAIT = 1  # In game seconds. A player's waits are cut to this.


class BreachError(LongplayError):
    """The game does not keep the contract."""


class NotTriedError(Exception):
    """The check does not apply to this game. The message says why."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise BreachError(problem)


def soon(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


@dataclass(frozen=True)
class Subject:
    """What is being checked."""

    game: Game
    spec: GameSpec
    scenario: Scenario
    display: str | None
    posted: list[Body] = field(default_factory=list)  # By all of its sessions.

    @contextlib.contextmanager
    def opened(self, save: bytes | None = None) -> Iterator["SessionDriver"]:
        with tempfile.TemporaryDirectory(prefix="longplay-check-", ignore_cleanup_errors=True) as folder:
            trial = SessionDriver(self, Path(folder), save)
            with contextlib.closing(trial.session):
                yield trial


@dataclass
class _Gate:
    """Stands where the host logs each gesture."""

    is_shut: bool = False
    passed: list[Input] = field(default_factory=list)

    def __call__(self, gesture: Input) -> None:
        if self.is_shut:
            raise InputBlockedError("Input is stopped.")
        self.passed.append(gesture)


@dataclass(frozen=True)
class Choice:
    """What a baseline was given, with its memory as JSON, and what it made of that."""

    seen: tuple[Seen, ...]
    memory: str
    calls: list[tuple[str, Mapping[str, Any]]]
    memory_after: str


def choose(player: Player, seen: Sequence[Seen], memory: str) -> Choice:
    notes = json.loads(memory)
    calls = list(player(list(seen), notes).calls)
    try:
        return Choice(tuple(seen), memory, copy.deepcopy(calls), json.dumps(notes))
    except (TypeError, ValueError) as error:
        raise BreachError(f"The baseline's memory is not JSON: {error}.") from None


class SessionDriver:
    def __init__(self, subject: Subject, folder: Path, save: bytes | None) -> None:
        self.subject, self.spec, self.folder, self.gate = subject, subject.spec, folder, _Gate()
        self.tools = {tool.name: tool for tool in subject.game.tools}
        earlier, scenario = _descendants(), subject.scenario
        launch = Launch(
            scenario, scenario.seed, folder, subject.display, save, self.gate, post=subject.posted.append
        )
        self.session: Session = subject.game.open(launch)
        # None for a game that was running already, which is not ours to end.
        self.process = next((one for one in _descendants() - earlier if one.pid == self.session.pid), None)
        self.choices: list[Choice] = []  # The baseline's, so far.
        self.told: list[str] = []  # The text of each call's result.
        self._seen: list[Seen] = []

    @property
    def clock(self) -> ClockSession:
        if not self.spec.clock:
            raise NotTriedError("The game has no clock.")
        if not isinstance(self.session, ClockSession):
            raise BreachError("The spec says that it has a clock, and its session is no ClockSession.")
        return self.session

    @property
    def player(self) -> Player:
        players = self.subject.game.players
        if (player := players.get("script") or players.get("idle")) is None:
            raise NotTriedError("The game has no baseline to choose the calls.")
        return player

    def read(self) -> Reading:
        deadline = time.monotonic() + PATIENCE_SECONDS / 10
        while True:
            try:
                return self.session.read()
            except UnreadableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def now(self) -> float:
        if (clock := self.read().clock) is None:
            raise BreachError("A reading has no clock.")
        return clock

    def calls(self, moves: int) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """What the game's baseline would call. Give each to `call` before taking the next."""
        players, player = self.subject.game.players, self.player
        for _ in range(moves + _MOST_LOOKS):
            if moves == 0 or self.read().game_over:
                return
            if not (self._seen and self._seen[-1].ok and self._observes(self._seen[-1].tool)):
                self.call("observe", {})
            memory = self.choices[-1].memory_after if self.choices else "{}"
            move, self._seen = choose(player, self._seen, memory), []
            self.choices.append(move)
            require(move.calls, "The baseline made a move with no call.")
            moves -= any(self.acts(name) for name, _ in move.calls) or player is not players.get("script")
            yield from move.calls

    def acts(self, name: str) -> bool:
        return name in self.tools and self.tools[name].effect == "acts"

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        if name == "wait" and self.spec.clock:
            self.clock.advance(self.now() + min(arguments["seconds"], _LONGEST_WAIT), lambda: False)
        if name == "observe" or (name == "wait" and self.spec.clock):
            result = self.session.observe()
        else:
            result = self._use(name, arguments)
        self.session.inbox.keep_unless_in(result.text)
        self.told.append(result.text)
        self._seen.append(Seen(name, result.status == "ok", result.text))
        return result

    def _observes(self, name: str) -> bool:
        return name not in self.tools or self.tools[name].observes

    def _use(self, name: str, arguments: Mapping[str, Any]) -> Result:
        require(name in self.tools, f"The baseline calls {name!r}, which is no tool.")
        parsed = self.tools[name].parse(json.dumps(arguments))
        if isinstance(parsed, Result):
            raise BreachError(f"The baseline calls {name} wrongly. {parsed.text}")
        with self.running() if self.acts(name) else contextlib.nullcontext():
            return self.tools[name].call(self.session, parsed)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Lets a game run if it must in order to take input. Working the clock always passes the gate."""
        if not self.spec.clock or self.spec.acts_paused:
            yield
            return
        self._set_paused(False)
        try:
            yield
        finally:
            self._set_paused(True)

    def _set_paused(self, paused: bool) -> None:
        was_shut, self.gate.is_shut = self.gate.is_shut, False
        self.clock.set_paused(paused)
        self.gate.is_shut = was_shut


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))
