"""An outside agent in words, so that every display says the same of it."""

from collections.abc import Sequence

from longplay.projections.formatting import UNKNOWN, counted
from longplay.projections.outside_agent import OutsideAgent
from longplay.schemas.events import Confinement, Transport
from longplay.schemas.text import one_line

MODEL_FACING = False
_MOST_LISTED = 12

# A few words, and what they mean for a result.
_CONFINEMENTS: dict[Confinement | None, tuple[str, str]] = {
    None: ("never joined", "Longplay cannot tell how it would have been confined."),
    "none": ("not confined", "Nothing that Longplay could see kept it from the game's saves and memory."),
    "sandbox": ("in a sandbox", "Longplay's sandbox kept it from the game's saves and memory."),
    "remote": ("on another machine", "It came over the network, away from the game's saves and memory."),
}
_TRANSPORTS: dict[Transport, str] = {
    "python": "Python",
    "stdio": "MCP over stdio",
    "http": "HTTP",
    "command": "a command",
}


def confined(confinement: Confinement | None) -> str:
    """How an agent was confined, as in `in a sandbox`."""
    return _CONFINEMENTS[confinement][0]


def confinement_explained(confinement: Confinement | None) -> str:
    """How an agent was confined, and a sentence on what that means."""
    return "{}. {}".format(*_CONFINEMENTS[confinement])


def arrival(started: bool, via: Sequence[Transport]) -> str:
    """How an agent came to play."""
    if started:
        return "started by Longplay"
    return f"connected through {' and '.join(_TRANSPORTS[one] for one in via)}" if via else "never connected"


def joining(confinement: Confinement, started: bool, is_first: bool) -> str:
    """A sentence on an agent's joining its run."""
    verb = "was started" if started else "joined"
    return f"The agent {verb}{'' if is_first else ' again'}, {confined(confinement)}."


def set_up(agent: OutsideAgent) -> str:
    """What may tell apart two agents of one name."""
    command = f", command {agent.command}" if agent.command else ""
    return confined(agent.confinement) + command


def names(listed: Sequence[str] | None) -> str:
    """Names that an agent chose, on one line of bounded length."""
    if listed is None:
        return UNKNOWN
    more = f" and {len(listed) - _MOST_LISTED} more" if len(listed) > _MOST_LISTED else ""
    return ", ".join(one_line(name, 60) for name in listed[:_MOST_LISTED]) + more or "none"


def facts(agent: OutsideAgent) -> dict[str, str]:
    """All that a reader of a result should know of its agent, by label."""
    origin = arrival(agent.started, agent.via)
    if agent.command:
        origin += f" (command {agent.command})"
    if agent.restarts:
        origin += f", with {counted(agent.restarts, 'restart')}"
    rows = {
        "Agent": f"an outside agent, {origin}",
        "Confinement": confinement_explained(agent.confinement),
    }
    if agent.metered_models is None:
        unseen = "none seen, so its tokens, its cost and the models and tools that it used are unknown"
        return rows | {"Requests": unseen}
    return rows | {
        "Requests": "metered. Tokens and cost are of those that passed the meter.",
        "Other models": names(agent.other_models),
        "Other tools": names(agent.other_tools),
    }
