"""The routes of the consumers that `longplay serve` mounts beside the dashboard."""

import contextlib
import importlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from starlette.routing import BaseRoute, Route

from longplay.broker.log import Log
from longplay.consumers import OPEN, SERVED
from longplay.consumers.run_location import Archive


@contextlib.asynccontextmanager
async def mounted(
    log: Log, derived: Path, archive: Archive, modules: Sequence[str] = SERVED
) -> AsyncIterator[tuple[list[BaseRoute], frozenset[str]]]:
    """Starts each consumer. Gives their routes, and the paths that this machine may read with no token."""
    routes: list[BaseRoute] = []
    open_paths: set[str] = set()
    async with contextlib.AsyncExitStack() as stack:
        for name in modules:
            module = importlib.import_module(f"longplay.consumers.{name}")
            own = await stack.enter_async_context(module.routes(log, derived, archive))
            routes += own
            if name in OPEN:
                open_paths.update(route.path for route in own if isinstance(route, Route))
        yield routes, frozenset(open_paths)
