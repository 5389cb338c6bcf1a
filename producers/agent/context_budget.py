"""Keeping the context within its budget. Each change is an event; the log keeps what the context loses."""

import bisect
from collections.abc import Iterator

from longplay.producers.agent import prompts
from longplay.projections.capacity import ContextLimit
from longplay.projections.context import PREPARATION_SHARE, Context
from longplay.schemas import events
from longplay.schemas.errors import UsageError

_EXCHANGE_TOKENS = 1000  # The least in which a reply, its result and an observation can be of use.
_SHORTEST_CLIP = 200

Cut = events.ContextPruned | events.ContextEvicted | events.ContextClipped


def check_budget(start: events.RunStarted) -> None:
    """Refuses a budget, or a window, that could not hold the opening and one exchange."""
    context = Context()
    context.begin("", start)
    rules, sees = context.rules.context, start.model.vision and start.game.pictures
    tokens = least_playable(context)
    if sees:
        tokens += context.history.estimator.picture(rules.picture_width, rules.picture_width * 3 // 4)
    share = rules.compact_at if rules.strategy == "handoff" else rules.evict_to
    if context.rules.turn.prepare_tries:
        share -= min(share / 2, PREPARATION_SHARE)
    needed = int(tokens / share) + 1
    enough = (needed // 500 + 2) * 500
    cause = f"the prompt, tools and guide take about {context.size()}, and play needs room"
    otherwise = ", or --no-vision." if sees else "."
    if needed > rules.context_tokens:
        raise UsageError(
            f"A context of {rules.context_tokens} tokens is too small: {cause}. "
            f"Use --context-tokens {enough} or more{otherwise}"
        )
    for model in start.models:
        if model.window and needed > model.window - model.longest_reply:
            raise UsageError(
                f"{model.name} has a window of {model.window} tokens, and a reply may take "
                f"{model.longest_reply}. That is too small: {cause}. Leave {enough} for the prompt, "
                f"with a larger window or a lower --max-output-tokens{otherwise}"
            )


def least_playable(context: Context) -> int:
    """The tokens under which no model could be said to have had a fair game."""
    return context.opening_size() + _EXCHANGE_TOKENS


def wants_handoff(context: Context) -> bool:
    """Whether to ask for a handoff. With fewer than three exchanges, it would free too little."""
    rules = context.rules.context
    if rules.strategy != "handoff":
        return False
    return context.size() > rules.compact_at * context.room().tokens and context.history.exchanges() >= 3


def pruning_before_a_handoff(context: Context) -> events.ContextPruned | None:
    """The pruning of old screenshots, if that would make a handoff needless."""
    keep = min(context.rules.context.keep_pictures, context.room().pictures)
    if context.history.pictures() <= keep or not wants_handoff(context):
        return None
    return None if wants_handoff(context.after([("prune", keep)])) else events.ContextPruned(keep)


def cuts(context: Context, memory: events.Memory, ask: str, room: ContextLimit) -> Iterator[Cut]:
    """Changes that shrink the context, mildest first. Each must be applied before the next is taken."""
    rules, history = context.rules.context, context.history

    def fits() -> bool:
        return context.size(ask) <= room.tokens

    keep = min(rules.keep_pictures, room.pictures)
    if history.pictures() > room.pictures or (history.pictures() > keep and not fits()):
        yield events.ContextPruned(keep)
    crowded = 0 < rules.max_messages < len(history.entries)
    if (crowded or not fits()) and history.exchanges() > 1:
        yield eviction(context, memory, rules.evict_to, room, ask)
    if not fits() and history.pictures() > 1:
        yield events.ContextPruned(1)
    max_bytes = int(room.tokens * rules.bytes_per_token) // 2
    while not fits() and max_bytes >= _SHORTEST_CLIP:
        yield events.ContextClipped(max_bytes)
        max_bytes //= 2
    if not fits() and history.exchanges():
        yield events.ContextEvicted(prompts.after_eviction(memory), 0)
    if not fits() and history.pictures():
        yield events.ContextPruned(0)


def eviction(
    context: Context, memory: events.Memory, share: float, room: ContextLimit, ask: str = ""
) -> events.ContextEvicted:
    """An eviction down to a share of the limits, so that the next requests extend each other in the cache."""
    rules, note = context.rules.context, prompts.after_eviction(memory)

    def too_many(keep: int) -> bool:
        crowded = 0 < rules.max_messages * share < len(context.history.last(keep))
        return crowded or context.size(note + ask, keep) > share * room.tokens

    keep = bisect.bisect_left(range(1, context.history.exchanges()), True, key=too_many)
    return events.ContextEvicted(note, max(1, keep))


def planned_cuts(
    context: Context, memory: events.Memory, ask: str, room: ContextLimit, note: str = ""
) -> tuple[tuple[events.CutKind, int], ...]:
    """The `cuts` for one request alone. The context itself stays as it is."""
    trial = context.after([])
    made: list[tuple[events.CutKind, int]] = []
    for cut in cuts(trial, memory, ask, room):
        match cut:
            case events.ContextPruned(keep=keep):
                made.append(("prune", keep))
            case events.ContextEvicted(keep=keep):
                made.append(("evict", keep))
            case events.ContextClipped(max_bytes=max_bytes):
                made.append(("clip", max_bytes))
        trial.history.cut(*made[-1], note)
    return tuple(made)
