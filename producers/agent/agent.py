"""The turn loop. Every step first asks the log whether it is done, so a new agent goes on mid-turn."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

import msgspec

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.system.tasks import first
from longplay.producers.agent import context_budget, prompts, turn_rules
from longplay.producers.agent.memory import remember
from longplay.producers.agent.model_caller import Limits, ModelCaller
from longplay.producers.agent.model_client import Model, Question
from longplay.producers.agent.state import AgentLog, Views
from longplay.producers.models.baseline import Baseline
from longplay.producers.models.provider import Provider
from longplay.producers.role_follower import RoleFollower
from longplay.projections.turn import LAST_PAUSE
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.events import RunFinished, Settle
from longplay.schemas.model import ModelSettings, Reply

_LAST_PAUSE_SECONDS = 20


async def run_agent(log: Log, run: str, provider_for: Callable[[ModelSettings], Provider]) -> None:
    """Plays a started run to its end."""
    async with asking(log, run, provider_for, Limits()) as (mind, asker):
        await Agent(mind, asker).run()


@contextlib.asynccontextmanager
async def asking(
    log: Log, run: str, provider_for: Callable[[ModelSettings], Provider], limits: Limits
) -> AsyncIterator[tuple[AgentLog, ModelCaller]]:
    """Takes the role of the run's agent."""
    if await log.presence.alive(run, "agent"):
        raise RoleTakenError(f"Run {run} already has an agent. Stop that one first.")
    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(log.presence.announce(run, "agent"))
        writer = await log.claim(run, "agent")
        mind = AgentLog(await stack.enter_async_context(RoleFollower(log, run, Views).following()), writer)

        def model(settings: ModelSettings, is_fallback: bool = False) -> Model:
            provider = provider_for(settings)
            stack.push_async_callback(provider.close)
            provider.check()
            if isinstance(provider, Baseline):
                provider.follow(mind.player)
            return Model(settings, provider, is_fallback)

        start = mind.progress.run
        spare = model(start.fallback, True) if start.fallback and not mind.progress.finished else None
        yield mind, ModelCaller(mind, model(start.model), spare, limits)


