"""Where a past run can be branched, what a branch takes with it, and the checks that it may."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers.run_location import Archive, locate
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.context import BRANCHED, Context
from longplay.projections.host_state import HostState
from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import envelope, events
from longplay.schemas.base import Blob
from longplay.schemas.errors import UsageError
from longplay.schemas.request import AssistantMessage, Message, ResultMessage, UserMessage
from longplay.schemas.rules import BudgetRules


class Checkpoint(Struct, frozen=True):
    """A branch from here begins with `turn`. It takes the parent's events up to the one called `after`."""

    turn: int
    clock: float | None
    after: str
    whole: bool  # It lies between two turns. If not, the calls that were left of a turn are not made.
    save: events.GameSaved | None = None


async def checkpoints(source: Source) -> list[Checkpoint]:
    """The places where a run can be branched: at most one for each turn, in order."""
    found: dict[int, Checkpoint] = {}
    host, before = HostState(), ""
    clock: float | None = None
    point: Checkpoint | None = None  # The last moment at which the context showed the game as it stands.
    async for event in source.events("story"):
        match event.data:
            case events.ToolFinished(call_id=call_id, standing=standing) if call_id in host.calls:
                call, clock = host.calls[call_id], standing.clock if standing else clock
                if not call.is_hosts and (host.changes_game(call) or host.run.rules.pace.real_time):
                    point = Checkpoint(call.turn + 1, clock, event.id, False)
            case events.GameOpened(rolled_back=True):
                point = None
            case events.TurnStarted(turn=turn):
                point = Checkpoint(turn, clock, before, True, host.save)
                can_be_repeated = host.run.game.seeded or not host.inputs  # A fork gets no snapshot.
                if can_be_repeated and (not host.unsaved or host.run.game.restores == "inputs"):
                    found[turn] = point
            case events.GameSaved() as saved if point:  # It may be logged after the next turn has begun.
                found[point.turn] = replace(point, clock=saved.standing.clock, save=saved)
        host.apply(event)
        before = event.id
    return [found[turn] for turn in sorted(found)]


async def checkpoint_for(source: Source, turn: int) -> Checkpoint:
    """The last checkpoint at or before that turn."""
    points = await checkpoints(source)
    bodies = (event.data async for event in source.events("story"))
    turns = [body.turn async for body in bodies if isinstance(body, events.TurnStarted)]
    if not (points and points[0].turn <= turn <= max(turns)):
        have = f"Choose one from {points[0].turn} to {max(turns)}." if points else "It has played none."
        raise UsageError(f"Run {source.run} cannot be forked at turn {turn}. {have}")
    return [point for point in points if point.turn <= turn][-1]


async def has_inherited(log: Log, run: str) -> bool:
    """Whether all of a fork's opening is in the log."""
    return await log.last(subjects(run, "story", "supervisor", events.RunForked.kind)) is not None


async def inheritance(source: Source, point: Checkpoint, start: events.RunStarted) -> list[events.Body]:
    """The events that follow the fork's `run.started`, which is `start`. `run.forked` is the last."""
    context, agent, host, player = Context(), AgentState(), HostState(), PlayerHistory()
    achieved = InheritedAchievements(start)
    async for event in source.events("story"):
        for view in (context, agent, host, achieved):
            view.apply(event)
        player.apply(event.data, agent)
        if event.id == point.after:
            break
    own = Context()
    own.begin("", start)
    ours, theirs = ((one.system, one.tools, one.pinned[0].message, one.vision) for one in (own, context))

    def adapted(message: Message) -> Message:
        if isinstance(message, AssistantMessage):
            return message if ours == theirs else replace(message, rebased=True)
        return message if own.vision else replace(message, pictures=())

    history = [
        *(entry.message for entry in context.history.entries),
        *(ResultMessage(call.id, call.name, BRANCHED, is_error=True) for call in context.unanswered),
        *map(UserMessage, context.notices),
    ]
    exact = start.game.seeded and not agent.run.rules.pace.real_time
    forked = events.RunForked(
        pinned=tuple(adapted(entry.message) for entry in context.pinned[1:]),
        history=tuple(map(adapted, history)),
        memory=agent.memory,
        trend=(agent.last_turn,) if agent.last_turn else (),
        drift=tuple(agent.drift.stretches),
        inputs=tuple(host.inputs),
        seen=exact and point.whole and not agent.must_look,
        baseline=player.for_fork(start),
    )
    forked = achieved.added_to(forked)
    return [point.save, forked] if point.save else [forked]


async def parent_in(source: Source) -> events.RunStarted:
    """The definition of a run that is to be forked. Raises if its log has lost events."""
    if problem := (await source.fold(ScorecardFold())).integrity.problem:
        raise UsageError(f"Run {source.run} cannot be forked. {problem} Fork an export that is whole.")
    return (await source.fold(Lifecycle())).run  # The scorecard's copy lacks the long texts.


def require_budget(own: BudgetRules, parents: BudgetRules, point: Checkpoint) -> None:
    """Raises if a fork's budget would be spent before it begins."""
    if own.max_turns and own.max_turns < point.turn:
        raise UsageError(
            f"The fork begins at turn {point.turn}, and its turns go on from its parent's. "
            f"Give --max-turns {point.turn} or more."
        )
    seconds = own.game_seconds
    if seconds and seconds != parents.game_seconds and seconds <= (point.clock or 0):
        raise UsageError(
            f"The fork begins after {point.clock:,.1f} game seconds of its parent's. "
            "Give --game-seconds more than that."
        )


def blobs_in(*bodies: events.Body) -> set[Blob]:
    return {blob for body in bodies for blob in envelope.blobs_in(msgspec.json.encode(body))}


async def rest_of_opening(
    log: Log, archive: Archive, run: str, start: events.RunStarted
) -> list[events.Body]:
    """What a fork that was killed as it opened has yet to inherit. Its blobs are stored on the way."""
    if not start.parent or await has_inherited(log, run):
        return []
    name, turn = start.parent.run, start.parent.turn
    cause = f"Run {run} was killed before it had taken over from {name}"
    source = await locate(log, archive, name)
    if source is None:
        raise UsageError(f"{cause}, which is not here. Import {name}, or fork it again.")
    parent, point = await parent_in(source), await checkpoint_for(source, turn)
    ours, theirs = ((one.game.build, one.scenario.name, one.seed) for one in (start, parent))
    if ours != theirs or point.turn != turn:
        raise UsageError(f"{cause}, and the run of that name here is another. Fork it again.")
    inherited = await inheritance(source, point, start)
    for blob in blobs_in(*inherited):
        await log.blobs.put(run, await source.blob(blob))
    return inherited
