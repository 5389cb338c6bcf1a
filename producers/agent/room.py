"""Keeping the context within its budget. Each change is an event; the log keeps what the context loses."""

import bisect
from collections.abc import Iterator

from longplay.producers.agent import words
from longplay.projections.context import PREPARATION_SHARE, Context
from longplay.schemas import events
from longplay.schemas.errors import UsageError

_EXCHANGE_TOKENS = 1000  # The least in which a reply, its result and an observation can be of use.
_SHORTEST_CLIP = 200


def check_budget(start: events.RunStarted) -> None:
    """Refuses a budget that could not hold the opening and one exchange."""
    context = Context()
    context.begin("", start)
    rules = context.rules
    pictures = rules.picture_tokens if start.model.vision and start.game.pictures else 0
    share = rules.compact_at if rules.strategy == "handoff" else rules.evict_to
    share -= min(share / 2, PREPARATION_SHARE) if rules.prepare_tries else 0
    needed = int((context.size() + pictures + _EXCHANGE_TOKENS) / share) + 1
    if needed > rules.context_tokens:
        needed = (needed // 500 + 2) * 500
        raise UsageError(
            f"A context of {rules.context_tokens} tokens is too small: the prompt, tools and guide take "
            f"about {context.size()}, and play needs room. Use --context-tokens {needed} or more"
            + (", or --no-vision." if pictures else ".")
        )


def wants_handoff(context: Context) -> bool:
    """With fewer than three exchanges a handoff would free too little to be worth its request."""
    rules = context.rules
    return (
        rules.strategy == "handoff"
        and context.size() > rules.compact_at * context.budget
        and context.exchanges() >= 3
    )


def fits(context: Context, ask: str) -> bool:
    return context.size(ask) <= context.budget


def cuts(context: Context, memory: events.Memory, ask: str) -> Iterator[events.Body]:
    """Changes that shrink the context, mildest first. Each must be applied before the next is taken."""
    rules = context.rules
    if context.pictures() > rules.max_pictures:
        yield events.ContextPruned(min(rules.keep_pictures, rules.max_pictures))
    crowded = 0 < rules.max_messages < len(context.history)
    if (crowded or not fits(context, ask)) and context.exchanges() > 1:
        yield eviction(context, memory, rules.evict_to, ask)
    if not fits(context, ask) and context.pictures() > 1:
        yield events.ContextPruned(1)
    max_bytes = int(context.budget * rules.bytes_per_token)
    while not fits(context, ask) and (max_bytes := max_bytes // 2) >= _SHORTEST_CLIP:
        yield events.ContextClipped(max_bytes)
    if not fits(context, ask) and context.exchanges():
        yield events.ContextEvicted(words.after_eviction(memory), 0)
    if not fits(context, ask) and context.pictures():
        yield events.ContextPruned(0)


def eviction(context: Context, memory: events.Memory, share: float, ask: str = "") -> events.ContextEvicted:
    """Down to a share of the limits, so that many requests can again extend each other and hit the cache."""
    rules, note = context.rules, words.after_eviction(memory)

    def too_many(keep: int) -> bool:
        crowded = 0 < rules.max_messages * share < context.messages_in_last(keep)
        return crowded or context.size(note + ask, keep) > share * context.budget

    keep = bisect.bisect_left(range(1, context.exchanges()), True, key=too_many)
    return events.ContextEvicted(note, max(1, keep))
