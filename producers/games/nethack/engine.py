"""NetHack itself, through NLE's lowest layer.

NLE's Gymnasium environments are not used. They offer only some keys, answer questions, and end long games.
"""

import ctypes
import functools
import hashlib
import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longplay.producers.games.nethack.level import Place, Square
from longplay.producers.games.nethack.prompts import Terminal
from longplay.producers.games.nethack.signals import signals_kept
from longplay.producers.games.nethack.status import Status
from longplay.schemas.errors import LongplayError

OPTIONS = (
    *("autodescribe", "autopickup", "color", "mention_walls", "pickup_types:$", "runmode:teleport"),
    *("showexp", "showscore", "time", "nobones", "nocmdassist", "nolegacy", "nosparkle"),
    "disclose:-i -a -v -g -c -o",  # Nothing is asked once the game is over.
    "notombstone",  # It shows the real year.
    "toptenwin",  # Or the list of scores goes to the host's own output.
)
_ARRAYS = (
    *("tty_chars", "tty_colors", "tty_cursor", "message", "misc", "program_state", "internal", "blstats"),
    *("glyphs", "chars", "screen_descriptions", "inv_letters", "inv_strs"),
)
_IN_PARSE_OFFSET = 62  # Of the field `in_parse` in NetHack's `iflags`.
_FIRST_EFFECT = 65  # Of the map's symbols. Those before it are terrain and traps, and 0 is blank.
_SHORT_NAMES = {"floor of a room": "floor", "dark part of a room": "floor", "lit corridor": "corridor"}


@dataclass(frozen=True)
class Ending:
    """How a game ended, from NetHack's own record of it."""

    cause: str  # Such as "killed by a jackal", "quit" or "ascended".
    score: int
    depth: int
    game_turns: int
    is_death: bool
    is_ascension: bool


@dataclass(frozen=True)
class Frame:
    """All that NLE shows between two keys."""

    arrays: Mapping[str, Any]
    reads_command: bool

    @property
    def is_ending(self) -> bool:
        """Whether the game is decided, and has only its last words to show."""
        return bool(self.arrays["program_state"][0])

    @property
    def shows_dungeon(self) -> bool:
        """False for the last words of a game, in which NLE sets the map and the status to zero."""
        return self.status().game_turns > 0

    @property
    def deepest(self) -> int:
        return int(self.arrays["internal"][0])

    def status(self) -> Status:
        return Status(*self.arrays["blstats"].tolist())

    def terminal(self) -> Terminal:
        text, width = self.arrays["tty_chars"].tobytes().decode("latin-1"), self.arrays["tty_chars"].shape[1]
        rows = [text[start : start + width] for start in range(0, len(text), width)]
        row, column = self.arrays["tty_cursor"].tolist()
        reads = map(bool, self.arrays["misc"].tolist())
        return Terminal(rows, (column, row), _string(self.arrays["message"]), self.reads_command, *reads)

    def inventory(self) -> list[str]:
        items = zip(self.arrays["inv_letters"].tolist(), self.arrays["inv_strs"], strict=True)
        return [f"{chr(letter)} - {_string(name)}" for letter, name in items if letter]

    def ansi(self) -> str:
        """The screen in colour."""
        lines = []
        for row, colours in zip(self.terminal().rows, self.arrays["tty_colors"].tolist(), strict=True):
            line, last = "", None
            for character, colour in zip(row.rstrip(), colours, strict=False):
                if colour != last and character != " ":
                    line, last = line + _style(colour), colour
                line += character
            lines.append(f"{line}\x1b[0m" if line else "")
        return "\n".join(lines)


