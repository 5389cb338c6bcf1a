"""The events of an outside agent's run, written by hand, for orders that play cannot give on demand."""

from msgspec.structs import replace

from longplay.schemas import events
from longplay.schemas.game import Standing
from longplay.schemas.model import Call, ModelSettings, Reply, Usage
from support import written

MODEL = "chat:stand-in"
LABEL = f"agent:tester with {MODEL}"
HOSTILE = "<img src=x onerror=alert(1)> \x1b[31mred\x07 [bold]x[/bold]"


def settings(command="", agent="tester", model=MODEL):
    return ModelSettings(f"agent:{command}", agent=agent, agent_model=model)


def opening(confinement="none", **player):
    """A run's start, up to where its agent has joined. With no `confinement`, it never does."""
    start = replace(written.started(), model=settings(**player))
    joined = [events.AgentJoined("python", confinement)] if confinement else []
    return [start, events.GameOpened(Standing(0, True, {"gold": 0})), events.TurnEnded(0), *joined]


def calls(turn, reason="", gold=10, label=LABEL):
    """The agent's one call of a turn that has started, up to the turn's end."""
    return [
        events.AgentCalled(turn, label, (Call(f"call_{turn}", "dig", "{}"),), reason, f"key {turn}", 1500),
        events.ToolCalled(f"call {turn}", turn, "dig", "{}", "model"),
        events.ToolFinished(f"call {turn}", "ok", "Dug.", standing=Standing(turn, True, {"gold": gold})),
        events.TurnEnded(turn),
    ]


def turn(number, reason="", *before, **more):
    """A whole turn, with the events `before` its call."""
    return [events.TurnStarted(number, ""), *before, *calls(number, reason, **more)]


def asked(turn, model=MODEL, tools=()):
    return events.ModelRequested(
        turn, "metered", model, "", 1, metered=events.MeteredRequest(other_tools=tools)
    )


def answered(turn, text="", request="", cost=0.25, usage=Usage(100, 300, 0, 20)):  # noqa: B008
    return events.ModelReplied(
        request, turn, "metered", MODEL, Reply(text=text, usage=usage), False, cost, 700
    )


def failed(turn, request="", error="cut", cost=None):
    return events.ModelFailed(request, turn, MODEL, error, "No reply.", cost)
