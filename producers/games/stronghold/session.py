"""One running game of Stronghold Crusader."""

import collections
import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Literal

from longplay.producers import game
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.backends.stream.reader import ReaderMessage, ReaderSample, StreamReader
from longplay.producers.games.stronghold import observation, saves
from longplay.producers.games.stronghold.camera import CameraControl, camera_of
from longplay.producers.games.stronghold.clock import KeyClock, tick_of
from longplay.producers.games.stronghold.data import StrongholdData
from longplay.producers.games.stronghold.heap import HeapMonitor
from longplay.producers.games.stronghold.interface import Interface, read_hotkeys
from longplay.producers.games.stronghold.launcher import RunningGame, StrongholdSettings, desktop_environment
from longplay.producers.games.stronghold.map_queries import MapQueries
from longplay.producers.games.stronghold.observation import Camera, Observation
from longplay.producers.messages import MOST_MESSAGES, Inbox, tidied
from longplay.producers.tool_functions import encode
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import GameFaulted, GameNoted
from longplay.schemas.game import Input

logger = logging.getLogger("longplay")
KEYS = KeyPolicy(allowed=("z", "x"))  # Zoom. Others pause, change speed, open menus or turn the map.
_MULTIPLAYER = re.compile(r"\bmultiplayerGame=1\b")
_FIRST_LINES = 8  # So many failed samples in a row mean a menu, not bad luck.
_FEEDBACK = ("Panel_Feedback", "Feedback_1")  # The channels on which the game answers a click.


