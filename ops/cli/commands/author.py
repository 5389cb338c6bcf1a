"""Commands for the author of a game."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from longplay.ops.cli.options import Display, GameName, GameOptions, Json

if TYPE_CHECKING:
    from longplay.producers.game import Game

app = Typer()
group = Typer(help="Write, watch and check the file of your own game.")
app.add_typer(group, name="game")

Scenario = Annotated[str | None, Option(help="Default: the game's first.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, for their [game] table.")]


def _game(reference: str, config: Path | None, assignments: list[str] | None) -> "Game":
    from longplay.ops.config import plugins, settings

    flags = {"model": "baseline:idle", "game": settings.parse_assignments(assignments or [])}
    return plugins.find_game(reference).configured(settings.load(config, flags).game)


@group.command()
def new(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The file to write.")],
    program: Annotated[str, Option(metavar="PATH", help="The game's executable, or its name on PATH.")],
) -> None:
    """Write a first file for a desktop game, with its build filled in."""
    from longplay.producers.backends.tomlgame import scaffold

    scaffold.write(file, program)
    print(f"Wrote {file}. Fill in its fields, then watch them with `longplay game fields {file}`.")


@group.command()
def fields(
    game: GameName,
    expressions: Annotated[
        list[str] | None, Argument(metavar="[EXPRESSION]...", help="Show these, instead of every field.")
    ] = None,
    once: Annotated[bool, Option("--once", help="Print them once, and end.")] = False,
    bare: Annotated[bool, Option("--bare", help="Leave out the file's `start` steps.")] = False,
    attach: Annotated[bool, Option("--attach", help="Watch the running game, and send it no input.")] = False,
    picture: Annotated[Path | None, Option(metavar="FILE.png", help="Keep a screenshot there.")] = None,
    scenario: Scenario = None,
    game_option: GameOptions = None,
    config: Config = None,
    display: Display = None,
    as_json: Json = False,
) -> None:
    """Start a desktop game, and print its fields as they change. Ctrl-C ends it."""
    from longplay.ops import watching_fields

    found = _game(game, config, [*(game_option or []), *(["attach=true"] if attach else [])])
    with watching_fields.connected(found, scenario, display, start=not (bare or attach)) as session:
        watching_fields.watch(session, expressions or [], picture, once or as_json, as_json)


@group.command()
def check(
    game: GameName,
    scenario: Scenario = None,
    game_option: GameOptions = None,
    config: Config = None,
    display: Display = None,
    as_json: Json = False,
) -> None:
    """Play the game a little, and check all that the host relies on."""
    from longplay.ops.cli.output import print_json
    from longplay.ops.config import plugins
    from longplay.producers.contract.suite import examine

    findings = []
    for found in examine(_game(game, config, game_option), scenario, display, plugins.blame):
        findings.append(found)
        if not as_json:
            state = "not tried" if not found.tried else "FAILED" if found.problem else "ok"
            print(f"{state:9}  {found.name}{f': {found.problem}' if found.problem else ''}", flush=True)
    if as_json:
        print_json(findings)
    if any(found.tried and found.problem for found in findings):
        raise Exit(1)
