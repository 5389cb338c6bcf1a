"""The events of an outside agent: a program that plays by making calls, in place of Longplay's own loop."""

from typing import Literal

from longplay.schemas.events.body import Body
from longplay.schemas.model import Call

Transport = Literal["python", "stdio", "http", "command"]
# What kept an agent from the game's saves and memory and from the broker's passwords, the weakest first:
# nothing that Longplay could see, Longplay's sandbox, or being on another machine.
Confinement = Literal["none", "sandbox", "remote"]


class AgentJoined(Body, frozen=True):
    """An outside agent connected, or was started."""

    kind = "agent.joined"
    writers = ("agent",)
    via: Transport
    confinement: Confinement


class AgentBriefed(Body, frozen=True):
    """An outside agent read the task and the story so far."""

    kind = "agent.briefed"
    writers = ("agent",)


class AgentCalled(Body, frozen=True):
    """An outside agent asked for a turn's calls.

    A request with the same `key` is not played again.
    """

    kind = "agent.called"
    writers = ("agent",)
    turn: int
    model: str  # The agent and its model, as the scorecard names them.
    calls: tuple[Call, ...]
    reason: str
    key: str
    latency_ms: int  # How long the referee waited for it.


class AgentNoted(Body, frozen=True):
    """An outside agent logged a note of its own."""

    kind = "agent.noted"
    writers = ("agent",)
    turn: int
    text: str


class AgentLeft(Body, frozen=True):
    """An outside agent hung up, or its program ended."""

    kind = "agent.left"
    writers = ("agent",)
    reason: str
    answered: bool  # It had been given the result of its last turn.
