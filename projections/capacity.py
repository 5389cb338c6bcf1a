"""What a run knows of how much one model's server takes, and of whether its token counts can be believed."""

from msgspec import Struct

from longplay.schemas import events
from longplay.schemas.base import Value
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules

_SMALLEST_WINDOW = 1024  # A count that stays under this is no sign of a full window, but a wrong count.


class ContextLimit(Value, frozen=True):
    """The most that a request may hold."""

    tokens: int
    pictures: int


class PromptSize(Value, frozen=True):
    """A request's size."""

    least: int  # Tokens of its text, by the low estimate.
    pictures: int
    edition: int | None  # Of its history. None for a cut copy.

    def extends(self, earlier: "PromptSize") -> bool:
        """Whether it holds all of the earlier one's text and more, and no fewer pictures."""
        same_history = self.edition is not None and self.edition == earlier.edition
        return same_history and self.least > earlier.least and self.pictures >= earlier.pictures


class Capacity(Struct):
    """What is known of one model's server."""

    model: ModelSettings
    answered: bool = False
    most_pictures: int = 0  # In a request that it answered.
    tokens: events.ContextLimited | None = None
    pictures: events.ContextLimited | None = None
    replies_left: int | None = None  # Until the limits that a refusal set are lifted.
    lifted: int = 0  # How often that has happened.
    counts_dismissed: bool = False
    doubted: bool = False  # The last count that could be compared with the one before fell short.
    proven: int = 0  # Tokens that a probe has shown it to read whole.
    last: tuple[PromptSize, int] | None = None  # The last request that it counted, and that count.

    def room(self, rules: Rules) -> ContextLimit:
        """The tightest of the rules, the model's window and the limits that its server has shown."""
        tokens, pictures = [rules.context.context_tokens], [rules.context.max_pictures]
        if self.model.window:
            tokens.append(self.model.window - self.model.longest_reply)
        if self.tokens and self.tokens.tokens:
            tokens.append(self.tokens.tokens)
        if self.pictures and self.pictures.pictures:
            pictures.append(self.pictures.pictures)
        return ContextLimit(min(tokens), min(pictures))

    def limit(self, limited: events.ContextLimited) -> None:
        if limited.tokens:
            self.tokens = limited
        if limited.pictures:
            self.pictures = limited
        self.replies_left = limited.replies or self.replies_left

    def take_reply(self, pictures: int) -> None:
        """Notes an answered request, and lifts the limits that have lasted their number of replies."""
        self.answered, self.most_pictures = True, max(self.most_pictures, pictures)
        if self.replies_left is None:
            return
        self.replies_left -= 1
        if self.replies_left <= 0:
            self.replies_left = self.pictures = None
            self.lifted += 1
            if self.tokens and self.tokens.replies:
                self.tokens = None

    def falls_short(self, prompt: PromptSize, count: int) -> bool | None:
        """Whether the count is too small for the request, or has not grown as the request has.

        None if it may be right, but there is no earlier count to compare it with.
        """
        if count < prompt.least:
            return True
        if self.last is None:
            return None
        before, counted = self.last
        if prompt.extends(before):
            return count - counted < prompt.least - before.least
        if count == counted and prompt.least > before.least:
            return True
        return None

    def believes(self, prompt: PromptSize, count: int) -> bool:
        """Takes a count, and says whether it is sound."""
        if (short := self.falls_short(prompt, count)) is not None:
            self.doubted = short
        return not self.doubted

    def may_have_cut(self, prompt: PromptSize, estimate: int, count: int) -> bool:
        """Whether the count hints that the server has dropped a part of the request."""
        largest = max(count, self.last[1]) if self.last else count
        if self.counts_dismissed or largest < _SMALLEST_WINDOW or estimate <= self.proven:
            return False
        return (is_a_usual_window(count) and count < estimate) or bool(self.falls_short(prompt, count))


def is_a_usual_window(count: int) -> bool:
    """Whether it is a power of two, or one less. The first prompt cut to that may seem to have grown."""
    return count > _SMALLEST_WINDOW and 1 in (count.bit_count(), (count + 1).bit_count())
