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
from longplay.replay import export
from longplay.replay.publishing.manifest import PublishedRun
from longplay.replay.publishing.scrubber import BlockedError, Scrubber, has_word, is_loopback
from longplay.replay.verify import verify
from longplay.schemas import envelope, events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event, MalformedError
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError

_WITHHELD = b"This was left out for publishing: it held a secret, a host name or a home path.\n"
_PROVIDERS = frozenset({"api.openai.com", "api.anthropic.com", "openrouter.ai"})


async def survey(sources: Sequence[Source], machines: Iterable[str]) -> tuple[set[str], set[str], set[str]]:
    """The runs' hosts and `machines`; those of them that are also words of the logs; and the keys' variables.

    To replace a word of the game or of the events everywhere would change what the log means.
    """
    hosts, variables = set(machines), set[str]()
    words = {msgspec.json.encode(envelope.json_schema()).decode(), *(source.run for source in sources)}
    for source in sources:
        async for batch in source.raw_batches("story"):
            for data in (event.data for event in batch):
                if isinstance(data, events.RunStarted | events.RunResumed):
                    hosts.add(data.host or "")
                if isinstance(data, events.RunStarted):
                    models = [model for model in (data.model, data.fallback) if model]
                    hosts.update(urlsplit(model.base_url or "").hostname or "" for model in models)
                    variables.update(model.api_key_env for model in models if model.api_key_env)
                    words.update(model.name for model in models if model.provider != "command")
                    words.add(msgspec.json.encode([data.game, data.scenario, data.opening]).decode())
    hosts = {host.lower() for host in hosts if host and not is_loopback(host)} - _PROVIDERS
    names = (host for host in hosts if not re.search("[.:]", host))
    return hosts, {name for name in names if any(has_word(text, name) for text in words)}, variables


async def write(source: Source, path: Path, scrubber: Scrubber) -> PublishedRun:
    """Only a log that verified before gets new hashes, so that publishing cannot hide damage."""
    scrubbed = _Scrubbed(source, scrubber, PublishedRun(source.run, (await verify(source)).ok))
    await export.write(scrubbed, path, share_images=True)
    result = scrubbed.result
    if result.verified and result.scrubbed_events and not (proof := await verify(export.Export(path))).ok:
        raise LongplayError(
            f"Nothing was written: run {source.run} does not verify once it is scrubbed. {proof.problems[0]} "
            "Check what --hide names."
        )
    return result


class _Scrubbed(Source):
    """A `Source` for one pass over both lanes."""

    def __init__(self, source: Source, scrubber: Scrubber, result: PublishedRun) -> None:
        self.run, self.result = source.run, result
        self._source, self._scrubber = source, scrubber
        self._context, self._gate = Context(), EpochFilter()
        self._tainted: dict[Blob, bool] = {}

    async def raw_batches(
        self, lane: events.Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        async for batch in self._source.raw_batches(lane):
            yield [self._resealed(await self._clean(event)) for event in batch]

    async def blob(self, blob: Blob) -> bytes:
        return _WITHHELD if blob == name_of(_WITHHELD) else await self._source.blob(blob)

    async def _clean(self, event: Event) -> Event:
        place = f"run {self.run}, event {event.id} ({event.kind})"
        data = msgspec.json.decode(event.raw)
        clean = self._scrubber.value(data, place, "data")
        if isinstance(event.data, events.RunStarted | events.RunResumed) and event.data.host:
            clean["host"] = self._scrubber.alias(event.data.host)
        for blob in event.blobs():
            if await self._is_tainted(blob, event, place):
                clean = _swapped(clean, msgspec.to_builtins(blob), msgspec.to_builtins(name_of(_WITHHELD)))
        if clean == data:
            return event
        self.result.scrubbed_events += 1
        try:
            return _with_data(event, clean)
        except MalformedError:
            raise LongplayError(
                f"Nothing was written: scrubbing breaks {place}. Check what --hide names."
            ) from None

    async def _is_tainted(self, blob: Blob, event: Event, place: str) -> bool:
        if blob not in self._tainted:
            self._tainted[blob] = self._scrubber.taints(await self.blob(blob), f"{place}, in its file")
            self.result.withheld_files += self._tainted[blob]
        if self._tainted[blob] and (export.pictures(event) or isinstance(event.data, events.FootageRecorded)):
            raise BlockedError(
                f"Nothing was written: the metadata of the picture of {place} holds a secret, a host name or "
                "a home path, and cannot be scrubbed. To publish it so, add --keep with a part of that text."
            )
        return self._tainted[blob]

    def _resealed(self, event: Event) -> Event:
        if self._gate.admits(event) and self.result.verified:
            self._context.apply(event)
            if isinstance(asked := event.data, events.ModelRequested) and self.result.scrubbed_events:
                digest = self._context.request_of(asked).digest()
                if digest != asked.hash:
                    self.result.resealed_requests += 1
                    return _with_data(
                        event, msgspec.json.decode(event.raw) | {"hash": digest, "resealed": True}
                    )
        return event


def _with_data(event: Event, data: dict[str, Any]) -> Event:
    record = replace(event.record(), data=msgspec.Raw(msgspec.json.encode(data)))
    return envelope.decode(record, event.seq, event.lane)


def _swapped(value: Any, old: Any, new: Any) -> Any:
    if value == old:
        return new
    if isinstance(value, dict):
        return {key: _swapped(item, old, new) for key, item in value.items()}
    return [_swapped(item, old, new) for item in value] if isinstance(value, list) else value
