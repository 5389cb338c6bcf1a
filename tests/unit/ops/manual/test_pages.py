import io

import pytest
from rich.console import Console

from longplay.ops.manual import pages
from longplay.schemas.errors import UsageError


def shown(name, terminal=False):
    console = Console(file=io.StringIO(), force_terminal=terminal, width=100)
    pages.show(name, console)
    return console.file.getvalue()


def test_no_two_pages_share_a_name():
    assert len(pages.all_pages()) == len(list(pages.FOLDER.rglob("*.md")))


def test_the_list_has_every_page_with_its_title():
    listed = shown(None)

    assert "- `first-run`: Your first run\n" in listed
    assert [name for name in pages.all_pages() if f"- `{name}`: " not in listed] == []


@pytest.mark.parametrize("name", ["watch", "guide/watch", "../guide/watch.md#access"])
def test_a_page_is_printed_as_it_is_written_into_a_pipe(name):
    assert shown(name) == (pages.FOLDER / "guide" / "watch.md").read_text(encoding="utf-8")


def test_a_page_is_rendered_on_a_terminal_with_the_targets_of_its_links():
    text = shown("commands", terminal=True)

    assert "results.md#endings" in text
    assert "try-profile" in text
    assert "|---|" not in text
    assert "<!--" not in text


@pytest.mark.parametrize(("name", "nearest"), [("analyze", "analyse"), ("../../pyproject.toml", "")])
def test_an_unknown_name_gets_the_nearest_page(name, nearest):
    with pytest.raises(UsageError, match=f"Did you mean '{nearest}"):
        shown(name)
