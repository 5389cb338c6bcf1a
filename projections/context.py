"""What the model sees. The agent and `longplay verify` build each request from this one fold.

Whatever changes `Context.request` for an existing log must raise RENDERER and keep the old behaviour
for runs that recorded the old number. Sizes are free to change: they are in no request.
"""

import msgspec
from msgspec.structs import replace

from longplay.projections.fold import Projection
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.model import Call, ModelSettings
from longplay.schemas.request import (
    AssistantMessage,
    Message,
    OfferedTool,
    Request,
    ResultMessage,
    UserMessage,
)
from longplay.schemas.rules import Rules
from longplay.schemas.text import clip

RENDERER = 1
BRANCHED = "refused: The game was branched before this call."  # In a fork, for what was left of a turn.
WAIT_STOPPED = "The wait ended early. The run was stopped."  # The remedy in such a wait's result.
_DEAR_BYTES = b"0123456789" + bytes(range(128, 256))
PREPARATION_SHARE = 0.1  # Of the budget, for the pinned reply.
_LARGEST_SCALE = 4  # No tokenizer is so far off. A report beyond it is wrong.
_MESSAGE_TOKENS = 8  # Role markers and ids.


class Entry(msgspec.Struct):
    message: Message
    tokens: int


class Context(Projection):
    lane = "story"

    run: str = ""
    rules: Rules = Rules()
    vision: bool = False
    system: str = ""
    tools: tuple[OfferedTool, ...] = ()
    fixed_tokens: int = 0
    pinned: list[Entry] = []
    history: list[Entry] = []
    only: tuple[str, ...] | None = None
    unanswered: list[Call] = []  # The last reply's calls that have no result yet.
    callers: dict[str, str] = {}  # Who made each open call.
    notices: list[str] = []
    asked: events.ModelRequested | None = None
    scale: float = 1  # The provider's count over ours, when it is the larger.
    ceiling: int | None = None  # Set when the provider's window proves smaller than the budget.

    def apply(self, event: Event) -> None:
        match event.data:
            case events.RunStarted() as start:
                self.begin(event.run, start)
            case events.RunFinished(ending="context_full"):
                self.ceiling, self.scale = None, 1  # So that a resume tries afresh.
            case events.GameOpened(notice=notice) if notice:
                self.notices.append(notice)
            case events.TurnStarted(text=text, only=only):
                self.only = only
                self.history.append(self._entry(UserMessage(text)))
            case events.ModelRequested() as asked:
                self.asked = asked
            case events.ModelReplied() as replied:
                self._add_reply(replied)
            case events.ModelFailed(error="overflow") if self.asked:
                self.ceiling = self.asked.estimated_tokens * 4 // 5
            case events.RunForked(pinned=pinned, history=history):
                self.pinned += map(self._entry, pinned)
                self.history = list(map(self._entry, history))
            case events.ToolCalled() as call if not call.is_hosts:
                self.callers[call.call_id] = call.by
            case events.ToolFinished() as result if result.call_id in self.callers:
                self._add_result(result)
            case events.ContextCompacted(text=text):
                self._rewrite([UserMessage(text), *self._messages(self._start_of_last(1))])
            case events.ContextEvicted(text=text, keep=keep):
                self._rewrite([UserMessage(text), *self._messages(self._start_of_last(keep))])
            case events.ContextPruned(keep=keep):
                self._rewrite(_pruned(self._messages(), keep))
            case events.ContextClipped(max_bytes=max_bytes):
                self._rewrite([_clipped(message, max_bytes) for message in self._messages()])

    def begin(self, run: str, start: events.RunStarted) -> None:
        if start.renderer > RENDERER:
            raise LongplayError(f"Run {run} was made by a newer Longplay ({start.longplay}). Upgrade.")
        self.run, self.vision, self.system = run, start.model.vision, start.prompt.text
        self.rules = (
            start.rules if start.model.writes else replace(start.rules, prepare_tries=0, strategy="evict")
        )
        self.tools = tuple(OfferedTool(tool.name, tool.description, tool.parameters) for tool in start.tools)
        self.fixed_tokens = self.tokens(self.system) + self.tokens(msgspec.json.encode(self.tools).decode())
        playbook = start.playbook and f"Your playbook, from your earlier games:\n{start.playbook}"
        guide = start.text_only.guide if start.text_only and not self.vision else start.game.guide
        opening = "\n\n".join(filter(None, (guide, start.opening, playbook)))
        self.pinned = [self._entry(UserMessage(opening, start.opening_pictures if self.vision else ()))]

    def request(self, ask: str = "", bare: bool = False) -> Request:
        """The next request. `bare` makes it one text, with no tools or pictures."""
        messages = [entry.message for entry in self.pinned + self.history]
        if bare:
            transcript = "\n\n".join([*map(_as_text, messages), ask])
            return Request(self.system, (), (UserMessage(transcript),), self.run)
        if ask:
            messages.append(UserMessage(ask))
        tools = self.tools
        if self.only is not None:
            tools = tuple(tool for tool in tools if tool.name in self.only)
            messages = [_rebased(message) for message in messages]
        return Request(self.system, tools, tuple(messages), self.run, len(self.pinned))

    def request_of(self, purpose: events.Purpose, ask: str, bare: bool, wire: int) -> Request:
        """Research is one question, apart from the game's conversation."""
        if purpose == "research":
            return Request(self.system, (), (UserMessage(ask),), self.run, search=True, wire=wire)
        return replace(self.request(ask, bare), wire=wire)

    def result(self) -> Request:
        return self.request()

    # Sizes

    @property
    def budget(self) -> int:
        return min(self.rules.context_tokens, self.ceiling or self.rules.context_tokens)

    def tokens(self, text: str) -> int:
        """A high estimate. A tokenizer may need a token for each digit, and for each byte outside ASCII."""
        data = text.encode()
        plain = len(data.translate(None, _DEAR_BYTES))
        return int(plain / self.rules.bytes_per_token) + len(data) - plain + _MESSAGE_TOKENS

    def size(self, ask: str = "", keep: int | None = None) -> int:
        """The tokens of the next request; or of the one that would be left with `keep` exchanges."""
        history = self.history if keep is None else self.history[self._start_of_last(keep) :]
        ours = self.fixed_tokens + sum(entry.tokens for entry in self.pinned + history)
        return int((ours + (self.tokens(ask) if ask else 0)) * self.scale)

    def exchanges(self) -> int:
        return sum(isinstance(entry.message, AssistantMessage) for entry in self.history)

    def messages_in_last(self, exchanges: int) -> int:
        return len(self.history) - self._start_of_last(exchanges)

    def pictures(self) -> int:
        return sum(len(m.pictures) for m in self._messages() if not isinstance(m, AssistantMessage))

    def _entry(self, message: Message, at_least: int = 0) -> Entry:
        if isinstance(message, AssistantMessage):
            extra = sum(self.tokens(call.id + call.name + call.arguments) for call in message.calls)
        else:
            extra = len(message.pictures) * self.rules.picture_tokens
        return Entry(message, max(at_least, self.tokens(message.text) + extra))

    # Changes

    def _add_reply(self, replied: events.ModelReplied) -> None:
        reply, asked = replied.reply, self.asked
        if replied.purpose in events.DEBRIEFING:
            return
        if asked and not asked.bare and reply.usage:
            reported = min(reply.usage.prompt, 10**12) / max(1, asked.estimated_tokens)
            self.scale = min(_LARGEST_SCALE, max(1, self.scale * reported))
        if not replied.kept or replied.purpose == "handoff":
            return
        into = self.pinned if replied.purpose == "prepare" else self.history
        if asked and asked.ask:
            into.append(self._entry(UserMessage(asked.ask)))
        message = AssistantMessage(reply.text, reply.calls, reply.native, rebased=self.only is not None)
        # Reasoning that is passed back unseen takes as many tokens as it took to write.
        unseen = reply.usage.output if reply.usage and reply.native else 0
        room = int(self.rules.context_tokens * PREPARATION_SHARE)
        if into is self.pinned and max(unseen, len(reply.text.encode()) // 2) > room:  # No cut reaches it.
            message, unseen = AssistantMessage(clip(reply.text, 2 * room)), 0
        into.append(self._entry(message, unseen))
        self.unanswered = list(reply.calls)

    def _add_result(self, result: events.ToolFinished) -> None:
        text = result_text(result, self.rules)
        pictures = (result.picture,) if result.picture and self.vision else ()
        if self.callers.pop(result.call_id) == "model" and self.unanswered:
            call, failed = self.unanswered.pop(0), result.status != "ok"
            self.history.append(self._entry(ResultMessage(call.id, call.name, text, pictures, failed)))
        elif result.status == "ok" and text:
            self.history += [self._entry(UserMessage(notice)) for notice in self.notices]
            self.notices = []
            self.history.append(self._entry(UserMessage(text, pictures, observation=True)))

    def _messages(self, start: int = 0) -> list[Message]:
        return [entry.message for entry in self.history[start:]]

    def _start_of_last(self, exchanges: int) -> int:
        """An exchange is a reply and all up to the next. With none, the harness's latest words remain."""
        start = len(self.history)
        if exchanges == 0:
            while start and isinstance(self.history[start - 1].message, UserMessage):
                start -= 1
        while start and exchanges:
            start -= 1
            exchanges -= isinstance(self.history[start].message, AssistantMessage)
        return start

    def _rewrite(self, messages: list[Message]) -> None:
        known = {id(entry.message): entry.tokens for entry in self.history}
        self.history = [self._entry(_rebased(message), known.get(id(message), 0)) for message in messages]


def result_text(result: events.ToolFinished, rules: Rules) -> str:
    """A result as the player reads it."""
    room = rules.context_tokens * rules.max_result_share * rules.bytes_per_token
    text = clip(result.text, max(4096, int(room)))
    if result.status == "ok":
        return text
    return "\n".join(filter(None, (f"{result.status}: {text}", result.remedy)))


def as_sent(
    context: Context, start: events.RunStarted, asked: events.ModelRequested
) -> tuple[Request, ModelSettings]:
    """The request that `asked` names, from the context as it then stood, and the model that it went to."""
    start.refuse_if_imported(context.run, "shown as its model saw it")
    request = context.request_of(asked.purpose, asked.ask, asked.bare, asked.wire)
    if request.digest() != asked.hash:
        raise LongplayError(
            f"The log no longer gives the request of turn {asked.turn}. Run `longplay verify`."
        )
    return request, start.fallback if asked.fallback and start.fallback else start.model


def _rebased(message: Message) -> Message:
    return replace(message, rebased=True) if isinstance(message, AssistantMessage) else message


def _pruned(messages: list[Message], keep: int) -> list[Message]:
    result: list[Message] = []
    for message in reversed(messages):
        if not isinstance(message, AssistantMessage) and message.pictures and (keep := keep - 1) < 0:
            message = replace(message, pictures=(), text=f"{message.text}\n[screenshot removed]")
        result.append(message)
    return result[::-1]


def _clipped(message: Message, max_bytes: int) -> Message:
    if not isinstance(message, AssistantMessage):
        return replace(message, text=clip(message.text, max_bytes))
    calls = tuple(
        replace(
            call, name=call.name[:64], arguments="{}" if len(call.arguments) > max_bytes else call.arguments
        )
        for call in message.calls
    )
    return AssistantMessage(clip(message.text, max_bytes), calls)


def _as_text(message: Message) -> str:
    if isinstance(message, AssistantMessage):
        return "\n".join([f"You: {message.text}", *(f"{c.name}({c.arguments})" for c in message.calls)])
    return f"Result of {message.name}: {message.text}" if isinstance(message, ResultMessage) else message.text
