"""Running a role's parts side by side."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def first(*parts: Coroutine[Any, Any, T]) -> T:
    """The result, or the error, of the part that ends first. The others are cancelled and awaited."""
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    results = [task.result() for task in tasks if not task.cancelled()]
    return results[0]
