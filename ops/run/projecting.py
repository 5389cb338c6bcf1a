"""Folding a run through a projection, as both the command line and the Python API do."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from longplay.broker.source import Source
from longplay.ops.config import plugins
from longplay.ops.run.sources import Sources
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.schemas import tomlfile
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import Rules

_BUILT_IN: dict[str, type[Projection]] = {
    "scorecard": ScorecardFold,
    "context": Context,
    "watchdogs": WatchdogReplay,
    "overlay": Overlay,
}


def maker(projection: str | type[Projection], rules: Mapping[str, Any]) -> Callable[[], Projection]:
    """What makes a new view of a projection: a class, a name, or FILE.py:CLASS. `rules` are a watchdog's."""
    kind = plugins.find_projection(projection, _BUILT_IN) if isinstance(projection, str) else projection
    if not issubclass(kind, Projection):
        raise UsageError(f"{kind.__name__} is not a projection. Derive it from longplay.Projection.")
    if not rules:
        return kind
    if kind is not WatchdogReplay:
        raise UsageError("--rule is for the watchdogs' limits. Add --projection watchdogs.")
    tomlfile.convert(rules, Rules, "--rule")
    return functools.partial(WatchdogReplay, overrides=dict(rules))


async def fold(
    known: Sources,
    source: Source,
    view: Projection,
    follow: bool,
    so_far: Callable[[Any], None] | None = None,
) -> Any:
    """Applies the run to `view`, and returns its result. With `follow`, `so_far` gets those on the way."""
    abandoned, epochs = await known.abandoned(source), EpochFilter()

    def result() -> Any:
        if type(view) is Context and view.start and view.start.model.is_agent:
            raise UsageError(
                f"An outside agent played {source.run}, and kept its own context. "
                f"If its requests were metered, `longplay context {source.run} --turn N` prints them."
            )
        return view.result(abandoned) if isinstance(view, ScorecardFold | Overlay) else view.result()

    async for batch in known.raw_batches(source, view.lane, follow):
        for event in filter(epochs.admits, batch):
            if view.lane in (None, event.lane):
                view.apply(event)
        if follow and so_far:
            so_far(result())
    if follow:  # The run may have died meanwhile.
        abandoned = await known.abandoned(source)
    return result()
