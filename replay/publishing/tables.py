"""The tables of `longplay sql` as one Parquet file each, from a bundle's own logs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import duckdb
import msgspec

from longplay.consumers.tables.parts import Parts, Row
from longplay.consumers.tables.tables import views
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.series import as_placed, replacements
from longplay.replay.export import Export, image_name

# What each holds, and its order.
TABLES = {
    "runs": ("a run, with its scorecard", "started_at, run"),
    "milestones": ("a milestone of a run, reached or not", "run, position"),
    "turns": ("a turn: the model's words, its cost, and the game's stats", "run, turn"),
    "requests": ("a request to a model, failed ones included", 'run, "at", id'),
    "tool_calls": ("a call by the model, with its result", 'run, "at", call_id'),
    "notes": ("a note of an outside agent", "run, seq"),
    "samples": ("a look at the game by its reader", "run, seq"),
    "watchdogs": ("a watchdog that tripped or cleared", "run, seq"),
    "images": ("a screenshot: its run, its call, and its file in `images/`", "run, seq"),
}
_PART_ROWS = 20_000
_IMAGES = """
CREATE VIEW images AS
SELECT
    run, seq, data ->> 'call_id' AS call_id, files.file,
    (data ->> '$.picture.width')::INTEGER AS width, (data ->> '$.picture.height')::INTEGER AS height
FROM (FROM story WHERE kind = 'tool.finished') JOIN files ON files.sha256 = (data ->> '$.picture.blob.sha256')
"""


async def write(logs: Sequence[Export], folder: Path) -> dict[str, int]:
    """Writes the tables, and returns how many rows each has."""
    folder.mkdir()
    images = {
        sha256: image_name(sha256, suffix) for log in logs for sha256, suffix in log.manifest.images.items()
    }
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": scratch}) as db,
    ):
        await _fill(logs, Path(scratch).absolute())
        db.execute(views(Path(scratch).absolute()))
        db.execute("CREATE TABLE files (sha256 VARCHAR, file VARCHAR)")
        with db.appender("files") as appender:
            appender.append_rows(list(images.items()))
        db.execute(_IMAGES)
        rows = {}
        for name, (_, order) in TABLES.items():
            copy = f"COPY (FROM {name} ORDER BY {order}) TO ? (FORMAT parquet, COMPRESSION zstd)"
            rows[name] = db.execute(copy, [str(folder.absolute() / f"{name}.parquet")]).fetchall()[0][0]
        return rows


async def _fill(logs: Sequence[Export], folder: Path) -> None:
    """Writes the Parquet parts that the views of `longplay sql` read."""
    parts = {name: Parts(folder / name) for name in ("story", "feed", "runs")}
    rows: dict[str, list[Row]] = {name: [] for name in parts}

    def flush(name: str) -> None:
        parts[name].add(parts[name].count(), rows[name])
        rows[name].clear()

    for table in parts.values():
        table.create()
    cards = []
    for log in logs:
        fold = ScorecardFold()
        async for e in log.events():
            if e.lane == "story":
                fold.apply(e)
            rows[e.lane].append((e.seq, e.id, e.run, e.role, e.kind, e.v, e.at, bytes(e.raw).decode()))
            if len(rows[e.lane]) == _PART_ROWS:
                flush(e.lane)
        if card := fold.result(interrupted=True):
            cards.append(card)
    replaced = replacements(cards)
    for card in cards:
        placed = msgspec.json.encode(as_placed(card, replaced)).decode()
        rows["runs"].append((0, "", card.run, "", "", 1, 0, placed))
    for name in parts:
        flush(name)
