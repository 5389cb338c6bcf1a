"""The events of named prompts. They belong to no run, and are written in the scope `_prompts`."""

from longplay.schemas.events.body import Body
from longplay.schemas.events.runs import Prompt


class PromptSaved(Body, frozen=True):
    """A new version of a prompt was saved."""

    kind = "prompt.saved"
    writers = ("operator",)
    prompt: Prompt


class PromptArchived(Body, frozen=True):
    """A prompt left the list.

    Its versions can still be used.
    """

    kind = "prompt.archived"
    writers = ("operator",)
    name: str
