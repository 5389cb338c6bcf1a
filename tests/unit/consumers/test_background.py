import asyncio

import pytest

from longplay.consumers.background import Retry, in_background
from longplay.schemas.errors import LongplayError


def failing(*errors):
    """Work that raises each of the errors in turn, and then succeeds."""
    waiting = list(errors)

    async def work():
        if waiting:
            raise waiting.pop(0)
        return "done"

    return work


def test_work_starts_again_after_waits_that_double_up_to_a_limit(caplog):
    retry = Retry("It starts again", seconds=0.001, longest_seconds=0.003)
    work = failing(LongplayError("No broker."), LongplayError("No broker."), KeyError("a bug"))
    assert (asyncio.run(retry.run(work)), retry.failures) == ("done", 3)
    assert [(record.message, bool(record.exc_info)) for record in caplog.records] == [
        ("It starts again in 0.001 s. No broker.", False),
        ("It starts again in 0.002 s. No broker.", False),
        ("It starts again in 0.003 s. 'a bug'", True),
    ]


def test_an_error_of_another_type_is_not_tried_again():
    with pytest.raises(KeyError):
        asyncio.run(Retry(on=LongplayError, seconds=0).run(failing(LongplayError("No broker."), KeyError())))


def test_work_in_the_background_has_ended_once_its_block_has():
    async def main():
        async with in_background(asyncio.Event().wait()) as task:
            await asyncio.sleep(0)
            assert not task.done()
        assert task.cancelled()

    asyncio.run(main())
