"""The checks of an outside agent's settings, which are made before a run starts or resumes."""

from pathlib import Path

from longplay.ops.outside.program import command
from longplay.producers.agent.outside.meter import apis
from longplay.producers.models import registry
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules

_LONGEST_NAME = 100
OF_THE_OWN_LOOP = ("temperature", "reasoning_effort", "extra_body", "window", "max_output_tokens")


def check_agent(agent: ModelSettings) -> None:
    """Raises UsageError unless the agent could play with these settings."""
    for flag, name in (("--agent", agent.agent), ("--agent-model", agent.agent_model)):
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise UsageError(f"{flag} needs a name of 1 to {_LONGEST_NAME} printable characters.")
    usual = ModelSettings(agent.name)
    for setting in OF_THE_OWN_LOOP:
        if getattr(agent, setting) != getattr(usual, setting):
            raise UsageError(f"An outside agent makes its own requests. Set {setting} there, and not here.")
    if agent.metered:
        _check_metered(agent.metered)
    elif agent.base_url or agent.api_key_env or (agent.prices and not agent.is_free):
        raise UsageError(
            "An address, a key and a price are for the meter. Name the agent's model as PROVIDER:NAME, "
            "or remove them."
        )


def check_program(model: ModelSettings, origin: Path) -> None:
    """For a player that Longplay must start: raises UsageError if it is an agent whose command cannot run.

    The command's paths count from `origin`.
    """
    if model.is_agent:
        command.resolved(model, origin.absolute(), {})


def _check_metered(model: ModelSettings) -> None:
    if model.provider not in apis.PROVIDERS:
        providers = ":, ".join(apis.PROVIDERS)
        raise UsageError(
            f"The meter cannot forward to {model.name!r}. Begin it with one of {providers}:. "
            "To name a model without metering it, leave out the colon."
        )
    registry.provider_for(model).check()


def no_meter(agent: ModelSettings) -> str:
    """Why a file's cost cap cannot be kept for an agent with no meter, and the remedy."""
    return (
        f"A cap needs the meter, since Longplay does not see what {agent.label} spends. "
        'Give it agent_model = "PROVIDER:NAME", or price = "0,0" if it costs nothing.'
    )


def check_rules(rules: Rules) -> None:
    """Raises UsageError for a rule that only the built-in loop can follow."""
    for name in ("playbook_chars", "interview"):
        if getattr(rules, name):
            raise UsageError(
                f"Longplay cannot question an outside agent, so {name} means nothing. Remove it."
            )


def check_roles(model: ModelSettings, fallback: ModelSettings | None) -> None:
    """Raises UsageError if an agent and a model are mixed up in one run."""
    if fallback and (model.is_agent or fallback.is_agent):
        raise UsageError("An outside agent can neither have a fallback nor be one. Remove the fallback.")
    for one in filter(None, (model, fallback)):
        if not one.is_agent and (one.agent or one.agent_model):
            raise UsageError(
                f"{one.name} plays in Longplay's own loop. Remove --agent and --agent-model, "
                "or start an agent with --model 'agent:COMMAND'."
            )
