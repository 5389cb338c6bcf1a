"""One running game of Stronghold Crusader."""

import collections
import hashlib
import logging
import re
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.stream.reader import ReaderMessage, ReaderSample, StreamReader
from longplay.producers.game import (
    ClockSession,
    GameExitedError,
    InputBlockedError,
    Launch,
    Reading,
    Result,
    UnreadableError,
)
from longplay.producers.games.stronghold import hotkeys, observation, saves
from longplay.producers.games.stronghold.camera import CameraControl, camera_of
from longplay.producers.games.stronghold.clock import KeyClock, tick_of
from longplay.producers.games.stronghold.data import StrongholdData
from longplay.producers.games.stronghold.heap import HeapMonitor
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.launcher import (
    RunningGame,
    StrongholdSettings,
    desktop_environment,
    wait_for,
)
from longplay.producers.games.stronghold.map_queries import MapQueries
from longplay.producers.games.stronghold.observation import Camera, Observation
from longplay.producers.games.stronghold.scenarios import task_of
from longplay.producers.messages import MOST_MESSAGES, Inbox, tidied
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import GameFaulted, GameNoted
from longplay.schemas.game import Input

if TYPE_CHECKING:
    from PIL.Image import Image

logger = logging.getLogger("longplay")
KEYS = KeyPolicy(allowed=("z", "x"))  # Zoom. Others pause, change speed, open menus or turn the map.
_MULTIPLAYER = re.compile(r"\bmultiplayerGame=1\b")
_FIRST_LINES = 8  # So many failed samples in a row mean a menu, not bad luck.
_FOCUS_SECONDS = 60
_FEEDBACK = ("Panel_Feedback", "Feedback_1")  # The channels on which the game answers a click.


