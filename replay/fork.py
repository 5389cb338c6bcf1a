"""Where a past run can be branched, what a branch takes with it, and the checks that it may."""

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers.run_location import Archive, locate
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.catch_up import CatchUpPlan
from longplay.projections.context import BRANCHED, Context
from longplay.projections.host_state import HostState
from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import envelope, events
from longplay.schemas.base import Blob
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.request import AssistantMessage, Message, ResultMessage, UserMessage
from longplay.schemas.rules import BudgetRules


class Checkpoint(Struct, frozen=True):
    """Where a fork at `turn` begins. It takes the parent's events up to the one called `after`."""

    turn: int
    clock: float | None
    after: str
    whole: bool  # It is that turn's start. If not, it lies within the turn before, whose rest is not played.
    save: events.GameSaved | None = None
    catches_up: bool = False  # It is reached by making the parent's play again, and not by `save`.
    exact: bool = False  # The game is the one that the parent's player had before it at that turn's start.

    def as_parent(self, run: str) -> events.Parent:
        """What a fork from here says of its origin."""
        return events.Parent(run, self.turn if self.whole else self.turn - 1, not self.whole, self.clock)


def can_catch_up(start: events.RunStarted, repeats: bool) -> bool:
    """Whether a run's play can be made again in a new game, which may start from a save."""
    if start.game.is_emulated:  # Its controls are logged by the frame, in real time too.
        return True
    return repeats and start.game.restores != "inputs" and not start.rules.pace.real_time


async def checkpoints(source: Source, repeats: bool = False, from_save: bool = False) -> list[Checkpoint]:
    """The places where a run can be branched: at most one for each turn, in order. It reads the story once.

    `repeats` is `GameSpec.repeats` of the installed game, for a run that is too old to have recorded it.
    With `from_save`, they are only those that need none of its play to be made again.
    """
    found: dict[int, Checkpoint] = {}
    host, before, catches_up = HostState(), "", False
    clock: float | None = None
    point: Checkpoint | None = None  # The last moment at which the context showed the game as it stands.
    async for event in source.events("story"):
        match event.data:
            case events.RunStarted() as start:
                catches_up = not from_save and can_catch_up(start, repeats or start.game.repeats)
            case events.ToolFinished(call_id=call_id, standing=standing) if call_id in host.calls:
                call, clock = host.calls[call_id], standing.clock if standing else clock
                if not call.is_hosts and (host.changes_game(call) or host.run.rules.pace.real_time):
                    point = Checkpoint(call.turn + 1, clock, event.id, False)
            case events.GameOpened(standing=standing, rolled_back=rolled_back):
                clock, point = standing.clock, None if rolled_back else point
            case events.TurnStarted(turn=turn):
                point = Checkpoint(turn, clock, before, True, host.save)
                if catches_up:
                    found[turn] = replace(point, save=None, catches_up=True, exact=True)
                elif found and not (host.run.game.seeded or host.save):
                    pass  # A fork would open a new game, which is only true to the first turn.
                elif reached := _without_a_new_save(point, host):
                    found[turn] = reached
            case events.GameSaved() as saved if point and not catches_up:
                # It may be logged after the next turn has begun.
                exact = point.whole and saved.standing.clock == point.clock
                found[point.turn] = replace(point, clock=saved.standing.clock, save=saved, exact=exact)
        host.apply(event)
        host.inputs[1:] = []  # Only whether it has any is of use here.
        before = event.id
    return [found[turn] for turn in sorted(found)]


def _without_a_new_save(point: Checkpoint, host: HostState) -> Checkpoint | None:
    """The start of a turn, if the last save or the logged inputs lead there."""
    game = host.run.game
    if host.inputs and not game.seeded:  # A fork gets no snapshot.
        return None
    if host.unsaved and game.restores != "inputs":
        return None
    if host.save and not host.catch_up:  # In real time, the game ran on until it was saved.
        clock = host.save.standing.clock
        return replace(point, clock=clock, exact=clock == point.clock)
    return replace(point, exact=game.seeded)


async def exact_turns(source: Source, repeats: bool = False) -> list[int]:
    """The turns at whose very start a run can be forked. `repeats` is as for `checkpoints`."""
    return [point.turn for point in await checkpoints(source, repeats) if point.exact]


