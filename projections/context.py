"""The context, which is what the model sees. The agent and `longplay verify` build each request from it.

Whatever changes `Context.request` for an existing log must raise RENDERER and keep the old behaviour
for runs that recorded the old number. Sizes are free to change: they are in no request.
"""

from collections.abc import Sequence

import msgspec
from msgspec import field
from msgspec.structs import replace

from longplay.projections import agent_story, fixed_messages, tokens
from longplay.projections.capacity import Capacity, ContextLimit, PromptSize
from longplay.projections.fold import Projection
from longplay.projections.history import Entry, History, Incoming, rebased
from longplay.projections.tokens import Estimator
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.model import Call, ModelSettings
from longplay.schemas.request import AssistantMessage, OfferedTool, Request, ResultMessage, UserMessage
from longplay.schemas.rules import Rules
from longplay.schemas.text import clip

RENDERER = 2  # From 2 on, no picture or observation is repeated, and a clipped reply keeps its reasoning.
BRANCHED = "refused: The game was branched before this call."  # In a fork, for what was left of a turn.
WAIT_STOPPED = "The wait ended early. The run was stopped."  # The remedy in such a wait's result.
PREPARATION_SHARE = 0.1  # Of the budget, for the pinned reply.
_FADING = 0.98  # With each request, of the largest scale that was seen.
_LARGEST_SCALE = 4  # No tokenizer is so far off. A report beyond it is wrong.


