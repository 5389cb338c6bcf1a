"""The manual's pages, for the tests that check them."""

import re

from support.cli import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def write_files(page, folder):
    """Writes each code block that has a `title` to a file of that name."""
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.M | re.S):
        (folder / name).write_text(text, encoding="utf-8")
