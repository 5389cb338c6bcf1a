"""Real mouse and key gestures, each announced, checked, and sent to the game's window alone."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal, get_args

from longplay.producers.backends.desktop.keys import Chord, KeyPolicy, Typed
from longplay.producers.backends.desktop.window import Point, Window
from longplay.producers.game import InputBlockedError
from longplay.schemas.game import Input

__all__ = ["Button", "Controls", "GestureStep", "KeyPolicy", "Modifier"]

Button = Literal["left", "middle", "right"]
Modifier = Literal["ctrl", "shift"]  # Not alt, with which a desktop moves the window.

_MOST_SCROLL_STEPS = 100


@dataclass(frozen=True)
class GestureStep:
    """The part of a gesture that was just sent. A `key` step is a press and its release.

    A modifier is pressed and released as a button is.
    """

    kind: Literal["move", "press", "release", "scroll", "key"]
    point: Point | None = None
    detail: str = ""  # The button, the modifier or the chord.


@dataclass(eq=False)
class Controls:
    """The mouse and keyboard of one game. Points are pixels of its window.

    A refusal raises InputBlockedError, and nothing stays held. Many games look at the mouse once a frame, so
    each step is followed by `delay` seconds. A game that can tell from its memory when it has seen a step
    sets `settle`, which is then called instead.
    """

    window: Window
    keys: KeyPolicy
    announce: Callable[[Input], None] = lambda gesture: None
    delay: float = 0.07
    settle: Callable[[GestureStep], None] | None = None
    around: Callable[[Input], AbstractContextManager[object]] = nullcontext  # Each gesture that is sent.

    def __post_init__(self) -> None:
        # A game may keep its pause key from what reads its cheats, so both histories are checked.
        self._all_keys = self._player_keys = Typed()
        self._lock = threading.RLock()

    def blocked(self) -> str | None:
        """Why no gesture could be sent just now, for `Session.blocked`. Safe to call during a gesture."""
        try:
            self.window.verify()
        except InputBlockedError as error:
            return str(error)
        return None

    def move(self, x: int, y: int) -> None:
        with self._gesture(Input("move", ((x, y),))):
            self._move((x, y))

    def click(self, x: int, y: int, button: Button = "left", modifier: Modifier | None = None) -> None:
        self._stroke("click", ((x, y),), button, modifier)

    def click_on(self, locate: Callable[[], Point | None], button: Button = "left") -> Point | None:
        """Clicks a moving target: goes to it, asks where it is again, and presses there without a wait.

        Returns the point that was pressed, or None, with nothing pressed, once the target is gone.
        """
        with self._lock:
            if (point := locate()) is None:
                return None
            self.move(*point)
            if (point := locate()) is not None:
                self._stroke("click", (point,), button, hurry=True)
            return point

    def drag(
        self, x1: int, y1: int, x2: int, y2: int, button: Button = "left", modifier: Modifier | None = None
    ) -> None:
        self._stroke("drag", ((x1, y1), (x2, y2)), button, modifier)

    def scroll(self, x: int, y: int, steps: int) -> None:
        """Turns the wheel: up (away from the player) for positive steps, down for negative ones."""
        if abs(steps) > _MOST_SCROLL_STEPS:
            raise InputBlockedError(f"{steps} steps is too far. Scroll at most {_MOST_SCROLL_STEPS} at once.")
        wheel = "wheel up" if steps > 0 else "wheel down"
        with self._gesture(Input("scroll", ((x, y),), str(steps))):
            self._move((x, y))
            for _ in range(abs(steps)):
                self.window.verify_pointer((x, y))
                with self._holding(wheel):
                    pass
                self._after(GestureStep("scroll", (x, y), wheel))

    def key(self, chord: str, trusted: bool = False) -> None:
        """Presses a chord such as "ctrl+s". `trusted` is for the game's own code, never a player's keys."""
        parsed = Chord.parse(chord)
        self._press(Input("key", detail=str(parsed)), [parsed], trusted)

    def type(self, text: str, trusted: bool = False) -> None:
        """Types all of the text, or none of it if any is refused. A line break is the Enter key."""
        self._press(Input("text", detail=text), [Chord.typing(character) for character in text], trusted)

    def _stroke(
        self,
        action: Literal["click", "drag"],
        points: tuple[Point, ...],
        button: Button,
        modifier: Modifier | None = None,
        hurry: bool = False,
    ) -> None:
        """Presses a button at the first point, and releases it at the last."""
        start, *rest = points
        if button not in get_args(Button):
            raise InputBlockedError(f"There is no {button!r} button. Use left, middle or right.")
        if modifier not in (None, *get_args(Modifier)):
            raise InputBlockedError(f"{modifier!r} cannot be held with the mouse. Use ctrl or shift.")
        gesture = Input(action, points, f"{modifier}+{button}" if modifier else button)
        with self._gesture(gesture), self._modified(modifier):
            self.window.send_motion(start)
            if not hurry:
                self._after(GestureStep("move", start))
            self.window.verify_pointer(start)
            with self._holding(button):
                self._after(GestureStep("press", start, button))
                for point in rest:
                    self._move(point)
            self._after(GestureStep("release", points[-1], button))

    def _press(self, gesture: Input, chords: Sequence[Chord], trusted: bool) -> None:
        """Presses the chords in turn, once all of them are known to be allowed."""
        with self._lock:
            for chord in chords:
                self.keys.check(chord, trusted)
            if not trusted:
                self._all_keys.then(chords, self.keys.forbidden_words)
                self._player_keys.then(chords, self.keys.forbidden_words)
            strokes = [(chord, self.window.key_codes(chord)) for chord in chords]
            with self._gesture(gesture):
                for chord, codes in strokes:
                    self.window.verify()
                    self._all_keys = self._all_keys.then([chord])
                    if not trusted:
                        self._player_keys = self._player_keys.then([chord])
                    with self._keys_down(codes):  # Released at once, or a slow game would see the key repeat.
                        pass
                    self._after(GestureStep("key", detail=str(chord)))

    @contextmanager
    def _gesture(self, gesture: Input) -> Iterator[None]:
        """The block in which a gesture is sent. A refused one is not announced, so it is not logged."""
        with self._lock:
            self.window.verify(*gesture.points)
            self.window.verify_nothing_held()
            self.announce(gesture)
            self.window.verify(*gesture.points)
            with self.around(gesture):
                yield

    @contextmanager
    def _modified(self, modifier: Modifier | None) -> Iterator[None]:
        """The block in which the modifier is down, if there is one."""
        if modifier is None:
            yield
            return
        with self._keys_down(self.window.key_codes(Chord(modifier))):
            self._after(GestureStep("press", detail=modifier))
            yield
        self._after(GestureStep("release", detail=modifier))

    @contextmanager
    def _keys_down(self, codes: Sequence[int]) -> Iterator[None]:
        with ExitStack() as held:
            for code in codes:
                held.callback(self.window.send_key, code, down=False)
                self.window.send_key(code, down=True)
            yield

    @contextmanager
    def _holding(self, button: str) -> Iterator[None]:
        try:
            self.window.send_button(button, down=True)
            yield
        finally:
            self.window.send_button(button, down=False)

    def _move(self, point: Point) -> None:
        self.window.send_motion(point)
        self._after(GestureStep("move", point))

    def _after(self, step: GestureStep) -> None:
        if self.settle:
            self.settle(step)
        else:
            time.sleep(self.delay)
