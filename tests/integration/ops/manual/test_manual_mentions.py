"""Every page of the manual that the source points at exists."""

import re

from longplay.ops.manual.pages import all_pages
from support.cli import ROOT

FOLDERS = ("bench", "broker", "consumers", "ops", "producers", "projections", "replay", "schemas")


def mentions(pattern):
    """Each match in the source's text files, with the file that holds it."""
    paths = [ROOT / "dev", *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))]
    return {
        (path.relative_to(ROOT).as_posix(), found)
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
        for found in re.findall(pattern, path.read_text(encoding="utf-8", errors="replace"))
    }


def test_every_page_that_a_message_names_exists():
    named = mentions(r"longplay manual ([a-z][\w-]*)")

    assert named
    assert sorted((file, name) for file, name in named if name not in all_pages()) == []


def test_every_file_of_the_manual_that_the_source_names_exists():
    named = mentions(r"(?<![\w/])docs/[\w/.-]*\.(?:md|json|png)")

    assert named
    assert sorted((file, path) for file, path in named if not (ROOT / path).is_file()) == []
