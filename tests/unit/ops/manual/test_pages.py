import pytest

from longplay.ops.manual import pages
from longplay.schemas.errors import UsageError


def test_no_two_pages_share_a_name():
    assert len(pages.all_pages()) == len(list(pages.FOLDER.rglob("*.md")))


def test_the_list_has_every_page_with_its_title():
    listed = pages.contents()

    assert "- `first-run`: Your first run\n" in listed
    assert [name for name in pages.all_pages() if f"- `{name}`: " not in listed] == []


@pytest.mark.parametrize("name", ["watch", "guide/watch", "../guide/watch.md#access"])
def test_a_page_is_found_by_its_name_or_by_a_link_to_it(name):
    assert pages.read(name) == (pages.FOLDER / "guide" / "watch.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "nearest"), [("analyze", "analyse"), ("../../pyproject.toml", "")])
def test_an_unknown_name_gets_the_nearest_page(name, nearest):
    with pytest.raises(UsageError, match=f"Did you mean '{nearest}"):
        pages.read(name)
