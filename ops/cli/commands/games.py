"""List the games, and whether each can be played here."""

from longplay.ops.cli.options import Json
from longplay.ops.cli.output import complain, print_json, print_table
from longplay.ops.doctor.machine import installed_games


def games(as_json: Json = False) -> None:
    found = installed_games()
    if as_json:
        print_json(found)
        return
    rows = (
        (game.name, game.tried, ", ".join(game.scenarios) or "-", game.problem or f"ready: {game.build}")
        for game in found
    )
    print_table(("GAME", "TRIED AGAINST", "SCENARIOS", "HERE"), rows)
    for game in found:
        for caution in game.cautions:
            complain(f"{game.name}: {caution}")
