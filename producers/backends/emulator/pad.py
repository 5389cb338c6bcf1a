"""A console's pad: the tools that press and hold its buttons, and the session that they act on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from longplay.producers.backends.emulator import buttons
from longplay.producers.backends.emulator.buttons import GAP_FRAMES, HOLD_FRAMES, Press
from longplay.producers.backends.emulator.consoles import DIRECTIONS, Console
from longplay.producers.backends.emulator.machine import HeldControls
from longplay.producers.backends.emulator.session import EmulatorSession
from longplay.producers.game import Arguments, Result, Tool, ToolError
from longplay.schemas.game import Input, PlainMove

_MOST_PRESSES, _MOST_FRAMES = 40, 600  # In one call, and in one press or gap.
_FORMS = 'Such as "a", "right+b" for two at once, "up:32" to hold for 32 frames, or "none:60" for a pause'
_Direction = Literal["none", "up", "down", "left", "right", "up+left", "up+right", "down+left", "down+right"]


class Presses(Arguments, frozen=True):
    """Press buttons one after another while the game runs, then look. Afterwards no button is held."""

    buttons: Annotated[list[str], Meta(min_length=1, max_length=_MOST_PRESSES, description=_FORMS)]
    hold_frames: Annotated[
        int, Meta(ge=1, le=_MOST_FRAMES, description="How long a press lasts, unless it says so itself")
    ] = HOLD_FRAMES
    gap_frames: Annotated[
        int, Meta(ge=0, le=_MOST_FRAMES, description="Frames with no button down after each press")
    ] = GAP_FRAMES


class PadSession(EmulatorSession):
    """A running console."""

    def press(self, presses: Sequence[Press]) -> Result:
        """Plays the presses to their end, or until the game, its time or the run ends, and looks."""
        self._launch.announce(Input("buttons", detail=" ".join(map(str, presses))))
        frames = self.play(buttons.stretches(presses), afterwards={})
        made = buttons.made_within(presses, frames)
        if frames < sum(press.frames + press.gap for press in presses):
            told = f"Play ended after {frames} frames, with {made} of {len(presses)} presses made in full."
        else:
            told = f"Made {made} {'press' if made == 1 else 'presses'} in {frames} frames."
        seen = self.observe()
        result = replace(seen, text=f"{told} {seen.text}", screen=f"{told} {seen.screen}")
        if made == len(presses):
            return result
        return replace(result, status="partial", remedy="The other presses will not be made.")

    def _in_words(self, controls: HeldControls) -> str:
        return "+".join(controls) or "nothing"


@cache
def tools(console: Console) -> tuple[Tool, ...]:
    def press(session: PadSession, given: Presses) -> Result:
        return session.press([_parse(text, given, console) for text in given.buttons])

    def hold(session: PadSession, given: Arguments) -> Result:
        controls = asdict(given)
        directions = [part for part in controls.pop("direction").split("+") if part != "none"]
        chord = [*directions, *(name for name in controls if controls[name])]
        if problem := buttons.impossible(chord, console):
            raise ToolError("invalid", problem, "Nothing was changed. Hold other buttons.")
        return session.hold(buttons.down(chord))

    return (
        Tool("press", Presses, press, observes=True, view="screen"),
        Tool("controls", _controls(console), hold, view="screen"),
    )


def moves(console: Console) -> tuple[PlainMove, ...]:
    """One press of each button that may be pressed alone."""
    allowed = (button for button in console.buttons if not buttons.impossible([button], console))
    return tuple(("press", {"buttons": [button]}) for button in allowed)


def guide(console: Console, frame_rate: float) -> str:
    return (
        f"You are playing on a {console.title}, which runs at about {frame_rate:.0f} frames a second. Its "
        f"buttons are {', '.join(console.buttons)}.\n"
        "`press` presses buttons one after another, and then shows the screen. If the game was still moving "
        'or printing text, end the list with a pause such as "none:60", or use `wait`.\n'
        "`controls` holds buttons down until you next set or press any, which suits a game in real time."
    )


def _controls(console: Console) -> type[Arguments]:
    """The arguments of `controls`. They are choices alone, and none is a chord that a pad cannot make."""
    fields: list[Any] = [("direction", Annotated[_Direction, Meta(description="Where to steer.")], "none")]
    for button in console.buttons:
        if button not in DIRECTIONS:
            fields.append((button, Annotated[bool, Meta(description=f"Whether {button} is down.")], False))
    about = {"__doc__": "Set which buttons are down. They stay down until you set them again."}
    kind = msgspec.defstruct("Controls", fields, bases=(Arguments,), namespace=about, frozen=True)
    assert issubclass(kind, Arguments)
    return kind


def _parse(text: str, given: Presses, console: Console) -> Press:
    """One entry of `buttons`. Raises ToolError."""
    try:
        return buttons.parse(text, console, _MOST_FRAMES, given.hold_frames, given.gap_frames)
    except ValueError as error:
        raise ToolError("invalid", str(error), f"Nothing was pressed. Correct it. {_FORMS}.") from None
