"""Commands for the author of a game."""

from typer import Typer

app = Typer()
