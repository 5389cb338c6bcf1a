"""The runner, which plays a series: it does what the schedule says, and records what came of it."""

import asyncio
import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from longplay.broker.log import subjects
from longplay.broker.source import LoggedRun
from longplay.broker.system.tasks import first
from longplay.consumers import catalog, run_location
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process import remote_host, signals
from longplay.ops.run.debrief import debriefing
from longplay.ops.run.define import warn_of_no_cap
from longplay.ops.run.fork import prepare_fork
from longplay.ops.run.resume import ResumeOverrides, obstacle, resume_run
from longplay.ops.run.start import prepare, start_run
from longplay.ops.series.definition import PlannedSeries
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.agent.model_caller import Limits
from longplay.projections import benchmark, schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.series import Series, entry, is_void
from longplay.replay import archive, fork
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError

_HOST_SECONDS = 120


class SeriesObserver(Protocol):
    """What shows a series' progress. `watching` is entered for as long as a run plays."""

    def say(self, text: str, style: str = "") -> None: ...
    def launched(self, run: str, step: schedule.NextAction) -> None: ...
    def collected(self, run: str, detail: str) -> None: ...
    def watching(self, run: str) -> contextlib.AbstractAsyncContextManager[None]: ...
    async def show_status(self) -> None: ...


def opening(
    series: Series,
    plan: PlannedSeries,
    rollback: str | None,
    reason: str | None,
    request_timeout: float | None = None,
) -> list[events.Body]:
    """The events that start or resume a series, or none if there is nothing to do.

    Raises if its file no longer describes the series.
    """
    if series.started:
        plan.require_same(series.definition)
    limits = plan.limits(series.limits)
    if request_timeout is not None:
        Limits(request_timeout=request_timeout).check()
        limits = replace(limits, request_timeout=request_timeout)
    bodies: list[events.Body] = []
    if rollback is not None:
        save = schedule.chosen_save(series, rollback)
        bodies.append(events.SeriesRewound(save, reason or "The operator chose it."))
    if not series.started:
        return [events.SeriesStarted(plan.definition, limits)]
    if series.finished and not (bodies or schedule.remaining(series)):
        return []
    if limits != series.limits:
        bodies.append(events.SeriesChanged(limits, reason or "The operator set it."))
    if upgrade := plan.upgrade_since(series.definition):
        logging.getLogger("longplay").warning("%s", upgrade)
        if upgrade not in series.changes:
            bodies.append(events.SeriesChanged(limits, upgrade))
    return [*bodies, events.SeriesResumed()]


