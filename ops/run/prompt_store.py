"""Named system prompts with immutable versions, kept as events."""

import asyncio
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from longplay.broker.log import Log, RoleTakenError, subjects
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Body, Prompt, PromptArchived, PromptSaved

SCOPE = "_prompts"


@dataclass
class PromptStore:
    versions: dict[str, list[Prompt]] = field(default_factory=dict)
    archived: set[str] = field(default_factory=set)
    events: set[str] = field(default_factory=set)

    def find(self, reference: str) -> Prompt:
        """NAME@VERSION, or NAME for its newest version."""
        name, at, version = reference.partition("@")
        if reference == DEFAULT_PROMPT.name:
            return DEFAULT_PROMPT
        if name not in self.versions:
            raise unknown(
                "prompt", name, [DEFAULT_PROMPT.name, *sorted(self.versions.keys() - self.archived)]
            )
        versions = self.versions[name]
        if not at:
            if name in self.archived:
                raise UsageError(
                    f"The prompt {name} is archived. Name a version, such as {name}@{versions[-1].version}."
                )
            return versions[-1]
        for prompt in versions:  # By number, not by place: damage to the store may have taken one.
            if str(prompt.version) == version.lstrip("0"):
                return prompt
        raise UsageError(
            f"The prompt {name} has no version {version!r}. Choose from 1 to {versions[-1].version}."
        )


async def read(log: Log) -> PromptStore:
    shelf = PromptStore()
    for event in filter(EpochFilter().admits, await log.read(subjects(SCOPE))):
        shelf.events.add(event.id)
        match event.data:
            case PromptSaved(prompt=prompt):
                shelf.versions.setdefault(prompt.name, []).append(prompt)
                shelf.archived.discard(prompt.name)
            case PromptArchived(name=name):
                shelf.archived.add(name)
    return shelf


async def save(log: Log, name: str, text: str) -> Prompt:
    """Makes the next version, unless the newest has this very text."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII) or name == DEFAULT_PROMPT.name:
        raise UsageError(
            f"{name!r} cannot name a prompt. Use letters, digits, '.', '-' and '_', but not 'default'."
        )
    if not text.strip():
        raise UsageError("The prompt is empty. Write it into the file first.")

    def change(shelf: PromptStore) -> Body | None:
        versions = shelf.versions.get(name, [])
        unchanged = versions and versions[-1].text == text and name not in shelf.archived
        number = max((prompt.version or 0 for prompt in versions), default=0) + 1
        return None if unchanged else PromptSaved(Prompt(name, number, text))

    return next(
        prompt for prompt in reversed((await _edit(log, change)).versions[name]) if prompt.text == text
    )


async def archive(log: Log, name: str) -> None:
    if name not in (shelf := await read(log)).versions:
        raise unknown("prompt", name, shelf.versions)
    await _edit(log, lambda shelf: None if name in shelf.archived else PromptArchived(name))


async def _edit(log: Log, change: Callable[[PromptStore], Body | None]) -> PromptStore:
    """A rival's claim fences out our event, so two editors never make the same version. The loser retries."""
    while True:
        try:
            writer = await log.claim(SCOPE, "operator")
        except RoleTakenError:
            pass
        else:
            if (body := change(shelf := await read(log))) is None:
                return shelf
            name, _ = await writer.append(body)
            if name in (shelf := await read(log)).events:
                return shelf
        await asyncio.sleep(random.uniform(0, 0.2))
