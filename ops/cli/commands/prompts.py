"""Named system prompts, with versions that never change."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

from longplay.ops.cli.options import Json, Nats, blocking
from longplay.ops.cli.output import print_json, print_result, print_table
from longplay.ops.config.home import Home
from longplay.ops.config.settings import read_text
from longplay.ops.run import prompt_store

prompts = Typer()


@prompts.callback(invoke_without_command=True)
def _list_by_default(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_prompts()


@prompts.command("list")
@blocking
async def list_prompts(nats: Nats = None, as_json: Json = False) -> None:
    """List the newest version of each prompt that is not archived."""
    async with Home(nats).connect() as log:
        store = await prompt_store.read(log)
    newest = [store.find(name) for name in store.names]
    if as_json:
        print_json(newest)
    else:
        rows = ((prompt.name, prompt.version or "built in", prompt.text[:70]) for prompt in newest)
        print_table(("NAME", "VERSION", "TEXT"), rows)


@prompts.command()
@blocking
async def save(name: str, file: Path, nats: Nats = None, as_json: Json = False) -> None:
    """Save a text file as the next version of a prompt."""
    text = read_text(file)
    async with Home(nats).connect() as log:
        prompt = await prompt_store.save(log, name, text)
    print_result(prompt, prompt.reference, as_json)


@prompts.command()
@blocking
async def show(
    name: Annotated[str, Argument(metavar="NAME[@V]")], nats: Nats = None, as_json: Json = False
) -> None:
    """Print a prompt's text."""
    async with Home(nats).connect() as log:
        prompt = (await prompt_store.read(log)).find(name)
    print_result(prompt, prompt.text.removesuffix("\n"), as_json)


@prompts.command()
@blocking
async def archive(name: str, nats: Nats = None) -> None:
    """Take a prompt off the list. NAME@V still resolves, and saving it again brings it back."""
    async with Home(nats).connect() as log:
        await prompt_store.archive(log, name)
    print(f"The prompt {name} is archived.")
