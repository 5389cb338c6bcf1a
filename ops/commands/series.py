"""The command that runs a series."""

from typer import Typer

app = Typer()
