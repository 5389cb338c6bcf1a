"""The manual's pages, which are shipped with the package."""

import difflib
from pathlib import Path

from longplay.schemas.errors import UsageError

FOLDER = Path(__file__).resolve().parents[2] / "docs"


def all_pages() -> dict[str, Path]:
    """Each page's file, by its name without folder or suffix."""
    return {path.stem: path for path in sorted(FOLDER.rglob("*.md"))}


def contents() -> str:
    """A list of the pages in Markdown, with the name and title of each."""
    sections: dict[str, list[str]] = {"guide": [], "reference": [], "games": [], "project": []}
    for name, path in all_pages().items():
        title = path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        sections.get(path.parent.name, sections["project"]).append(f"- `{name}`: {title}\n")
    listed = [f"\n## {section.title()}\n\n{''.join(lines)}" for section, lines in sections.items()]
    return "Read a page with `longplay manual NAME`. Start with `first-run`.\n" + "".join(listed)


def read(name: str) -> str:
    """A page's Markdown. The name may also be written as in a link, such as `../guide/watch.md#access`."""
    pages = all_pages()
    name = Path(name.partition("#")[0]).stem
    if name not in pages:
        (nearest,) = difflib.get_close_matches(name, pages, n=1, cutoff=0)
        raise UsageError(f"Unknown page {name!r}. Did you mean {nearest!r}? `longplay manual` lists them.")
    return pages[name].read_text(encoding="utf-8")
