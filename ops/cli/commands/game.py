"""Write, watch and check the file of your own game."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from longplay.ops.cli import field_viewer
from longplay.ops.cli.options import DisplayName, GameName, GameOptions, Json
from longplay.ops.cli.output import print_json
from longplay.ops.config import plugins, settings
from longplay.producers.backends.consolefile import scaffold as console_scaffold
from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.backends.tomlgame import scaffold
from longplay.producers.contract.suite import examine
from longplay.producers.game import Game
from longplay.schemas.errors import UsageError
from longplay.schemas.model import IDLE

game = Typer()

_Scenario = Annotated[str | None, Option(help="Default: the game's first.")]
_Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, for their [game] table.")]


@game.command()
def new(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The file to write.")],
    program: Annotated[
        str | None, Option(metavar="PATH", help="A desktop game's executable, or its name on PATH.")
    ] = None,
    rom: Annotated[Path | None, Option(metavar="PATH", help="A console game's ROM.")] = None,
    screen: Annotated[bool, Option("--screen", help="Read the program's screen, not its memory.")] = False,
) -> None:
    """Write a first file for a desktop or console game."""
    if program and not rom:
        scaffold.write(file, program, screen)
    elif rom and not program:
        console_scaffold.write(file, rom)
    else:
        raise UsageError("Give either --program for a desktop game, or --rom for a console game.")
    print(f"Wrote {file}. Fill in its fields, then watch them with `longplay game fields {file}`.")


@game.command()
def fields(
    game: GameName,
    expressions: Annotated[
        list[str] | None, Argument(metavar="[EXPRESSION]...", help="Show these, instead of every field.")
    ] = None,
    once: Annotated[bool, Option("--once", help="Print them once, and end.")] = False,
    bare: Annotated[bool, Option("--bare", help="Leave out the file's `start` steps.")] = False,
    attach: Annotated[bool, Option("--attach", help="Watch the running game, and send it no input.")] = False,
    picture: Annotated[Path | None, Option(metavar="FILE.png", help="Keep a screenshot there.")] = None,
    press: Annotated[
        str, Option(metavar="BUTTONS", help="On a console, press these first, as in 'start none:60 up+a'.")
    ] = "",
    scenario: _Scenario = None,
    game_option: GameOptions = None,
    config: _Config = None,
    display: DisplayName = None,
    as_json: Json = False,
) -> None:
    """Start a game, and print its fields as they change. Ctrl-C ends it."""
    if attach:
        game_option = [*(game_option or []), "attach=true"]
    found = _configured(game, config, game_option)
    if isinstance(found, ConsoleFileGame):
        watched: AbstractContextManager[field_viewer.Watched]
        watched = field_viewer.switched_on(found, scenario, not bare, press.replace(",", " ").split())
    elif press:
        raise UsageError(f"{found.name} is not a console game's file. Leave out --press.")
    else:
        watched = field_viewer.connected(found, scenario, display, start=not (bare or attach))
    with watched as session:
        field_viewer.watch(session, expressions or [], picture, once or as_json, as_json)


@game.command()
def check(
    game: GameName,
    scenario: _Scenario = None,
    game_option: GameOptions = None,
    config: _Config = None,
    display: DisplayName = None,
    as_json: Json = False,
) -> None:
    """Play the game a little, and check all that the host relies on."""
    findings = []
    for finding in examine(_configured(game, config, game_option), scenario, display, plugins.blame):
        findings.append(finding)
        if not as_json:
            verdict = "FAILED" if finding.problem else "ok"
            line = f"{verdict if finding.tried else 'not tried':9}  {finding.name}"
            print(f"{line}: {finding.problem}" if finding.problem else line, flush=True)
    if as_json:
        print_json(findings)
    if any(finding.tried and finding.problem for finding in findings):
        raise Exit(1)


def _configured(reference: str, config: Path | None, assignments: list[str] | None) -> Game:
    flags = {"model": IDLE, "game": settings.parse_assignments(assignments or [])}
    return plugins.configured_game(reference, settings.load(config, flags).game)
