"""A running game of NetHack, which tells each message once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from longplay.producers.backends.gym.session import EnvironmentSession
from longplay.producers.game import Launch, Result
from longplay.producers.games.nethack.episode import NetHackEpisode


class NetHackSession(EnvironmentSession[NetHackEpisode]):
    """A call's messages are in its own result. Only those of the start wait in the inbox."""

    def __init__(self, begin: Callable[[], NetHackEpisode], launch: Launch) -> None:
        super().__init__(begin, launch, pictures=False)
        self.view = launch.view
        for message in self.episode.said:
            self.inbox.add(message)

    def showing(self) -> Sequence[str]:
        return list(self.episode.said)

    def observe(self) -> Result:
        return self.carry_out(self.look, acts=False)

    def look(self) -> Result:
        """The whole state, with the inventory."""
        return self._shown(self.inbox.take().lines(), lists_items=True)

    def told(self, messages: Sequence[str], lists_items: bool, head: str = "") -> Result:
        """The result of a call that pressed keys."""
        result = self._shown([*self.inbox.take().lines(), *messages], lists_items, head)
        self.inbox.keep_unless_in(result.text)  # A restore makes the call again, and must leave none unread.
        return result

    def _shown(self, messages: Sequence[str], lists_items: bool, head: str = "") -> Result:
        lines = [head, f"Messages: {' '.join(messages)}" if any(messages) else "", self.episode.text()]
        if lists_items and not self.episode.over:
            lines.append("\n".join(["Inventory:", *(self.episode.observation.inventory() or ["(empty)"])]))
        return replace(self.shown(head), text="\n".join(filter(None, lines)))
