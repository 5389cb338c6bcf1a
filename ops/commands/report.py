"""The command that compares runs."""

from typer import Typer

app = Typer()
