"""One guide for all views, in which a paragraph may name the views that it is for."""

import re
from typing import get_args

from longplay.schemas.game import View

MODEL_FACING = False
_MARK = re.compile(r"<!-- views: (?P<views>[a-z ]+) -->\n")
_LIKE_A_MARK = re.compile(r"<!--\s*views?\s*:")


def by_view(text: str) -> dict[View, str]:
    """The guide for each view. A paragraph that begins `<!-- views: state full -->` is only in those."""
    paragraphs = text.split("\n\n")
    return {
        view: "\n\n".join(_MARK.sub("", paragraph) for paragraph in paragraphs if _is_for(view, paragraph))
        for view in get_args(View)
    }


def bad_marks(text: str) -> list[str]:
    """The lines that look like a mark, but do not begin a paragraph or do not name views."""
    unread = (_without_mark(paragraph) for paragraph in text.split("\n\n"))
    return [line for paragraph in unread for line in paragraph.splitlines() if _LIKE_A_MARK.search(line)]


def _without_mark(paragraph: str) -> str:
    mark = _MARK.match(paragraph)
    is_good = mark and set(mark["views"].split()) <= set(get_args(View))
    return _MARK.sub("", paragraph, count=1) if is_good else paragraph


def _is_for(view: View, paragraph: str) -> bool:
    mark = _MARK.match(paragraph)
    return mark is None or view in mark["views"].split()
