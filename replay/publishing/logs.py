"""A run's log as it is published: scrubbed, and still an export that every command reads."""

import re
from collections.abc import AsyncGenerator, Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from longplay.broker.blobs import name_of
from longplay.broker.source import Source
from longplay.projections.context import Context
from longplay.projections.metered import MeteredBodies
from longplay.replay import export
from longplay.replay.publishing import request_parts
from longplay.replay.publishing.manifest import PublishedRun
from longplay.replay.publishing.scrubber import BlockedError, Scrubber, has_word, is_loopback
from longplay.replay.verify import verify
from longplay.schemas import envelope, events
from longplay.schemas.base import Blob
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError

_WITHHELD = b"This was left out for publishing: it held a secret, a host name or a home path.\n"
_PROVIDERS = frozenset({"api.openai.com", "api.anthropic.com", "openrouter.ai"})


async def survey(sources: Sequence[Source], machines: Iterable[str]) -> tuple[set[str], set[str], set[str]]:
    """Finds what may be private in the runs, fenced events too. Returns three sets.

    They are the runs' hosts with `machines`; those of them that are also words of the game or of the events,
    which cannot be replaced everywhere without changing what the log means; and the variables that held keys.
    """
    hosts, variables = set(machines), set[str]()
    words = {msgspec.json.encode(envelope.json_schema()).decode(), *(source.run for source in sources)}
    for source in sources:
        async for batch in source.raw_batches("story"):
            for data in (event.data for event in batch):
                if isinstance(data, events.RunStarted | events.RunResumed):
                    hosts.add(data.host or "")
                if isinstance(data, events.RunStarted):
                    hosts.update(urlsplit(model.base_url or "").hostname or "" for model in data.models)
                    variables.update(model.api_key_env for model in data.models if model.api_key_env)
                    named = (model.metered or model for model in data.models)
                    words.update(model.name for model in named if model.provider not in ("command", "agent"))
                    words.add(
                        msgspec.json.encode(
                            [replace(data.game, files=()), data.scenario, data.opening]
                        ).decode()
                    )
    hosts = {host.lower() for host in hosts if host and not is_loopback(host)} - _PROVIDERS
    names = (host for host in hosts if not re.search("[.:]", host))
    return hosts, {name for name in names if any(has_word(text, name) for text in words)}, variables


async def write(source: Source, path: Path, scrubber: Scrubber) -> PublishedRun:
    """Writes a run's scrubbed export. Only a log that verified gets new hashes, so no damage is hidden."""
    scrubbed = _Scrubbed(source, scrubber, PublishedRun(source.run, (await verify(source)).ok))
    await export.write(scrubbed, path, share_images=True)
    result = scrubbed.result
    if result.verified and result.scrubbed_events:
        report = await verify(export.Export(path))
        if not report.ok:
            raise _broken(f"run {source.run} does not verify once it is scrubbed. {report.problems[0]}")
    return result


class _Scrubbed(Source):
    """A run's log with every event scrubbed, for one pass over both lanes. `result` counts the changes."""

    def __init__(self, source: Source, scrubber: Scrubber, result: PublishedRun) -> None:
        self.run, self.result = source.run, result
        self._source, self._scrubber = source, scrubber
        self._context, self._bodies, self._epochs = Context(), MeteredBodies(), EpochFilter()
        self._tainted: dict[Blob, bool] = {}

    async def raw_batches(
        self, lane: events.Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[envelope.Event]]:
        async for batch in self._source.raw_batches(lane):
            yield [self._resealed(await self._clean(event)) for event in batch]

    async def blob(self, blob: Blob) -> bytes:
        return _WITHHELD if blob == name_of(_WITHHELD) else await self._source.blob(blob)

    async def _clean(self, event: envelope.Event) -> envelope.Event:
        place = f"run {self.run}, event {event.id} ({event.kind})"
        data = msgspec.json.decode(event.raw)
        clean = self._scrubbed(event, data, place)
        if isinstance(event.data, events.RunStarted | events.RunResumed) and event.data.host:
            clean["host"] = self._scrubber.alias(event.data.host)
        for blob in event.blobs():
            if await self._is_tainted(blob, event, place):
                clean = _swapped(clean, msgspec.to_builtins(blob), msgspec.to_builtins(name_of(_WITHHELD)))
        if clean == data:
            return event
        self.result.scrubbed_events += 1
        if isinstance(call := event.data, events.ToolCalled):
            is_same = (clean.get("name"), clean.get("arguments")) == (call.name, call.arguments)
            clean["scrubbed"] = call.scrubbed or not is_same
        try:
            return _with_data(event, clean)
        except envelope.MalformedError:
            raise _broken(f"scrubbing breaks {place}.") from None

    def _scrubbed(self, event: envelope.Event, data: dict[str, Any], place: str) -> Any:
        if not (isinstance(event.data, events.ModelRequested) and event.data.metered):
            return self._scrubber.value(data, place, "data")
        clean = self._scrubber.value(data | {"metered": data["metered"] | {"parts": []}}, place, "data")
        clean["metered"]["parts"] = [
            request_parts.scrubbed(part, self._scrubber, place, f"data.metered.parts[{at}]")
            for at, part in enumerate(data["metered"].get("parts", ()))
        ]
        return clean

    async def _is_tainted(self, blob: Blob, event: envelope.Event, place: str) -> bool:
        """Whether a blob must be withheld. A picture cannot be, so it blocks the bundle."""
        if blob not in self._tainted:
            self._tainted[blob] = self._scrubber.taints(await self.blob(blob), f"{place}, in its file")
            if self._tainted[blob]:
                self.result.withheld_files += 1
        if self._tainted[blob] and _is_picture(blob, event):
            raise BlockedError(
                f"Nothing was written: the metadata of the picture of {place} holds a secret, a host name or "
                "a home path, and cannot be scrubbed. To publish it so, add --keep with a part of that text."
            )
        return self._tainted[blob]

    def _resealed(self, event: envelope.Event) -> envelope.Event:
        """The event, with a new hash if it is a request whose context was scrubbed."""
        if self._epochs.admits(event) and self.result.verified:
            self._context.apply(event)
            self._bodies.apply(event.data)
            if isinstance(asked := event.data, events.ModelRequested) and self.result.scrubbed_events:
                metered = asked.metered
                digest = self._bodies.digest(metered) if metered else self._context.request_of(asked).digest()
                if digest != asked.hash:
                    self.result.resealed_requests += 1
                    data = msgspec.json.decode(event.raw)
                    return _with_data(event, data | {"hash": digest, "resealed": True})
        return event


def _is_picture(blob: Blob, event: envelope.Event) -> bool:
    is_footage = isinstance(event.data, events.FootageRecorded)
    return is_footage or any(picture.blob == blob for picture in export.pictures(event))


def _broken(problem: str) -> LongplayError:
    return LongplayError(f"Nothing was written: {problem} Check what --hide names.")


def _with_data(event: envelope.Event, data: dict[str, Any]) -> envelope.Event:
    record = replace(event.record(), data=msgspec.Raw(msgspec.json.encode(data)))
    return envelope.decode(record, event.seq, event.lane)


def _swapped(value: Any, old: Any, new: Any) -> Any:
    """A JSON value with `new` wherever it held `old`."""
    if value == old:
        return new
    if isinstance(value, dict):
        return {key: _swapped(item, old, new) for key, item in value.items()}
    return [_swapped(item, old, new) for item in value] if isinstance(value, list) else value
