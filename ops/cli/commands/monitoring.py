"""`longplay monitoring`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

app = Typer()


@app.command()
def monitoring(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Write the Prometheus, Grafana and compose files to a folder."""
    import secrets
    import shutil

    from longplay.broker.system.disk import write_private
    from longplay.schemas.errors import UsageError

    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder. Name a new one.")
    source = Path(__file__).parents[2] / "monitoring"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"), dirs_exist_ok=True)
    for path in folder.rglob("*"):  # The containers read them as other users.
        path.chmod(0o755 if path.is_dir() else 0o644)
    nats, grafana = secrets.token_hex(16), secrets.token_hex(16)
    variables = (
        f"NATS_PASSWORD={nats}\nGRAFANA_PASSWORD={grafana}\n"
        f"LONGPLAY_NATS_URL=nats://longplay:{nats}@127.0.0.1:4222\n"
    )
    write_private(folder / ".env", variables.encode())
    print(f"Wrote {folder}, with new passwords in its .env. Run `docker compose up -d` there.")
