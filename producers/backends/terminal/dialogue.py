"""Typing into a game's terminal, and waiting until the game asks again."""

import time

from longplay.producers.backends.terminal.keys import ENTER, KEYS
from longplay.producers.backends.terminal.profile import Step, TerminalProfile
from longplay.producers.backends.terminal.screen import Screen, TerminalScreen
from longplay.producers.backends.terminal.screen_text import ScreenText, find
from longplay.producers.backends.terminal.terminal import Terminal
from longplay.producers.game import GameExitedError

_MOST_OUTPUT = 1 << 19  # Bytes in answer to one input. More is a game caught in a loop.
_UNKNOWN_PROMPT_SECONDS = 1.0  # How long a game must stay blocked when no pattern says that it is asking.
ANY_SCREEN = ""  # As `expect`: the game need only be waiting, whatever it shows.


class Dialogue:
    """The exchange with one running game. Runs of revision 0 keep the screen that they were drawn on."""

    def __init__(self, profile: TerminalProfile, terminal: Terminal, revision: int) -> None:
        self.terminal = terminal
        self.timeout_seconds = profile.terminal.timeout_seconds
        self._profile = profile
        self._kind_of_screen = TerminalScreen if revision else Screen

    def new_screen(self, whole: bool) -> Screen:
        settings = self._profile.terminal
        return self._kind_of_screen(settings.columns, settings.rows, settings.encoding, whole, self._write)

    def keys_for(self, text: str, view: ScreenText) -> str:
        """What is typed for a text: with Enter if the game needs it, or one key if it wants any."""
        if find(self._profile.patterns.any_key, view.last_line) is not None:
            return text[:1] or ENTER  # More would spill into the next prompt.
        needs_enter = self._profile.terminal.enter or not text
        return text + ENTER if needs_enter else text

    def strokes_of(self, step: Step, view: ScreenText) -> list[str]:
        """What is typed for one of the profile's steps. The game takes each before the next is sent."""
        typed = [self.keys_for(step.send, view)] if isinstance(step.send, str) else []
        return typed + [KEYS[name] for name in step.keys or ()]

    def type(self, strokes: list[str], screen: Screen, expect: str | None = None) -> ScreenText:
        """Types the strokes as a new turn, and returns the screen that follows."""
        screen.begin_turn()
        for stroke in strokes[:-1]:
            self.send(stroke, screen)
            self.wait(screen, ANY_SCREEN)
        self.send(strokes[-1], screen)
        return self.wait(screen, expect)

    def send(self, stroke: str, screen: Screen) -> None:
        screen.expect_echo(stroke if stroke.removesuffix(ENTER).isprintable() else "")
        self._write(stroke)

    def wait(self, screen: Screen, expect: str | None = None) -> ScreenText:
        """Feeds the screen until the game wants input, shows what is expected, or has exited."""
        started = quiet_since = time.monotonic()
        received = 0
        while received <= _MOST_OUTPUT and time.monotonic() - started <= self.timeout_seconds:
            # Asked before reading: if the game had stopped by then and nothing is left, we have it all.
            exited = self.terminal.exit() is not None
            idle = not exited and self._is_idle()
            quiet = time.monotonic() - quiet_since
            if data := self.terminal.read():
                screen.feed(data)
                received += len(data)
            elif exited or (idle and self._is_asking(screen, expect, quiet)):
                return screen.view()
            else:
                time.sleep(min(0.02, (time.monotonic() - started) / 4))
            if data or not idle:
                quiet_since = time.monotonic()
        self.terminal.close()
        what = "printed without end" if received > _MOST_OUTPUT else "did not ask for input in time"
        raise GameExitedError(
            f"The game {what} and was ended. It showed {screen.view().tail!r}. If it was waiting, "
            "check `patterns.prompt` and `terminal.quiet_seconds` in its profile."
        )

    def _is_idle(self) -> bool:
        if self._profile.terminal.quiet_seconds:  # A game that polls the keyboard never blocks.
            return not self.terminal.has_unread_input()
        return self.terminal.is_blocked()

    def _is_asking(self, screen: Screen, expect: str | None, quiet: float) -> bool:
        """Whether a game that has been idle for `quiet` seconds wants input, or is over."""
        quiet_seconds = self._profile.terminal.quiet_seconds
        if quiet_seconds and quiet < quiet_seconds:
            return False
        if expect == ANY_SCREEN or (not quiet_seconds and quiet >= _UNKNOWN_PROMPT_SECONDS):
            return True
        view = screen.view()
        if quiet_seconds and not view.answer and quiet < 10 * quiet_seconds:
            return False  # Only the echo so far, and the old prompt may still be the last line.
        patterns = self._profile.patterns
        signs = [(patterns.game_over, view.answer), (expect, view.printed)]
        signs += [(patterns.prompt, view.last_line), (patterns.any_key, view.last_line)]
        return any(find(pattern, text) is not None for pattern, text in signs)

    def _write(self, keys: str) -> None:
        self.terminal.write(keys.encode(self._profile.terminal.encoding, "replace"))
