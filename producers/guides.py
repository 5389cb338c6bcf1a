"""One guide for all views, in which a paragraph may name the views that it is for."""

import re
from typing import get_args

from longplay.schemas.game import View

MODEL_FACING = False
_MARK = re.compile(r"<!-- views: (?P<views>[a-z ]+) -->\n")


def by_view(text: str) -> dict[View, str]:
    """The guide for each view. A paragraph that begins `<!-- views: state full -->` is only in those."""
    paragraphs = text.split("\n\n")
    return {
        view: "\n\n".join(_MARK.sub("", paragraph) for paragraph in paragraphs if _is_for(view, paragraph))
        for view in get_args(View)
    }


def _is_for(view: View, paragraph: str) -> bool:
    mark = _MARK.match(paragraph)
    return mark is None or view in mark["views"].split()
