"""Plain mouse and key tools, for any desktop session.

They cannot know what a gesture should do, so they claim only that it was sent, and return a screenshot.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from longplay.producers.backends.desktop.controls import Button, Modifier
from longplay.producers.backends.desktop.keys import Chord, KeyPolicy
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.game import Arguments, Result, Tool


class Click(Arguments, frozen=True):
    """Click a pixel of the screenshot, counted from its top left corner."""

    x: int
    y: int
    button: Button = "left"


class Drag(Arguments, frozen=True):
    """Press a mouse button at one pixel of the screenshot, move to another, and release it."""

    x1: int
    y1: int
    x2: int
    y2: int
    button: Button = "left"


class Key(Arguments, frozen=True):
    """`key_tool` describes it, from the keys that its game allows."""

    key: Annotated[str, Meta(min_length=1, max_length=40)]


def _tool(gesture: str, arguments: type[Arguments], pixels: tuple[str, ...] = ()) -> Tool:
    """A tool that passes its arguments, in order, to the method of `Controls` that has its name."""

    def run(session: DesktopSession, given: Arguments) -> Result:
        getattr(session.controls, gesture)(*msgspec.structs.astuple(given))
        sent = f"The {gesture} was sent. Look at the game to see what it did."
        return Result("ok", sent, picture=True, screen=sent)

    return Tool(gesture, arguments, run, pixels=pixels, view="screen")


click = _tool("click", Click, pixels=("x", "y"))
drag = _tool("drag", Drag, pixels=("x1", "y1", "x2", "y2"))


def key_tool(policy: KeyPolicy, purpose: str = "Press one key.", needs_vision: bool = False) -> Tool:
    """The `key` tool of one game. Its description is `purpose`, and then exactly what the policy allows."""
    chords = [chord for chord in map(Chord.parse, policy.allowed) if not chord.is_system_shortcut]
    choices = [f'"{chord}"' for chord in chords]
    if policy.typeable:
        choices.append(f"any one character of [{policy.typeable}]")
    description = f"{purpose} Allowed: {', '.join(choices) or 'no key'}."
    return replace(_tool("key", _variant(Key, description)), needs_vision=needs_vision)


def restricted(tool: Tool, buttons: Sequence[Button], note: str = "") -> Tool:
    """`click` or `drag` with only these buttons, and with a note after its description."""
    default = "left" if "left" in buttons else buttons[0]
    button = ("button", Literal[tuple(buttons)], default)
    return replace(tool, arguments=_variant(tool.arguments, f"{tool.arguments.__doc__} {note}", button))


def with_modifier(tool: Tool) -> Tool:
    """`click` or `drag` for a game in which a key may be held with the mouse."""
    modifier = ("modifier", Modifier | None, None)
    return replace(tool, arguments=_variant(tool.arguments, tool.arguments.__doc__ or "", modifier))


def _variant(base: type[Arguments], description: str, *fields: Any) -> Any:
    """A subclass of a tool's arguments, with another description and perhaps other fields."""
    namespace = {"__doc__": description}
    return msgspec.defstruct(base.__name__, fields, bases=(base,), namespace=namespace, frozen=True)
