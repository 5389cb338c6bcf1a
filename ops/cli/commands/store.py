"""Commands that move runs and prompts in and out of the broker."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from longplay.ops.cli.options import Json, Nats, RunOrFile, blocking

app = Typer()
prompts = Typer(invoke_without_command=True)


@app.command()
@blocking
async def export(
    run: RunOrFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: RUN.longplay.")
    ] = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Write a run to one portable file. It holds the screenshots and saves too."""
    from longplay.ops.cli import output as display
    from longplay.ops.run.sources import sources
    from longplay.replay.export import check_replaceable, write

    async with sources(nats) as known:
        source = await known.find(run)
        output = output or Path(f"{source.run}.longplay")
        await check_replaceable(output, source)
        manifest = await write(source, output)
    if as_json:
        display.print_json({"run": source.run, "file": str(output), "events": manifest.events})
    else:
        print(f"Wrote {manifest.events} events of run {source.run} to {output}.")


@app.command("import")
@blocking
async def import_(
    path: Annotated[Path, Argument(help="An export file, a CrusaderArena run folder, or a folder of those.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Add runs from elsewhere to the log. Importing them again adds nothing."""
    from longplay.ops.cli import output as display
    from longplay.ops.config.home import Home
    from longplay.replay.archive import archived
    from longplay.replay.export import Export
    from longplay.replay.importing import import_run

    path = path.parent if path.name in ("run.json", "events.jsonl") and path.is_file() else path
    if path.is_dir():
        return await _import_folders(path, nats, as_json)
    file, home = Export(path), Home(nats)
    async with home.connect() as log:
        added = await import_run(log, file, archived(home.archive))
    return display.print_json({"run": file.run, "added": added}) if as_json else _print_added(file.run, added)


def _print_added(run: str, added: int) -> None:
    print(f"Imported {added} events of run {run}." if added else f"Run {run} is here already.", flush=True)


async def _import_folders(path: Path, nats: str | None, as_json: bool) -> None:
    """One folder that is refused does not hold up the others."""
    from longplay.ops.cli import output as display
    from longplay.ops.config.home import Home
    from longplay.replay.archive import archived
    from longplay.replay.arena.importing import folders_in, import_folder
    from longplay.schemas.errors import UsageError

    home, folders, done = Home(nats), folders_in(path), []
    async with home.connect() as log:
        for folder in folders:
            try:
                done.append(
                    one := await import_folder(log, folder, home.derived / "import", archived(home.archive))
                )
            except UsageError as error:
                if folders == [path]:
                    raise
                print(f"longplay: {error}", file=sys.stderr)
                continue
            for warning in one.warnings:
                print(f"longplay: {one.run}: {warning}", file=sys.stderr)
            if not as_json:
                _print_added(one.run, one.added)
    if as_json:
        display.print_json(done[0] if folders == [path] else done)
    if refused := len(folders) - len(done):
        raise UsageError(f"{refused} of {len(folders)} runs were not imported. Mend them, and import again.")


@app.command()
@blocking
async def archive(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Finished runs.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Free the broker's space. Runs move to exports in the home, once those verify."""
    from longplay.ops.cli import output as display
    from longplay.ops.run.sources import sources
    from longplay.replay.archive import archive_run
    from longplay.schemas.errors import UsageError

    files = {}
    async with sources(nats) as known:
        log = await known.log()
        for reference, source in [(run, await known.find(run)) for run in dict.fromkeys(runs)]:
            if reference != source.run or not await log.holds(source.run):
                raise UsageError(f"Run {source.run} is in a file already. Name runs that are in the broker.")
            files[source.run] = str(await archive_run(log, source.run, known.home.archive))
            if not as_json:
                print(f"Run {source.run} is now in {files[source.run]}.")
    if as_json:
        display.print_json(files)


@prompts.callback()
def prompts_default(context: Context) -> None:
    """Named system prompts, with versions that never change."""
    if context.invoked_subcommand is None:
        list_prompts()


@prompts.command("list")
@blocking
async def list_prompts(nats: Nats = None, as_json: Json = False) -> None:
    """List the newest version of each prompt that is not archived."""
    from longplay.ops.cli import output as display
    from longplay.ops.config.home import Home
    from longplay.ops.run import prompt_store

    async with Home(nats).connect() as log:
        shelf = await prompt_store.read(log)
    newest = [shelf.find(name) for name in ["default", *sorted(shelf.versions.keys() - shelf.archived)]]
    if as_json:
        return display.print_json(newest)
    return display.print_table(
        ("NAME", "VERSION", "TEXT"), ((one.name, one.version or "built in", one.text[:70]) for one in newest)
    )


@prompts.command("save")
@blocking
async def save_prompt(name: str, file: Path, nats: Nats = None, as_json: Json = False) -> None:
    """Save a text file as the next version of a prompt."""
    from longplay.ops.cli import output as display
    from longplay.ops.config.home import Home
    from longplay.ops.config.settings import read_text
    from longplay.ops.run import prompt_store

    text = read_text(file)
    async with Home(nats).connect() as log:
        prompt = await prompt_store.save(log, name, text)
    display.print_json(prompt) if as_json else print(f"{prompt.name}@{prompt.version}")


@prompts.command("show")
@blocking
async def show_prompt(
    name: Annotated[str, Argument(metavar="NAME[@V]")], nats: Nats = None, as_json: Json = False
) -> None:
    """Print a prompt's text."""
    from longplay.ops.cli import output as display
    from longplay.ops.config.home import Home
    from longplay.ops.run import prompt_store

    async with Home(nats).connect() as log:
        prompt = (await prompt_store.read(log)).find(name)
    display.print_json(prompt) if as_json else print(prompt.text.removesuffix("\n"))


@prompts.command("archive")
@blocking
async def archive_prompt(name: str, nats: Nats = None) -> None:
    """Take a prompt off the list. NAME@V still resolves, and saving it again brings it back."""
    from longplay.ops.config.home import Home
    from longplay.ops.run import prompt_store

    async with Home(nats).connect() as log:
        await prompt_store.archive(log, name)
    print(f"The prompt {name} is archived.")
