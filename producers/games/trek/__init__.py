"""Star Trek, from the BSD games."""

from pathlib import Path

from msgspec.structs import replace

from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.producers.games.trek import players


class Trek(TerminalGame):
    """The game of trek.toml."""

    def digest(self, profile: TerminalProfile) -> str:
        """The hash that stored runs have, so that they resume. These keys change no screen and no rule."""
        patterns = replace(profile.patterns, unexpected=None, expected=None)
        return super().digest(replace(profile, patterns=patterns, resources=("energy", "time_left")))


GAME = Trek(Path(__file__).with_name("trek.toml"), {"idle": players.idle, "script": players.script})