class Context(Projection):
    """The messages and tools of the next request, and what is known of its size."""

    version = 2
    lane = "story"

    run: str = ""
    start: events.RunStarted | None = None  # As resumes have amended it.
    rules: Rules = Rules()  # The run's, without preparation or handoffs if its player cannot write.
    models: list[Capacity] = []  # The model's, and the fallback's.
    system: str = ""
    tools: tuple[OfferedTool, ...] = ()
    reading: set[str] = set()  # The tools that only read,
    observing: set[str] = set()  # and those that show the game.
    fixed_tokens: int = 0
    pinned: list[Entry] = []
    history: History = field(default_factory=History)
    only: tuple[str, ...] | None = None
    unanswered: list[Call] = []  # The last reply's calls that have no result yet.
    callers: dict[str, str] = {}  # Who made each open call.
    notices: list[str] = []
    notes: agent_story.WaitingNotes = field(default_factory=agent_story.WaitingNotes)
    asked: events.ModelRequested | None = None
    scale: float = 1  # The server's last sound count, over our estimate of that request.
    growth_scale: float = 1  # The same for what recent requests added, which may be denser, as a map is.

    def apply(self, event: Event) -> None:
        match event.data:
            case events.RunStarted() as start:
                self.begin(event.run, start)
            case events.RunResumed() as resumed:
                self._resume(resumed)
            case events.GameOpened(notice=notice) if notice:
                self.notices.append(notice)
            case events.TurnStarted(text=text, only=only):
                if only != self.only:
                    self.history.edition += 1
                self.only = only
                self.history.add(UserMessage(text))
            case events.ModelRequested(purpose="metered") | events.ModelReplied(purpose="metered"):
                pass  # An outside agent keeps its own context. This one is only its story.
            case events.AgentCalled() as called:
                agent_story.add_calls(self.history, called, self.size() > self.rules.context.context_tokens)
                self.unanswered = list(called.calls)
            case events.AgentNoted(text=text):
                self.notes.add(text)
                self._add_notes()
            case events.ModelRequested() as asked:
                self.asked = asked
            case events.ModelReplied() as replied if replied.purpose not in events.DEBRIEFING:
                self._measure(replied)
                self._add_reply(replied)
            case events.RunForked(pinned=pinned, history=messages):
                self.pinned += map(self.history.entry, pinned)
                self.history.entries = list(map(self.history.entry, messages))
            case events.ToolCalled() as call if not call.is_hosts:
                self.callers[call.call_id] = call.by
            case events.ToolFinished() as result if result.call_id in self.callers:
                self._add_result(result)
                self._add_notes()
            case events.ContextCompacted(text=text):
                self.history.cut("evict", 1, text)
            case events.ContextEvicted(text=text, keep=keep):
                self.history.cut("evict", keep, text)
            case events.ContextPruned(keep=keep):
                self.history.cut("prune", keep)
            case events.ContextClipped(max_bytes=max_bytes):
                self.history.cut("clip", max_bytes)
            case events.ContextLimited() as limited:
                self.capacity(limited.fallback).limit(limited)
            case events.UsageDismissed(fallback=fallback):
                self.capacity(fallback).counts_dismissed = True
                if not fallback:
                    self.scale = self.growth_scale = 1
            case events.RunFinished(ending="context_full"):
                self.scale, self.growth_scale = min(1, self.scale), 1  # So that a resume tries afresh.

    def begin(self, run: str, start: events.RunStarted) -> None:
        """Makes it the context of a run that has had no turn."""
        if start.renderer > RENDERER:
            raise LongplayError(f"Run {run} was made by a newer Longplay ({start.longplay}). Upgrade.")
        self.run, self.system = run, start.prompt.text
        rules = start.rules.context
        estimator = Estimator(start.model, rules.bytes_per_token, rules.picture_tokens)
        self.history = History(estimator, start.renderer)
        self.models = [Capacity(model) for model in start.models]
        self.reading = {tool.name for tool in start.tools if tool.effect == "reads"}
        self.observing = {tool.name for tool in start.tools if tool.observes}
        self._take_rules(start)
        self._take_opening(start)

    def _take_rules(self, start: events.RunStarted) -> None:
        self.start, self.rules = start, start.rules
        if not start.model.writes:
            self.rules = start.rules.changed(prepare_tries=0, strategy="evict")

    def _take_opening(self, start: events.RunStarted) -> None:
        self.tools, opening = fixed_messages.opening(start, start.model.vision)
        self.fixed_tokens = self.tokens(self.system) + self.tokens(msgspec.json.encode(self.tools).decode())
        self.pinned[:1] = [self.history.entry(opening)]

    @property
    def vision(self) -> bool:
        return bool(self.models) and self.models[0].model.vision

    def capacity(self, fallback: bool = False) -> Capacity:
        return self.models[-1 if fallback else 0]

    # Requests

    def request(self, ask: str = "", bare: bool = False, fallback: bool = False) -> Request:
        """The next request. `bare` makes it one text, with no tools or pictures."""
        tools, messages = self.tools, [entry.message for entry in self.pinned + self.history.entries]
        is_text_only = fallback and not self.capacity(fallback).model.vision
        if is_text_only and self.start and self.start.text_only:
            tools, messages[0] = fixed_messages.opening(self.start, vision=False)
        if bare:
            transcript = "\n\n".join([*map(fixed_messages.as_text, messages), ask])
            return Request(self.system, (), (UserMessage(transcript),), self.run)
        if ask:
            messages.append(UserMessage(ask))
        if self.only is not None:
            tools = tuple(tool for tool in tools if tool.name in self.only)
            messages = [rebased(message) for message in messages]
        return Request(self.system, tools, tuple(messages), self.run, len(self.pinned))

    def request_of(self, asked: events.ModelRequested) -> Request:
        """The request that the event describes. Research and filler stand apart from the game."""
        probe = asked.probe or events.Probe()
        if asked.purpose == "research":
            request = Request(self.system, (), (UserMessage(asked.ask),), self.run, search=True)
        elif probe.filler is not None:
            tools = self.tools if probe.tools else ()
            request = Request("", tools, fixed_messages.filler(probe.filler, asked.turn), self.run)
        else:
            context = self.shortened(asked.shortening).after(probe.cuts)
            request = context.request(asked.ask, asked.bare, asked.fallback)
        return replace(request, wire=asked.wire)

    def result(self) -> Request:
        return self.request()

    # Sizes

    def room(self, fallback: bool = False) -> ContextLimit:
        """The most that a request to the model, or to its fallback, may hold."""
        return self.capacity(fallback).room(self.rules)

    def tokens(self, text: str) -> int:
        return self.history.estimator.text(text)

    def size(self, ask: str = "", keep: int | None = None) -> int:
        """The tokens of the next request; or of the one that would be left with `keep` exchanges.

        What the server has counted goes by its count. The rest goes by our estimate, or by more.
        """
        kept = self.history.entries if keep is None else self.history.last(keep)
        return self._size(self.pinned + kept, ask)

    def opening_size(self) -> int:
        """The tokens that no cut removes."""
        return self._size(self.pinned, "")

    def may_be_cut(self, asked: events.ModelRequested, count: int) -> bool:
        """Whether the server's count of the open request hints that it has dropped a part of it."""
        capacity = self.capacity(asked.fallback)
        if asked.bare or not capacity.model.writes:
            return False
        return capacity.may_have_cut(self._prompt(asked), asked.estimated_tokens, count)

    def _size(self, entries: Sequence[Entry], ask: str) -> int:
        counted = self.fixed_tokens + sum(entry.tokens for entry in entries if entry.counted)
        new = sum(entry.tokens for entry in entries if not entry.counted) + (self.tokens(ask) if ask else 0)
        return int(counted * self.scale + new * max(1, self.scale, self.growth_scale))

    def _prompt(self, asked: events.ModelRequested) -> PromptSize:
        history = self.shortened(asked.shortening).history
        least = sum(entry.least for entry in self.pinned + history.entries)
        least += tokens.at_least(asked.ask) if asked.ask else 0
        return PromptSize(least, history.pictures(), None if asked.shortening else history.edition)

    def _measure(self, replied: events.ModelReplied) -> None:
        """Learns from a reply what its server takes, and how it counts."""
        if (asked := self.asked) is None:
            return
        capacity, usage = self.capacity(asked.fallback), replied.reply.usage
        if asked.probe:
            capacity.answered = True
            if usage and asked.probe.filler:
                capacity.proven = max(capacity.proven, usage.prompt)
            return
        prompt = self._prompt(asked)
        capacity.take_reply(0 if asked.bare else prompt.pictures)
        if asked.bare or capacity.counts_dismissed or not (usage and capacity.model.writes):
            return
        count = min(usage.prompt, 10**12)
        if capacity.believes(prompt, count) and not asked.fallback:
            self._calibrate(prompt, asked.ask, count)
        if not asked.ask or (replied.kept and replied.purpose != "handoff"):  # Else no request extends it.
            capacity.last = prompt, count

    def _calibrate(self, prompt: PromptSize, ask: str, count: int) -> None:
        """Corrects the scales of our estimates by the server's count of a request."""
        entries = self.pinned + self.history.entries
        added = sum(entry.tokens for entry in entries if not entry.counted)
        if (last := self.capacity().last) and added and not ask:
            last_prompt, last_count = last
            if prompt.extends(last_prompt):
                seen = min(_LARGEST_SCALE, (count - last_count) / added)
                self.growth_scale = max(seen, self.growth_scale * _FADING)
        estimate = self.fixed_tokens + sum(entry.tokens for entry in entries)
        if ask:
            estimate += self.tokens(ask)
        self.scale = min(_LARGEST_SCALE, count / estimate)
        for entry in entries:
            entry.counted = True

    # Changes

    def after(self, cuts: Sequence[tuple[events.CutKind, int]], note: str = "") -> "Context":
        """A copy with these cuts made. The note stands for what is evicted."""
        copy = replace(self, history=replace(self.history))
        for kind, amount in cuts:
            copy.history.cut(kind, amount, note)
        return copy

    def shortened(self, shortening: events.Shortening | None) -> "Context":
        return self.after(shortening.cuts, shortening.note) if shortening else self

    def _resume(self, resumed: events.RunResumed) -> None:
        """Takes a resume's settings, and drops what was learned of servers that may have been mended."""
        if self.start is None:
            return
        start = resumed.amended(self.start)
        self._take_rules(start)
        self.models = [
            Capacity(model, old.answered, min(1, old.most_pictures))
            for model, old in zip(start.models, self.models, strict=True)
        ]
        if resumed.no_vision:
            self._take_opening(start)
            self.pinned = [replace(entry, message=rebased(entry.message)) for entry in self.pinned]
            self.history.forget_pictures()

    def _add_reply(self, replied: events.ModelReplied) -> None:
        reply, asked = replied.reply, self.asked
        if not replied.kept or replied.purpose == "handoff":
            return
        into = self.pinned if replied.purpose == "prepare" else self.history.entries
        if asked and asked.ask:
            into.append(self.history.entry(UserMessage(asked.ask)))
        message = AssistantMessage(reply.text, reply.calls, reply.native, rebased=self.only is not None)
        # Reasoning that is passed back unseen takes as many tokens as it took to write.
        unseen = reply.usage.output if reply.usage and reply.native else 0
        # By the settings alone: what is learned of a server may shape no request.
        room = int(Capacity(self.capacity().model).room(self.rules).tokens * PREPARATION_SHARE)
        if into is self.pinned and max(unseen, len(reply.text.encode()) // 2) > room:  # No cut reaches it.
            message, unseen = AssistantMessage(clip(reply.text, 2 * room)), 0
        into.append(self.history.entry(message, unseen))
        self.unanswered = list(reply.calls)

    def _add_notes(self) -> None:
        if not self.unanswered:
            self.notes.move_to(self.history)

    def _add_result(self, result: events.ToolFinished) -> None:
        text = result_text(result, self.rules)
        pictures = (result.picture,) if result.picture and self.vision else ()
        if self.callers.pop(result.call_id) == "model" and self.unanswered:
            call, failed = self.unanswered.pop(0), result.status != "ok"
            shows_game = call.name in self.observing and result.status in ("ok", "partial")
            message = ResultMessage(call.id, call.name, text, pictures, failed)
            self._add_incoming(message, shows_game, asked_for=call.name in self.reading)
        elif result.status == "ok" and text:
            for notice in self.notices:
                self.history.add(UserMessage(notice))
            self.notices = []
            observation = UserMessage(text, pictures, observation=True)
            self._add_incoming(observation, shows_game=True, asked_for=False)

    def _add_incoming(self, message: Incoming, shows_game: bool, asked_for: bool) -> None:
        """Adds what the model is told. Repeats are left out only for a model that reads its history."""
        if self.history.renderer >= 2 and self.capacity().model.writes:
            self.history.add_once(message, shows_game, asked_for)
        else:
            self.history.add(message)


def result_text(result: events.ToolFinished, rules: Rules) -> str:
    """A result as the player reads it."""
    room = rules.context.context_tokens * rules.context.max_result_share * rules.context.bytes_per_token
    text = clip(result.text, max(4096, int(room)))
    if result.status == "ok":
        return text
    return "\n".join(filter(None, (f"{result.status}: {text}", result.remedy)))


def as_sent(
    context: Context, start: events.RunStarted, asked: events.ModelRequested
) -> tuple[Request, ModelSettings]:
    """The request that `asked` names, from the context as it then stood, and the model that it went to."""
    start.refuse_if_imported(context.run, "shown as its model saw it")
    request = context.request_of(asked)
    if request.digest() != asked.hash:
        message = f"The log no longer gives the request of turn {asked.turn}. Run `longplay verify`."
        raise LongplayError(message)
    return request, context.capacity(asked.fallback).model
