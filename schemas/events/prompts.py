"""Named prompts, which belong to no run."""

from longplay.schemas.events.body import Body
from longplay.schemas.events.runs import Prompt


class PromptSaved(Body, frozen=True):
    """A new, immutable version of a named prompt. In the scope `_prompts`."""

    kind = "prompt.saved"
    writers = ("operator",)
    prompt: Prompt


class PromptArchived(Body, frozen=True):
    """A prompt leaves the list. Its versions still resolve. In the scope `_prompts`."""

    kind = "prompt.archived"
    writers = ("operator",)
    name: str