class StrongholdSession(DesktopSession, game.ClockSession):
    """A running game. Tools work it through `ui` and `camera`, and learn the ground from `maps`."""

    def __init__(self, settings: StrongholdSettings, data: StrongholdData, launch: game.Launch) -> None:
        self.data, self._launch = data, launch
        self._reader_command = settings.reader or ()
        self._environment = desktop_environment(launch.display)
        self._heap = HeapMonitor(data.heap)
        self._latest: Observation | None = None  # Once the scenario is loaded, and the clock has its origin.
        self._barred: str | None = None  # Why no more input may be sent.
        self.inbox = Inbox()
        self._feedback: collections.deque[ReaderMessage] = collections.deque(maxlen=MOST_MESSAGES)
        self.pictured: Camera | None = None  # The camera of the newest screenshot.
        with ExitStack() as stack:
            # An interrupted reader spoils the game's process, so a game of our own is ended before it.
            closed_last = stack.enter_context(ExitStack())
            self._running = running = RunningGame(settings, data, launch, stack)
            self.reader = closed_last.enter_context(closing(self._start_reader()))
            self._require_main_menu()
            controls = Controls(running.window, KEYS, self._announce)
            super().__init__(controls, lambda: self._resources.close(), running.filmed)
            self.ui = Interface(controls, self.reader, data, read_hotkeys(running.folder, data.keys))
            self.clock = KeyClock(self.ui)
            with running.window.keeping_focus():  # Steam's window may take it during a load.
                self._begin(self._load())
                running.window.verify()
            self._resources: ExitStack = stack.pop_all()

    def _start_reader(self) -> StreamReader[Observation]:
        return StreamReader(
            [*self._reader_command, "watch", "--interval-ms", str(self.data.interval_ms)],
            observation.parse,
            self._environment,
            self._on_sample,
            self._on_diagnostic,
            self._on_message,
        )

    def _require_main_menu(self) -> None:
        try:
            self.reader.await_lines(_FIRST_LINES)
        except game.GameExitedError as error:
            self._running.check()
            raise LongplayError(f"{error} It said: {self.reader.last_diagnostic or 'nothing'}") from None
        if self._barred:
            raise LongplayError(self._barred)
        if self.reader.valid_lines:
            raise UsageError("The game is in a map, and a save loads from the main menu. Close the game.")

    def _load(self) -> bytes:
        """Loads the checkpoint, or else the scenario's save. Returns the game's file."""
        launch, scenario = self._launch, self.data.saved_scenario(self._launch.scenario.name)
        self._saves = saves.SaveMenus(self.ui, self._running.folder, launch.folder)
        if launch.save:
            self.state, file = saves.unpack(launch.save)
        else:
            self.state, file = saves.SessionState(), self._saves.read(scenario.save)
        seen = self._saves.load(file)
        if seen.map_name != scenario.map:
            self.clock.set_paused(True)
            raise UsageError(
                f"The save {scenario.save!r} is of the map {seen.map_name!r}, not {scenario.map!r}. "
                "Replace it, or correct `map` under [scenarios] in `corrections`."
            )
        return file

    def _begin(self, file: bytes) -> None:
        """Sets the speed and the clock's origin in the game that was just loaded, and finds the keep."""
        speed = self.clock.set_speed()
        seen = self.ui.look()
        if self.state.origin is None:
            self.state.origin = tick_of(seen)
        self.clock.origin = self.state.origin
        self._latest = seen
        self.maps = MapQueries(self._reader_command, self._environment, self.data)
        self.camera = CameraControl(self.ui, self.maps.world_map)
        centre = camera_of(seen).centre
        self.keep = self.state.built.setdefault("keep", self.maps.world_map.keep(centre) or centre)
        digest = hashlib.sha256(file).hexdigest()
        details = {"sha256": digest, "tick": tick_of(seen), "speed": round(speed, 1)}
        self._launch.post(GameNoted("loaded", details))

    def read(self) -> game.Reading:
        self._running.check()
        seen = self.reader.now().seen
        if self._barred:
            raise game.UnreadableError("unavailable", self._barred)
        return game.Reading(
            observation.stats_of(seen, self.data),
            observation.compact(seen, self.data),
            self.clock.seconds(seen),
            bool(seen.paused),
            warning=observation.warning(seen),
        )

    def observe(self) -> game.Result:
        seen = self.ui.look()
        self.pictured = seen.camera
        return game.Result("ok", self.report(seen), picture=True)

    def report(self, seen: Observation) -> str:
        """The compact observation, with each message that the player has not had yet."""
        messages = self.inbox.take().records(self.clock.seconds(seen))
        extras = {"warning": observation.warning(seen), "messages": messages}
        extras = {key: extra for key, extra in extras.items() if extra}
        return encode(observation.compact(seen, self.data) | extras)

    def feedback(self, since: float) -> list[str]:
        """What the game has said of clicks after that moment. An older refusal may still be showing."""
        said = [message.text for message in list(self._feedback) if message.began > since]
        for text in said:
            self.inbox.take_one(text)
        return [tidied(text) for text in said]

    def showing(self) -> list[str]:
        return self.reader.showing()

    def blocked(self) -> str | None:
        return self._barred or super().blocked()

    def set_paused(self, paused: bool) -> None:
        self.clock.set_paused(paused)

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        self.clock.advance(to, stop)

    def save(self) -> bytes:
        try:
            return saves.pack(self.state, self._saves.save())
        except OSError as error:
            raise LongplayError(f"Saving failed at {error.filename}: {error.strerror}.") from None
        finally:
            self.set_paused(True)  # Had the dialog not opened, the name's letters were hotkeys.

    # Called on the reader's threads

    def _on_sample(self, sample: ReaderSample[Observation]) -> None:
        seen, before = sample.seen, self._latest
        if seen.managed_heap:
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

    def _on_message(self, message: ReaderMessage) -> None:
        """Keeps a message. Its time is that of the sample before it, and unknown during the load."""
        seen = self._latest
        self.inbox.add(message.text, self.clock.seconds(seen) if seen else None)
        if message.channel in _FEEDBACK:
            self._feedback.append(message)

    def _on_diagnostic(self, line: str) -> None:
        if _MULTIPLAYER.search(line):
            self._bar("multiplayer", "This is a multiplayer game, which Longplay does not play.", "end")

    def _bar(self, name: str, reason: str, action: Literal["restart", "end"]) -> None:
        """Stops all input, and reports the fault once. Only one that ends the run replaces an earlier one."""
        if self._barred is None or (action == "end" and self._barred != reason):
            self._barred = reason
            self._launch.post(GameFaulted(name, reason, action))

    def _announce(self, gesture: Input) -> None:
        if self._barred:
            raise game.InputBlockedError(self._barred)
        self._launch.announce(gesture)
