"""Naming an environment, and making it. Gymnasium is imported only then."""

import contextlib
import importlib
import re
import sys
from typing import Any

import msgspec

from longplay.producers.backends.gym.episode import cause_of
from longplay.schemas.errors import UsageError, unknown

MODEL_FACING = False
DEFAULT_STEPS = 10_000  # For an environment that is registered with no limit.
_REFERENCE = re.compile(r"gym:(?:(?P<module>\w+(?:\.\w+)*):)?(?P<id>(?:[\w.-]+/)?[\w.-]+)")
# Families that need no `module:`, by how their ids begin. Each has its module and its package.
_FAMILIES = {
    "ALE/": ("ale_py", "ale-py"),
    "BabyAI-": ("minigrid", "minigrid"),
    "MiniGrid-": ("minigrid", "minigrid"),
}


class Recipe(msgspec.Struct, frozen=True):
    """All that it takes to make an environment."""

    id: str
    module: str | None  # The user's choice of what to import first. It never comes from a log.
    folder: str  # Where that module may lie.
    options: dict[str, Any] = {}

    @classmethod
    def of(cls, reference: str, folder: str) -> "Recipe":
        found = _REFERENCE.fullmatch(reference)
        if found is None or (found["module"] or "").endswith(".py"):
            raise UsageError(
                f"{reference!r} names no environment. Write gym:ENV_ID, such as gym:CartPole-v1, "
                "or gym:MODULE:ENV_ID, where MODULE has no folder and no .py."
            )
        is_implied = found["module"] == _family(found["id"])[0]
        return cls(found["id"], None if is_implied else found["module"], folder)

    @property
    def name(self) -> str:
        return ":".join(filter(None, ("gym", self.module, self.id)))

    def make(self) -> Any:
        """The environment, not yet reset. Raises UsageError."""
        import gymnasium

        try:
            self._register()
            registered = self._registered(gymnasium.registry)
            return gymnasium.make(registered, **self._keywords(registered))
        except UsageError:
            raise
        except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
            raise UsageError(f"{self.id} needs a package that is missing: {cause_of(error)}") from None
        except Exception as error:  # noqa: BLE001 - The environment's own code.
            remedy = "Check the game options." if self.options else "Check that it works in plain Gymnasium."
            raise UsageError(f"{self.id} cannot be made: {cause_of(error)} {remedy}") from None

    def _register(self) -> None:
        """Imports what registers the environment."""
        implied, package = _family(self.id)
        if (module := self.module or implied) is None:
            return
        if self.module and self.folder not in sys.path:
            sys.path.append(self.folder)
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            remedy = "Install it, or work in its folder." if self.module else f"Run: pip install {package}"
            raise UsageError(f"{self.id} needs the module {module}, which is not here. {remedy}") from None

    def _registered(self, registry: dict[str, Any]) -> Any:
        """The id must be exact: one with no version would be another benchmark after an upgrade."""
        if self.id not in registry:
            guess = str(unknown("environment", self.id, registry)).partition(" The docs")[0]
            raise UsageError(f"{guess} If a module registers it, write gym:MODULE:{self.id}.")
        return registry[self.id]

    def _keywords(self, registered: Any) -> dict[str, Any]:
        from gymnasium.envs.registration import load_env_creator

        creator = registered.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        keywords: dict[str, Any] = {"max_episode_steps": registered.max_episode_steps or DEFAULT_STEPS}
        metadata = getattr(creator, "metadata", None)
        modes = metadata.get("render_modes", ()) if isinstance(metadata, dict) else ()
        if mode := next((mode for mode in ("rgb_array", "ansi") if mode in modes), None):
            keywords["render_mode"] = mode
        if mode and is_minigrid(creator):  # Its usual picture shows what the agent is not to see.
            keywords["agent_pov"] = True
        keywords |= {name: value for name, value in self.options.items() if name != "action_names"}
        if (keywords.get("render_mode") or "none") == "none":
            keywords.pop("render_mode", None)
        return keywords


def is_minigrid(kind: Any) -> bool:
    """Whether a class of environments is built on MiniGrid."""
    return any(base.__module__ == "minigrid.minigrid_env" for base in getattr(kind, "__mro__", ()))


def printing_aside() -> contextlib.AbstractContextManager[Any]:
    """Keeps what an environment prints out of a command's own output."""
    return contextlib.redirect_stdout(sys.stderr)


def _family(env_id: str) -> tuple[str | None, str | None]:
    return next((known for start, known in _FAMILIES.items() if env_id.startswith(start)), (None, None))