def encode(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class StrongholdSession(ClockSession):
    def __init__(self, settings: StrongholdSettings, data: StrongholdData, launch: Launch) -> None:
        self.data, self._launch = data, launch
        self._heap = HeapMonitor(data.heap)
        self._latest: Observation | None = None  # Once the scenario is loaded.
        self._has_begun = False  # The clock has its origin.
        self._barred: str | None = None
        self._lock = threading.Lock()
        self.inbox = Inbox()
        self._feedback: collections.deque[ReaderMessage] = collections.deque(maxlen=MOST_MESSAGES)
        self.pictured: Camera | None = None  # The camera of the newest screenshot.
        with ExitStack() as stack:
            self._connect(settings, stack)
            self._begin(settings)
            self._started = stack.pop_all()

    def _connect(self, settings: StrongholdSettings, stack: ExitStack) -> None:
        # An interrupted reader spoils the game's process, so a game of our own is ended before it.
        last = stack.enter_context(ExitStack())
        self._desktop = desktop = RunningGame(settings, self.data, self._launch, stack)
        self.pid, self._environment = desktop.process.pid, desktop_environment(self._launch.display)
        command = [*(settings.reader or ()), "watch", "--interval-ms", str(self.data.interval_ms)]
        reader = StreamReader(
            command, observation.parse, self._environment, self._take, self._overhear, self._take_message
        )
        self.reader = last.enter_context(closing(reader))
        try:
            reader.await_lines(_FIRST_LINES)
        except GameExitedError as error:
            desktop.check()
            raise LongplayError(f"{error} It said: {reader.last_words or 'nothing'}") from None
        if self._barred:
            raise LongplayError(self._barred)
        if reader.valid:
            raise UsageError("The game is in a map, and a save loads from the main menu. Close the game.")
        self.controls = Controls(desktop.window, KEYS, self._announce)
        if why := self.controls.blocked():
            logger.warning("%s", why)
            wait_for(lambda: not self.controls.blocked(), _FOCUS_SECONDS)
        self.screen = Interface(
            self.controls, reader, self.data, hotkeys.read(desktop.folder, self.data.keys)
        )

    def _begin(self, settings: StrongholdSettings) -> None:
        launch, task = self._launch, task_of(self._launch.scenario.name, self.data)
        self._saves = saves.SaveMenus(self.screen, self._desktop.folder, task.save, launch.folder)
        self.notes, file = (
            saves.unpack(launch.save) if launch.save else (saves.SessionState(), self._saves.scenario())
        )
        self.clock, seen = KeyClock(self.screen), self._saves.load(file)
        if seen.map_name != task.map:
            self.clock.set_paused(True)
            raise UsageError(
                f"The save {task.save!r} is of the map {seen.map_name!r}, not {task.map!r}. "
                "Replace it, or correct `map` under [scenarios] in `corrections`."
            )
        speed = self.clock.set_speed()
        self._latest = seen = self.screen.look()
        if self.notes.origin is None:
            self.notes.origin = tick_of(seen)
        self.clock.origin, self._has_begun = self.notes.origin, True
        self.surveyor = MapQueries(settings.reader or (), self._environment, self.data)
        self.view = CameraControl(self.screen, self.surveyor.atlas)
        centre = camera_of(seen).centre
        self.keep = self.notes.built.setdefault("keep", self.surveyor.atlas.keep(centre) or centre)
        digest = hashlib.sha256(file).hexdigest()
        launch.post(GameNoted("loaded", {"sha256": digest, "tick": tick_of(seen), "speed": round(speed, 1)}))

    def read(self) -> Reading:
        self._desktop.check()
        seen = self.reader.now().seen
        if self._barred:
            raise UnreadableError("unavailable", self._barred)
        return Reading(
            observation.stats_of(seen, self.data),
            observation.compact(seen, self.data),
            self.clock.seconds(seen),
            bool(seen.paused),
            warning=observation.warning(seen),
        )

    def observe(self) -> Result:
        self.pictured = (seen := self.screen.look()).camera
        return Result("ok", self.report(seen), picture=True)

    def report(self, seen: Observation) -> str:
        """The compact observation, with each message that the player has not had yet."""
        messages = self.inbox.take().records(self.clock.seconds(seen))
        extras = {"warning": observation.warning(seen), "messages": messages}
        return encode(observation.compact(seen, self.data) | {k: v for k, v in extras.items() if v})

    def feedback(self, since: float) -> list[str]:
        """What the game has said of clicks after that moment. An older refusal may still be showing."""
        said = [message.text for message in list(self._feedback) if message.began > since]
        for text in said:
            self.inbox.take_one(text)
        return [tidied(text) for text in said]

    def showing(self) -> list[str]:
        return self.reader.showing()

    def capture(self) -> "Image":
        return self._desktop.filmed.capture()

    def blocked(self) -> str | None:
        return self._barred or self.controls.blocked()

    def set_paused(self, paused: bool) -> None:
        self.clock.set_paused(paused)

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        self.clock.advance(to, stop)

    def save(self) -> bytes:
        try:
            return saves.pack(self.notes, self._saves.save())
        except OSError as error:
            raise LongplayError(f"Saving failed at {error.filename}: {error.strerror}.") from None
        finally:
            self.set_paused(True)  # Had the dialog not opened, the name's letters were hotkeys.

    def close(self) -> None:
        with self._lock:
            self._started.close()

    # Called on the reader's threads

    def _take(self, sample: ReaderSample[Observation]) -> None:
        seen, before = sample.seen, self._latest
        for event in self._heap.take(seen.managed_heap, sample.at):
            self._launch.post(event)
        if before is None or seen.game_time is None:
            return
        # The generation also rises after every failed sample, so it proves no reload. These do.
        is_same = (seen.map_name, seen.local_player_id) == (before.map_name, before.local_player_id)
        if not is_same or seen.game_time < tick_of(before):
            self._bar("left_scenario", "Another game was loaded in the scenario's place.", "restart")
        elif seen.paused is not None:
            self._latest = seen

    def _take_message(self, message: ReaderMessage) -> None:
        """Its time is that of the sample before it, and unknown while the scenario is being loaded."""
        seen = self._latest
        self.inbox.add(message.text, self.clock.seconds(seen) if seen and self._has_begun else None)
        if message.channel in _FEEDBACK:
            self._feedback.append(message)

    def _overhear(self, line: str) -> None:
        if _MULTIPLAYER.search(line):
            self._bar("multiplayer", "This is a multiplayer game, which Longplay does not play.", "end")

    def _bar(self, name: str, reason: str, action: Literal["restart", "end"]) -> None:
        if self._barred != reason and not (self._barred and action == "restart"):
            self._barred = reason
            self._launch.post(GameFaulted(name, reason, action))

    def _announce(self, gesture: Input) -> None:
        if self._barred:
            raise InputBlockedError(self._barred)
        self._launch.announce(gesture)
