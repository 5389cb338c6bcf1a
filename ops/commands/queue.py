"""Commands for the queue and its workers."""

from typer import Typer

app = Typer()
