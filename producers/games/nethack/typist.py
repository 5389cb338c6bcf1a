"""The pressing of one call's keys, with the reasons to stop before the last of them."""

from collections import Counter
from dataclasses import replace

from longplay.producers.game import Result
from longplay.producers.games.nethack import keys
from longplay.producers.games.nethack.episode import DISMISSALS
from longplay.producers.games.nethack.keys import ENTER, ESCAPE, MOVE_KEYS, SPACE
from longplay.producers.games.nethack.prompts import MORE, Prompt
from longplay.producers.games.nethack.session import NetHackSession
from longplay.schemas.game import ToolStatus

_MOST_CHARACTERS = 6000  # Of messages in one result. The rest wait behind --More--.
_NEVER_ASK = MOVE_KEYS + MOVE_KEYS.upper() + "s.,:<>"  # Whatever these commands ask comes as a surprise.
_ALWAYS_ASK = "acdeEoPqQrtwWzZ\x04"  # If these commands ask nothing, they could not be done.
_REDRAW = "\x12"
_GO_ON = "Read the result, and go on from there."


class Typist:
    """Presses keys for one call, and gathers what the game says meanwhile.

    In the view `screen` it leaves --More-- to the player, and goes only by what the screen shows.
    """

    def __init__(self, session: NetHackSession, label: str) -> None:
        self._session, self._label, self.episode = session, label, session.episode
        self._is_plain = session.view == "screen"
        self._said: list[str] = []
        self._status, self._inventory = self.episode.status, self.episode.observation.inventory()
        self._threats = self._threats_now()
        self._command = ""  # The key that began the present command, if this call pressed it.
        self._has_paused = False  # In the present command.
        self._last: tuple[Prompt, str] = self.episode.prompt, ""  # The last key, and what it answered.

    def press(self, keys: str) -> None:
        """Presses keys, and reads on after each --More--."""
        for key in keys:
            self._last = self.episode.prompt, key
            if self.episode.prompt.kind in ("command", "unfinished"):
                self._command, self._has_paused = key, False
            self._step(key)
            while self.episode.prompt.is_paused and not (self._is_plain or self.episode.over):
                if sum(map(len, self._said)) > _MOST_CHARACTERS:
                    return
                self._has_paused = True
                self._step(SPACE)

    def danger(self) -> str:
        """What has changed for the worse since the call began, in a sentence. Empty if nothing has."""
        before, now = self._status, self.episode.status
        if now.hp < before.hp:
            return "You lost hit points."
        if self._is_plain:
            return ""
        if conditions := [name for name in now.conditions() if name not in before.conditions()]:
            return f"Your status changed: {', '.join(conditions)}."
        if now.depth != before.depth:
            return "You are on another level."
        if newcomers := self._threats_now() - self._threats:
            return f"A monster came into view: {', '.join(newcomers)}."
        return ""

    def reason_to_stop(self, rest: str) -> str:
        """Why the keys that remain must not be pressed, in a sentence. Empty if they may be."""
        prompt, (answered, key) = self.episode.prompt, self._last
        if prompt.is_paused:
            return "" if rest[0] in DISMISSALS else f"The game waits at {MORE}."
        if prompt.kind == "command":
            if answered.kind == "command" and key in _ALWAYS_ASK and rest[0] != ESCAPE:
                return f"{keys.spell(key)} asked no question."
            return self.danger() or ("There is news to read." if self._has_paused else "")
        if rest[0] == ESCAPE:
            return ""
        if prompt == answered and prompt.kind in ("item", "choice"):
            return f"The game did not take {keys.spell(key)} as an answer."
        if prompt.kind == "text" and answered.kind != "text" and key != "#" and ENTER not in rest:
            return "The game asks for a line of text, and the keys that follow have no <enter>."
        return "" if self._is_expected(prompt, rest) else "The game asks something else first."

    def result(self, head: str = "", status: ToolStatus = "partial") -> Result:
        """The call's result. It is `ok`, unless it has a `head` that says why it has this other status."""
        episode = self.episode
        self._rename_the_angry()
        has_changed = episode.observation.inventory() != self._inventory
        lists_items = has_changed or episode.prompt.kind == "item"
        shown = self._session.told(self._said, lists_items, "" if episode.over else head)
        if head and status != "ok" and not episode.over:
            return replace(shown, status=status, remedy=_GO_ON)
        return replace(shown, halt=self._reason_to_halt())

    def _rename_the_angry(self) -> None:
        """Redraws the map if a neighbour may have turned hostile, since NLE names things only as it draws."""
        may_look = self._said and self.episode.prompt.kind == "command" and not self._is_plain
        if may_look and self.episode.level().has_peaceful_neighbour():
            self._step(_REDRAW)

    def _reason_to_halt(self) -> str:
        """Why the later calls of the same reply must not follow."""
        prompt = self.episode.prompt
        if self.episode.over or prompt.is_paused:
            return ""
        if prompt.kind == "choice" or (
            prompt.kind not in ("command", "unfinished") and self._was_surprised()
        ):
            return "The game asks a question."
        return self.danger()

    def _is_expected(self, prompt: Prompt, rest: str) -> bool:
        """Whether the remaining keys seem to have been written as the answer."""
        if prompt.kind == "unfinished":
            return True
        if self._was_surprised():
            return False
        if prompt.kind == "direction":
            return rest[0] in f"{MOVE_KEYS}.s<>"
        return prompt.kind != "choice" or not prompt.choices or rest[0] in f"{prompt.choices}{SPACE}{ENTER}"

    def _was_surprised(self) -> bool:
        return bool(self._command) and self._command in _NEVER_ASK

    def _step(self, key: str) -> None:
        if self._session.step([ord(key)], self._label):
            self._said += self.episode.said

    def _threats_now(self) -> Counter[str]:
        return Counter(() if self._is_plain else self.episode.level().threats())
