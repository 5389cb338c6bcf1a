"""Rewriting an export as a forger would, with its counters and hashes mended, and playing it again."""

import asyncio
import collections
import dataclasses

import msgspec
from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.ops.run.installed import installed_for
from longplay.projections.context import Context
from longplay.replay import export
from longplay.replay.rerun.proof import rerun
from longplay.replay.verify import verify
from longplay.schemas import envelope, events
from longplay.schemas.errors import UsageError


@dataclasses.dataclass
class _Rewritten(Source):
    run: str
    story: list
    original: Source

    async def raw_batches(self, lane=None, follow=False):
        yield self.story

    async def blob(self, blob):
        return await self.original.blob(blob)


def forged(path, edit, to, problems=0):
    """A copy of an export without its feed. `edit` changes the list of its story's bodies in place."""
    original = export.Export(path)
    story = list(original.stored("story"))
    bodies = [event.data for event in story]
    roles = {event.kind: event.role for event in story if event.kind != "tool.finished"}
    places = {id(event.data): (event.role, event.place[0], event.at) for event in story}
    edit(bodies)
    counters, epochs, context, mended, request, at = collections.Counter(), {}, Context(), [], "", 0
    for seq, body in enumerate(bodies, 1):
        role = roles.get(body.kind, body.writers[-1])
        role, epoch, at = places.get(id(body), (role, epochs.get(role, 1), at))
        epochs[role] = epoch
        name = f"{original.run}:{role}:{epoch}:{counters[role, epoch]}"
        counters[role, epoch] += 1
        if isinstance(body, events.ModelRequested):
            body, request = replace(body, hash=context.request_of(body).digest()), name
        elif isinstance(body, events.ModelReplied | events.ModelFailed):
            body = replace(body, request=request)
        data = msgspec.Raw(msgspec.json.encode(body))
        event = envelope.decode(
            envelope.Record(name, original.run, role, body.kind, body.v, at, data), seq, "story"
        )
        context.apply(event)
        mended.append(event)
    asyncio.run(export.write(_Rewritten(original.run, mended, original), to))
    found = asyncio.run(verify(export.Export(to))).problems
    assert len(found) == problems, found
    return to


def index(bodies, kind, nth=0, **fields):
    """The place of the nth body of a kind that has these fields."""
    return [
        place
        for place, body in enumerate(bodies)
        if body.kind == kind and all(getattr(body, name) == value for name, value in fields.items())
    ][nth]


def change(bodies, place, path, value):
    """Sets a field of one body, such as `standing.stats.gold`. A value of `...` removes a key."""

    def changed(holder, names):
        name, rest = names[0], names[1:]
        if not isinstance(holder, dict):
            return replace(holder, **{name: changed(getattr(holder, name), rest) if rest else value})
        kept = holder | {name: changed(holder[name], rest) if rest else value}
        return {key: item for key, item in kept.items() if item is not ...}

    bodies[place] = changed(bodies[place], path.split("."))


def rerun_of(path, game, *parents):
    """What comes of playing an export again in `game`. `parents` are the exports that are here."""

    async def find_run(run):
        for parent in map(export.Export, parents):
            if parent.run == run:
                return parent
        raise UsageError("There is no such run.")

    return asyncio.run(
        rerun(export.Export(path), lambda start: installed_for(start, lambda name: game), find_run)
    )
