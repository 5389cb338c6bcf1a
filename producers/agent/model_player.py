"""The built-in player: it asks a model for each turn's calls, and keeps that model's context in bounds."""

from longplay.producers.agent import context_budget, prompts, turn_rules
from longplay.producers.agent.model_caller import ModelCaller
from longplay.producers.agent.model_client import Question
from longplay.producers.agent.state import AgentLog
from longplay.schemas import events
from longplay.schemas.events import RunFinished
from longplay.schemas.model import Reply

_HANDOFF_TRIES = 2


class ModelPlayer:
    """A `referee.TurnPlayer`. A baseline or a person plays through it too, as a provider."""

    def __init__(self, log: AgentLog, caller: ModelCaller) -> None:
        self._log, self._state, self._caller = log, log.state, caller

    async def prepare(self) -> RunFinished | None:
        """Lets the model think before its first turn. One that never says BEGIN plays all the same."""
        state, tries = self._state, self._log.context.rules.turn.prepare_tries  # 0 if it cannot write.
        if state.turn.number:
            return None
        while not state.prepared and len(state.turn.rejected) < tries:
            if end := await self._caller.ask(Question("prepare", prompts.PREPARE, accepts=_says_begin)):
                return end
        return turn_rules.set_up_ending(state)

    async def get_ready(self) -> RunFinished | None:
        """Makes room in a full context: by pruning pictures, or else by a handoff, or else by eviction.

        A second request for a handoff has no tools and no pictures.
        """
        log, turn, context = self._log, self._state.turn, self._log.context
        rules = context.rules.context

        def is_usable(reply: Reply) -> bool:
            size = len(reply.text.encode())
            return not reply.calls and rules.handoff_min_bytes <= size <= rules.handoff_max_bytes

        if not turn.handoffs and (pruning := context_budget.pruning_before_a_handoff(context)):
            await log.record(pruning)
        while (
            turn.handoff is None and turn.handoffs < _HANDOFF_TRIES and context_budget.wants_handoff(context)
        ):
            question = Question("handoff", prompts.handoff_request(rules), turn.handoffs > 0, is_usable)
            if end := await self._caller.ask(question):
                return end
        memory = self._state.memory
        if turn.handoff is not None:
            sees_game = any(entry.shows_game for entry in context.history.last(1))
            look = context.rules.pace.real_time or not sees_game
            await log.record(events.ContextCompacted(prompts.after_compaction(memory, turn.handoff), look))
        elif context_budget.wants_handoff(context):
            share = rules.compact_at * rules.evict_to
            await log.record(context_budget.eviction(context, memory, share, context.room()))
        return None

    async def reply(self) -> RunFinished | None:
        rejected = self._state.turn.rejected
        complaint = prompts.AFTER_BAD_REPLY[rejected[-1]] if rejected else ""
        return await self._caller.ask(Question("play", complaint))

    async def explain_no_calls(self) -> RunFinished | None:
        """A run in which the model never made a call counts only if the model was shown its tools."""
        if self._state.streaks.silent:
            return await self._caller.find_hidden_tools()
        if self._state.played_without_tools:
            return RunFinished("provider_refused", "Every turn was played without tools. Start a new run.")
        return None

    async def abandon(self) -> None:
        await self._caller.abandon_open_request()


def _says_begin(reply: Reply) -> bool:
    return not reply.calls and reply.text.rstrip(" \n.!*`").endswith("BEGIN")
