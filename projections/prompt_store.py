"""The saved system prompts, each with its versions."""

from longplay.projections.fold import Projection
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Prompt, PromptArchived, PromptSaved


class PromptStore(Projection):
    """The fold of the prompts' scope. `default` is the built-in prompt, which has no versions."""

    default: Prompt
    versions: dict[str, list[Prompt]] = {}
    archived: set[str] = set()
    event_ids: set[str] = set()

    def apply(self, event: Event) -> None:
        self.event_ids.add(event.id)
        match event.data:
            case PromptSaved(prompt=prompt):
                self.versions.setdefault(prompt.name, []).append(prompt)
                self.archived.discard(prompt.name)
            case PromptArchived(name=name):
                self.archived.add(name)

    @property
    def names(self) -> list[str]:
        """The names that are not archived, with the default's first."""
        return [self.default.name, *sorted(self.versions.keys() - self.archived)]

    def find(self, reference: str) -> Prompt:
        """The prompt NAME@VERSION, or for a bare NAME its newest version."""
        if reference == self.default.name:
            return self.default
        name, at, version = reference.partition("@")
        if name not in self.versions:
            raise unknown("prompt", name, self.names)
        newest = self.versions[name][-1]
        if not at and name in self.archived:
            raise UsageError(
                f"The prompt {name} is archived. Name a version, such as {name}@{newest.version}."
            )
        if not at:
            return newest
        for prompt in self.versions[name]:  # By number, not by place: damage to the store may have taken one.
            if str(prompt.version) == version.lstrip("0"):
                return prompt
        raise UsageError(f"The prompt {name} has no version {version!r}. Choose from 1 to {newest.version}.")

    def saving(self, name: str, text: str) -> PromptSaved | None:
        """The event that saves a text as a prompt's next version, or None if the newest has this text."""
        versions = self.versions.get(name, [])
        if versions and versions[-1].text == text and name not in self.archived:
            return None
        number = max((prompt.version or 0 for prompt in versions), default=0) + 1
        return PromptSaved(Prompt(name, number, text))
