"""Commands for the chance to win."""

from typer import Typer

app = Typer()
