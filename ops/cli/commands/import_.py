"""Add runs from elsewhere to the log. Importing them again adds nothing."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import complain, print_json, print_result
from longplay.ops.config.home import Home
from longplay.replay.arena.importing import folders_in, import_folder
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas.errors import UsageError


async def import_(
    path: Annotated[Path, Argument(help="An export file, a CrusaderArena run folder, or a folder of those.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    home = Home(nats)
    if path.name in ("run.json", "events.jsonl") and path.is_file():
        path = path.parent
    if path.is_dir():
        await _import_folders(home, path, as_json)
        return
    file = Export(path)
    async with home.connect() as log:
        added = await import_run(log, file, home.archived())
    print_result({"run": file.run, "added": added}, _in_words(file.run, added), as_json)


async def _import_folders(home: Home, path: Path, as_json: bool) -> None:
    """Imports CrusaderArena's run folders. One that is refused does not hold up the others."""
    folders, done = folders_in(path), []
    is_one_run = folders == [path]
    async with home.connect() as log:
        for folder in folders:
            try:
                imported = await import_folder(log, folder, home.derived / "import", home.archived())
            except UsageError as error:
                if is_one_run:
                    raise
                complain(error)
                continue
            done.append(imported)
            for warning in imported.warnings:
                complain(f"{imported.run}: {warning}")
            if not as_json:
                print(_in_words(imported.run, imported.added), flush=True)
    if as_json:
        print_json(done[0] if is_one_run else done)
    if refused := len(folders) - len(done):
        raise UsageError(f"{refused} of {len(folders)} runs were not imported. Mend them, and import again.")


def _in_words(run: str, added: int) -> str:
    return f"Imported {added} events of run {run}." if added else f"Run {run} is here already."