class Engine:
    """One game of NetHack. It has a folder of its own, so it finds no bones, saves or settings."""

    def __init__(self, character: str, seed: int) -> None:
        self._nle = _nle()
        self._game = self._nle.Nethack(
            _ARRAYS, f"Agent-{character}", ttyrec=None, options=OPTIONS, copy=True, fix_moon_phase=True
        )
        play, display, levels, birthday = (
            _derived(seed, use) for use in ("play", "display", "levels", "day")
        )
        self._game.set_initial_seeds(play, display, False, levels)
        arrays = self._game.reset()
        variables = _addresses(self._game.dlpath, "ubirthday", "iflags")
        # NLE leaves the game's starting time real. It decides shopkeepers' names, some prices and anthills,
        # none of which the first level has.
        ctypes.c_long.from_address(variables["ubirthday"]).value = birthday % 2**30
        self._in_parse = ctypes.c_bool.from_address(variables["iflags"] + _IN_PARSE_OFFSET)
        self.frame = Frame(dict(zip(_ARRAYS, arrays, strict=True)), self._in_parse.value)
        self.has_exited = False

    def press(self, key: str) -> None:
        with signals_kept():
            arrays, self.has_exited = self._game.step(ord(key))
        self.frame = Frame(dict(zip(_ARRAYS, arrays, strict=True)), self._in_parse.value)

    def ending(self) -> Ending:
        """How the game ended, once it has exited. Raises LongplayError if that was a failure of its own."""
        nle, how = self._nle, self._game.how_done()
        record = Path(self._game._vardir, "xlogfile").read_text("latin-1")
        if not record or how in (nle.PANICKED, nle.TRICKED):
            raise LongplayError("NetHack stopped with an error of its own.")
        fields = dict(field.split("=", 1) for field in record.strip().split("\t"))
        cause = fields["death"] + (f", while {fields['while']}" if "while" in fields else "")
        is_death = how not in (nle.QUIT, nle.ESCAPED, nle.ASCENDED)
        score, depth, game_turns = (int(fields[name]) for name in ("points", "deathlev", "turns"))
        return Ending(cause, score, depth, game_turns, is_death, how == nle.ASCENDED)

    def terrain(self, frame: Frame, remembered: Any = None) -> Any:
        """The level's array of terrain: what the frame shows, and elsewhere what was remembered, or 0."""
        symbols = frame.arrays["glyphs"] - self._nle.GLYPH_CMAP_OFF
        is_hidden = (symbols <= 0) | (symbols >= _FIRST_EFFECT)
        symbols[is_hidden] = 0 if remembered is None else remembered[is_hidden]
        return symbols

    def squares(self, frame: Frame, terrain: Any) -> dict[Place, Square]:
        """All that the frame's map shows."""
        glyphs, descriptions = frame.arrays["glyphs"], frame.arrays["screen_descriptions"]
        rows, columns = shown = (glyphs != self._nle.GLYPH_CMAP_OFF).nonzero()
        names = descriptions.view(f"S{descriptions.shape[-1]}")[..., 0]
        parts = (array[shown].tolist() for array in (glyphs, frame.arrays["chars"], names, terrain))
        places = zip(columns.tolist(), rows.tolist(), strict=True)
        return dict(zip(places, map(_square, *parts), strict=True))

    def close(self) -> None:
        with signals_kept():
            self._game.close()


@functools.lru_cache(4096)
def _square(glyph: int, symbol: int, description: bytes, terrain: int) -> Square:
    nle = _nle()
    name = description.decode("latin-1")
    ground = nle.symdef.from_idx(terrain).explanation if terrain else ""
    name, ground = _SHORT_NAMES.get(name, name), _SHORT_NAMES.get(ground, ground)
    if nle.glyph_is_object(glyph):
        return Square(chr(symbol), "object", name, ground)
    if nle.glyph_is_monster(glyph) or nle.glyph_is_warning(glyph):
        return Square(chr(symbol), "monster", name, ground)
    if nle.glyph_is_invisible(glyph):
        return Square(chr(symbol), "monster", "remembered unseen creature", ground)
    return Square(chr(symbol), "terrain", name, name if ground == "altar" else ground)


def _nle() -> Any:
    """NLE's lowest layer. It is an extra, and slow to import."""
    return importlib.import_module("nle.nethack")


def _derived(seed: int, use: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{use} {seed}".encode()).digest()[:7], "big")


def _addresses(library: str, *names: str) -> dict[str, int]:
    """Where variables are in a library that is loaded. It is let go again, or NLE could not unload it."""
    loaded = ctypes.CDLL(library)
    addresses = {name: ctypes.addressof(ctypes.c_char.in_dll(loaded, name)) for name in names}
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(loaded._handle))
    return addresses


def _string(array: Any) -> str:
    data: bytes = array.tobytes()
    return data.partition(b"\0")[0].decode("latin-1")


def _style(colour: int) -> str:
    """The escape sequence for one of NLE's colours: 8 makes it bright, and 16 reverses it."""
    reverse = ";7" if colour & 16 else ""
    is_bright = colour & 8 or not colour & 7  # Black would not show.
    return f"\x1b[0;{(90 if is_bright else 30) + (colour & 7)}{reverse}m"
