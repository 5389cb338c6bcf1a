"""What a stop leaves in the log of a run that is live, dead or ending already."""

import asyncio

import pytest

from longplay.broker.log import connect, subjects
from longplay.broker.source import LoggedRun
from longplay.ops.config.home import Home
from longplay.ops.process.supervisor import Supervisor
from longplay.ops.run.stop import stop_run
from longplay.producers.role_follower import RoleFollower
from longplay.projections.queue import EntryOutcome, QueueEntry
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from support.raw_log import read_raw
from support.written import called, eventually, started, write, write_run

ENTRY = QueueEntry(1, events.Order("toy", "a", "default", 1))


@pytest.fixture
def on_run(broker, request):
    """Runs `test(log, run, agent)` on a run that has made one call, and has no process."""

    async def main(test):
        run = f"stop-{abs(hash(request.node.name))}"
        async with connect(broker) as log:
            await test(log, run, await write_run(log, run, started(), *called()))

    return lambda test: asyncio.run(main(test))


async def card(log, run):
    return (await LoggedRun(log, run).fold(ScorecardFold())).result(interrupted=True)


async def requests(log, run):
    return [event.role for event in await read_raw(log, subjects(run, kind="stop.requested"))]


async def entry_result(log, run):
    return (await LoggedRun(log, run).fold(EntryOutcome())).release(ENTRY, "").result


@pytest.mark.parametrize(
    "pending", [[], [events.WatchdogTripped("rule", "end", "No use.", ending="abandoned")]]
)
def test_a_dead_run_ends_as_killed_and_stays_out_of_the_queue(on_run, pending):
    async def test(log, run, agent):
        await write(agent, *pending)
        before = await card(log, run)
        ends = await asyncio.gather(stop_run(log, run, "One."), stop_run(log, run, "Two."))
        after = await card(log, run)
        assert [end.ending for end in ends] == ["killed", "killed"]
        assert (after.status, after.detail, after.interventions) == ("finished", before.detail, [])
        assert await requests(log, run) == []
        assert await entry_result(log, run) == "stopped"

    on_run(test)


def test_stops_of_a_live_run_are_recorded_once_even_if_it_dies_meanwhile(on_run):
    async def test(log, run, _):
        async with log.presence.announce(run, "agent"):
            stops = asyncio.gather(*(stop_run(log, run, "Enough.") for _ in range(3)))
            await eventually(lambda: requests(log, run))
        await stops
        after = await card(log, run)
        assert (after.ending, after.interventions) == ("killed", ["Stopped. Enough."])

    on_run(test)


def test_a_run_that_misses_one_question_is_not_taken_for_dead(on_run):
    async def test(log, run, agent):
        alive, asked = log.presence.alive, asyncio.Event()

        async def noted(*arguments):
            answer = await alive(*arguments)
            asked.set()
            return answer

        log.presence.alive = noted
        stop = asyncio.create_task(stop_run(log, run, "Enough."))
        await asked.wait()
        async with log.presence.announce(run, "agent"):
            await eventually(lambda: requests(log, run), 20)
            await write(agent, events.RunFinished("stopped"))
            assert (await stop).ending == "stopped"

    on_run(test)


def test_a_stop_is_final_while_a_worker_hands_the_run_back(on_run):
    async def test(log, run, agent):
        async def both_asked():
            return await requests(log, run) == ["worker", "operator"]

        await write(await log.claim(run, "worker"), events.StopRequested("Its worker is shutting down."))
        async with log.presence.announce(run, "agent"):
            stop = asyncio.create_task(stop_run(log, run, "Enough."))
            await eventually(both_asked, 20)
            await write(agent, events.RunFinished("stopped"))
            await stop
        assert await entry_result(log, run) == "stopped"

    on_run(test)


def test_the_supervisor_ends_a_run_whose_agent_does_not_without_asking_again(on_run):
    async def test(log, run, _):
        await write(await log.claim(run, "operator"), events.StopRequested("Enough."))
        async with RoleFollower(log, run, ScorecardFold).following() as story:
            writer = await log.claim(run, "supervisor")
            await Supervisor(Home(), writer, story, asyncio.Event(), stop_seconds=0.2).supervise([])
        after = await card(log, run)
        assert (after.ending, after.interventions) == ("stopped", ["Stopped. Enough."])

    on_run(test)
