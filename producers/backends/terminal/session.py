"""A running terminal game: type a line, wait until the game asks again, and read the screen."""

import re
import threading
import time
from collections.abc import Callable, Sequence

from longplay.producers.backends.terminal import screen_text
from longplay.producers.backends.terminal.profile import StartStep, StatProbe, TerminalProfile
from longplay.producers.backends.terminal.screen import TerminalScreen
from longplay.producers.backends.terminal.screen_text import ScreenText, find, read_stats
from longplay.producers.backends.terminal.terminal import Terminal
from longplay.producers.game import GameExitedError, Reading, Result, Session
from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Input
from longplay.schemas.text import one_line

_LONGEST_INPUT = 200
_MOST_OUTPUT = 1 << 19  # Bytes in answer to one input. More is a game caught in a loop.
_UNKNOWN_PROMPT_SECONDS = 1.0  # How long a game must stay blocked when no pattern says that it is asking.
_READ_TIMEOUT_SECONDS = 0.5


class TerminalSession(Session):
    """A game in a terminal. Only `interact` types, so looking at the game never changes what it does next."""

    def __init__(
        self, profile: TerminalProfile, terminal: Terminal, announce: Callable[[Input], None]
    ) -> None:
        self.pid = terminal.pid
        self._profile = profile
        self._terminal = terminal
        self._announce = announce
        self._screen = self._new_screen(whole=profile.terminal.show == "screen")
        self._view = self._screen.view()
        self._stats: Stats = {}
        self._game_over = False
        self._unsent_line = ""  # Keys since the last Enter, which together may spell something forbidden.
        self._lock = threading.Lock()

    def start(self, steps: Sequence[StartStep]) -> None:
        """Types the start-up keys. The first observation is the answer to the last of them."""
        # What each step expects to see. Play itself expects nothing.
        expected = [*(step.expect for step in steps), None]
        self._view = self._wait_for_prompt(self._screen, expected[0])
        for number, step in enumerate(steps, 1):
            self._require_running()
            if step.expect and find(step.expect, self._view.printed) is None:
                raise LongplayError(
                    f"Start step {number} expects {step.expect!r}, but the game shows "
                    f"{_tail(self._view)!r}. Correct `start` in the profile."
                )
            self._view = self._type(self._keys_for(step.send), self._screen, expected[number])
        self._require_running()
        self._update_state()

    def interact(self, text: str) -> Result:
        """Types the player's line, and returns the screen that follows."""
        with self._lock:
            if self._game_over:
                return Result("refused", "The game is over.", "Nothing more can be typed.")
            self._require_running()
            text = text.removesuffix("\n").removesuffix("\r")
            keys = self._keys_for(text)
            if refusal := self._refusal(text, keys):
                return refusal
            self._announce(Input("text", detail=keys.replace("\r", "\n")))
            self._unsent_line = (self._unsent_line + keys).rpartition("\r")[2][-_LONGEST_INPUT:]
            self._view = view = self._type(keys, self._screen)
            self._update_state()
            if not self._game_over and find(self._profile.patterns.invalid, view.answer) is not None:
                remedy = "The game did not understand that. Answer its prompt as the guide describes."
                return Result("invalid", view.text, remedy, ansi=view.ansi, screen=view.text)
            return Result("ok", view.text, ansi=view.ansi, halt=self._reason_to_halt(), screen=view.text)

    def _reason_to_halt(self) -> str:
        """Why the reply's later lines must not be typed. Empty if they may be."""
        question = screen_text.unexpected_question(self._profile, self._view)
        if question is None or self._game_over:
            return ""
        return f'The game asked "{one_line(question, 200)}", and this would have been typed as the answer.'

    def observe(self) -> Result:
        with self._lock:
            self._require_running()
            return Result("ok", self._view.text, ansi=self._view.ansi, screen=self._view.text)

    def read(self) -> Reading:
        if not self._lock.acquire(timeout=_READ_TIMEOUT_SECONDS):
            return Reading({}, {"answering": True})  # Alive, in a long answer; its stats are not known yet.
        try:
            self._require_running()
            return Reading(dict(self._stats), {"prompt": self._view.last_line}, game_over=self._game_over)
        finally:
            self._lock.release()

    def close(self) -> None:
        self._terminal.close()

    def _keys_for(self, text: str) -> str:
        if find(self._profile.patterns.any_key, self._view.last_line) is not None:
            return text[:1] or "\r"  # More would spill into the next prompt.
        needs_enter = self._profile.terminal.enter or not text
        return text + "\r" if needs_enter else text

    def _refusal(self, text: str, keys: str) -> Result | None:
        """The result for a line that may not be typed. None if it may."""

        def refuse(reason: str, remedy: str) -> Result:
            return Result("refused", f"Nothing was typed. {reason}", remedy)

        if len(text) > _LONGEST_INPUT:
            return refuse(f"The text has {len(text)} characters.", f"Send at most {_LONGEST_INPUT}.")
        for character in text:
            if not (character.isprintable() and character.encode(self._profile.terminal.encoding, "ignore")):
                return refuse(f"{character!a} cannot be typed.", "Send one line of plain text in each call.")
        line = keys.removesuffix("\r")
        spellings = (line, self._unsent_line + line)
        for rule in self._profile.forbidden:
            if any(re.search(rule.pattern, typed, re.IGNORECASE) for typed in spellings):
                return refuse(rule.reason, "Use another command.")
        return None

    def _update_state(self) -> None:
        """Works out the stats and the ending from the turn's screen, and from the probes."""
        patterns, view = self._profile.patterns, self._view
        self._game_over = find(patterns.game_over, view.answer) is not None
        self._require_running()
        if find(patterns.unchanged, view.text) is None:
            self._stats = {}
        self._stats |= read_stats(self._profile, view.printed)
        for probe in self._profile.probes:
            if not self._game_over and find(probe.at, view.cursor_line) is not None:
                self._stats |= self._probe(probe)

    def _probe(self, probe: StatProbe) -> Stats:
        """The stats in a probe's answer, which goes to a screen of its own and leaves the model's alone."""
        view = self._type(self._keys_for(probe.send), self._new_screen(whole=False))
        self._require_running()
        if find(probe.at, view.cursor_line) is None:
            raise LongplayError(
                f"The probe {probe.send!r} left the game at {_tail(view)!r}. "
                "A probe must return to the prompt that it was typed at: correct `probes` in the profile."
            )
        return read_stats(self._profile, view.printed)

    def _type(self, keys: str, screen: TerminalScreen, expect: str | None = None) -> ScreenText:
        screen.begin_turn(keys)
        self._write(keys)
        return self._wait_for_prompt(screen, expect)

    def _wait_for_prompt(self, screen: TerminalScreen, expect: str | None) -> ScreenText:
        """Feeds the screen until the game wants input or has exited."""
        settings = self._profile.terminal
        started = quiet_since = time.monotonic()
        received = 0
        while received <= _MOST_OUTPUT and time.monotonic() - started <= settings.timeout_seconds:
            # Asked before reading: if the game had stopped by then and nothing is left, we have it all.
            exited = self._terminal.exit() is not None
            idle = not exited and self._is_idle()
            quiet = time.monotonic() - quiet_since
            if data := self._terminal.read():
                screen.feed(data)
                received += len(data)
            elif exited or (idle and self._is_asking(screen, expect, quiet)):
                return screen.view()
            else:
                time.sleep(min(0.02, (time.monotonic() - started) / 4))
            if data or not idle:
                quiet_since = time.monotonic()
        self._terminal.close()
        what = "printed without end" if received > _MOST_OUTPUT else "did not ask for input in time"
        raise GameExitedError(
            f"The game {what} and was ended. It showed {_tail(screen.view())!r}. If it was waiting, "
            "check `patterns.prompt` and `terminal.quiet_seconds` in its profile."
        )

    def _is_idle(self) -> bool:
        if self._profile.terminal.quiet_seconds:  # A game that polls the keyboard never blocks.
            return not self._terminal.has_unread_input()
        return self._terminal.is_blocked()

    def _is_asking(self, screen: TerminalScreen, expect: str | None, quiet: float) -> bool:
        """Whether a game that has been idle for `quiet` seconds wants input, or is over."""
        quiet_seconds = self._profile.terminal.quiet_seconds
        if quiet_seconds and quiet < quiet_seconds:
            return False
        if not quiet_seconds and quiet >= _UNKNOWN_PROMPT_SECONDS:
            return True
        view = screen.view()
        if quiet_seconds and not view.answer and quiet < 10 * quiet_seconds:
            return False  # Only the echo so far, and the old prompt may still be the last line.
        patterns = self._profile.patterns
        signs = [(patterns.game_over, view.answer), (expect, view.printed)]
        signs += [(patterns.prompt, view.last_line), (patterns.any_key, view.last_line)]
        return any(find(pattern, text) is not None for pattern, text in signs)

    def _require_running(self) -> None:
        if self._game_over:
            return
        if how := self._terminal.exit():
            raise GameExitedError(f"The game {how}. It showed {_tail(self._view)!r}.")

    def _write(self, keys: str) -> None:
        self._terminal.write(keys.encode(self._profile.terminal.encoding, "replace"))

    def _new_screen(self, whole: bool) -> TerminalScreen:
        settings = self._profile.terminal
        return TerminalScreen(settings.columns, settings.rows, settings.encoding, whole, self._write)


def _tail(view: ScreenText) -> str:
    return one_line(view.text[-200:])
