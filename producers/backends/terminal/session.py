"""A running terminal game: type the player's input, and work out the result, the stats and the ending."""

import contextlib
import threading
from collections.abc import Callable, Sequence

from longplay.producers.backends.terminal import screen_text
from longplay.producers.backends.terminal.dialogue import ANY_SCREEN, Dialogue
from longplay.producers.backends.terminal.input_rules import InputRules
from longplay.producers.backends.terminal.keys import ENTER, KEYS, ends_a_line
from longplay.producers.backends.terminal.probes import PlayCopy, ProbeError, Probes
from longplay.producers.backends.terminal.profile import Step, TerminalProfile
from longplay.producers.backends.terminal.screen_text import ScreenText, find, read_stats
from longplay.producers.backends.terminal.terminal import CLEAN_EXIT, Terminal
from longplay.producers.game import GameExitedError, Launch, Reading, Result, Session
from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Input, ToolStatus
from longplay.schemas.highest import as_own_highest
from longplay.schemas.text import one_line

_LOCK_SECONDS = 0.5
_CLOSING_KEY_SECONDS = 3.0
_OVER = Result("refused", "The game is over.", "Nothing more can be typed.")
_ANY_TEXT = r"\A"  # A line that is being edited matches no prompt.
_CUT_SHORT = "The input was cut short:"


