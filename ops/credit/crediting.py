"""`credit` from start to end, as both the command line and the Python API give it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.broker.system.tasks import first
from longplay.consumers.credit import stretches, words
from longplay.consumers.credit.schema import Credit, Finish, Point
from longplay.consumers.report.scoring import describe
from longplay.ops.credit.finishes import Finisher, KeptFinishes, code_digest
from longplay.ops.credit.forks import Forker
from longplay.ops.credit.request import USUAL_POINTS, CreditRequest
from longplay.ops.credit.scratch import pass_on_blocks, scratch_home
from longplay.ops.display.steady import steady_progress
from longplay.ops.run.projecting import share_read
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard
from longplay.replay import fork
from longplay.replay.credit import points
from longplay.replay.credit.outline import Outline, TurnStart
from longplay.replay.credit.plays import Plays
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted

_Show = Callable[[float, float], None]  # It takes what is done, and the total.


@dataclass(frozen=True)
class _Forked:
    """The points of a run with their values, and what a reader must know of them."""

    points: list[Point]
    repeats: int
    noisy: bool
    notes: list[str]


async def credit_run(known: Sources, reference: str, request: CreditRequest) -> Credit:
    """The credit of a run or an export. It plays the forks whose results the home does not have yet."""
    dashboard = stretches.dashboard_address(request.dashboard)
    source = await known.find(reference)
    async with steady_progress(f"Reading {source.run}", request.quiet) as show:
        outline = await _outline(source, request, show)
    card = _checked(source.run, outline, await known.abandoned(source))
    points.require_turns(request.turns or (), outline)
    start, horizon = outline.scorecard.run, points.horizon_of(outline, card)
    reference = reference if reference == source.run else str(Path(reference).absolute())
    launch = request.launch(known.home, source, card.game)
    async with (
        steady_progress(f"Playing forks of {source.run}", request.quiet) as show,
        scratch_home(known.home) as (scratch, log),
    ):
        forker = Forker(known.home, scratch, log, source.run, reference, launch, horizon.steps is not None)
        forked = await _fork(forker, source, outline, card, request, show)
        first_turns = [point.turn for point in stretches.bounds(forked.points)[:-1]]
        plays = (await source.fold(Plays(outline, first_turns))).result()
    assert card.score is not None
    credit = Credit(
        run=source.run,
        game=card.game,
        scenario=card.scenario,
        seed=card.seed,
        model=card.model,
        baseline=request.player,
        scoring=describe(start.scenario.score, None),
        valid=card.valid,
        repeats=forked.repeats,
        noisy=forked.noisy,
        score=card.score,
        baseline_score=forked.points[0].value,
        points=forked.points,
        stretches=stretches.stretches_of(forked.points, plays, forked.noisy, source.run, dashboard),
        curve=outline.curve(),
    )
    notes = [*_notes_on_run(start, card, request.player), *forked.notes, *words.notes_on_forks(credit)]
    return replace(credit, summary=words.summary(credit), notes=notes)


async def _outline(source: Source, request: CreditRequest, show: _Show) -> Outline:
    outline, share = Outline(request.scoring), await share_read(source)
    async for event in source.events(outline.lane):
        outline.apply(event)
        show(share([event]), 1)
    return outline


async def _fork(
    forker: Forker, source: Source, outline: Outline, card: Scorecard, request: CreditRequest, show: _Show
) -> _Forked:
    """Chooses the points, and has the baseline finish each."""
    start, began, horizon = outline.scorecard.run, outline.starts[0], points.horizon_of(outline, card)
    try:  # It holds the game's build and files as they are installed, and all the rules.
        budget = horizon.budget_at(began, keeps_player=start.model.name == request.player)
        opening = (await forker.prepare(began.turn, request.player, budget)).start
    except UsageError as error:
        if request.game or not start.host:
            raise
        raise UsageError(
            f"The run was played on the host {start.host}, and its forks need the game on this machine, "
            f"which --game can name. {error}"
        ) from None
    players, parallel = request.players(opening), request.forks_at_once(opening, card.status == "running")
    budget_at = functools.partial(horizon.budget_at, keeps_player=start.model.name == players[0])
    exact = await fork.exact_turns(source, opening.game.repeats)
    starts, notes = _starts(outline, points.forkable(outline, exact, horizon), request)
    setting = [opening, forker.launch.options, horizon, code_digest()]
    kept = KeptFinishes(forker.owner.derived / "credit" / source.run, setting, start.scenario.score)
    finisher = Finisher(forker, kept, players, budget_at)
    blocks = pass_on_blocks(forker.owner, forker.scratch)
    finishes = await first(blocks, finisher.finish_all(starts, parallel, show)) or []
    if horizon.note and (not horizon.is_added or _reached_cap(finishes)):
        notes.append(horizon.note)
    found = _points(starts, finishes, outline)
    return _Forked(
        found, len(players), request.is_noisy(opening) or any(map(stretches.has_spread, found)), notes
    )


def _checked(run: str, outline: Outline, abandoned: bool) -> Scorecard:
    """The run's scorecard. Raises unless it has play and a score to share out."""
    if (card := outline.scorecard.result(abandoned)) is None:
        raise UsageError(f"{run} has no run.started event that this release can read. Upgrade Longplay.")
    start = outline.scorecard.run
    start.refuse_if_imported(run, "forked")
    if card.damage:
        raise UsageError(f"Run {run} cannot be forked. {card.damage} Use an export that is whole.")
    if not outline.starts or outline.last_turn < outline.starts[0].turn:
        raise UsageError(f"Run {run} has played no turn, so there is nothing to credit.")
    if (outline.clock, outline.steps) == (outline.starts[0].clock, outline.starts[0].steps) != (None, None):
        raise UsageError(f"No game time passed in run {run}, so there is nothing to credit.")
    if card.score is None:
        why = f"it never had all of {describe(start.scenario.score, None)}"
        why = why if start.scenario.score.is_kept else "its game keeps none"
        stats = ", ".join(sorted(card.first_stats)) or "none"
        raise UsageError(f"Run {run} has no score: {why}. Give --score a sum of its stats: {stats}.")
    return card


