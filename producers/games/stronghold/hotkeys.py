"""The game's key bindings, as its owner has set them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.game import InputBlockedError


def read(folder: Path, given: Mapping[str, str]) -> dict[str, str]:
    """A chord for each action that has one which can be sent. Those `given` win."""
    try:
        text = (folder / "settings.cfg").read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:  # The tool that needs a key then says how to give it.
        text = ""
    lines = (line.strip().split(":") for line in text.partition("||KEYS||")[2].splitlines())
    found = {name: chord for name, *bindings in lines if (chord := next(_chords(bindings), None))}
    return found | dict(given)


def _chords(bindings: list[str]) -> Iterator[str]:
    """From Unity's names, as in "Alpha1,ctrl"."""
    for binding in filter(None, bindings):
        key, *held = binding.split(",")
        key = "=" if key == "Equals" else key.removeprefix("Alpha").removesuffix("Arrow")
        try:
            chord = Chord.parse("+".join((*held, key)))
        except InputBlockedError:  # Such as a key of the number pad.
            continue
        if not chord.is_system_shortcut:
            yield str(chord)