class Runner:
    """Plays one series. Once `interrupted` is set, it stops its runs and pauses the series."""

    def __init__(
        self,
        home: Home,
        series_log: SeriesLog,
        plan: PlannedSeries,
        interrupted: asyncio.Event,
        observer: SeriesObserver,
    ) -> None:
        self._home, self._series_log, self._plan = home, series_log, plan
        self._log, self._series = series_log.log, series_log.series
        self._interrupted, self._observer = interrupted, observer
        self._errors: list[str] = []

    async def play(self, bodies: Sequence[events.Body]) -> str | None:
        """Records the events from `opening`, plays as far as it can, and returns why it did not finish."""
        async with self._series_log.owning():
            for body in bodies:
                await self._series_log.record(body)
            if not (self._series.limits.max_cost or self._series.limits.run_max_cost):
                warn_of_no_cap("This series", (cell.start for cell in self._plan.cells.values()))
            await first(self._play_runs(), self._observer.show_status())
            return await self._close()

    async def _catch_up_with_runs(self) -> None:
        """Collects the runs that a killed command left, or that a person has resumed or debriefed since."""
        for last in self._series.last_attempts():
            run = last.launch.run
            if last.result.debriefed:
                continue
            if await run_location.has_start(self._log, run):
                if await catalog.is_running(self._log, run):
                    self._observer.say(f"Waiting for run {run}, which is still being played.")
                while await catalog.is_running(self._log, run):
                    await asyncio.sleep(0.5)
            elif not last.lost and run in self._home.archived():
                raise LongplayError(
                    f"Run {run} was archived before the series was done with it. "
                    f"Bring it back with `longplay import {self._home.archive / run}{archive.SUFFIX}`."
                )
            await self._collect(run)
        for result in await self._series_log.corrections(self._home):
            await self._series_log.record(result)

    async def _play_runs(self) -> None:
        """Launches runs for as long as the schedule gives any, and waits for them all."""
        await first(self._catch_up_with_runs(), self._interrupted.wait())
        tasks: set[asyncio.Task[None]] = set()
        try:
            while True:
                while not (self._interrupted.is_set() or self._errors):
                    if (step := schedule.next_launch(self._series)) is None:
                        break
                    run = await self._launch(step)
                    tasks.add(asyncio.create_task(self._play_run(run, step)))
                if not tasks:
                    return
                done, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _close(self) -> str | None:
        reason = schedule.why_unfinished(self._series)
        if reason and self._errors:  # An error's own words may hold a path, so they stay out of the log.
            await self._series_log.record(events.SeriesPaused("An error stopped the series."))
            return self._errors[0]
        if reason and self._interrupted.is_set():
            reason = "The series was interrupted."
        await self._series_log.record(events.SeriesPaused(reason) if reason else events.SeriesFinished())
        return reason

    async def _launch(self, step: schedule.NextAction) -> str:
        run = step.resumes or await self._new_id()
        place = step.line, step.scenario, step.episode, step.attempt
        await self._series_log.record(events.SeriesLaunched(run, *place, step.allowance, step.parent))
        self._observer.launched(run, step)
        return run

    async def _new_id(self) -> str:
        number = self._series.launches
        while True:
            number += 1
            run = f"{self._series_log.name}-{number:03}"
            is_known = run in self._series.attempts or run in self._home.archived()
            if not (is_known or self._home.run_folder(run).exists() or await self._log.last(subjects(run))):
                return run

    async def _play_run(self, run: str, step: schedule.NextAction) -> None:
        """Plays, debriefs and collects a run. An error ends no other run, but lets no new one start."""
        playbook, play = None, self._resume if step.resumes else self._start
        try:
            async with self._observer.watching(run):
                if not self._series.attempts[run].counts:
                    await play(run, step)
                playbook = await self._debrief(run, step)
        except LongplayError as error:
            self._errors.append(f"Run {run}: {error}")
            self._observer.say(self._errors[-1], "red")
        await self._collect(run, playbook)

    async def _start(self, run: str, step: schedule.NextAction) -> None:
        line = self._series.definition.order[step.line]
        task = line.task(step.scenario)
        game = self._plan.games[task].given.game
        chosen, checked = self._plan.cells[line.model, line.prompt, task]
        key = entry(line, step.scenario)
        place = events.Membership(self._series_log.name, key, step.episode, step.attempt)
        if checked.host:
            await self._await_host(checked.host)
        rules = {"max_cost": step.allowance}
        if seconds := self._series.limits.request_timeout:
            rules["request_timeout"] = seconds
        if parent := step.parent:
            flags = {**rules, "game": chosen.game, "display": chosen.display, "host": chosen.host}
            prepared = await prepare_fork(
                self._home, self._log, parent.run, parent.asked_turn, flags, place, step.playbook, game
            )
        else:
            chosen = replace(chosen, seed=line.seed, rules=chosen.rules | rules)
            prepared = await prepare(self._log, game, chosen, place, step.playbook)
            was, now = benchmark.parts(checked), benchmark.parts(prepared.start)
            if changed := [part for part in was if was[part] != now[part]]:
                raise LongplayError(f"The benchmark's {', '.join(changed)} changed meanwhile. Put that back.")
        if not self._interrupted.is_set():
            start = self._plan.as_member(task, prepared.start)
            prepared = dataclasses.replace(prepared, start=start, origin=self._plan.file.folder)
            await start_run(self._home, self._log, prepared, run, self._interrupted)

    async def _resume(self, run: str, step: schedule.NextAction) -> None:
        line = self._series.definition.order[step.line]
        task = line.task(step.scenario)
        chosen = self._plan.cells[line.model, line.prompt, task].settings
        reached_cap = self._series.attempts[run].result.ending == "cost_cap"
        await resume_run(
            self._home,
            self._log,
            run,
            self._interrupted,
            max_cost=step.allowance,
            overrides=ResumeOverrides(self._series.limits.request_timeout),
            host=chosen.host,
            launch=LaunchConfig(self._plan.games[task].given.game, chosen.game, chosen.display),
            reason="Its series gave it more of the cap." if reached_cap else "Its series went on.",
            by_series=True,
            own_agent=(chosen.model.name, self._plan.file.folder),
        )

    async def _await_host(self, host: str) -> None:
        """Gives a remote host the moment that it needs to close one game before it offers the next."""
        with contextlib.suppress(TimeoutError):  # Preparing the run then says what is wrong.
            async with asyncio.timeout(_HOST_SECONDS):
                while not self._interrupted.is_set():
                    with contextlib.suppress(UsageError):
                        await remote_host.offer_of(self._log, host)
                        return
                    await asyncio.sleep(0.2)

    async def _debrief(self, run: str, step: schedule.NextAction) -> str | None:
        """Returns the playbook, or None if the run or its debrief has some way to go."""
        source = LoggedRun(self._log, run)
        if not (await source.fold(Lifecycle())).complete or self._interrupted.is_set():
            return None
        limits = Limits(step.allowance, self._series.limits.request_timeout)
        try:
            told = await first(debriefing(self._log, run, limits), signals.when_set(self._interrupted))
        except LongplayError:
            if step.allowance and (await source.fold(AgentState())).spent >= step.allowance:
                return None  # The schedule gives it more, if there is more.
            raise
        return told.playbook if told else None

    async def _collect(self, run: str, playbook: str | None = None) -> None:
        """Records in the series' log what a run's own log says of it."""
        attempt, source = self._series.attempts[run], LoggedRun(self._log, run)
        state, card = await source.fold(AgentState()), (await source.fold(ScorecardFold())).result()
        if card is None:
            if attempt.result == events.SeriesCollected(run):  # It never began.
                await self._series_log.record(events.SeriesWithdrew(run))
            elif not attempt.lost:  # Somebody has removed it.
                await self._series_log.record(replace(attempt.result, ending="killed"))
            return
        if is_void(card):
            playbook = None
        is_level = self._series.definition.order[attempt.launch.line].campaign
        saves = await fork.checkpoints(source) if is_level and playbook is not None and not card.won else []
        result = events.SeriesCollected(
            run=run,
            ending=card.ending,
            spent_usd=state.spent,
            cost_known=card.spent_usd is not None,
            score=card.score,
            won=card.won,
            debriefed=playbook is not None,
            playbook=playbook or "",
            reached=(state.turn.number, card.game_seconds),
            saves=tuple((save.turn, save.clock) for save in saves),
            resumable=not await obstacle(self._log, run),
            void=is_void(card),
            mid_turns=tuple(save.turn for save in saves if not save.whole),
        )
        if attempt.active or result != attempt.result:
            await self._series_log.record(result)
            self._observer.collected(run, card.detail)
