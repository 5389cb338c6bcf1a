"""Folding a run through a projection, as both the command line and the Python API do."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from longplay.broker.log import subjects
from longplay.broker.source import LoggedRun, Source
from longplay.ops.config import plugins
from longplay.ops.run.sources import Sources
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.replay.export import Export
from longplay.schemas import tomlfile
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError
from longplay.schemas.rules import Rules

_BUILT_IN: dict[str, type[Projection]] = {
    "scorecard": ScorecardFold,
    "context": Context,
    "watchdogs": WatchdogReplay,
    "overlay": Overlay,
}


def find(name: str) -> type[Projection]:
    """A built-in or installed projection, or FILE.py:CLASS."""
    return plugins.find_projection(name, _BUILT_IN)


def maker(projection: str | type[Projection], rules: Mapping[str, Any]) -> Callable[[], Projection]:
    """What makes a new view of a projection: a class, a name, or FILE.py:CLASS. `rules` are a watchdog's."""
    kind = find(projection) if isinstance(projection, str) else projection
    if not issubclass(kind, Projection):
        raise UsageError(f"{kind.__name__} is not a projection. Derive it from longplay.Projection.")
    if not rules:
        return kind
    if kind is not WatchdogReplay:
        raise UsageError("--rule is for the watchdogs' limits. Add --projection watchdogs.")
    tomlfile.convert(rules, Rules, "--rule")
    return functools.partial(WatchdogReplay, overrides=dict(rules))


def result_of(view: Projection, run: str, abandoned: bool) -> Any:
    """The view's result so far. The run is `abandoned` if no process plays it."""
    if type(view) is Context and view.start and view.start.model.is_agent:
        raise UsageError(
            f"An outside agent played {run}, and kept its own context. "
            f"If its requests were metered, `longplay context {run} --turn N` prints them."
        )
    return view.result(abandoned) if isinstance(view, ScorecardFold | Overlay) else view.result()


async def share_read(source: Source) -> Callable[[list[Event]], float]:
    """What tells, from each batch in turn, about how much of the run has been read."""
    newest = await source.log.last(subjects(source.run, "story")) if isinstance(source, LoggedRun) else None
    first, count = 0, 0

    def share(batch: list[Event]) -> float:
        nonlocal first, count
        first, count = first or (batch[0].seq if batch else 0), count + len(batch)
        if isinstance(source, Export):
            return min(1, count / max(1, source.manifest.events))
        return min(1, (batch[-1].seq - first) / max(1, newest.seq - first)) if batch and newest else 0

    return share


async def fold(
    known: Sources,
    source: Source,
    view: Projection,
    follow: bool,
    so_far: Callable[[Any], None] | None = None,
    show: Callable[[float], None] | None = None,
) -> Any:
    """Applies the run to `view`, and returns its result. With `follow`, `so_far` gets those on the way.

    `show` gets the share that has been read.
    """
    abandoned, epochs, share = await known.abandoned(source), EpochFilter(), await share_read(source)
    async for batch in known.raw_batches(source, view.lane, follow):
        for event in filter(epochs.admits, batch):
            if view.lane in (None, event.lane):
                view.apply(event)
        if follow and so_far:
            so_far(result_of(view, source.run, abandoned))
        if show:
            show(share(batch))
    if follow:  # The run may have died meanwhile.
        abandoned = await known.abandoned(source)
    return result_of(view, source.run, abandoned)
