"""Whether a run that nothing plays can be resumed."""

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running
from longplay.producers.role_follower import RoleFollower
from longplay.projections.formatting import resumption
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.errors import UsageError


async def obstacle(log: Log, run: str) -> str | None:
    """Why nobody can resume a run. None if somebody can, or if it has not started."""
    return await _obstacle(log, await _fold(log, run))


async def require_possible(log: Log, run: str) -> None:
    """Raises if nobody can resume a run."""
    fold = await _fold(log, run)
    if why := await _obstacle(log, fold):
        raise UsageError(f"{why} Start a new one with `longplay {'series' if fold.run.series else 'run'}`.")


async def require_ready(log: Log, run: str, host: str | None) -> None:
    """Raises unless a run can be resumed now: on `host`, or where it was if that is None."""
    fold = await _fold(log, run)
    if not fold.complete and await is_running(log, run):  # A complete one may still be debriefed.
        raise UsageError(f"Run {run} is still running. Stop it first with `longplay stop {run}`.")
    await require_possible(log, run)
    if fold.needs_its_game and host not in (None, fold.host or "local"):
        raise UsageError(f"The game of run {run} cannot be restored on another host. Remove --host.")


async def _fold(log: Log, run: str) -> ScorecardFold:
    return await RoleFollower(log, run, ScorecardFold).catch_up()


async def _obstacle(log: Log, fold: ScorecardFold) -> str | None:
    card = fold.result(interrupted=True)
    if card is None:
        return None
    if fold.needs_its_game:  # The log cannot say whether a host still keeps the game, so this asks.
        is_kept = fold.game_open and not fold.finished and await log.presence.alive(card.run, "host")
        card = replace(card, restorable=is_kept)
    return resumption(card).obstacle
