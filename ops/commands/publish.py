"""Commands that publish a series."""

from typer import Typer

app = Typer()
