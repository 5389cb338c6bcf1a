"""Write the Prometheus, Grafana and compose files to a folder."""

import secrets
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument

from longplay.broker.system.disk import write_private
from longplay.schemas.errors import UsageError

_FILES = Path(__file__).parents[2] / "monitoring"


def monitoring(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder. Name a new one.")
    shutil.copytree(_FILES, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"), dirs_exist_ok=True)
    for path in folder.rglob("*"):  # The containers read them as other users.
        path.chmod(0o755 if path.is_dir() else 0o644)
    nats, grafana = secrets.token_hex(16), secrets.token_hex(16)
    variables = (
        f"NATS_PASSWORD={nats}\nGRAFANA_PASSWORD={grafana}\n"
        f"LONGPLAY_NATS_URL=nats://longplay:{nats}@127.0.0.1:4222\n"
    )
    write_private(folder / ".env", variables.encode())
    print(f"Wrote {folder}, with new passwords in its .env. Run `docker compose up -d` there.")
