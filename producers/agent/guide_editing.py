"""Taking out of a guide or a description the sentences that are not true for a player."""

import re
from collections.abc import Callable, Sequence

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.) +")  # The number of a list's item ends none.
_LINE_BREAK_IN_A_SENTENCE = re.compile(r"""(?<=[^\s.!?:]) *\n *(?=[a-z`("]|\d+\b(?![.)] ))""")


def names_any(words: str, tools: Sequence[str]) -> bool:
    """Whether the words name one of the tools in backticks."""
    return any(f"`{name}`" in words for name in tools)


def without_sentences(text: str, is_untrue: Callable[[str], bool]) -> str:
    """The text without each sentence that `is_untrue`."""

    def edited(paragraph: str) -> str:
        if not is_untrue(paragraph):
            return paragraph
        lines = _LINE_BREAK_IN_A_SENTENCE.sub(" ", paragraph).splitlines()
        kept = (" ".join(one for one in SENTENCE_END.split(line) if not is_untrue(one)) for line in lines)
        return "\n".join(filter(None, kept))

    return "\n\n".join(filter(None, map(edited, re.split(r"\n\s*\n", text)))).strip()
