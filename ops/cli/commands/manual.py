"""Print a page of the manual, or list the pages."""

from typing import Annotated, Any

from rich.console import Console, RenderResult
from rich.markdown import Markdown, TableElement
from typer import Argument

from longplay.ops.manual import pages


class _WrappingTable(TableElement):
    """A Markdown table that wraps a word too long for its column, which Rich would cut short."""

    def __rich_console__(self, *context: Any) -> RenderResult:
        table: Any = next(iter(super().__rich_console__(*context)))
        for column in table.columns:
            column.overflow = "fold"
        yield table


def manual(page: Annotated[str | None, Argument(help="A name from the list.")] = None) -> None:
    text = pages.read(page) if page else pages.contents()
    console = Console()
    if console.is_terminal:
        rendered = Markdown(text, hyperlinks=False)
        rendered.elements = {**Markdown.elements, "table_open": _WrappingTable}  # type: ignore[misc]
        console.print(rendered)
    else:
        print(text, end="")
