"""Presses of a console's buttons, and the frames at which they change what is held."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from longplay.producers.backends.emulator.consoles import Console
from longplay.producers.backends.emulator.machine import HeldControls

HOLD_FRAMES, GAP_FRAMES = 8, 16
_PRESS = re.compile(r"([^:]+)(?::([0-9]{1,9}))?")
_OPPOSITES = (("up", "down"), ("left", "right"))


@dataclass(frozen=True)
class Press:
    """Buttons that are down together for `frames`, and then up for `gap`. With none, time just passes."""

    buttons: tuple[str, ...] = ()
    frames: int = HOLD_FRAMES
    gap: int = GAP_FRAMES

    def __str__(self) -> str:
        return f"{'+'.join(self.buttons) or 'none'}:{self.frames}"


def parse(
    text: str, console: Console, most_frames: int, frames: int = HOLD_FRAMES, gap: int = GAP_FRAMES
) -> Press:
    """A press as a player writes it, such as "right+b:30". Raises ValueError with a sentence."""
    if not (form := _PRESS.fullmatch("".join(text.lower().split()))):
        raise ValueError(f"{text[:40]!r} is not a press.")
    frames = int(form[2] or frames)
    if not 1 <= frames <= most_frames:
        raise ValueError(f"A press lasts from 1 to {most_frames} frames, not {frames}.")
    if form[1] == "none":
        return Press((), frames, gap=0)
    chord = tuple(dict.fromkeys(form[1].split("+")))
    if problem := impossible(chord, console):
        raise ValueError(problem)
    return Press(chord, frames, gap)


def impossible(buttons: Iterable[str], console: Console) -> str | None:
    """Why the console's pad cannot have these buttons down together, as a sentence. None if it can."""
    down = set(buttons)
    if others := down - set(console.buttons):
        return f"A {console.title} has no button {min(others)[:20]!r}. It has {', '.join(console.buttons)}."
    for one, other in _OPPOSITES:
        if {one, other} <= down:
            return f"A pad cannot press {one} and {other} together."
    for chord in console.forbidden:
        if down.issuperset(chord):
            return f"In this game, {'+'.join(chord)} may not be pressed."
    return None


def down(buttons: Iterable[str]) -> HeldControls:
    """The controls with these buttons down."""
    return dict.fromkeys(sorted(buttons), True)


def stretches(presses: Iterable[Press]) -> Iterator[tuple[HeldControls, int]]:
    """What is held in turn, and for how many frames."""
    for press in presses:
        yield down(press.buttons), press.frames
        if press.gap:
            yield {}, press.gap


def play(presses: Iterable[Press], run_frame: Callable[[HeldControls], None]) -> None:
    """Makes the presses outside any run, so with no log and no clock."""
    for controls, frames in stretches(presses):
        for _ in range(frames):
            run_frame(controls)


def made_within(presses: Iterable[Press], frames: int) -> int:
    """How many of the presses have been held in full after so many frames."""
    made = 0
    for press in presses:
        if frames < press.frames:
            break
        made, frames = made + 1, frames - press.frames - press.gap
    return made
