"""Reading and changing the named system prompts, whose versions never change."""

import asyncio
import contextlib
import random
import re
from collections.abc import Callable

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.source import LoggedRun
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.projections.prompt_store import PromptStore
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Body, Prompt, PromptArchived

SCOPE = "_prompts"


async def read(log: Log) -> PromptStore:
    return await LoggedRun(log, SCOPE).fold(PromptStore(DEFAULT_PROMPT))


async def save(log: Log, name: str, text: str) -> Prompt:
    """Makes the next version, unless the newest has this very text."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII) or name == DEFAULT_PROMPT.name:
        raise UsageError(
            f"{name!r} cannot name a prompt. Use letters, digits, '.', '-' and '_', but not 'default'."
        )
    if not text.strip():
        raise UsageError("The prompt is empty. Write it into the file first.")
    store = await _edit(log, lambda store: store.saving(name, text))
    return next(prompt for prompt in reversed(store.versions[name]) if prompt.text == text)


async def archive(log: Log, name: str) -> None:
    """Takes a prompt off the list."""
    known = (await read(log)).versions
    if name not in known:
        raise unknown("prompt", name, known)
    await _edit(log, lambda store: None if name in store.archived else PromptArchived(name))


async def _edit(log: Log, change: Callable[[PromptStore], Body | None]) -> PromptStore:
    """Appends the event that `change` gives, if any, and returns the store with it.

    A rival's claim fences out our event, so two editors never make the same version. The loser retries.
    """
    while True:
        with contextlib.suppress(RoleTakenError):
            writer = await log.claim(SCOPE, "operator")
            store = await read(log)
            if (body := change(store)) is None:
                return store
            event_id, _ = await writer.append(body)
            store = await read(log)
            if event_id in store.event_ids:
                return store
        await asyncio.sleep(random.uniform(0, 0.2))
