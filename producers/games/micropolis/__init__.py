"""Micropolis: a TOML file, with a map view, a rule on tax and a baseline in Python."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.game import Tool
from longplay.producers.games.micropolis import baseline, tax, view


class Micropolis(TomlGame):
    """The game of micropolis.toml, in which a rise in tax waits for January."""

    clock_session = tax.CitySession

    @cached_property
    def tools(self) -> Sequence[Tool]:  # type: ignore[override]
        named = {tool.name: tool for tool in super().tools}
        return tuple(tax.under_the_rule(tool, named["set_tax"]) for tool in named.values())


GAME = Micropolis(Path(__file__).with_name("micropolis.toml"), [view.TOOL], {"script": baseline.play})