def _starts(
    outline: Outline, forkable: list[TurnStart], request: CreditRequest
) -> tuple[list[TurnStart], list[str]]:
    """Where the run is forked, with notes on where that is not as asked."""
    if not forkable or (len(forkable) == 1 and len(outline.kept_starts()) > 1 and request.points != 1):
        game = outline.scorecard.run.game
        why = "was saved at the start of no turn" if game.restores == "save" else "cannot be restored"
        cause = f"{game.title} {why}, and this play cannot be made again"
        raise UsageError(f"Run {outline.scorecard.name} cannot be forked along its way: {cause}.")
    if request.turns is not None:
        return points.at_turns(forkable, request.turns)
    wanted = request.points or USUAL_POINTS
    chosen = points.spread(forkable, wanted, outline)
    return chosen, points.note_on_fewer(len(chosen), wanted, outline)


def _reached_cap(finishes: list[list[Finish]]) -> bool:
    return any(finish.ending == "turn_cap" for forks in finishes for finish in forks)


def _points(starts: list[TurnStart], finishes: list[list[Finish]], outline: Outline) -> list[Point]:
    score = outline.scorecard.score
    forked = (
        Point(start.turn, start.clock, start.score, stretches.value_of(forks), forks)
        for start, forks in zip(starts, finishes, strict=True)
    )
    return [*forked, Point(outline.last_turn + 1, outline.clock, score, score, [])]


def _notes_on_run(start: RunStarted, card: Scorecard, baseline: str) -> list[str]:
    is_script = not baseline.startswith(("baseline:idle", "baseline:random"))
    notes = {
        f"The run is not valid. {' '.join(card.invalid_reasons)}": not card.valid
        and card.status != "running",
        f"The run forfeited ({card.ending}), which its last stretch pays for.": card.outcome
        == "model_failure",
        f"The run is a fork, so the play of {card.parent and card.parent.run} is left out.": card.parent,
        "Play that a rollback undid has no points, and is not described.": card.rollbacks,
        "The game has no seed, so the first stretch also holds the luck of the start.": not card.seeded,
        f"{baseline} takes over with no memory of the game, which costs a script that follows a plan.": (
            is_script and start.model.name != baseline
        ),
    }
    return [note for note, applies in notes.items() if applies]
