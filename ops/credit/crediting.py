"""`credit` from start to end, as both the command line and the Python API give it."""

import functools
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.broker.system.tasks import first
from longplay.consumers.credit import stretches, words
from longplay.consumers.credit.schema import Credit, Finish, Point
from longplay.consumers.report.scoring import describe
from longplay.ops.credit.finishes import Finisher, KeptFinishes
from longplay.ops.credit.forks import Forker
from longplay.ops.credit.request import USUAL_POINTS, CreditRequest
from longplay.ops.credit.scratch import pass_on_blocks, scratch_home
from longplay.ops.display.console import progress_bar
from longplay.ops.run.sources import Sources
from longplay.projections.scorecard import Scorecard
from longplay.replay import fork
from longplay.replay.credit import points
from longplay.replay.credit.outline import Outline, TurnStart
from longplay.replay.credit.plays import Plays
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted


async def credit_run(known: Sources, reference: str, request: CreditRequest) -> Credit:
    """The credit of a run or an export. It plays the forks whose results the home does not have yet."""
    dashboard = stretches.dashboard_address(request.dashboard)
    source = await known.find(reference)
    outline = await source.fold(Outline(request.scoring))
    card = _checked(source.run, outline, await known.abandoned(source))
    start, horizon = outline.scorecard.run, points.horizon_of(outline, card)
    starts, notes = await _starts(source, outline, horizon, request)
    reference = reference if reference == source.run else str(Path(reference).absolute())
    launch = request.launch(known.home, source, card.game)
    budget_at = functools.partial(_budget, horizon, start.model.name == request.player)
    async with scratch_home(known.home) as (scratch, log):
        forker = Forker(known.home, scratch, log, source.run, reference, launch)
        opening = (await forker.prepare(starts[0].turn, request.player, budget_at(starts[0]))).start
        players, parallel = request.players(opening), request.forks_at_once(opening)
        setting = [opening, launch.options]  # With the game's build and files, and all rules.
        kept = KeptFinishes(known.home.derived / "credit" / source.run, setting, start.scenario.score)
        finisher = Finisher(forker, kept, players, budget_at)
        with progress_bar(f"Playing forks of {source.run}", request.quiet) as show:
            blocks = pass_on_blocks(known.home, scratch)
            finishes = await first(blocks, finisher.finish_all(starts, parallel, show)) or []
    if horizon.note and (not horizon.is_added or _reached_cap(finishes)):
        notes.append(horizon.note)
    found = _points(starts, finishes, outline)
    plays = await source.fold(Plays(outline, [point.turn for point in stretches.bounds(found)[:-1]]))
    noisy = request.is_noisy(opening) or any(map(stretches.has_spread, found))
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
        repeats=len(players),
        noisy=noisy,
        score=card.score,
        baseline_score=found[0].value,
        points=found,
        stretches=stretches.stretches_of(found, plays.result(), noisy, source.run, dashboard),
        curve=outline.curve(),
    )
    notes = [*_notes_on_run(start, card, request.player), *notes, *words.notes_on_forks(credit)]
    return replace(credit, summary=words.summary(credit), notes=notes)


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
    if card.score is None:
        why = f"it never had all of {describe(start.scenario.score, None)}"
        why = why if start.scenario.score.is_kept else "its game keeps none"
        stats = ", ".join(sorted(card.first_stats)) or "none"
        raise UsageError(f"Run {run} has no score: {why}. Give --score a sum of its stats: {stats}.")
    return card


async def _starts(
    source: Source, outline: Outline, horizon: points.Horizon, request: CreditRequest
) -> tuple[list[TurnStart], list[str]]:
    """Where the run is forked, with notes on where that is not as asked."""
    if horizon.game_seconds is not None and outline.clock == outline.starts[0].clock:
        raise UsageError(f"No game time passed in run {source.run}, so there is nothing to credit.")
    starts = points.forkable(outline, await fork.checkpoints(source), horizon)
    begins = starts[:1] == outline.starts[:1]
    if not begins or (len(starts) == 1 and len(outline.kept_starts()) > 1 and request.points != 1):
        game = outline.scorecard.run.game
        why = "cannot be restored" if game.restores == "never" else "left no checkpoint between two turns"
        raise UsageError(f"Run {source.run} cannot be forked along its way: {game.title} {why}.")
    if request.turns is not None:
        return points.at_turns(starts, request.turns, outline)
    chosen = points.spread(starts, request.points or USUAL_POINTS, outline)
    return chosen, points.note_on_fewer(len(chosen), request.points or USUAL_POINTS, outline)


def _budget(horizon: points.Horizon, keeps_player: bool, start: TurnStart) -> dict[str, Any]:
    """A fork's budget as rules. The parent's own baseline knows by itself which turns were free."""
    turns = horizon.max_turns and horizon.max_turns + (0 if keeps_player else start.free_turns)
    return {"game_seconds": horizon.game_seconds, "max_turns": turns}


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