async def checkpoint_for(
    source: Source, turn: int, repeats: bool = False, from_save: bool = False
) -> Checkpoint:
    """The last checkpoint at or before that turn's start. The options are as for `checkpoints`."""
    points = await checkpoints(source, repeats, from_save)
    if points and points[0].turn <= turn <= points[-1].turn and points[-1].whole:
        return [point for point in points if point.turn <= turn][-1]
    last = (await source.fold(HostState())).turn
    if not (points and points[0].turn <= turn <= last):
        have = f"Choose one from {points[0].turn} to {last}." if points else "It has played none."
        raise UsageError(f"Run {source.run} cannot be forked at turn {turn}. {have}")
    return [point for point in points if point.turn <= turn][-1]


async def has_inherited(log: Log, run: str) -> bool:
    """Whether all of a fork's opening is in the log."""
    return await log.last(subjects(run, "story", "supervisor", events.RunForked.kind)) is not None


async def inheritance(source: Source, point: Checkpoint, start: events.RunStarted) -> list[events.Body]:
    """The events that follow the fork's `run.started`, which is `start`. `run.forked` is the last."""
    context, agent, plan, player = Context(), AgentState(), CatchUpPlan(), PlayerHistory()
    host, achieved = plan.host, InheritedAchievements(start)
    async for event in source.events("story"):
        for view in (context, agent, plan if point.catches_up else host, achieved):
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
    save, steps = point.save, host.catch_up if point.save == host.save else ()
    if point.catches_up:
        save, steps = plan.save, tuple(plan.steps)
    is_same_player = start.model.label == agent.run.model.label
    forked = events.RunForked(
        pinned=tuple(adapted(entry.message) for entry in context.pinned[1:]),
        history=tuple(map(adapted, history)),
        memory=agent.memory,
        trend=(agent.last_turn,) if agent.last_turn else (),
        drift=tuple(agent.drift.stretches),
        inputs=tuple(host.inputs),
        seen=exact and point.whole and not agent.must_look,
        baseline=player.for_fork(start),
        catch_up=steps,
        streaks=asdict(agent.streaks) if is_same_player and point.whole else {},
    )
    forked = achieved.added_to(forked)
    try:
        envelope.encode_data(forked)
    except LongplayError:
        raise UsageError(
            f"Run {source.run} has more play before turn {point.turn} than one event can hand to a fork. "
            "Fork an earlier turn, or add --from-save."
        ) from None
    return [save, forked] if save else [forked]


async def parent_in(source: Source) -> events.RunStarted:
    """The definition of a run that is to be forked. Raises if its log has lost events."""
    if problem := (await source.fold(ScorecardFold())).integrity.problem:
        raise UsageError(f"Run {source.run} cannot be forked. {problem} Fork an export that is whole.")
    return (await source.fold(Lifecycle())).run  # The scorecard's copy lacks the long texts.


def require_budget(own: BudgetRules, parents: BudgetRules, origin: events.Parent) -> None:
    """Raises if a fork's budget would be spent before it begins."""
    if own.max_turns and own.max_turns < origin.turn:
        raise UsageError(
            f"The fork begins at turn {origin.turn}, and its turns go on from its parent's. "
            f"Give --max-turns {origin.turn} or more."
        )
    seconds = own.game_seconds
    if seconds and seconds != parents.game_seconds and seconds <= (origin.clock or 0):
        raise UsageError(
            f"The fork begins after {origin.clock:,.1f} game seconds of its parent's. "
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
    name, turn = start.parent.run, start.parent.asked_turn
    cause = f"Run {run} was killed before it had taken over from {name}"
    source = await locate(log, archive, name)
    if source is None:
        raise UsageError(f"{cause}, which is not here. Import {name}, or fork it again.")
    parent = await parent_in(source)
    point = await checkpoint_for(source, turn, start.game.repeats, start.parent.from_save)
    ours, theirs = ((one.game.build, one.scenario.name, one.seed) for one in (start, parent))
    if ours != theirs or point.turn != turn or (start.parent.mid_turn and point.whole):
        raise UsageError(f"{cause}, and the run of that name here is another. Fork it again.")
    inherited = await inheritance(source, point, start)
    for blob in blobs_in(*inherited):
        await log.blobs.put(run, await source.blob(blob))
    return inherited
