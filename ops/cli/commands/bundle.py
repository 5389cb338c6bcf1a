"""Check or upload a folder from `longplay publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.options import Json
from longplay.ops.cli.output import megabytes, print_result
from longplay.replay.publishing import hub, manifest

bundle = Typer()

_Folder = Annotated[Path, Argument(metavar="DIR", help="A folder from `longplay publish`.")]


@bundle.command()
def check(folder: _Folder, as_json: Json = False) -> None:
    """Check every file of a bundle against its manifest."""
    found = manifest.check(folder)
    if found.ok or as_json:
        print_result(found, f"All {found.files} files of {folder} match its manifest.", as_json)
    found.require(folder)


@bundle.command()
def upload(
    folder: _Folder,
    repo: Annotated[str, Argument(metavar="OWNER/NAME", help="A dataset on the Hugging Face Hub.")],
    public: Annotated[bool, Option("--public", help="Anyone may see it. Default: private.")] = False,
    confirm: Annotated[bool, Option("--confirm", help="Really upload. Default: a dry run.")] = False,
    as_json: Json = False,
) -> None:
    """Upload a bundle to Hugging Face. A dry run unless confirmed."""
    done = hub.upload(folder, repo, public, confirm)
    what = f"{done.files} files, {megabytes(done.bytes)}, to the {'public' if public else 'private'} dataset"
    if done.url:
        print_result(done, f"Uploaded {what} {done.url}", as_json)
    else:
        print_result(done, f"A dry run: nothing was sent. Add --confirm to upload {what} {repo}.", as_json)
