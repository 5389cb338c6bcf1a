"""The event loop behind the blocking API."""

import _thread
import asyncio
import signal
import threading

import pytest

from longplay.ops.api.background import BackgroundLoop, complete


@pytest.fixture
def interrupt():
    """What interrupts the main thread, as Ctrl-C does."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, before)


def test_it_gives_results_and_errors_under_a_running_loop():
    async def fail():
        raise ZeroDivisionError

    async def notebook():
        with BackgroundLoop() as loop:
            with pytest.raises(ZeroDivisionError):
                loop.wait(fail())
            return loop.wait(asyncio.sleep(0, "result"))

    assert asyncio.run(notebook()) == "result"


def test_leaving_the_block_ends_its_tasks():
    ended = threading.Event()

    async def linger():
        try:
            await asyncio.Future()
        finally:
            ended.set()

    async def start():
        return asyncio.create_task(linger())

    with BackgroundLoop() as loop:
        task = loop.wait(start())

    assert ended.is_set()
    assert task.cancelled()


@pytest.mark.parametrize(("interrupts", "ending"), [(1, "in order"), (2, "cancelled")])
def test_an_interrupt_waits_for_an_orderly_end_and_a_second_cancels(interrupt, interrupts, ending):
    endings = []

    async def work(loop):
        interrupt()
        await loop.interrupted.wait()
        try:
            if interrupts == 2:
                interrupt()
                await asyncio.Future()
            await asyncio.sleep(0.01)
            endings.append("in order")
        except asyncio.CancelledError:
            endings.append("cancelled")
            raise

    with BackgroundLoop() as loop:
        with pytest.raises(KeyboardInterrupt):
            loop.wait(work(loop))
        assert endings == [ending]


def test_work_that_does_not_watch_for_an_interrupt_is_cancelled_by_it(interrupt):
    async def work():
        interrupt()
        await asyncio.Future()

    with pytest.raises(KeyboardInterrupt):
        complete(work())


def test_an_error_during_the_stop_is_the_interrupts_cause(interrupt):
    async def work(loop):
        with loop.interruptions() as interrupted:
            interrupt()
            await interrupted.wait()
            raise ZeroDivisionError

    with BackgroundLoop() as loop, pytest.raises(KeyboardInterrupt) as raised:
        loop.wait(work(loop), stops_itself=False)

    assert isinstance(raised.value.__cause__, ZeroDivisionError)
