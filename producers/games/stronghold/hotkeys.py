"""The game's key bindings, as its owner has set them."""

from collections.abc import Mapping
from pathlib import Path

from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.game import InputBlockedError


def read(folder: Path, given: Mapping[str, str]) -> dict[str, str]:
    """A chord for each action that has one which can be sent. Those `given` win."""
    try:
        text = (folder / "settings.cfg").read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:  # The tool that needs a key then says how to give it.
        text = ""
    found = {}
    for line in text.partition("||KEYS||")[2].splitlines():
        action, *bindings = line.strip().split(":")
        if chord := _first_chord(bindings):
            found[action] = chord
    return found | dict(given)


def _first_chord(bindings: list[str]) -> str | None:
    """The first of the bindings that can be sent. They have Unity's names, as in "Alpha1,ctrl"."""
    for binding in filter(None, bindings):
        key, *held = binding.split(",")
        key = "=" if key == "Equals" else key.removeprefix("Alpha").removesuffix("Arrow")
        try:
            chord = Chord.parse("+".join((*held, key)))
        except InputBlockedError:  # Such as a key of the number pad.
            continue
        if not chord.is_system_shortcut:
            return str(chord)
    return None