class Agent:
    def __init__(self, mind: AgentLog, asker: ModelCaller) -> None:
        self._mind, self._asker = mind, asker
        self._progress, self._rules = mind.progress, mind.context.rules

    async def run(self) -> None:
        progress = self._progress
        while not progress.finished:
            await self._asker.disown_open_request()
            end = progress.stop or await first(self._play(), self._interruption())
            await self._mind.catch_up()
            await self._asker.disown_open_request()
            if not progress.finished and (confirmed := await self._pause_for_good(end)):
                await self._mind.record(confirmed)

    async def _play(self) -> RunFinished:
        await self._mind.until(lambda: self._progress.game_open)
        if end := await self._prepare():
            return end
        while True:
            await self._carry_out_calls()
            if end := await self._end_turn():
                return end
            await self._start_turn()
            if end := await self._get_reply():
                return end

    async def _prepare(self) -> RunFinished | None:
        """A model that never says BEGIN plays all the same."""
        progress = self._progress

        def begins(reply: Reply) -> bool:
            return not reply.calls and reply.text.rstrip(" \n.!*`").endswith("BEGIN")

        while (
            not (progress.prepared or progress.turn.number)
            and len(progress.turn.rejected) < self._rules.turn.prepare_tries
        ):
            if end := await self._asker.ask(Question("prepare", prompts.PREPARE, accepts=begins)):
                return end
        return None if progress.turn.number else turn_rules.set_up_error(progress)

    async def _carry_out_calls(self) -> None:
        progress, turn = self._progress, self._progress.turn
        await self._finish_open_call()
        while turn.answered < len(turn.calls):
            call = turn.calls[turn.answered]
            tool = progress.tool(call.name)
            plays = tool and tool.effect != "remembers" and not self._refusal(call.name)
            await self._mind.record(
                events.ToolCalled(
                    call_id=f"{turn.number}.{turn.answered + 1}",
                    turn=turn.number,
                    name=call.name,
                    arguments=call.arguments,
                    by="model",
                    to="host" if plays else "agent",
                    not_before=turn_rules.earliest_end(progress),
                )
            )
            await self._finish_open_call()

    def _refusal(self, name: str) -> turn_rules.Refusal | None:
        player = self._mind.player
        if player.disturbed and player.replied_last:
            return "refused", "The move was cut short.", "It is taken up again where the game now stands."
        return turn_rules.refusal(self._progress, name)

    async def _end_turn(self) -> RunFinished | None:
        if end := await self._settle():
            return end
        if self._progress.turn.stage == "acting":
            await self._mind.record(events.TurnEnded(self._progress.turn.number))
        end = turn_rules.ending(self._progress) if self._progress.turn.stage == "ended" else None
        if end and not self._progress.called:
            return await self._tools_were_hidden() or end
        return end

    async def _tools_were_hidden(self) -> RunFinished | None:
        """A run in which the model never made a call counts only if the model was shown its tools."""
        if self._progress.streaks.silent:
            return await self._asker.find_hidden_tools()
        if self._progress.played_without_tools:
            return RunFinished("provider_refused", "Every turn was played without tools. Start a new run.")
        return None

    async def _start_turn(self) -> None:
        progress = self._progress
        if progress.turn.stage == "ended":
            only = turn_rules.narrowed(progress)
            text = prompts.briefing(progress, only)
            await self._mind.record(
                events.TurnStarted(progress.turn.number + 1, text, only, progress.streaks.silent > 0)
            )

    async def _get_reply(self) -> RunFinished | None:
        turn = self._progress.turn
        while turn.stage == "asking":
            if len(turn.rejected) > self._rules.turn.bad_reply_retries:
                detail = f"This turn's replies were {', '.join(turn.rejected)}. {self._progress.last_flaw}"
                return turn_rules.set_up_error(self._progress) or RunFinished("bad_replies", detail)
            question = Question("play", prompts.AFTER_BAD_REPLY[turn.rejected[-1]] if turn.rejected else "")
            if end := await self._compact() or await self._settle() or await self._asker.ask(question):
                return end
        return None

    async def _compact(self) -> RunFinished | None:
        """Prunes, or asks for a handoff, then again without tools and pictures. With none, it evicts."""
        turn, rules, context = self._progress.turn, self._rules, self._mind.context
        if not turn.handoffs and (pruning := context_budget.pruning_before_a_handoff(context)):
            await self._mind.record(pruning)

        def usable(reply: Reply) -> bool:
            return (
                not reply.calls
                and rules.context.handoff_min_bytes
                <= len(reply.text.encode())
                <= rules.context.handoff_max_bytes
            )

        while turn.handoff is None and turn.handoffs < 2 and context_budget.wants_handoff(context):
            question = Question("handoff", prompts.handoff_request(rules), turn.handoffs > 0, usable)
            if end := await self._asker.ask(question):
                return end
        memory = self._progress.memory
        if turn.handoff is not None:
            look = rules.pace.real_time or not any(entry.shows_game for entry in context.history.last(1))
            await self._mind.record(
                events.ContextCompacted(prompts.after_compaction(memory, turn.handoff), look)
            )
        elif context_budget.wants_handoff(context):
            await self._mind.record(
                context_budget.eviction(
                    context, memory, rules.context.compact_at * rules.context.evict_to, context.room()
                )
            )
        return None

    async def _settle(self) -> RunFinished | None:
        """Has the host let the turn's time pass, pause, and show the game, as far as the rules ask."""
        turn = self._progress.turn
        await self._mind.until(lambda: self._progress.game_open)
        while settle := await self._next_settle():
            if len(turn.failed_settles) >= turn_rules.PAUSE_TRIES:
                return RunFinished("host_failed", turn.failed_settles[-1])
            await self._call_host(f"{turn.number}.settle{turn.settles + 1}", settle)
        return None

    async def _next_settle(self) -> Settle | None:
        """A baseline is put back in step with its game before any time passes."""
        progress, player = self._progress, self._mind.player
        while player.disturbed and not progress.must_look:
            await self._mind.record(events.BaselineRestored(player.now))
        return turn_rules.closing(progress) or turn_rules.closing_after_restore(progress, player.now)

    async def _call_host(self, call_id: str, settle: Settle) -> None:
        arguments = msgspec.json.encode(settle).decode()
        await self._mind.record(
            events.ToolCalled(call_id, self._progress.turn.number, "settle", arguments, "harness")
        )
        await self._finish_open_call()

    async def _finish_open_call(self) -> None:
        progress = self._progress
        if (call := progress.call) and call.to == "agent":
            refusal = self._refusal(call.name)
            await self._mind.record(
                events.ToolFinished(call.call_id, *refusal) if refusal else remember(progress, call)
            )
        await self._mind.until(lambda: progress.call is None)

    async def _interruption(self) -> RunFinished:
        """Waits for a stop, a watchdog's verdict or the real-time backstop."""
        progress, limit = self._progress, self._rules.run.real_seconds

        def overdue() -> bool:
            since = 0 if progress.real_time.in_outage else time.time() * 1000 - progress.real_time.last_at
            return 0 < limit * 1000 <= progress.real_time.capped_ms + since

        await self._mind.until(lambda: progress.stop or progress.finished or self._mind.fenced or overdue())
        if not progress.stop and overdue():  # The host cuts its wait short when it sees this.
            await self._mind.record(
                events.StopRequested(f"{limit:g} real seconds have passed.", "time_limit")
            )
        return progress.stop or RunFinished("killed", "Another agent took over.")

    async def _pause_for_good(self, end: RunFinished) -> RunFinished | None:
        """Confirms the last pause, and saves a run that can be resumed. Without that pause, no run counts.

        None if the game was lost meanwhile, so that the ending may no longer hold.
        """
        progress = self._progress

        async def pause() -> None:
            await self._finish_open_call()
            for _ in range(turn_rules.PAUSE_TRIES):
                call_id = f"{LAST_PAUSE}.{progress.turn.number}.{progress.turn.settles + 1}"
                await self._call_host(call_id, Settle(save=not counts(end.ending)))
                if progress.paused_for_good:
                    return

        if end.ending not in ("watchdog", "game_died"):
            with contextlib.suppress(TimeoutError):  # A missing confirmation is dealt with below.
                async with asyncio.timeout(None if counts(end.ending) else _LAST_PAUSE_SECONDS):
                    await first(pause(), self._mind.until(lambda: progress.stop and not progress.game_open))
        if counts(end.ending) and progress.must_look:
            return progress.stop
        if counts(end.ending) and not progress.paused_for_good:
            return progress.stop or RunFinished("host_failed", "The game's last pause was not confirmed.")
        return end
