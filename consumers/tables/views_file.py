"""The file of views that a user's own DuckDB loads: the built-in tables, and then the kept ones."""

import functools
import re
from importlib import resources
from pathlib import Path

from longplay.broker.system import disk, locks

NAME = "views.sql"
KEPT = "kept"  # It has a folder for each kept table, whose view is the file of this `NAME` there.
_BUILT_IN = "built-in.sql"


@functools.cache
def template() -> str:
    """The built-in views, with a `$name` for what depends on the home."""
    return resources.files(__package__).joinpath(NAME).read_text(encoding="utf-8")


def built_in_names() -> list[str]:
    return re.findall(r"^CREATE OR REPLACE VIEW (\w+)", template(), re.MULTILINE)


def kept_folder(folder: Path, table: str) -> Path:
    """A kept table's place in the folder of the tables. The prefix is for Windows, which reserves names."""
    return folder / KEPT / f"table-{table}"


def write(folder: Path, built_in: str | None = None) -> None:
    """Puts the file together anew. `built_in` is the SQL of those views, unless it is as it was."""
    with (folder / "views.lock").open("a", encoding="utf-8") as lock:
        locks.lock(lock)
        if built_in is not None:
            write_if_changed(folder / _BUILT_IN, built_in)
        hidden = {kept_folder(folder, name) for name in built_in_names()}
        kept = sorted(path for path in folder.glob(f"{KEPT}/*/{NAME}") if path.parent not in hidden)
        write_if_changed(folder / NAME, "\n".join(map(_text, [folder / _BUILT_IN, *kept])))


def write_if_changed(path: Path, text: str) -> bool:
    if _text(path) == text:
        return False
    with disk.replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return True


def _text(path: Path) -> str:
    try:
        return disk.patiently(lambda: path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return ""
