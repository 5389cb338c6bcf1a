"""Damaged folders, second imports, and imports that were cut short."""

import asyncio
import copy
import json

import pytest

from longplay.broker.log import Log, subjects
from longplay.replay import export
from longplay.replay.arena import folder
from longplay.replay.arena.importing import TranslatedRun
from longplay.replay.verify import verify
from longplay.schemas.errors import UsageError
from support.arena import Arena
from support.raw_log import read_raw


def test_a_cut_last_line_and_unreadable_lines_cost_only_themselves(imported, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LONGEST_LINE", 2**20)
    arena = Arena(tmp_path / "run").play(1)
    arena.write('\n\0\0\0\n[1]\n{"at": 1}\n' + "[" * 100_000 + "\n")
    arena.emit("message_update", delta="x" * 3 * 2**20)
    arena.turn()
    arena.finish().write('{"at": 1791900000100, "event": {"type": "tu')

    run = imported(arena)

    assert (run.card.valid, run.card.turns, run.card.score) == (True, 2, arena.net_worth)
    assert run.warnings == [
        "Skipped: unreadable lines (4).",
        "Skipped: lines over 1 MiB (1).",
        "Skipped: cut last line (1).",
    ]


def test_a_result_whose_call_is_lost_still_counts(imported, tmp_path):
    arena = Arena(tmp_path / "run").play(1).finish()
    log = arena.folder / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"tool_execution_start"', b'"tool_exec', 1))

    assert imported(arena).card.tool_results == {"ok": 2}


def test_images_that_are_missing_damaged_or_outside_the_folder_are_left_out(imported, tmp_path):
    arena = Arena(tmp_path / "run", published=True)
    whole = (arena.folder / arena.image()["path"]).read_bytes()
    (tmp_path / "private.webp").write_bytes(whole)
    (arena.folder / "cut.webp").write_bytes(whole[:100])
    for path in ("../private.webp", str(tmp_path / "private.webp"), "cut.webp", "gone.webp", "images"):
        arena.turn(image={"type": "image", "path": path})
    arena.turn(image={"type": "image", "data": "not base64"})
    arena.turn(image={"type": "image", "omitted": True})

    run = imported(arena.finish())

    assert (run.verified.blobs, run.warnings) == (1, ["Skipped: missing or damaged images (6)."])


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("run.json", '{"id": "a", "mod', "run.json is not a JSON object"),
        ("run.json", "{}", "a run.json with an id"),
        ("episode.json", "[]", "or delete that file"),
        ("events.jsonl", None, "needs events.jsonl"),
        ("events.jsonl", "", "holds no events"),
        ("events.jsonl", "version 1\noid sha256:00\nsize 12\n", "git lfs pull"),
    ],
)
def test_a_folder_that_is_refused_adds_nothing(imported, on_log, tmp_path, name, content, said):
    arena = Arena(tmp_path / "run").play(1).finish()
    file = arena.folder / name
    file.unlink()
    if content is not None:
        file.write_text(content, encoding="utf-8")

    with pytest.raises(UsageError, match=said):
        imported(arena)

    assert on_log(lambda log: read_raw(log, subjects(arena.run))) == []


def test_importing_again_adds_nothing_and_another_copy_is_named_as_such(imported, tmp_path):
    raw = Arena(tmp_path / "raw").play(1).finish()
    published = Arena(tmp_path / "published", published=True, **raw.fields).play(1).finish()

    first, again, other = imported(raw), imported(raw), imported(published)

    assert (first.added, again.added, other.added) == (len(first.events), 0, 0)
    assert (again.warnings, len(other.events)) == ([], first.added)
    assert "This copy differs" in other.warnings[0]
    assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["lock"]


def test_a_run_that_is_still_playing_does_not_take_the_place_of_the_finished_one(imported, tmp_path):
    arena = Arena(tmp_path / "run").play(1).finish(final=False, episode=False, status="running")
    early = imported(arena).card
    arena.turn()

    late = imported(arena.finish()).card

    assert (early.run, early.valid) == (f"{arena.run}-unfinished", False)
    assert (late.run, late.valid, late.turns) == (arena.run, True, 2)


@pytest.mark.parametrize("same_copy", [True, False])
def test_an_import_that_was_cut_short_is_finished_or_replaced(imported, tmp_path, monkeypatch, same_copy):
    raw = Arena(tmp_path / "raw").play().finish()
    published = Arena(tmp_path / "published", published=True, **raw.fields).play().finish()
    publish, room = Log.publish, iter(range(30))

    async def failing(*given):
        if next(room, None) is None:
            raise ConnectionError
        return await publish(*given)

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(Log, "publish", failing)
        imported(raw)
    run = imported(raw if same_copy else published)

    stored_before = 28 if same_copy else 0  # The import's own claim and note took the first two appends.
    assert (run.added, run.card.score) == (len(run.events) - stored_before, raw.net_worth)


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.heavy
@pytest.mark.parametrize("odd", [None, "\ud800", -1, 1e300, float("nan"), [None], {"a": {}}], ids=ascii)
def test_no_field_of_any_type_breaks_the_import(tmp_path, odd):
    arena = Arena(tmp_path / "run", series={"id": "s", "episode": 1, "attempt": 1}).play(1)
    arena.host_observes().reflect().finish().interview()

    async def check():
        await export.write(
            TranslatedRun(folder.RunFolder(arena.folder), tmp_path, arena.run), tmp_path / "export"
        )
        return await verify(export.Export(tmp_path / "export"))

    for file in arena.folder.iterdir():
        original = file.read_text(encoding="utf-8")
        parts = list(map(json.loads, original.splitlines() if file.suffix == ".jsonl" else [original]))
        for *path, last in places(parts):
            if not path or (file.name, last) == ("run.json", "id"):
                continue
            parent = changed = copy.deepcopy(parts)
            for key in path:
                parent = parent[key]
            parent[last] = odd
            file.write_text("\n".join(map(json.dumps, changed)), encoding="utf-8")
            assert asyncio.run(check()).ok, (file.name, path, last)
        file.write_text(original, encoding="utf-8")
