"""Going on with a run that was stopped, failed or was killed, with any settings that must be mended."""

import asyncio
import contextlib
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.consumers import catalog, run_location
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, saved_launch
from longplay.ops.outside import checks
from longplay.ops.outside.program import record
from longplay.ops.process import remote_host, roles
from longplay.ops.process.folder import in_folder
from longplay.ops.run import define
from longplay.ops.run.start import ShowProgress, play_to_end, require_room
from longplay.ops.series.series_log import within_series
from longplay.producers.agent import context_budget, text_only
from longplay.producers.agent.model_caller import Limits
from longplay.producers.agent.state import Views
from longplay.producers.host.tool_runner import describe
from longplay.producers.models import registry
from longplay.producers.role_follower import RoleFollower
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import connecting_command, resumption
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.replay import archive, fork
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunResumed, RunStarted
from longplay.schemas.game import GameSpec
from longplay.schemas.model import ModelSettings

_MOST_TOKENS = 10**12


class ResumeOverrides(Struct, frozen=True):
    """The changes that a person asks for. They apply to the model and to its fallback."""

    request_timeout: float | None = None
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    no_vision: bool = False

    def check(self) -> None:
        Limits(request_timeout=self.request_timeout).check()
        flags = {"--context-tokens": self.context_tokens, "--max-output-tokens": self.max_output_tokens}
        for flag, tokens in flags.items():
            if tokens is not None and not 0 < tokens <= _MOST_TOKENS:
                raise UsageError(f"{flag} must be a number of tokens above 0, and up to 1e12.")

    async def as_event(self, start: RunStarted) -> RunResumed:
        """An event with what really changes. Raises UsageError if the run could not be played so."""
        models = [model for model in start.models if model.is_model]
        timeout, context, output = self.request_timeout, self.context_tokens, self.max_output_tokens
        if start.model.is_agent and (timeout or context or output or self.no_vision):
            raise UsageError("An outside agent makes its own requests. Change their limits there.")
        if not models and (output or self.no_vision):
            raise UsageError(
                f"{start.model.name} is not a model. Remove --max-output-tokens and --no-vision."
            )
        resumed = RunResumed(
            request_timeout=None if timeout == start.rules.retry.request_timeout else timeout,
            context_tokens=None if context == start.rules.context.context_tokens else context,
            max_output_tokens=None if all(model.longest_reply == output for model in models) else output,
            no_vision=self.no_vision and any(model.vision for model in models),
        )
        amended, windows = resumed.amended(start), {}
        for model in amended.models:
            window = await self._window(model, amended.rules.context.context_tokens)
            if window and window != model.window:
                windows[model.name] = window
        resumed = replace(
            resumed, windows=windows, text_only=text_only.of(amended) if resumed.no_vision else None
        )
        if resumed.context_tokens or resumed.max_output_tokens or resumed.windows:
            context_budget.check_budget(resumed.amended(start))
        return resumed

    async def _window(self, model: ModelSettings, context_tokens: int) -> int | None:
        """The model's window from now on. A context that a person chooses replaces the one that was known."""
        if not self.context_tokens:
            return model.window or await registry.window_for(model, context_tokens, False)
        if asked := await registry.window_for(replace(model, window=None), context_tokens, True):
            return asked
        return max(model.window, context_tokens + model.longest_reply) if model.window else None


async def resume_run(
    home: Home,
    log: Log,
    run: str,
    interrupted: asyncio.Event,
    show_progress: ShowProgress | None = None,
    *,
    max_cost: float | None = None,
    overrides: ResumeOverrides = ResumeOverrides(),  # noqa: B008 - It is frozen.
    host: str | None = None,
    launch: LaunchConfig | None = None,
    display: str | None = None,
    reason: str = "",
    by_series: bool = False,
    connected: bool = False,
    own_agent: tuple[str, Path] | None = None,
) -> Scorecard:
    """Plays the rest of a run, as `start_run` plays a new one.

    `launch` and `display` replace those that this home saved. A run from elsewhere needs `launch`.
    `by_series` is for the run's own series, which has given it a share of the cap.
    `own_agent` is the `agent:COMMAND` of the user's series or queue file, with the folder of that file.
    """
    await _require_in_broker(home, log, check_run_id(run))
    start = await roles.definition(log, run)
    state = (await RoleFollower(log, run, Views).catch_up()).state  # From the agent's own snapshot.
    Limits(max_cost).check()
    overrides.check()
    await _require_ready(log, run, host)
    if start.model.connects and not connected:
        command = connecting_command(run, start.game.name, start.model.agent_name, start.model.agent_model)
        raise UsageError(
            f"Run {run} needs its agent. To go on: {command}, or `longplay.play` with its run_id."
        )
    program = _checked_program(home, run, start, own_agent)
    launch = launch or _own_launch(home, run, start)
    launch = replace(launch, display=display or launch.display)
    host = None if host == "local" else host or state.host
    spec = await _game_at(home, log, run, state, host, launch)
    async with contextlib.AsyncExitStack() as stack:
        if not by_series:
            max_cost = await stack.enter_async_context(within_series(home, log, run, state, max_cost))
        _require_money(run, state, max_cost)
        resumed = await overrides.as_event(state.run)
        amended = resumed.amended(state.run)
        await in_folder(launch.folder, _check_models, home, log, launch, amended, max_cost)
        await require_room(home, log)
        await stack.enter_async_context(log.presence.announce(run, "supervisor"))
        await _require_in_broker(home, log, run)  # From here on, `archive` and `import` leave it alone.
        inherited = await fork.rest_of_opening(log, home.archived(), run, start)
        writer = await log.claim(run, "supervisor")
        await _require_possible(log, run, start)  # Another may have been quicker.
        launch.save(home.run_folder(run))
        if program:
            program.save(home, run)
        if not (by_series or max_cost or state.max_cost):
            define.warn_of_no_cap("This run", [start])
        define.warn_of_cautions(spec)
        host_alive = await log.presence.alive(run, "host")
        resumed = replace(resumed, max_cost=max_cost, host=host, host_alive=host_alive, reason=reason)
        resumed = replace(resumed, longplay=version("longplay"), wording=define.wording(spec))
        return await play_to_end(home, writer, [*inherited, resumed], interrupted, show_progress)


