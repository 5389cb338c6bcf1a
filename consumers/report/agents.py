"""What a report says of outside agents."""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import AgentRow, ReportRow
from longplay.projections.agent_formatting import confinement_explained
from longplay.projections.scorecard import Scorecard


def with_usual_confinement(runs: list[RunSummary]) -> list[RunSummary]:
    """The runs, where an invalid one whose agent never joined counts in the row of one whose agent did."""

    def agent_of(run: RunSummary) -> Hashable:
        return run.card.fingerprint, run.card.model, run.settings.get("command")

    usual = {
        agent_of(run): run.card.agent.confinement for run in runs if run.card.agent and run.card.agent.joins
    }
    placed = []
    for run in runs:
        confinement = usual.get(agent_of(run))
        if confinement and run.card.agent and not (run.card.agent.joins or run.card.valid):
            placed.append(replace(run, settings=run.settings | {"confinement": confinement}))
        else:
            placed.append(run)
    return placed


def summarise(cards: Sequence[Scorecard]) -> AgentRow | None:
    """The agent of one row's runs, which have one command and one confinement."""
    agents = [card.agent for card in cards if card.agent]
    if not agents:
        return None
    metered = [agent for agent in agents if agent.metered_models is not None]
    models = sorted({model for agent in metered for model in agent.other_models or ()})
    tools = sorted({tool for agent in metered for tool in agent.other_tools or ()})
    return AgentRow(
        name=agents[0].name,
        model=agents[0].model,
        command=agents[0].command,
        via=sorted({via for agent in agents for via in agent.via}),
        confinement=next((agent.confinement for agent in agents if agent.confinement), None),
        restarts=sum(agent.restarts for agent in agents),
        metered_runs=len(metered),
        other_models=models if metered else None,
        other_tools=tools if metered else None,
    )


def notes(rows: Sequence[ReportRow]) -> Iterator[str]:
    """How a group's outside agents differ from the built-in loop, and what their confinement means."""
    agents = {row.label: row.agent for row in rows if row.agent}
    if not agents:
        return
    yield (
        "An outside agent (agent:NAME) has the same referee, but its own loop, prompts and memory in place "
        "of Longplay's. So a difference between it and another row is not its model's alone."
    )
    for confinement in dict.fromkeys(agent.confinement for agent in agents.values()):
        labels = [label for label, agent in agents.items() if agent.confinement == confinement]
        yield f"{', '.join(labels)}: {confinement_explained(confinement)}"
