"""Plays a series: it does what the schedule says, and records what came of it."""

import asyncio
import contextlib
import itertools

from msgspec.structs import replace

from longplay.broker.log import subjects
from longplay.broker.source import LoggedRun
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process import remote_host
from longplay.ops.run import debrief, fork, resume, start
from longplay.ops.run.overrides import ResumeOverrides
from longplay.ops.series.definition import PlannedSeries
from longplay.ops.series.progress import SeriesProgress
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.agent.model_caller import Limits
from longplay.projections import benchmark, schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import resumption
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.schedule import NextAction
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.series import entry, is_void
from longplay.replay import archive
from longplay.replay.fork import checkpoints
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.errors import LongplayError, UsageError

_HOST_SECONDS = 120


class Runner:
    def __init__(
        self,
        home: Home,
        journal: SeriesLog,
        lineup: PlannedSeries,
        interrupted: asyncio.Event,
        ticker: SeriesProgress,
    ) -> None:
        self._home, self._journal, self._lineup = home, journal, lineup
        self._log, self._series = journal.log, journal.series
        self._interrupted, self._ticker = interrupted, ticker
        self._errors: list[LongplayError] = []

    async def play(self) -> str | None:
        """Returns why the series is not finished. The caller owns the journal."""
        await first(self._take_stock(), self._interruption())
        tasks: set[asyncio.Task[None]] = set()
        try:
            while True:
                while not self._stopping and (step := schedule.next_launch(self._series)):
                    tasks.add(asyncio.create_task(self._attend(await self._launch(step), step)))
                if not tasks:
                    break
                done, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        return await self._close()

    @property
    def _stopping(self) -> bool:
        return self._interrupted.is_set() or bool(self._errors)

    async def _interruption(self) -> None:
        await self._interrupted.wait()

    async def _close(self) -> str | None:
        if (reason := schedule.why_unfinished(self._series)) and self._stopping:
            # An error's own words may hold a path, so they stay out of the log.
            reason = "An error stopped the series." if self._errors else "The series was interrupted."
        await self._journal.record(events.SeriesPaused(reason) if reason else events.SeriesFinished())
        return str(self._errors[0]) if reason and self._errors else reason

    async def _take_stock(self) -> None:
        """A killed command left runs uncollected, and a person may have resumed or debriefed one since."""
        for last in (history[-1] for history in self._series.histories() if history):
            run = last.launch.run
            if last.result.debriefed:
                continue
            if await self._exists(run):
                if await is_running(self._log, run):
                    self._ticker.say(f"Waiting for run {run}, which is still being played.")
                while await is_running(self._log, run):
                    await asyncio.sleep(0.5)
            elif not last.lost and run in archive.archived(self._home.archive):
                raise LongplayError(
                    f"Run {run} was archived before the series was done with it. "
                    f"Bring it back with `longplay import {self._home.archive / run}{archive.SUFFIX}`."
                )
            await self._collect(run)
        for result in await self._journal.corrections(self._home):
            await self._journal.record(result)

    async def _exists(self, run: str) -> bool:
        return bool(await self._log.last(subjects(run, "story", kind=events.RunStarted.kind)))

    async def _launch(self, step: NextAction) -> str:
        run = step.resumes or await self._new_id()
        await self._journal.record(
            events.SeriesLaunched(
                run, step.line, step.scenario, step.episode, step.attempt, step.allowance, step.parent
            )
        )
        self._ticker.launched(run, step)
        return run

    async def _new_id(self) -> str:
        for number in itertools.count(self._series.launches + 1):
            run = f"{self._journal.name}-{number:03}"
            known = run in self._series.tries or run in archive.archived(self._home.archive)
            if not (known or self._home.run_folder(run).exists() or await self._log.last(subjects(run))):
                return run
        raise AssertionError("There is always a further number.")

    async def _attend(self, run: str, step: NextAction) -> None:
        """An error here ends no other run. It only keeps new ones from being launched."""
        playbook = None
        try:
            async with self._ticker.watching(run):
                if not self._series.tries[run].counts:
                    await (self._resume(run, step) if step.resumes else self._start(run, step))
                playbook = await self._debrief(run, step)
        except LongplayError as error:
            self._errors.append(LongplayError(f"Run {run}: {error}"))
            self._ticker.say(str(self._errors[-1]), "red")
        await self._collect(run, playbook)

    async def _start(self, run: str, step: NextAction) -> None:
        line = self._series.definition.order[step.line]
        chosen, checked = self._lineup.cells[line.model, line.prompt, step.scenario]
        place = events.Membership(self._journal.name, entry(line, step.scenario), step.episode, step.attempt)
        game = self._lineup.file.game
        await self._await_host(checked.host)
        rules = {"max_cost": step.allowance}
        if seconds := self._series.limits.request_timeout:
            rules["request_timeout"] = seconds
        if parent := step.parent:
            flags = {
                **rules,
                "game": chosen.game,
                "display": chosen.display,
                "host": chosen.host,
            }
            prepared = await fork.prepare_fork(
                self._home, self._log, parent.run, parent.turn, flags, place, step.playbook, game
            )
        else:
            chosen = replace(chosen, seed=line.seed, rules=chosen.rules | rules)
            prepared = await start.prepare(self._log, game, chosen, place, step.playbook)
            was, now = benchmark.parts(checked), benchmark.parts(prepared.start)
            if changed := [part for part in was if was[part] != now[part]]:
                raise LongplayError(f"The benchmark's {', '.join(changed)} changed meanwhile. Put that back.")
        if not self._interrupted.is_set():
            await start.start_run(self._home, self._log, prepared, run, self._interrupted)

    async def _resume(self, run: str, step: NextAction) -> None:
        line = self._series.definition.order[step.line]
        chosen, _ = self._lineup.cells[line.model, line.prompt, step.scenario]
        dry = self._series.tries[run].result.ending == "cost_cap"
        await resume.resume_run(
            self._home,
            self._log,
            run,
            self._interrupted,
            max_cost=step.allowance,
            mend=ResumeOverrides(self._series.limits.request_timeout),
            host=chosen.host,
            recipe=LaunchConfig(self._lineup.file.game, chosen.game, chosen.display),
            reason="Its series gave it more of the cap." if dry else "Its series went on.",
            by_series=True,
        )

    async def _await_host(self, host: str | None) -> None:
        """A waiting host needs a moment to close one game before it offers the next."""
        with contextlib.suppress(TimeoutError):  # Preparing the run then says what is wrong.
            async with asyncio.timeout(_HOST_SECONDS):
                while host and not self._interrupted.is_set():
                    with contextlib.suppress(UsageError):
                        await remote_host.offer_of(self._log, host)
                        return
                    await asyncio.sleep(0.2)

    async def _debrief(self, run: str, step: NextAction) -> str | None:
        """The playbook, or None if the run or its debrief has some way to go."""
        source = LoggedRun(self._log, run)
        end = (await source.fold(Lifecycle())).finished
        if not (end and counts(end.ending)) or self._interrupted.is_set():
            return None
        limits = Limits(step.allowance, self._series.limits.request_timeout)
        try:
            return await first(debrief.debrief(self._log, run, limits), self._interruption())
        except LongplayError:
            if step.allowance and (await source.fold(AgentState())).spent >= step.allowance:
                return None  # The schedule gives it more, if there is more.
            raise

    async def _collect(self, run: str, playbook: str | None = None) -> None:
        known, source = self._series.tries[run], LoggedRun(self._log, run)
        progress, card = await source.fold(AgentState()), (await source.fold(ScorecardFold())).result()
        if card is None:  # It never began, or else somebody has removed it.
            if known.result == events.SeriesCollected(run):
                await self._journal.record(events.SeriesWithdrew(run))
            elif not known.lost:
                await self._journal.record(replace(known.result, ending="killed"))
            return
        line, void = self._series.definition.order[known.launch.line], is_void(card)
        playbook = None if void else playbook
        now = await resume.scorecard_now(self._log, run)
        saves = await checkpoints(source) if line.campaign and playbook is not None and not card.won else []
        result = events.SeriesCollected(
            run=run,
            ending=card.ending,
            spent_usd=progress.spent,
            cost_known=card.spent_usd is not None,
            score=card.score,
            won=card.won,
            debriefed=playbook is not None,
            playbook=playbook or "",
            reached=(progress.turn.number, card.game_seconds),
            saves=tuple((save.turn, save.clock) for save in saves),
            resumable=bool(now and not resumption(now).obstacle),
            void=void,
        )
        if known.active or result != known.result:
            await self._journal.record(result)
            self._ticker.collected(run, card.detail)
