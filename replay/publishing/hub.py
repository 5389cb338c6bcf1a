"""Uploading a bundle as a dataset on the Hugging Face Hub."""

import re
from pathlib import Path

from msgspec import Struct

from longplay.replay.publishing import manifest
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line


class Upload(Struct, frozen=True):
    """What was uploaded, or would be."""

    repo: str
    public: bool
    files: int
    bytes: int
    url: str | None  # Null after a dry run.


def upload(folder: Path, repo: str, public: bool, confirmed: bool) -> Upload:
    """Uploads a bundle. Unless `confirmed`, it only checks the bundle, and opens no connection."""
    if not re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", repo, re.ASCII):
        raise UsageError(f"{repo!r} does not name a dataset. Write OWNER/NAME.")
    manifest.check(folder).require(folder)
    listed = manifest.read(folder)
    url = _send(folder, listed, repo, public) if confirmed else None
    size = listed.size + (folder / manifest.NAME).stat().st_size
    return Upload(repo, public, len(listed.files) + 1, size, url)


def _send(folder: Path, listed: manifest.BundleManifest, repo: str, public: bool) -> str:
    """Uploads, and returns the address. It refuses a dataset with other files or another visibility."""
    try:
        import huggingface_hub  # It comes with an extra.
    except ImportError:
        raise UsageError("Uploading needs an extra. Install it with `pip install 'longplay[hub]'`.") from None
    if huggingface_hub.get_token() is None:
        raise UsageError("Uploading needs a token that can write. Set HF_TOKEN, or run `hf auth login`.")
    hub = huggingface_hub.HfApi()
    try:
        url = hub.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        there = hub.dataset_info(repo)
        if bool(there.private) == public:
            fix = "private. Leave out --public" if public else "public. Add --public"
            raise UsageError(f"Nothing was uploaded: the dataset {repo} is {fix}, or name another.")
        names = {file.rfilename for file in there.siblings or () if not file.rfilename.startswith(".")}
        if foreign := sorted(names - {manifest.NAME, *listed.files}):
            raise UsageError(
                f"Nothing was uploaded: the dataset {repo} holds other files, "
                f"such as {one_line(foreign[0], 100)}. Name a new dataset."
            )
        hub.upload_folder(
            repo_id=repo,
            repo_type="dataset",
            folder_path=folder,
            ignore_patterns=[".*"],
            commit_message=f"Publish the series {listed.series}",
        )
    except LongplayError:
        raise
    except Exception as error:  # noqa: BLE001 - The client passes on those of whichever HTTP library it has.
        raise LongplayError(
            f"The upload to {repo} failed: {one_line(str(error), 300)} "
            "Check the token and the network, then try again."
        ) from None
    return str(url)
