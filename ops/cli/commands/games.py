"""List the games, or the scenarios and milestones of one."""

import itertools
from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Json
from longplay.ops.cli.output import complain, print_json, print_table
from longplay.ops.doctor.machine import installed_games, scenarios_of
from longplay.schemas.game import Scenario


def games(
    game: Annotated[str | None, Argument(metavar="[GAME]", help="A game's name or file.")] = None,
    as_json: Json = False,
) -> None:
    if as_json:
        print_json(scenarios_of(game) if game else installed_games())
    elif game:
        _print_milestones(scenarios_of(game))
    else:
        _print_games()


def _print_games() -> None:
    found = installed_games()
    rows = (
        (game.name, game.tried, ", ".join(game.scenarios) or "-", game.problem or f"ready: {game.build}")
        for game in found
    )
    print_table(("GAME", "TRIED AGAINST", "SCENARIOS", "HERE"), rows)
    for game in found:
        for caution in game.cautions:
            complain(f"{game.name}: {caution}")


def _print_milestones(scenarios: list[Scenario]) -> None:
    """A table for each run of scenarios that have the same milestones."""
    for number, (milestones, alike) in enumerate(itertools.groupby(scenarios, lambda one: one.milestones)):
        if number:
            print()
        print(f"{', '.join(one.name for one in alike)}:{'' if milestones else ' no milestones'}")
        if milestones:
            print_table(("MILESTONE", "WHEN"), ((one.name, one.when) for one in milestones))