class TerminalSession(Session):
    """A game in a terminal. Only the tools type, so looking at the game never changes what it does next."""

    def __init__(
        self, profile: TerminalProfile, terminal: Terminal, launch: Launch, revision: int, play_copy: PlayCopy
    ) -> None:
        self.pid = terminal.pid
        self._profile, self._terminal, self._launch, self._revision = profile, terminal, launch, revision
        self._dialogue = Dialogue(profile, terminal, revision)
        self._rules = InputRules(profile, is_strict=revision > 0 or launch.untrusted)
        self._probes = Probes(profile, self._dialogue, play_copy)
        self._screen = self._dialogue.new_screen(whole=profile.terminal.show == "screen")
        self._view = self._screen.view()
        self._strokes: list[str] = []  # All that was typed, but for the probes.
        self._stats: Stats = {}
        self._stats_of_a_copy: Callable[[], Stats] | None = None  # Put off, as a restore needs only the last.
        self._has_moved = False
        self._game_over = False
        self._fault = ""
        self._lock = threading.Lock()

    def start(self, steps: Sequence[Step]) -> None:
        """Types the start-up keys. The first observation is the answer to the last of them."""
        # What each step expects to see. Play itself expects nothing.
        expected = [*(step.expect for step in steps), None]
        self._view = self._dialogue.wait(self._screen, expected[0])
        for number, step in enumerate(steps, 1):
            self._require_running()
            if step.expect and find(step.expect, self._view.printed) is None:
                raise LongplayError(
                    f"Start step {number} expects {step.expect!r}, but the game shows "
                    f"{self._view.tail!r}. Correct `start` in the profile."
                )
            strokes = self._dialogue.strokes_of(step, self._view)
            self._strokes += strokes
            self._view = self._dialogue.type(strokes, self._screen, expected[number])
        self._require_running()
        self._update_state()
        self._catch_up()
        if self._fault:
            raise LongplayError(self._fault)

    def interact(self, text: str) -> Result:
        """Types the player's text, and returns the screen that follows."""
        with self._lock:
            if self._is_over():
                return _OVER
            line = text.removesuffix("\n").removesuffix("\r")
            keys = self._dialogue.keys_for(line, self._view)
            if refusal := self._rules.refusal_of_text(line, keys, self._screen.is_silent):
                return refusal
            self._launch.announce(Input("text", detail=keys.replace(ENTER, "\n")))
            if self._revision and not self._profile.terminal.enter:
                strokes = list(keys)
            elif self._rules.must_see_the_line and line and keys.endswith(ENTER):
                strokes = [line, ENTER]
            else:
                strokes = [keys]
            sent, why = self._play(strokes)
            typed = "".join(strokes[:sent])
            if not (why or typed.startswith(line)):
                why = "The game wanted a single key."
            if why:
                return self._result(f"{_CUT_SHORT} only {typed!r} was typed. {why}")
            if line != text and not typed.endswith(ENTER):
                return self._result(f"{_CUT_SHORT} its line break was not typed. Empty text presses Enter.")
            return self._result()

    def press(self, names: list[str]) -> Result:
        """Presses the named keys in turn, and returns the screen that follows."""
        with self._lock:
            if self._is_over():
                return _OVER
            if refusal := self._rules.refusal_of_keys(names):
                return refusal
            self._launch.announce(Input("key", detail=" ".join(names)))
            strokes = [KEYS[name] for name in names]
            is_editing = self._profile.terminal.enter and not ends_a_line(strokes[-1])
            sent, why = self._play(strokes, _ANY_TEXT if is_editing else None)
            return self._result(why and f"{_CUT_SHORT} {sent} of {len(names)} keys were pressed. {why}")

    def observe(self) -> Result:
        with self._lock:
            self._is_over()
            return self._shown("ok")

    def read(self) -> Reading:
        if not self._lock.acquire(timeout=_LOCK_SECONDS):
            return Reading({}, {"answering": True})  # Alive, in a long answer; its stats are not known yet.
        try:
            self._is_over()
            self._catch_up()
            state = {"prompt": self._view.last_line}
            return Reading(dict(self._stats), state, game_over=self._game_over, fault=self._fault)
        finally:
            self._lock.release()

    def close(self) -> None:
        """Types the closing keys, unless the game is in the middle of an answer, and then ends it."""
        steps = self._profile.closing or ()
        has_lock = bool(steps) and self._lock.acquire(timeout=_CLOSING_KEY_SECONDS)
        try:
            if has_lock:
                with contextlib.suppress(GameExitedError):
                    self._type_closing_keys(steps)
        finally:
            self._terminal.close()  # Before any reader could take that exit for the player's.
            if has_lock:
                self._lock.release()

    def _type_closing_keys(self, steps: Sequence[Step]) -> None:
        self._dialogue.timeout_seconds = _CLOSING_KEY_SECONDS + (self._profile.terminal.quiet_seconds or 0)
        view = self._view
        for step in steps:
            is_due = not step.expect or find(step.expect, view.printed) is not None
            if is_due and self._terminal.exit() is None:
                view = self._dialogue.type(self._dialogue.strokes_of(step, view), self._screen, ANY_SCREEN)

    def _play(self, strokes: list[str], expect: str | None = None) -> tuple[int, str]:
        """Types the strokes, for as long as the game asks nothing new. Returns how many, and why no more."""
        was_asking = screen_text.unexpected_question(self._profile, self._view) is not None
        self._has_moved = True
        self._screen.begin_turn()
        sent, why = 0, ""
        for stroke in strokes:
            if sent:
                why = self._reason_to_stop(self._dialogue.wait(self._screen, ANY_SCREEN), was_asking)
            if why := why or self._reason_to_withhold(stroke):
                break
            self._dialogue.send(stroke, self._screen)
            self._rules.note(stroke)
            self._strokes.append(stroke)
            sent += 1
        self._view = self._dialogue.wait(self._screen, ANY_SCREEN if why else expect)
        self._update_state()
        return sent, why

    def _reason_to_stop(self, view: ScreenText, was_asking: bool) -> str:
        """Why the rest of an input must not follow this screen. Empty if it may."""
        patterns = self._profile.patterns
        if self._terminal.exit() or find(patterns.game_over, view.answer) is not None:
            return "The game ended."
        if find(patterns.any_key, view.last_line) is not None:
            return "The game then waited for a single key."
        if not was_asking and screen_text.unexpected_question(self._profile, view) is not None:
            return "The game then asked a question, and the rest would have been its answer."
        return ""

    def _reason_to_withhold(self, stroke: str) -> str:
        if not (ends_a_line(stroke) and self._rules.must_see_the_line):
            return ""
        line = self._screen.line_at_cursor()
        if find(self._profile.patterns.any_key, line) is not None:
            return ""
        reason = self._rules.objection_to_entering(line)
        return reason and f"Enter would have sent a forbidden line. {reason}"

    def _result(self, cut_short: str = "") -> Result:
        if not self._game_over and find(self._profile.patterns.invalid, self._view.answer) is not None:
            remedy = "The game did not understand that. Answer its prompt as the guide describes."
            return self._shown("invalid", f"{remedy} {cut_short}".strip())
        return self._shown("partial" if cut_short else "ok", cut_short, self._reason_to_halt())

    def _shown(self, status: ToolStatus, remedy: str = "", halt: str = "") -> Result:
        """A result with the screen, which is the same in every view: it has nothing that a probe read."""
        settings = self._profile.terminal
        cursor = self._revision > 0 and settings.cursor is not False and not self._game_over
        text = self._screen.with_legend(cursor, bool(settings.colour))
        return Result(status, text, remedy, ansi=self._view.ansi, halt=halt, screen=text)

    def _reason_to_halt(self) -> str:
        """Why the reply's later lines must not be typed. Empty if they may be."""
        question = screen_text.unexpected_question(self._profile, self._view)
        if question is None or self._game_over:
            return ""
        return f'The game asked "{one_line(question, 200)}", and this would have been typed as the answer.'

    def _update_state(self) -> None:
        """Works out the stats and the ending from the turn's screen, and from the probes."""
        how = self._terminal.exit()
        has_left = self._has_moved and how == CLEAN_EXIT
        if has_left:  # It may have done so only after its prompt.
            self._view = self._dialogue.wait(self._screen)
        patterns, view = self._profile.patterns, self._view
        self._game_over = has_left or find(patterns.game_over, view.answer) is not None
        if how and not self._game_over:
            raise screen_text.exited(how, view)
        if find(patterns.unchanged, view.text) is None:
            self._stats, self._stats_of_a_copy = {}, None
        self._catch_up()
        self._stats |= read_stats(self._profile, view.printed)
        if self._game_over and self._launch.scenario.score.of(as_own_highest(self._stats)) is None:
            self._fault = screen_text.ended_without_a_score(view)
        if not self._game_over:
            self._probes.follow(view)
            if not self._rules.is_editing:
                self._take_stats(lambda: self._probes.in_the_game(view))
            self._stats_of_a_copy = self._probes.in_a_copy(view, self._strokes)

    def _catch_up(self) -> None:
        ask, self._stats_of_a_copy = self._stats_of_a_copy, None
        if ask:
            self._take_stats(ask)

    def _take_stats(self, probe: Callable[[], Stats]) -> None:
        try:
            self._stats |= probe()
        except ProbeError as error:
            self._game_over, self._fault = True, str(error)

    def _is_over(self) -> bool:
        """Raises for a game that has died. Silence may have ended a turn before the game came to its end."""
        is_slow = self._has_moved and self._profile.terminal.quiet_seconds
        how = None if self._game_over else self._terminal.exit()
        if is_slow and how == CLEAN_EXIT:
            self._update_state()
        elif how:
            raise screen_text.exited(how, self._view)
        return self._game_over

    def _require_running(self) -> None:
        if not self._game_over and (how := self._terminal.exit()):
            raise screen_text.exited(how, self._view)
