"""The API's functions that play: `run`, `resume`, `fork` and `stop`."""

import logging
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Literal, Unpack

from longplay.ops.api.background import BackgroundLoop, complete
from longplay.ops.api.keywords import (
    ForkKeywords,
    PathName,
    RunKeywords,
    Where,
    checked,
    home_from,
    settings_from,
)
from longplay.ops.api.scorecard import Scorecard
from longplay.ops.config import settings
from longplay.ops.display.brief import show_brief_progress
from longplay.ops.display.status import showing_time
from longplay.ops.run import playing
from longplay.ops.run.resume import ResumeOverrides
from longplay.ops.run.stop import stop_run
from longplay.projections import scorecard
from longplay.projections.formatting import resumption
from longplay.schemas.endings import Ending


@checked
def run(game: PathName, **keywords: Unpack[RunKeywords]) -> Scorecard:
    """Plays one run of a game, by its name or its file, and returns the scorecard.

        card = longplay.run("trek", model="baseline:script", seed=3, rule={"max_actions": 2})

    The keywords are the flags of `longplay run`. A mistake in them raises UsageError, with nothing stored.
    A run that is cut short returns too, with `valid` false. An interrupt stops the run in order, so that
    `resume` can go on with it, and is then raised again.
    """
    chosen, run_id = settings_from(keywords), keywords.get("run_id")
    quiet = keywords.get("quiet", False)
    return _play(lambda caller: playing.run(caller, str(game), chosen, run_id), keywords, quiet)


@checked
def resume(
    run: str,
    *,
    max_cost: float | None = None,
    request_timeout: float | None = None,
    context_tokens: int | None = None,
    max_output_tokens: int | None = None,
    vision: Literal[False] | None = None,
    host: str | None = None,
    game: PathName | None = None,
    game_option: Mapping[str, Any] | None = None,
    reason: str = "",
    display: str | None = None,
    quiet: bool = False,
    **where: Unpack[Where],
) -> Scorecard:
    """Goes on with a run that was stopped, failed or was killed. It ends as `run` does."""
    overrides = ResumeOverrides(request_timeout, context_tokens, max_output_tokens, vision is False)

    def work(caller: playing.Caller) -> Coroutine[Any, Any, scorecard.Scorecard]:
        other = str(game) if game else None
        return playing.resume(
            caller,
            run,
            max_cost=max_cost,
            overrides=overrides,
            host=host,
            game=other,
            game_options=settings.flags_from({"game_option": game_option}).get("game", {}),
            display=display,
            reason=reason,
        )

    return _play(work, where, quiet)


@checked
def fork(run: PathName, turn: int, **keywords: Unpack[ForkKeywords]) -> Scorecard:
    """Plays on from the start of a turn of a run or an export. It ends as `run` does.

    Where that cannot be reached, or with `from_save`, it warns and starts at the last save before it, which
    the scorecard's `parent` names. All that the keywords do not change is the parent's.
    """
    flags, run_id = settings.flags_from(keywords), keywords.get("run_id")
    game = str(keywords["game"]) if keywords.get("game") else None
    quiet, from_save = keywords.get("quiet", False), keywords.get("from_save", False)
    return _play(
        lambda caller: playing.fork(caller, str(run), turn, flags, game, run_id, from_save), keywords, quiet
    )


@checked
def stop(run: str, *, reason: str = "Stopped by the operator.", **where: Unpack[Where]) -> Ending:
    """Ends a run that another thread, process or machine plays, and returns how it ended."""

    async def work() -> Ending:
        async with home_from(where).connect() as log:
            return (await stop_run(log, run, reason)).ending

    return complete(showing_time(f"Stopping run {run}", work()))


def _play(
    work: Callable[[playing.Caller], Coroutine[Any, Any, scorecard.Scorecard]], where: Where, quiet: bool
) -> Scorecard:
    async def play(caller: playing.Caller) -> Scorecard:
        card = await work(caller)
        if card.outcome in ("stopped", "infrastructure"):  # Said here, since an interrupt returns no card.
            logging.getLogger("longplay").warning(
                "Run %s was cut short (%s). %s %s",
                card.run,
                card.ending,
                card.detail,
                resumption(card).advice,
            )
        return Scorecard.of(card)

    with BackgroundLoop() as loop:
        caller = playing.Caller(home_from(where), loop.interruptions, None if quiet else show_brief_progress)
        return loop.wait(play(caller), stops_itself=False)