async def obstacle(log: Log, run: str) -> str | None:
    """Why nobody can resume a run that nothing plays. None if somebody can, or if it has not started."""
    fold = await RoleFollower(log, run, ScorecardFold).catch_up()
    card = fold.result(interrupted=True)
    if card is None:
        return None
    if fold.needs_its_game:  # The log cannot say whether a host still keeps the game, so this asks.
        is_kept = fold.game_open and not fold.finished and await log.presence.alive(run, "host")
        card = replace(card, restorable=is_kept)
    return resumption(card).obstacle


async def _require_possible(log: Log, run: str, start: RunStarted) -> None:
    if why := await obstacle(log, run):
        raise UsageError(f"{why} Start a new one with `longplay {'series' if start.series else 'run'}`.")


async def _require_ready(log: Log, run: str, host: str | None) -> None:
    """Raises unless a run can be resumed now: on `host`, or where it was if that is None."""
    fold = await RoleFollower(log, run, ScorecardFold).catch_up()
    if not fold.complete and await catalog.is_running(log, run):  # A complete one may still be debriefed.
        raise UsageError(f"Run {run} is still running. Stop it first with `longplay stop {run}`.")
    await _require_possible(log, run, fold.run)
    if fold.needs_its_game and host not in (None, fold.host or "local"):
        raise UsageError(f"The game of run {run} cannot be restored on another host. Remove --host.")


async def _require_in_broker(home: Home, log: Log, run: str) -> None:
    await log.presence.until_gone(run, archive.ARCHIVER)
    source = await run_location.locate(log, home.archived(), run)
    if source is None:
        raise UsageError(await run_location.why_absent(log, run))
    if not isinstance(source, LoggedRun):
        file = home.archive / f"{run}{archive.SUFFIX}"
        raise UsageError(f"Run {run} is archived. Bring it back first, with `longplay import {file}`.")


def _checked_program(
    home: Home, run: str, start: RunStarted, own_agent: tuple[str, Path] | None
) -> record.ProgramRecord | None:
    """How to start the run's agent, if Longplay must. Raises unless the user gave its command."""
    if not start.model.is_agent or start.model.connects:
        return None
    if own_agent and own_agent[0] == start.model.name:
        program = record.continued(home, run, start, own_agent[1])
    else:
        program = record.saved(home, run, start)
    checks.check_program(start.model, Path(program.origin))
    return program


def _own_launch(home: Home, run: str, start: RunStarted) -> LaunchConfig:
    """What this home saved. A run from elsewhere would start a program, or send a key, as others chose."""
    if launch := saved_launch(home.run_folder(run)):
        return launch
    models = (f"{model.name} at {model.base_url or 'its usual address'}" for model in start.models)
    raise UsageError(
        f"Run {run} was not started from this home. To play it here with {', '.join(models)}, "
        f"add --game {start.game.name} (or the game's file)."
    )


async def _game_at(
    home: Home, log: Log, run: str, state: AgentState, host: str | None, launch: LaunchConfig
) -> GameSpec:
    """The game as its host will offer it. Raises if that host cannot play the run."""
    if host:
        return await remote_host.offer_of(log, host, even_if_busy=host == state.host)
    played = state.run.game
    if await log.presence.alive(run, "host"):
        return played
    here = await in_folder(launch.folder, _describe, home, log, launch)
    if not here.has_build_of(played):
        raise UsageError(f"Run {run} needs {played.build}, and this machine has {here.build}.")
    if changed := played.changed_files(here):
        raise UsageError(f"Run {run} cannot be resumed. {changed}")
    return here


async def _describe(home: Home, log: Log, launch: LaunchConfig) -> GameSpec:
    return describe(launch.find())


async def _check_models(
    home: Home, log: Log, launch: LaunchConfig, start: RunStarted, max_cost: float | None
) -> None:
    for model in start.models:
        define.check_player(model, start.game, launch.find_if_here())
        define.require_price(model, max_cost)


def _require_money(run: str, state: AgentState, max_cost: float | None) -> None:
    cap = max_cost or state.max_cost
    if cap and state.spent >= cap:
        raise UsageError(
            f"Run {run} has spent up to ${state.spent:.4f} of its ${cap:g}. Resume with a higher --max-cost."
        )
