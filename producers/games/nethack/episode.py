"""One game of NetHack, followed key by key: what it says, what it asks, and how it ends."""

from typing import Any

from longplay.producers.backends.gym.episode import Episode, Transition
from longplay.producers.games.nethack.engine import Ending, Engine, Frame
from longplay.producers.games.nethack.keys import ENTER, ESCAPE, PREVIOUS_MESSAGE, SPACE
from longplay.producers.games.nethack.level import Level, Place
from longplay.producers.games.nethack.prompts import Prompt, prompt_of
from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import EnvAction

DISMISSALS = (SPACE, ENTER, "\n", ESCAPE)  # --More-- ignores all other keys.
_PREFIXES = ("F", "g", "G", "m", "M")
_EXPLORE_MODE = "Do you want to enter explore mode?"
_MOST_PAGES = 1000  # Before the first command, or after the last.


class NetHackEpisode(Episode):
    """A game whose actions are the codes of keys, and whose reward is the change in score."""

    env: Engine
    observation: Frame  # After the end, the last that showed the dungeon.

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, engine.frame)
        self.ending: Ending | None = None
        self.said: list[str] = []  # The messages that the last key brought, or the start.
        self.prompt = Prompt("command")
        self._typed = ""  # Of an unfinished command.
        self._terrain: dict[tuple[int, int], Any] = {}  # These two are by branch and level.
        self._visited: dict[tuple[int, int], set[Place]] = {}
        self._listen(ENTER)
        for _ in range(_MOST_PAGES):
            if not self.prompt.is_paused:
                break
            self._press(SPACE)
        if self.prompt.kind != "command":
            engine.close()
            raise LongplayError("This build of NLE cannot be read. Install another: pip install nle==1.3.0")
        self.observation, self.status = engine.frame, engine.frame.status()
        self.after_step()

    def takes(self, action: EnvAction) -> bool:
        return isinstance(action, int) and 0 < action < 256 and chr(action) != PREVIOUS_MESSAGE

    def transition(self, action: EnvAction) -> Transition:
        assert isinstance(action, int)
        before, self.said = self.status.score, []
        self._press(chr(action))
        if self.prompt.kind == "choice" and self.prompt.text.startswith(_EXPLORE_MODE):
            self._press("n")
            self.said.append("(Explore mode is not allowed.)")
        frame = (
            self.env.frame if self.env.frame.shows_dungeon and not self.env.has_exited else self.observation
        )
        self.status = frame.status()
        if self.env.frame.is_ending or self.env.has_exited:
            self.ending = self._finish()
        score = self.ending.score if self.ending else self.status.score
        return frame, score - before, self.ending is not None, False, {}

    def after_step(self) -> None:
        if self.prompt.kind == "command":  # At other times, the map may still be that of another level.
            level = self.status.branch, self.status.level_in_branch
            self._terrain[level] = self.env.terrain(self.observation, self._terrain.get(level))
            self._visited.setdefault(level, set()).add((self.status.x, self.status.y))

    def stats(self) -> Stats:
        stats = self.status.stats() | {"deepest": self.observation.deepest, "dead": 0, "ascended": 0}
        if end := self.ending:
            stats |= {"score": end.score, "depth": end.depth, "game_turns": end.game_turns}
            stats |= {"dead": int(end.is_death), "ascended": int(end.is_ascension)}
            stats |= {"hp": 0} if end.is_death else {}
        return stats

    def level(self) -> Level:
        level = self.status.branch, self.status.level_in_branch
        squares = self.env.squares(
            self.observation, self.env.terrain(self.observation, self._terrain.get(level))
        )
        return Level(squares, (self.status.x, self.status.y), self._visited.get(level, set()))

    def text(self) -> str:
        if self.ending:
            return self._last_words(self.ending)
        return "\n".join(filter(None, (self.prompt.words(), self.status.words(), self.level().words())))

    def screen(self) -> str:
        terminal = self.observation.terminal()
        column, row = terminal.cursor
        last = self._last_words(self.ending) if self.ending else f"Cursor: column {column}, row {row}."
        return "\n".join([*(line.rstrip() for line in terminal.rows), last])

    def ansi(self) -> str:
        return self.observation.ansi()

    def hashed(self) -> Any:
        arrays = self.observation.arrays
        return [arrays[name] for name in ("tty_chars", "tty_cursor", "glyphs", "blstats", "inv_strs")]

    def _press(self, key: str) -> None:
        self.env.press(key)
        if not self.env.has_exited:
            self._listen(key)

    def _listen(self, key: str) -> None:
        """Notes what the game asks after a key, and what it has newly said."""
        terminal = self.env.frame.terminal()
        before, now, message = self.prompt, prompt_of(terminal), " ".join(terminal.message.split())
        self._typed = _unfinished(self._typed, key) if before.kind in ("command", "unfinished") else ""
        if self._typed and now.kind == "command":
            now = Prompt("unfinished", f"Which command follows {self._typed}?")
        self.prompt = now
        if now.is_paused and not (before.is_paused and key not in DISMISSALS):
            self.said.append(now.text if now.kind == "more" else "[" + now.text.replace("\n", " | ") + "]")
        elif now.kind == "command" and message and not _is_left_over(message, before):
            self.said.append(message)

    def _finish(self) -> Ending:
        """Reads the game's last messages. The summary and the list of scores that follow are left out."""
        for _ in range(_MOST_PAGES):
            if self.env.has_exited:
                break
            self._press(SPACE if self.prompt.is_paused else ESCAPE)
        self.said = [text for text in self.said if not text.startswith("[")]
        return self.env.ending()

    def _last_words(self, ending: Ending) -> str:
        return (
            f"The game is over: {ending.cause}, at depth {ending.depth} in game turn "
            f"{ending.game_turns}. Final score: {ending.score}."
        )


def _unfinished(typed: str, key: str) -> str:
    """What is typed of a command after one more key. Empty once the command is whole."""
    if typed.endswith(_PREFIXES):
        return ""
    if key == "\b":
        return typed[:-1]
    return typed + key if key in _PREFIXES or "0" <= key <= "9" else ""


def _is_left_over(message: str, asked: Prompt) -> bool:
    """Whether the top line only still shows the question that was just answered."""
    if asked.kind == "position":
        return asked.text.startswith(f"{message} The cursor")
    return asked.kind in ("choice", "item", "direction") and message.startswith(asked.text)
