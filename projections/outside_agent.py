"""What a scorecard says of an outside agent."""

import hashlib
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from longplay.schemas import events

MODEL_FACING = False
_MOST_NAMES = 100


class OutsideAgent(Struct, frozen=True):
    """An outside agent, as far as Longplay saw it. docs/reference/results.md explains each field."""

    name: str
    model: str | None
    started: bool  # By Longplay, from a command.
    via: tuple[events.Transport, ...] = ()
    confinement: events.Confinement | None = None  # The weakest that it ever had.
    joins: int = 0
    metered_models: tuple[str, ...] | None = None  # These two are null until a request is metered.
    other_tools: tuple[str, ...] | None = None
    command: str | None = None  # A hash of it, since it may hold private paths.

    @classmethod
    def of(cls, start: events.RunStarted) -> "OutsideAgent | None":
        model = start.model
        if not model.is_agent:
            return None
        command = None if model.connects else hashlib.sha256(model.model.encode()).hexdigest()[:8]
        return cls(model.agent_name, model.agent_model, not model.connects, command=command)

    @property
    def restarts(self) -> int:
        """How often it was started again, or connected again."""
        return max(0, self.joins - 1)

    @property
    def other_models(self) -> tuple[str, ...] | None:
        """The models that it asked through the meter, apart from the one that names it."""
        if self.metered_models is None:
            return None
        return tuple(model for model in self.metered_models if model != self.model)

    def after(self, data: object) -> "OutsideAgent":
        """What is known once an event with this data is counted too."""
        match data:
            case events.AgentJoined(via=via, confinement=confinement):
                weakest = min(confinement, self.confinement or confinement, key=_strength)
                transports = tuple(dict.fromkeys((*self.via, via)))
                return replace(self, via=transports, confinement=weakest, joins=self.joins + 1)
            case events.ModelRequested(model=model, metered=events.MeteredRequest(other_tools=tools)):
                models = _joined(self.metered_models, (model,))
                return replace(self, metered_models=models, other_tools=_joined(self.other_tools, tools))
        return self


def _strength(confinement: events.Confinement) -> int:
    return get_args(events.Confinement).index(confinement)


def _joined(known: tuple[str, ...] | None, new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*(known or ()), *new)))[:_MOST_NAMES]
