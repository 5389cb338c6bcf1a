"""Writing the rows of one run."""

from collections import Counter
from dataclasses import dataclass, field

from longplay.broker.source import Source
from longplay.projections.scorecard import Scorecard
from longplay.replay.publishing.scrubber import BlockedError, Scrubber
from longplay.replay.training.conversation import Image
from longplay.replay.training.examples import CheckedLog, ExampleReader, OnTurn
from longplay.replay.training.files import DatasetWriter
from longplay.replay.training.records import RecordMaker
from longplay.replay.training.rows import Row, RowPacker


@dataclass(frozen=True)
class RowForm:
    """What rows hold. With `per_turn`, each has one reply, as a `prompt` and a `completion`."""

    per_turn: bool = False
    pictures: bool = True
    reasoning: bool = True


@dataclass
class Counts:
    """What became of the replies of some runs."""

    trained: Counter[str] = field(default_factory=Counter)  # By the model that replied.
    left_out: Counter[str] = field(default_factory=Counter)  # By the reason.
    lost_reasoning: int = 0
    context_only: int = 0  # How often a reply stands in a row with a weight of 0.
    early_reasoning: int = 0  # Those to train on that have reasoning, and a user's message after them.
    with_decimals: int = 0  # Those to train on whose arguments hold a decimal number.

    def add(self, row: Row) -> None:
        roles = [message.role for message in row.messages]
        self.trained.update(model for _, model in row.trained.values())
        self.context_only += roles.count("assistant") - len(row.trained)
        for at in row.trained:
            reply = row.messages[at]
            self.early_reasoning += bool(reply.reasoning) and "user" in roles[at:]
            self.with_decimals += _has_decimal([call.arguments for call in reply.calls])


def _has_decimal(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not value.is_integer()


class RunWriter:
    """Adds a run's rows to a file, and its replies to `counts`."""

    def __init__(
        self, card: Scorecard, file: DatasetWriter, form: RowForm, scrubber: Scrubber, counts: Counts
    ) -> None:
        self._file, self._form, self._scrubber, self._counts = file, form, scrubber, counts
        self._records = RecordMaker(card, scrubber, form.per_turn)

    async def write(self, source: Source, log: CheckedLog, on_turn: OnTurn) -> None:
        reader, packer = ExampleReader(source, log, self._form.pictures, self._counts.left_out), RowPacker()
        async for example in reader.examples(on_turn):
            if not self._form.reasoning:
                example = example.without_reasoning()
            for row in [Row.of(example)] if self._form.per_turn else packer.add(example):
                await self._add(row, reader)
        for row in packer.finish():
            await self._add(row, reader)
        self._counts.lost_reasoning += packer.lost_reasoning

    async def _add(self, row: Row, reader: ExampleReader) -> None:
        parts = (part for message in row.messages for part in message.parts)
        pictures = {part: reader.pictures[part] for part in parts if isinstance(part, Image)}
        for picture in pictures.values():
            if not self._file.has(picture):
                data = await reader.source.blob(picture.blob)
                self._check_picture(data, f"run {reader.source.run}, picture {picture.blob.sha256[:12]}")
                self._file.add_picture(picture, data)
        paths = {image: self._file.path_of(picture) for image, picture in pictures.items()}
        self._file.add(self._records.record(row, paths))
        self._counts.add(row)

    def _check_picture(self, data: bytes, place: str) -> None:
        if self._scrubber.taints(data, place):
            raise BlockedError(
                f"Nothing was written: the metadata of {place}, holds a secret, a host name or a home path, "
                "and cannot be scrubbed. Add --no-pictures, or --keep with a part of that text."
            )
