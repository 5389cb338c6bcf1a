"""Starting a run's agent: the referee, with the run's model as its player."""

from longplay.broker.log import Log
from longplay.producers.agent.model_caller import Limits, ProviderFor, calling_models
from longplay.producers.agent.model_player import ModelPlayer
from longplay.producers.agent.referee import Referee
from longplay.producers.agent.state import agent_role


async def run_agent(log: Log, run: str, provider_for: ProviderFor) -> None:
    """Plays a started run to its end."""
    async with agent_role(log, run) as agent, calling_models(agent, provider_for, Limits()) as caller:
        await Referee(agent, ModelPlayer(agent, caller)).run()
